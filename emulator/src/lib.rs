//! Runs PTX kernels warp by warp, and counts what the warps do.
//!
//! `decode` turns a kernel and its callees into operations on rows of 32 lanes, with the arithmetic of `compute`, and
//! `run` executes them. A launch gives what it would give if its blocks ran one after another, however many threads
//! run them. Time is not modelled.

mod cells;
mod coalescing;
mod compute;
mod counts;
mod decode;
mod event;
mod fault;
mod heap;
mod lanes;
mod launch;
mod memory;
mod program;
mod rows;
mod run;
mod simd;

pub use counts::Counts;
pub use event::{BlockObserver, Observer, Request, Unobserved, Visit};
pub use fault::{Cause, Fault};
pub use lanes::each_lane;
pub use launch::{Launch, Options, Outcome};
pub use memory::{Allocation, Memory};
pub use program::{LoadError, Program, Resources};

/// The threads of a warp.
pub const LANES: usize = 32;
