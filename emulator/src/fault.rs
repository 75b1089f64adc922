//! What a kernel can do wrong.

use fold_ptx::{Site, Space};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub site: Site,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub cause: Cause,
}

/// The text completes a sentence that starts with the thread.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("{} {bytes} bytes out of bounds, {place}", if *.is_write { "writes" } else { "reads" })]
    OutOfBounds {
        space: Space,
        address: u64,
        bytes: u32,
        is_write: bool,
        /// The address, relative to the nearest object.
        place: String,
    },
    #[error("accesses {bytes} bytes at the misaligned address {address:#x}")]
    Misaligned { address: u64, bytes: u32 },
    #[error("waits at a barrier that can never complete: {0}")]
    Barrier(String),
    #[error("loops for ever, since nothing that it reads will change")]
    EndlessWait,
    #[error("fails an assertion")]
    Assertion,
    #[error("executes a trap")]
    Trap,
    #[error("overflows its stack")]
    StackOverflow,
    #[error("jumps to a target that does not exist")]
    BadTarget,
    /// fold's fault, and not the program's.
    #[error("executes `{0}`, which fold cannot emulate")]
    Unsupported(String),
}
