//! Answers calls of named functions in the program's stead.
//!
//! A hook sees the thread at the function's first instruction. How the thread is stopped there is up to the session:
//! by a trap in the translation, or by a breakpoint. All that follows from there is the same for both, and is here.

mod binaries;
mod call;
mod dispatcher;

pub use binaries::{Binaries, Loaded};
pub use call::{Argument, Call, MAX_ARGUMENT_BYTES};
pub use dispatcher::{Aids, Dispatcher, Next};

/// Ends the run. Its message is shown as it is.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The function returns this integer or pointer.
    Return(u64),
    /// The function's own code runs.
    Original,
    /// The same call is made once more, which is of use after callbacks.
    Again,
    /// The hook has given up since fold was asked to stop. The program ends as if that signal had killed it.
    Abandon,
}

/// The methods run on the tracer's thread, one at a time.
pub trait Hooks: Send {
    /// Is asked about the mangled name of every symbol of every binary, local ones included.
    fn wants(&self, function: &str) -> bool;

    fn call(&mut self, function: &str, call: &mut Call<'_>) -> Result<Answer, Failure>;

    /// Sees each executable and library before its code runs.
    fn inspect(&mut self, _binary: &Loaded<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// A forked child has no hooks. There the function does nothing but return this, or else runs its own code.
    fn result_in_child(&self, _function: &str) -> Option<u32> {
        None
    }

    /// The process has replaced its program, and with it all its memory.
    fn replaced(&mut self) {}
}

pub struct NoHooks;

impl Hooks for NoHooks {
    fn wants(&self, _: &str) -> bool {
        false
    }

    fn call(&mut self, _: &str, _: &mut Call<'_>) -> Result<Answer, Failure> {
        Ok(Answer::Original)
    }
}
