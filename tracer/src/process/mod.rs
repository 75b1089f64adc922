//! The operating system's side of tracing: starting a process, stopping it and looking into it.

mod inherited;
mod inject;
mod interrupt;
mod launch;
mod locate;
mod memory;
mod newcomers;
mod procfs;
mod ptrace;

pub use inject::{Caller, SYSCALL, map_code, share_region};
pub use interrupt::{Relay, interrupts};
pub use launch::Child;
pub use memory::RemoteMemory;
pub use newcomers::{Newcomers, UNTRACED_NOTE};
pub use procfs::{Mapping, executable_mappings, has_handler, mapping_bytes};
pub use ptrace::{Registers, SignalInfo, Stop, Tid, signal_bit, wait_any};
