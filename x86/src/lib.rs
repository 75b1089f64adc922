//! Machine code and DWARF in, loop facts out.

pub mod binary;
mod plan;
mod program;

pub use plan::{Block, Exit, Probe, Routine, Summary};
pub use program::{Memory, Program};
