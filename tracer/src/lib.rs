//! A process in, events out.
//!
//! The program runs under ptrace, but never its own code: each routine is translated, on first entry, into a cache
//! that both processes map. The translation logs records into shared buffers, and stops the process only at a system
//! call, at new code and at a full buffer. `docs/transparency.md` says what the program can and cannot notice.

mod cache;
mod error;
mod image;
mod process;
mod region;
mod session;
mod stream;
mod syscalls;
mod translate;

use std::ffi::OsString;
use std::{panic, thread};

pub use error::Error;
use fold_folder::event::Event;
use fold_profile::Ending;

/// The analysis of machine code and DWARF runs on the tracer's thread, and recurses.
const TRACER_STACK_BYTES: usize = 64 << 20;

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
///
/// `sink` runs on the calling thread while the program goes on. Until the program ends, `SIGINT`, `SIGTERM`, `SIGHUP`
/// and `SIGQUIT` go to it and spare the caller. On an error the program is killed.
pub fn trace(
    command: &[OsString],
    options: &Options,
    sink: &mut (dyn FnMut(Event<'_>) + Send),
) -> Result<Outcome, Error> {
    let (producer, consumer) = stream::open();
    thread::scope(|scope| {
        // A thread of its own has no other children, so it can wait for any.
        let tracer = thread::Builder::new().name("tracer".into()).stack_size(TRACER_STACK_BYTES);
        let tracer = tracer.spawn_scoped(scope, move || session::run(command, options, producer));
        let tracer = tracer.map_err(|error| Error::system("start a thread", error))?;
        consumer.drain(sink);
        tracer.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}
