//! Runs blocks on all cores, with the result that they would give in order.
//!
//! A *wave* is a range of blocks that workers share out. Each keeps a journal. If none has written what another has
//! touched, the order cannot have mattered. Otherwise, or if a block faults, waits or prints, the wave is undone, and
//! the rest of the launch runs in order.

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use super::block::{Block, Progress};
use super::grid::Grid;
use super::journal::Journal;
use super::{Context, Output, Stop, Worker, position};
use crate::{BlockObserver, Observer};

/// The operations that a worker runs in a wave: some milliseconds' worth.
const WAVE_OPERATIONS: u64 = 400_000;
/// With fewer left, starting threads costs more than it saves.
const MIN_OPERATIONS: u64 = 30_000;
const MAX_BLOCKS_PER_WORKER: u64 = 4096;
/// Workers take neighbouring blocks together, so that they seldom share a cache line.
const BATCHES_PER_WORKER: usize = 8;

struct Task<B> {
    index: u64,
    observer: B,
    output: Output,
}

impl<O: Observer> Grid<'_, O> {
    /// Runs as many of the remaining blocks as it can. Tells whether no wave had to be given up.
    pub fn run_waves(&mut self) -> bool {
        let (workers, mut finished, mut is_clean) = (self.context.options.workers as u64, Vec::new(), true);
        while is_clean && self.end - self.next > 1 {
            let per_block = (self.worker.counts.iter().map(|it| it.issued).sum::<u64>() / self.next).max(1);
            if per_block.saturating_mul(self.end - self.next) < MIN_OPERATIONS {
                break;
            }
            let count = workers * (WAVE_OPERATIONS / per_block).clamp(2, MAX_BLOCKS_PER_WORKER);
            let begin = |index| Task {
                index,
                observer: self.observer.begin(position(index, self.context.launch.grid)),
                output: Output::default(),
            };
            let mut tasks: Vec<_> = (self.next..self.end.min(self.next + count)).map(begin).collect();
            match self.run_wave(&mut tasks, std::mem::take(&mut finished)) {
                Ok(()) => (self.next, finished) = (self.next + tasks.len() as u64, tasks),
                Err(Stop::Unwatched) => {}
                Err(_) => is_clean = false,
            }
        }
        self.end_all(finished);
        is_clean
    }

    /// Meanwhile, hands the previous wave to the observer.
    fn run_wave(&mut self, tasks: &mut [Task<O::Block>], previous: Vec<Task<O::Block>>) -> Result<(), Stop> {
        let (context, tickets, written) = (self.context, AtomicU64::new(0), self.worker.written.clone());
        let threads = context.options.workers.min(tasks.len());
        let batches = Mutex::new(Some(tasks.chunks_mut(tasks.len().div_ceil(threads * BATCHES_PER_WORKER))));
        let work = || {
            let journal = Some(Journal::new(&tickets));
            let mut worker = Worker { written: written.clone(), journal, ..Worker::new(context.kernel) };
            let batches = || batches.lock().unwrap_or_else(PoisonError::into_inner);
            let tasks = std::iter::from_fn(|| batches().as_mut()?.next()).flatten();
            let result = run_tasks(context, &mut worker, tasks).inspect_err(|_| *batches() = None);
            (result, worker.counts, worker.written, worker.journal)
        };
        let results: Vec<_> = thread::scope(|scope| {
            let others: Vec<_> =
                (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
            self.end_all(previous);
            let own = work();
            others
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
                .chain([own])
                .collect()
        });
        let (mut outcome, mut all_counts, mut all_written, mut journals) = (Ok(()), Vec::new(), Vec::new(), Vec::new());
        for (result, counts, written, journal) in results {
            outcome = outcome.and(result);
            self.worker.written.extend(&written);
            all_counts.push(counts);
            all_written.push(written);
            journals.extend(journal);
        }
        let misses_reads = |(reader, journal): (usize, &Journal)| {
            all_written.iter().enumerate().any(|(writer, it)| writer != reader && !it.is_disjoint(&journal.glanced_at))
        };
        let outcome = outcome.and_then(|()| match Journal::conflict(&journals) {
            true => Err(Stop::NeedsOrder),
            false if journals.iter().enumerate().any(misses_reads) => Err(Stop::Unwatched),
            false => Ok(()),
        });
        outcome.inspect_err(|_| Journal::undo(&journals))?;
        for counts in all_counts {
            self.worker.counts.iter_mut().zip(counts).for_each(|(sum, counts)| *sum += counts);
        }
        Ok(())
    }

    fn end_all(&mut self, tasks: Vec<Task<O::Block>>) {
        for task in tasks {
            self.collect(task.output);
            self.observer.end(task.observer);
        }
    }
}

fn run_tasks<'a, 't, B: BlockObserver + 't>(
    context: &'a Context,
    worker: &mut Worker<'a>,
    tasks: impl Iterator<Item = &'t mut Task<B>>,
) -> Result<(), Stop> {
    let mut block = Block::default();
    for task in tasks {
        block.start(context, task.index)?;
        if block.run(context, worker, &mut task.observer)? != Progress::Finished {
            return Err(Stop::NeedsOrder);
        }
        task.output = std::mem::take(&mut block.output);
    }
    Ok(())
}
