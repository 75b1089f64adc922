//! Warp events and counts in, the kernels of a profile out.
//!
//! Each address and each branch outcome gets a *form*: a function of the block, the thread and the iteration.
//!
//! 1. `guess` reads a candidate off the data flow of the PTX, once per kernel.
//! 2. `watch` tests the candidate against every lane of every event. Where the data flow gives none, as for a loaded
//!    index, it hands the events to the folder of `fold-polyhedra`, which may still find one.
//! 3. `describe` joins the copies that the compiler made of a statement, and words what held in the source's names.
//!
//! Invariant: a form holds at every observed point, and no result depends on how many threads ran the blocks.

#![forbid(unsafe_code)]

mod binding;
mod describe;
mod formula;
mod guess;
mod record;
mod recorder;
mod watch;

pub use describe::demangled;
pub use recorder::Recorder;
pub use watch::{BlockWatch, Watch};
