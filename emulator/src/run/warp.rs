//! A warp's state, and the order in which its paths run.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::paths::{Frame, Path, Paths, State};
use super::step::Step;
use super::{Context, Stop};
use crate::LANES;
use crate::cells::Buffer;
use crate::decode::{Kernel, Poll};
use crate::rows::{Row, Rows};

/// A loop that polls gives up its turn after so many laps, even if it sees new values in each.
const MAX_LAPS: u32 = 4096;
/// After so many backward branches, a warp is checked for having got anywhere.
const LAPS_PER_CHECK: u32 = 1024;

#[derive(Debug, Default)]
pub struct Warp {
    pub number: usize,
    pub registers: Vec<Row>,
    /// The lanes take turns in it, with 16 bytes each.
    pub local: Buffer,
    pub paths: Paths,
    /// The instructions that it has issued.
    pub issued: u64,
    /// How often it has called each routine.
    pub calls: Vec<u32>,
    /// The barrier at which all its lanes wait.
    pub barrier: Option<usize>,
    pub polling: Polling,
}

/// How a warp's turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Exited,
    AtBarrier,
    /// It is frozen if it is just as it was after its last turn.
    Spinning {
        is_frozen: bool,
    },
}

impl Warp {
    pub fn start(&mut self, context: &Context, number: usize, threads: u64) {
        let kernel = context.kernel;
        self.registers.clear();
        self.local.clear();
        self.calls.clear();
        self.calls.resize(kernel.routines.len(), 0);
        self.make_room(kernel, Frame::default());
        self.paths.start(u32::MAX >> (LANES as u64).saturating_sub(threads - (number * LANES) as u64));
        (self.number, self.issued, self.barrier, self.polling) = (number, 0, None, Polling::default());
    }

    pub fn make_room(&mut self, kernel: &Kernel, frame: Frame) {
        let routine = &kernel.routines[frame.routine];
        self.registers.resize(self.registers.len().max(frame.row + routine.rows.end), Row::default());
        self.local.grow_to((frame.local + routine.local_bytes) * LANES as u64);
    }

    #[inline(always)]
    pub fn rows<'a>(&'a mut self, kernel: &'a Kernel, frame: Frame) -> Rows<'a> {
        Rows { registers: &mut self.registers[frame.row..], constants: &kernel.constants }
    }

    /// Releases lanes that wait for a spinning path. Unless `is_forced`, only those that may hold what it waits for.
    pub fn release_for_spin(&mut self, is_forced: bool) -> bool {
        let is_forced = is_forced || self.polling.wants_lock;
        let spinning = self.paths.waiting.iter().filter(|path| path.state == State::Spinning).copied();
        spinning
            .collect::<Vec<_>>()
            .iter()
            .any(|path| self.paths.release(path, |_, is_after_loop| is_forced || is_after_loop))
    }

    /// Called at each backward branch.
    #[inline(always)]
    pub fn should_yield(&mut self, kernel: &Kernel, path: &Path) -> bool {
        self.polling.any_laps = (self.polling.any_laps + 1) % LAPS_PER_CHECK;
        self.polling.repeats_lap() || self.polling.any_laps == 0 && self.is_as_before(kernel, path)
    }

    #[cold]
    fn is_as_before(&mut self, kernel: &Kernel, path: &Path) -> bool {
        let fingerprint = self.fingerprint(kernel, &[*path]);
        std::mem::replace(&mut self.polling.last_check, fingerprint) == fingerprint
    }

    /// Changes whenever the paths get anywhere.
    fn fingerprint(&self, kernel: &Kernel, paths: &[Path]) -> u64 {
        paths.iter().fold(mix(self.polling.previous_lap, self.polling.stores), |hash, path| {
            let rows = &self.registers[path.frame.row..][kernel.routines[path.frame.routine].rows.clone()];
            rows.iter().fold(mix(hash, (path.position, path.lanes)), |hash, row| mix(hash, row.0))
        })
    }
}

fn mix(hash: u64, value: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one((hash, value))
}

/// Tells a loop that waits from one that works: it polls the same addresses in each lap, and sees the same values.
#[derive(Debug, Default)]
pub struct Polling {
    lap: Option<u64>,
    previous_lap: u64,
    laps: u32,
    pub wants_lock: bool,
    /// Those that are no polls. A warp that stores is never taken to be frozen.
    pub stores: u64,
    any_laps: u32,
    /// Fingerprints of the warp.
    last_check: u64,
    last_turn: u64,
}

impl Polling {
    pub fn saw(&mut self, poll: Poll, digest: u64) {
        self.lap = Some(mix(self.lap.unwrap_or(0), digest));
        self.wants_lock = poll == Poll::Lock;
    }

    /// A fence or sleep alone does not show that a loop waits.
    pub fn paused(&mut self) {
        self.lap.get_or_insert(0);
    }

    #[inline(always)]
    fn repeats_lap(&mut self) -> bool {
        let Some(lap) = self.lap.take() else { return false };
        self.laps = (self.laps + 1) % MAX_LAPS;
        std::mem::replace(&mut self.previous_lap, lap) == lap && lap != 0 || self.laps == 0
    }
}

impl Step<'_, '_> {
    /// Runs the warp until it needs another one.
    pub fn take_turn(&mut self) -> Result<Turn, Stop> {
        for path in self.warp.paths.waiting.iter_mut().filter(|path| path.state == State::Spinning) {
            path.state = State::Ready;
        }
        loop {
            while let Some(path) = self.warp.paths.take_ready() {
                self.run(path)?;
            }
            if self.warp.paths.waiting.is_empty() {
                return Ok(Turn::Exited);
            }
            if self.complete_exchanges() {
                continue;
            }
            if self.warp.paths.waiting.iter().any(|path| path.state == State::Spinning) {
                let fingerprint = self.warp.fingerprint(self.context.kernel, &self.warp.paths.waiting);
                let previous = std::mem::replace(&mut self.warp.polling.last_turn, fingerprint);
                return Ok(Turn::Spinning { is_frozen: previous == fingerprint });
            }
            if !self.release_for_sync() && !self.force_exchange() {
                return Ok(Turn::AtBarrier);
            }
        }
    }

    /// Releases lanes that a barrier or exchange needs, such as those that wait at the end after an early `return`.
    fn release_for_sync(&mut self) -> bool {
        (0..self.warp.paths.waiting.len()).any(|index| {
            let path = self.warp.paths.waiting[index];
            let needed = if let State::AtExchange(lanes) = path.state { self.members(&path, lanes) } else { u32::MAX };
            self.warp.paths.release(&path, |lanes, _| lanes & needed != 0)
        })
    }
}
