//! The stored result of a run: one model, one versioned file format.

mod model;

pub use model::*;
