//! One block's events at a site that has no prediction, as runs along `tid.x`.
//!
//! Warps take turns, so the events come in no useful order. They wait here until the block ends, and are then sorted.

use std::ops::Range;

use fold_emulator::{LANES, Visit, each_lane};

use crate::binding::Agreed;

/// A site with more events in one block, or in deeper loops, gets no form.
const MOST_EVENTS: usize = 4096;
pub const DEEPEST: usize = 6;

/// Some neighbours in one warp. The order of the fields is that of the folder's dimensions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub iterations: [u32; DEEPEST],
    /// The number of the first in its block.
    pub thread: u32,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Addresses { count: u32, first: i64, stride: i64 },
    Outcomes { lanes: u32, taken: u32 },
}

#[derive(Default)]
pub struct Runs {
    events: Vec<Event>,
    is_incomplete: bool,
    /// Between the addresses of neighbours.
    pub stride: Agreed<i64>,
}

/// The lanes of a warp that lie in each row of its block.
pub fn rows(warp: u32, width: u32) -> impl Iterator<Item = Range<u32>> {
    let first = 0..(width - warp * LANES as u32 % width).min(LANES as u32);
    std::iter::successors(Some(first), move |last| {
        (last.end < LANES as u32).then(|| last.end..(last.end + width).min(LANES as u32))
    })
}

pub fn mask(lanes: &Range<u32>) -> u32 {
    ((1_u64 << lanes.end) - (1 << lanes.start)) as u32
}

impl Runs {
    pub fn add_addresses(&mut self, visit: &Visit, addresses: &[u64; LANES], width: u32, keeps_events: bool) {
        for row in rows(visit.warp, width) {
            let present = visit.lanes & mask(&row);
            let mut lanes = each_lane(present).map(|lane| (lane as i64, addresses[lane] as i64));
            let Some((lane, address)) = lanes.next().filter(|_| self.stride.is_open()) else { continue };
            let thread = visit.warp * LANES as u32;
            let Some(second) = lanes.next() else {
                let content = Content::Addresses { count: 1, first: address, stride: 0 };
                self.add(visit, thread + lane as u32, content, keeps_events);
                continue;
            };
            let stride =
                self.stride.value().copied().unwrap_or_else(|| second.1.wrapping_sub(address) / (second.0 - lane));
            let at = |other: i64| address.wrapping_add(stride.wrapping_mul(other - lane));
            self.stride.see((at(second.0) == second.1 && lanes.all(|(lane, it)| at(lane) == it)).then_some(stride));
            // The line goes on through the idle lanes, so that a guard does not fray the domain. A form that holds
            // for more points holds for the observed ones.
            let content = Content::Addresses { count: row.len() as u32, first: at(row.start.into()), stride };
            self.add(visit, thread + row.start, content, keeps_events);
        }
    }

    pub fn add_outcomes(&mut self, visit: &Visit, taken: u32) {
        self.add(visit, visit.warp * LANES as u32, Content::Outcomes { lanes: visit.lanes, taken }, true);
    }

    fn add(&mut self, visit: &Visit, thread: u32, content: Content, is_wanted: bool) {
        let mut iterations = [0; DEEPEST];
        match iterations.get_mut(..visit.iterations.len()).filter(|_| is_wanted && self.events.len() < MOST_EVENTS) {
            Some(used) => {
                used.copy_from_slice(visit.iterations);
                self.events.push(Event { iterations, thread, content });
            }
            None => self.is_incomplete = true,
        }
    }

    /// Absent unless they are all there.
    pub fn sorted(mut self) -> Option<Vec<Event>> {
        (!self.is_incomplete && self.stride.is_open()).then(|| {
            self.events.sort_unstable();
            self.events
        })
    }
}
