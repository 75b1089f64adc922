//! The barriers of a block.
//!
//! A warp arrives when all its live lanes have come, and counts as 32 threads. Warps that have exited are not waited
//! for, unless the barrier names a number of threads.

use super::paths::{Path, State};
use super::warp::Warp;
use crate::decode::{Barrier, Kernel, Kind};
use crate::lanes::first_lane;
use crate::{Cause, LANES};

const BARRIERS: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
struct Gathering {
    warps: usize,
    /// Absent if it waits for all.
    expected_warps: Option<usize>,
    voters: u32,
    ayes: u32,
}

#[derive(Debug, Default)]
pub struct Barriers([Gathering; BARRIERS]);

fn barrier_of<'a>(kernel: &'a Kernel, path: &Path) -> Option<(&'a Barrier, u32)> {
    match (&kernel.ops[path.position].kind, path.state) {
        (Kind::Barrier(barrier), State::AtBarrier(lanes)) => Some((barrier, lanes)),
        _ => None,
    }
}

impl Barriers {
    /// Takes a warp whose paths all stand at barriers.
    pub fn arrive(&mut self, kernel: &Kernel, warp: &mut Warp) -> Result<(), Cause> {
        let mut chosen = None;
        for index in 0..warp.paths.waiting.len() {
            let path = warp.paths.waiting[index];
            let Some((barrier, lanes)) = barrier_of(kernel, &path) else { continue };
            let rows = warp.rows(kernel, path.frame);
            let operand = |slot| rows.value(slot, first_lane(lanes)) as u32 as usize;
            let number = operand(barrier.number) % BARRIERS;
            if let Some((other, _)) = chosen.replace((number, barrier.waits)).filter(|it| it.0 != number) {
                return Err(Cause::Barrier(format!("its warp is split between barriers {other} and {number}")));
            }
            let gathering = &mut self.0[number];
            gathering.expected_warps =
                barrier.threads.map(|threads| operand(threads).div_ceil(LANES)).filter(|&it| it != 0);
            if let Some((_, predicate, _)) = barrier.vote {
                gathering.voters += lanes.count_ones();
                gathering.ayes += (rows.holds(predicate.low) & lanes).count_ones();
            }
        }
        let Some((number, waits)) = chosen else { return Ok(()) };
        self.0[number].warps += 1;
        if waits {
            warp.barrier = Some(number)
        } else {
            warp.paths.wake(|_| true)
        }
        Ok(())
    }

    /// Opens the barriers at which enough warps have arrived.
    pub fn open(&mut self, kernel: &Kernel, warps: &mut [Warp], live_warps: usize) {
        let gatherings = self.0.iter_mut().enumerate();
        for (number, gathering) in
            gatherings.filter(|(_, it)| it.warps > 0 && it.warps >= it.expected_warps.unwrap_or(live_warps))
        {
            let Gathering { voters, ayes, .. } = std::mem::take(gathering);
            for warp in warps.iter_mut().filter(|warp| warp.barrier == Some(number)) {
                for index in 0..warp.paths.waiting.len() {
                    let path = warp.paths.waiting[index];
                    if let Some((&Barrier { vote: Some((vote, _, target)), .. }, lanes)) = barrier_of(kernel, &path) {
                        warp.rows(kernel, path.frame).fill(target, lanes, vote.of_counts(ayes, voters).into());
                    }
                }
                warp.barrier = None;
                warp.paths.wake(|_| true);
            }
        }
    }

    /// Why a barrier stays shut when no warp can run.
    pub fn deadlock(&self, number: usize, live_warps: usize) -> Cause {
        let Gathering { warps, expected_warps, .. } = self.0[number];
        let rest = if warps < live_warps { "the others wait at another barrier" } else { "no other is left" };
        let expected = expected_warps.unwrap_or(live_warps);
        Cause::Barrier(format!("{warps} of {expected} warps have reached barrier {number}, and {rest}"))
    }
}
