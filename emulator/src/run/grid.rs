//! The order of a launch's blocks.
//!
//! They run one after another, or in waves that give the same result. A block that waits for another stays resident,
//! and later ones start beside it.

use std::collections::BTreeMap;

use super::block::{Block, Progress};
use super::{Context, Output, Stop, Worker, position, volume};
use crate::decode::Kernel;

use crate::{Counts, Fault, Launch, Memory, Observer, Options, Outcome};

/// As many as an H100 holds at once.
const MAX_RESIDENT_WARPS: usize = 64 * super::PROCESSORS as usize;
/// After so many rounds in which all resident blocks wait, any lanes that wait for spinning ones are released.
const PATIENCE: u32 = 16;
/// A kernel whose blocks have met in so many launches is no longer tried in waves.
const MAX_CONFLICTS: u32 = 2;
const WORKSPACE_BYTES: u64 = 256;

pub fn launch(
    kernel: &mut Kernel,
    launch: &Launch,
    memory: &mut Memory,
    options: &Options,
    observer: &mut impl Observer,
) -> Outcome {
    if kernel.uses_heap {
        memory.prepare_heap();
    }
    let workspace = kernel.uses_workspace.then(|| memory.allocate(WORKSPACE_BYTES)).flatten().unwrap_or(0);
    let context = Context::new(kernel, launch, memory, options, workspace);
    let mut grid = Grid::new(&context, observer);
    let has_conflict = match grid.run(options.workers > 1 && kernel.conflicts < MAX_CONFLICTS) {
        Ok(has_conflict) => has_conflict,
        Err(Stop::Fault(fault)) => grid.outcome.fault.replace(*fault).is_some(),
        Err(_) => false,
    };
    let outcome = grid.finish();
    kernel.conflicts += u32::from(has_conflict);
    memory.free(workspace);
    outcome
}

struct Resident<B> {
    index: u64,
    block: Block,
    observer: B,
}

pub struct Grid<'a, O: Observer> {
    pub context: &'a Context<'a>,
    pub observer: &'a mut O,
    pub worker: Worker<'a>,
    /// The first block that has not started, and the one after the last.
    pub next: u64,
    pub end: u64,
    resident: Vec<Resident<O::Block>>,
    spare: Vec<Block>,
    /// The observers of blocks that have finished before an earlier one.
    early: BTreeMap<u64, O::Block>,
    outcome: Outcome,
}

impl<'a, O: Observer> Grid<'a, O> {
    fn new(context: &'a Context, observer: &'a mut O) -> Self {
        let (worker, end) = (Worker::new(context.kernel), volume(context.launch.grid));
        let (resident, spare, early, outcome) = Default::default();
        Grid { context, observer, worker, next: 0, end, resident, spare, early, outcome }
    }

    /// Tells whether waves were tried and failed.
    fn run(&mut self, tries_waves: bool) -> Result<bool, Stop> {
        // The first block shows how large blocks are, and what they write.
        self.run_next()?;
        let has_conflict = tries_waves && !self.run_waves();
        while self.next < self.end {
            self.run_next()?;
        }
        Ok(has_conflict)
    }

    /// Runs the next block, and those that it waits for, to their ends.
    fn run_next(&mut self) -> Result<(), Stop> {
        let (mut stalls, mut was_frozen) = (0, false);
        self.admit(1)?;
        loop {
            let before = self.resident.len();
            let is_frozen = self.round()?;
            if self.resident.is_empty() {
                return Ok(());
            }
            if self.admit(1 + before / 2)? || self.resident.len() < before {
                (stalls, was_frozen) = (0, false);
                continue;
            }
            stalls += 1;
            let is_stuck = std::mem::replace(&mut was_frozen, is_frozen) && is_frozen;
            if (is_stuck || stalls % PATIENCE == 0)
                && self.resident.iter_mut().fold(false, |any, it| it.block.release(true) | any)
            {
                was_frozen = false;
            } else if is_stuck {
                return Err(Stop::Fault(self.resident[0].block.endless_wait(self.context).into()));
            }
        }
    }

    /// Starts up to `count` blocks, and tells whether it could start any.
    fn admit(&mut self, count: usize) -> Result<bool, Stop> {
        let room = (MAX_RESIDENT_WARPS / self.context.threads.len().max(1)).saturating_sub(self.resident.len());
        let indices = self.next..self.end.min(self.next + count.min(room) as u64);
        for index in indices.clone() {
            let mut block = self.spare.pop().unwrap_or_default();
            block.start(self.context, index)?;
            self.resident.push(Resident {
                index,
                block,
                observer: self.observer.begin(position(index, self.context.launch.grid)),
            });
        }
        self.next = indices.end;
        Ok(!indices.is_empty())
    }

    /// Runs each resident block until it ends or waits. Tells whether all are frozen.
    fn round(&mut self) -> Result<bool, Stop> {
        let (mut index, mut is_frozen) = (0, true);
        while let Some(Resident { block, observer, .. }) = self.resident.get_mut(index) {
            let progress = block.run(self.context, &mut self.worker, observer)?;
            is_frozen &= progress == Progress::Waiting { is_frozen: true };
            if progress == Progress::Finished { self.retire(index) } else { index += 1 }
        }
        Ok(is_frozen)
    }

    fn retire(&mut self, position: usize) {
        let Resident { index, mut block, observer } = self.resident.remove(position);
        self.collect(std::mem::take(&mut block.output));
        self.spare.push(block);
        self.early.insert(index, observer);
        let first_resident = self.resident.first().map_or(u64::MAX, |it| it.index);
        while let Some(entry) = self.early.first_entry().filter(|entry| *entry.key() < first_resident) {
            self.observer.end(entry.remove());
        }
    }

    pub fn collect(&mut self, output: Output) {
        let Outcome { stdout, stderr, strays, .. } = &mut self.outcome;
        stdout.extend(output.stdout);
        stderr.extend(output.stderr);
        let is_new = |stray: &Fault| strays.iter().all(|it| it.site != stray.site);
        let new: Vec<Fault> = output.strays.into_iter().filter(is_new).collect();
        strays.extend(new);
    }

    fn finish(mut self) -> Outcome {
        while !self.resident.is_empty() {
            self.retire(0);
        }
        let mut counts = Vec::new();
        let mut of_instruction = Counts::default();
        for (op, own) in self.context.kernel.ops.iter().zip(self.worker.counts) {
            // Hidden operations may make the accesses of their instruction.
            of_instruction += if op.is_counted { own } else { Counts { issued: 0, active: 0, enabled: 0, ..own } };
            if op.is_counted {
                counts.extend(Some((op.site, std::mem::take(&mut of_instruction))).filter(|(_, it)| it.issued > 0));
            }
        }
        counts.sort_unstable_by_key(|(site, _)| *site);
        Outcome { counts, ..self.outcome }
    }
}
