//! Every function that fold intercepts, by its symbol.

mod capture;
mod copy;
mod device;
mod event;
mod function;
mod graph;
mod launch;
mod memory;
mod pool;
mod registration;
mod stream;

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Error;
use crate::call::Call;
use crate::status::Answer;

#[derive(Clone, Copy)]
pub enum Entry {
    /// Returns a `cudaError_t`, and fails once a kernel is known to have failed.
    Action(fn(&mut Call) -> Answer),
    /// Returns a `cudaError_t`, whatever kernels did.
    Query(fn(&mut Call) -> Answer),
    /// Returns something else, and leaves the thread's last error to the function.
    Value(fn(&mut Call) -> Result<u64, Error>),
    /// Needs no driver, so NVIDIA's own code can answer.
    Original,
    Refused,
    DriverStart,
    Driver,
    /// Starts the named library.
    Library(&'static str),
}

type Table = &'static [(&'static str, Entry)];

/// The rest of the runtime. It is listed by name, since programs have functions of their own that start with `cuda`.
const REFUSED: &str = include_str!("refused.txt");

const OTHERS: &[(&str, Entry)] = &[
    ("cudaGetErrorName cudaGetErrorString cudaRuntimeGetVersion cudaCreateChannelDesc", Entry::Original),
    (REFUSED, Entry::Refused),
    ("cuInit", Entry::DriverStart),
    (
        "cuCtxCreate_v2 cuCtxCreate_v3 cuCtxCreate_v4 cuCtxGetCurrent cuDeviceGet cuDevicePrimaryCtxRetain",
        Entry::Driver,
    ),
    ("cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLaunchKernel", Entry::Driver),
    ("cuMemAlloc_v2 cuMemCreate cuMemAddressReserve cuTensorMapEncodeTiled", Entry::Driver),
    ("cublasCreate_v2 cublasInit cublasLtCreate cublasXtCreate", Entry::Library("cuBLAS")),
    ("cudnnCreate", Entry::Library("cuDNN")),
    ("cufftCreate cufftPlan1d cufftPlan2d cufftPlan3d cufftPlanMany", Entry::Library("cuFFT")),
    ("curandCreateGenerator", Entry::Library("cuRAND's host API")),
    ("cusolverDnCreate cusolverSpCreate", Entry::Library("cuSOLVER")),
    ("cusparseCreate", Entry::Library("cuSPARSE")),
    ("cutensorCreate", Entry::Library("cuTENSOR")),
    ("ncclCommInitAll ncclCommInitRank", Entry::Library("NCCL")),
    ("nvjpegCreateEx nvjpegCreateSimple", Entry::Library("nvJPEG")),
];

/// A row of a table may have several names.
fn rows() -> impl Iterator<Item = (&'static str, Entry)> {
    let tables = [
        capture::CALLS,
        copy::CALLS,
        device::CALLS,
        event::CALLS,
        function::CALLS,
        graph::CALLS,
        launch::CALLS,
        memory::CALLS,
        pool::CALLS,
        registration::CALLS,
        stream::CALLS,
        OTHERS,
    ];
    tables.into_iter().flatten().flat_map(|(names, entry)| names.split_whitespace().map(|name| (name, *entry)))
}

/// The entry of a symbol, and whether it is the variant whose null stream is the thread's own.
pub fn find(symbol: &str) -> Option<(Entry, bool)> {
    static ENTRIES: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| rows().collect());
    if !["cu", "__cuda", "nccl", "nvjpeg"].iter().any(|start| symbol.starts_with(start)) {
        return None;
    }
    let plain = symbol.strip_suffix("_ptsz").or(symbol.strip_suffix("_ptds"));
    Some((*ENTRIES.get(plain.unwrap_or(symbol))?, plain.is_some()))
}

/// For a call that changes nothing that a program could see.
fn succeed(_call: &mut Call) -> Answer {
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{find, rows};

    #[test]
    fn each_name_has_one_entry_and_is_found() {
        let mut seen = HashSet::new();
        for (name, _) in rows() {
            assert!(seen.insert(name) && find(name).is_some(), "{name}");
        }
    }

    #[test]
    fn a_programs_own_functions_are_left_alone() {
        for name in ["cudaCheckError", "cudaInit", "cudaMallocChecked", "cuda", "_ptsz", "cube"] {
            assert!(find(name).is_none(), "{name}");
        }
    }
}
