//! What a launch takes and gives.

use std::sync::atomic::AtomicBool;

use fold_ptx::Site;

use crate::{Counts, Fault};

/// The caller has checked the geometry against the device's limits.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// An index into the module's functions.
    pub kernel: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// The bytes of each parameter.
    pub arguments: &'a [Vec<u8>],
}

/// How to run. Results and counts are the same either way.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most threads that run blocks.
    pub workers: usize,
    /// Computes one lane at a time, with no vector instruction.
    pub is_scalar: bool,
    /// Reports each register that is written.
    pub reports_values: bool,
    /// Once this is set, a launch ends soon, with no fault and with the counts so far.
    pub cancel: Option<&'static AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        Options { workers, is_scalar: false, reports_values: false, cancel: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Of the instructions that ran, sorted by site.
    pub counts: Vec<(Site, Counts)>,
    /// What `printf` wrote.
    pub stdout: Vec<u8>,
    /// The messages of failed assertions.
    pub stderr: Vec<u8>,
    /// Per instruction, the first mistake that a GPU may not notice, such as a read just past an array. The kernel
    /// went on.
    pub strays: Vec<Fault>,
    /// What ended the launch early.
    pub fault: Option<Fault>,
}
