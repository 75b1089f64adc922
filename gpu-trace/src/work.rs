//! What a stream takes. It runs at once, unless the stream is being captured.

use std::sync::Arc;
use std::time::Instant;

use crate::call::Call;
use crate::kernel::Invocation;
use crate::state::Mark;
use crate::status::{Answer, Code};
use crate::transfer::{Fill, Transfer};

/// `cudaStreamLegacy` and `cudaStreamPerThread`.
pub const LEGACY_STREAM: u64 = 1;
const PER_THREAD_STREAM: u64 = 2;

#[derive(Clone, Debug)]
pub enum Work {
    Launch(Arc<Invocation>),
    Copy(Transfer),
    Fill(Fill),
    /// A function of the program, and its arguments.
    Callback(u64, [u64; 3]),
    /// Of an event.
    Record(u64),
}

impl Call<'_> {
    /// The number that stands for a stream in every thread.
    pub fn stream(&mut self, handle: u64) -> Answer<u64> {
        let stream = match handle {
            0 if !self.is_per_thread => LEGACY_STREAM,
            LEGACY_STREAM => LEGACY_STREAM,
            0 | PER_THREAD_STREAM => self.host.thread() << 4 | PER_THREAD_STREAM,
            _ if self.state.context.streams.contains_key(&handle) => handle,
            _ => return Err(Code::InvalidResourceHandle.into()),
        };
        Ok(stream)
    }

    pub fn submit(&mut self, handle: u64, work: Work) -> Answer {
        let stream = self.stream(handle)?;
        self.host.uses_stream(stream);
        if self.capture_of(stream).is_some() { self.capture(stream, vec![work]) } else { self.perform(&work) }
    }

    pub fn perform(&mut self, work: &Work) -> Answer {
        if self.state.context.fault.is_some() {
            return Ok(());
        }
        match work {
            Work::Launch(invocation) => return self.run_kernel(invocation),
            Work::Copy(transfer) => return self.transfer(transfer),
            Work::Fill(fill) => return self.fill(fill),
            Work::Callback(function, arguments) => {
                self.flush_output()?;
                self.host.call_back(*function, *arguments);
            }
            Work::Record(event) => {
                self.state.context.events.entry(*event).and_modify(|event| event.mark = Mark::At(Instant::now()));
            }
        }
        Ok(())
    }
}
