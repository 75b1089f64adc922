//! A process in, events out.

mod error;

use std::ffi::OsString;

pub use error::Error;
use fold_folder::event::Event;
use fold_profile::Ending;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether a counted loop may log one record for a whole execution.
    pub summarise: bool,
}

#[derive(Debug)]
pub struct Outcome {
    pub ending: Ending,
    /// What the trace does not cover, one sentence each.
    pub notes: Vec<String>,
}

/// Runs `command` to its end, and gives `sink` all that it does, in order.
pub fn trace(command: &[OsString], _: &Options, _: &mut (dyn FnMut(Event<'_>) + Send)) -> Result<Outcome, Error> {
    Err(Error::NotFound { program: command.first().cloned().unwrap_or_default().into() })
}
