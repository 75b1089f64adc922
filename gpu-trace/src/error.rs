//! Why fold cannot go on with a CUDA program.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the program calls {0}, which fold does not support")]
    UnsupportedCall(String),
    #[error("the program uses {0}, which fold does not support")]
    UnsupportedFeature(&'static str),
    #[error("the kernel {kernel} executes `{instruction}` at {place}, which fold cannot emulate")]
    UnsupportedInstruction { kernel: String, instruction: String, place: String },
    #[error("the program calls {0} of the CUDA driver API, and fold supports only the runtime API")]
    DriverApi(String),
    #[error("the program calls {symbol} of {library}, whose kernels have no PTX that fold could run")]
    ClosedLibrary { symbol: String, library: &'static str },
    #[error("the program was built with CUDA 11 or older; rebuild it with nvcc 12 or 13")]
    OldRuntime,
    #[error(
        "the program has no PTX for {0}; rebuild it with `-arch=sm_90`, or add `-gencode arch=compute_90,code=compute_90`"
    )]
    NoPtx(String),
    #[error("cannot load the device code of {name}: {cause}")]
    BadCode { name: String, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("cannot use the GPU: {0}")]
    Device(String),
    #[error("cannot reach the program: {0}")]
    Host(io::Error),
}
