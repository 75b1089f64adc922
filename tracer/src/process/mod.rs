//! The operating system's side of tracing: starting a process, stopping it and looking into it.

mod inherited;
mod inject;
mod interrupt;
mod launch;
mod locate;
mod memory;
mod procfs;
mod ptrace;

pub use inject::share_region;
pub use interrupt::Relay;
pub use launch::Child;
pub use memory::RemoteMemory;
pub use procfs::{Mapping, executable_mappings, has_handler, mapping_bytes};
pub use ptrace::{Registers, SignalInfo, Stop, Tid, signal_bit, wait_any};
