//! Watches CUDA calls from another thread, since one that runs a kernel can take hours.
//!
//! The program is stopped during a call, and takes Ctrl-C only afterwards. A short call is left to end, so that a
//! program that handles the signal goes on with right results. A long one is cancelled, and that ends the run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fold_tracer::interrupts;

use crate::progress::Progress;

const TICK: Duration = Duration::from_millis(100);
/// For how many ticks a call may go on after Ctrl-C.
const GRACE: u32 = 5;

pub static CANCEL: AtomicBool = AtomicBool::new(false);

pub struct Watch {
    progress: Progress,
    calls: u64,
    /// The number of the call that is under way, or 0.
    current: Arc<AtomicU64>,
    /// It starts with the first call, and ends when the sender is dropped.
    watcher: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Watch {
    pub fn new(progress: Progress) -> Self {
        Self { progress, calls: 0, current: Arc::default(), watcher: None }
    }

    /// Gives nothing if the call has been cancelled.
    pub fn over<T>(&mut self, call: impl FnOnce() -> T) -> Option<T> {
        self.watcher.get_or_insert_with(|| {
            let ((alive, ended), current, progress) = (channel(), Arc::clone(&self.current), self.progress.clone());
            (alive, thread::spawn(move || watch(&current, &ended, progress)))
        });
        self.calls += 1;
        self.current.store(self.calls, Ordering::Relaxed);
        let result = call();
        self.current.store(0, Ordering::Relaxed);
        (!CANCEL.load(Ordering::Relaxed)).then_some(result)
    }
}

impl Drop for Watch {
    /// The line on the terminal is cleared only when the watcher has let go of it.
    fn drop(&mut self) {
        if let Some((alive, watcher)) = self.watcher.take() {
            drop(alive);
            let _ = watcher.join();
        }
    }
}

fn watch(current: &AtomicU64, ended: &Receiver<()>, mut progress: Progress) {
    // The call that was under way when the latest interrupt was noticed, and the ticks since.
    let (mut known_interrupts, mut interrupted, mut ticks) = (0, 0, 0);
    while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let (call, interrupts) = (current.load(Ordering::Relaxed), interrupts());
        if interrupts != known_interrupts && interrupted != call {
            (interrupted, ticks) = (call, 0);
        }
        known_interrupts = interrupts;
        if call != 0 {
            progress.in_cuda_call(call);
            ticks += u32::from(call == interrupted);
            CANCEL.fetch_or(ticks > GRACE, Ordering::Relaxed);
        }
    }
}
