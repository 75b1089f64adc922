//! What runs kernels and holds their memory.

mod emulated;
pub mod properties;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

pub use emulated::Emulated;
use fold_emulator::{Launch, Outcome};
use fold_gpu_folder::Recorder;
use fold_ptx::Module;
use memmap2::MmapMut;
use properties::Limit;

use crate::Error;

/// A loaded module. Numbers are not used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(pub u64);

/// What a kernel and its callees need.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub shared_bytes: u64,
    pub local_bytes: u64,
    pub registers: u32,
}

/// The runtime has checked every address, size and geometry that it passes on.
pub trait Device: Send {
    fn name(&self) -> String;
    /// By its number in `cudaDeviceAttr`, which is also its number in the driver's `CUdevice_attribute`.
    fn attribute(&self, number: u32) -> Option<i32>;
    fn memory_bytes(&self) -> u64;

    /// `None` if there is no room. The address is none of the program's.
    fn allocate(&mut self, bytes: u64) -> Option<u64>;
    /// Lets kernels reach `mapping` at the program's `address`. The bytes start at `address % 4096` in it.
    fn attach(&mut self, address: u64, bytes: u64, mapping: MmapMut) -> Result<(), Error>;
    /// Undoes `allocate` or `attach`.
    fn free(&mut self, address: u64);
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error>;

    /// Empties the heap of kernels' `malloc`, and sizes it. A device that cannot keeps CUDA's default.
    fn set_heap_bytes(&mut self, _bytes: u64) {}

    /// The variables in `placed` lie in attached memory, at the given addresses.
    fn load(&mut self, module: Arc<Module>, placed: &HashMap<String, u64>) -> Result<ModuleId, Error>;
    /// Frees its variables too, but for the placed ones.
    fn unload(&mut self, module: ModuleId);
    fn variable(&mut self, module: ModuleId, name: &str) -> Option<Range<u64>>;
    fn needs(&mut self, module: ModuleId, kernel: usize) -> Result<Needs, Error>;
    /// Runs a kernel to its end, and tells the recorder.
    fn launch(&mut self, module: ModuleId, launch: &Launch, recorder: Option<&mut Recorder>) -> Result<Outcome, Error>;

    /// An attribute that every device has.
    fn limit(&self, limit: Limit) -> u64 {
        self.attribute(limit as u32).map_or(0, |value| value as u64)
    }

    /// 90 for `sm_90`.
    fn architecture(&self) -> u32 {
        (10 * self.limit(Limit::Major) + self.limit(Limit::Minor)) as u32
    }
}
