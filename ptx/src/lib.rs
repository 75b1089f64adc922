//! Parses, prints, analyses and transforms PTX. It knows nothing of running it.

mod divergence;
pub mod fatbin;
mod flow;
mod graph;
mod instrument;
mod link;
mod parse;
mod print;
mod syntax;
mod uses;

pub use divergence::{Claim, Divergence, Reason, Verdict};
pub use flow::{Flow, Loop};
pub use instrument::{Instrumented, Measure};
pub use link::{LinkError, link};
pub use parse::{MAX_TEXT_BYTES, ParseError, parse};
pub use syntax::*;
