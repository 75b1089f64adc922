//! A block: its warps take turns in order, each until it needs another.

use super::barrier::Barriers;
use super::paths::{Path, State};
use super::step::Step;
use super::warp::{Turn, Warp};
use super::{Context, Output, Stop, Worker, position, volume};
use crate::cells::Buffer;
use crate::decode::MAX_LOCAL_BYTES;
use crate::{BlockObserver, Cause, Fault};

/// After so many rounds in which a warp spins and yet changes, the block is taken to wait.
const PATIENCE: u32 = 256;
/// The same when it spins on a lock, which the lanes that it waits for are likely to hold.
const PATIENCE_WITH_LOCKS: u32 = 4;

/// It can be started again, which saves allocating its memory.
#[derive(Debug, Default)]
pub struct Block {
    position: [u32; 3],
    shared: Buffer,
    warps: Vec<Warp>,
    live_warps: usize,
    barriers: Barriers,
    pub output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// It seems to wait for another block. It is frozen if nothing in it changes any more.
    Waiting {
        is_frozen: bool,
    },
}

impl Block {
    pub fn start(&mut self, context: &Context, index: u64) -> Result<(), Stop> {
        context.check_cancel()?;
        self.position = position(index, context.launch.grid);
        if context.kernel.resources.local_bytes > MAX_LOCAL_BYTES {
            return Err(Stop::Fault(context.fault(self.position, 0, &Path::default(), 1, Cause::StackOverflow).into()));
        }
        self.shared.clear();
        self.shared.grow_to(context.shared_bytes);
        (self.live_warps, self.barriers) = (context.threads.len(), Barriers::default());
        self.warps.resize_with(self.live_warps, Warp::default);
        for (number, warp) in self.warps.iter_mut().enumerate() {
            warp.start(context, number, volume(context.launch.block));
        }
        Ok(())
    }

    pub fn run<'a>(
        &mut self,
        context: &'a Context,
        worker: &mut Worker<'a>,
        observer: &mut dyn BlockObserver,
    ) -> Result<Progress, Stop> {
        let mut spins = 0;
        while self.live_warps > 0 {
            let Some(is_frozen) = self.round(context, worker, observer)? else { continue };
            spins += 1;
            let wants_lock = self.warps.iter().any(|warp| warp.polling.wants_lock);
            let is_stuck = is_frozen || spins >= PATIENCE;
            if (is_stuck || wants_lock && spins % PATIENCE_WITH_LOCKS == 0) && self.release(false) {
                spins = 0;
            } else if is_stuck {
                return Ok(Progress::Waiting { is_frozen });
            }
        }
        Ok(Progress::Finished)
    }

    /// Gives each warp a turn. If one spins, tells whether all that ran are frozen.
    fn round<'a>(
        &mut self,
        context: &'a Context,
        worker: &mut Worker<'a>,
        observer: &mut dyn BlockObserver,
    ) -> Result<Option<bool>, Stop> {
        let (mut has_run, mut has_spun, mut is_frozen) = (false, false, true);
        for number in 0..self.warps.len() {
            let warp = &mut self.warps[number];
            if warp.paths.live == 0 || warp.barrier.is_some() {
                continue;
            }
            let (block, shared, output) = (self.position, self.shared.cells(), &mut self.output);
            let turn = Step { context, worker, block, shared, output, observer, warp }.take_turn()?;
            match turn {
                Turn::Exited => self.live_warps -= 1,
                Turn::AtBarrier => {
                    let arrival = self.barriers.arrive(context.kernel, warp);
                    arrival.map_err(|cause| Stop::Fault(self.blame(context, number, cause).into()))?;
                }
                Turn::Spinning { .. } => has_spun = true,
            }
            (has_run, is_frozen) = (true, is_frozen && turn == Turn::Spinning { is_frozen: true });
            self.barriers.open(context.kernel, &mut self.warps, self.live_warps);
        }
        match self.warps.iter().find_map(|warp| Some((warp.number, warp.barrier?))).filter(|_| !has_run) {
            Some((warp, barrier)) => {
                Err(Stop::Fault(self.blame(context, warp, self.barriers.deadlock(barrier, self.live_warps)).into()))
            }
            None => Ok(has_spun.then_some(is_frozen)),
        }
    }

    /// Releases lanes that wait for spinning ones, and tells whether there were any.
    pub fn release(&mut self, is_forced: bool) -> bool {
        self.warps.iter_mut().fold(false, |any, warp| warp.release_for_spin(is_forced) | any)
    }

    /// Blames the first thread that spins.
    pub fn endless_wait(&self, context: &Context) -> Fault {
        let spins = |warp: &Warp| warp.paths.waiting.iter().any(|path| path.state == State::Spinning);
        self.blame(context, self.warps.iter().position(spins).unwrap_or(0), Cause::EndlessWait)
    }

    fn blame(&self, context: &Context, warp: usize, cause: Cause) -> Fault {
        let paths = self.warps[warp].paths.waiting.iter();
        let path = paths
            .min_by_key(|path| (path.state != State::Spinning, path.lanes.trailing_zeros()))
            .copied()
            .unwrap_or_default();
        context.fault(self.position, warp, &path, path.lanes, cause)
    }
}
