//! What a worker has touched in global memory during a wave, so that the wave can be checked and undone.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Worker;
use crate::cells::Unit;
use crate::{Allocation, LANES};

const WORD_BYTES: u64 = 4;
/// A line has a bit for each of its words.
const LINE_BYTES: u64 = 64 * WORD_BYTES;
const LINE_UNITS: usize = LINE_BYTES as usize / 8;

#[derive(Clone, Copy, Debug, Default)]
struct Touched {
    read: u64,
    written: u64,
}

/// A line as it was before a worker first wrote to it.
#[derive(Debug)]
struct Saved<'a> {
    /// Drawn after the content was read, and before it was written. So a line's lowest ticket has its first content.
    ticket: u64,
    line: &'a [AtomicU64],
    content: [u64; LINE_UNITS],
}

#[derive(Debug)]
pub struct Journal<'a> {
    tickets: &'a AtomicU64,
    /// By the line's address in fold.
    lines: FxHashMap<usize, Touched>,
    saved: Vec<Saved<'a>>,
    /// The allocations with reads that `lines` leaves out.
    pub glanced_at: FxHashSet<u64>,
}

impl<'a> Worker<'a> {
    /// Called before each access. Reads of an allocation that no block is known to write are noted only as a whole.
    #[inline(always)]
    pub fn note(&mut self, allocation: &'a Allocation, offsets: &[u64; LANES], bytes: u64, writes: bool) {
        if writes {
            self.written.insert(allocation.address);
        }
        let Some(journal) = &mut self.journal else { return };
        if self.written.contains(&allocation.address) {
            journal.record(allocation.pages.cells().units(), offsets, bytes, writes);
        } else {
            journal.glanced_at.insert(allocation.address);
        }
    }
}

impl<'a> Journal<'a> {
    pub fn new(tickets: &'a AtomicU64) -> Self {
        Journal { tickets, lines: FxHashMap::default(), saved: Vec::new(), glanced_at: FxHashSet::default() }
    }

    fn record(&mut self, units: &'a [AtomicU64], offsets: &[u64; LANES], bytes: u64, writes: bool) {
        let width = (1_u64 << bytes.div_ceil(WORD_BYTES)) - 1;
        for group in offsets.chunk_by(|one, other| one / LINE_BYTES == other / LINE_BYTES) {
            let words = group.iter().fold(0, |all, offset| all | width << (offset % LINE_BYTES / WORD_BYTES));
            let line = &units[(group[0] / LINE_BYTES) as usize * LINE_UNITS..][..LINE_UNITS];
            let touched = self.lines.entry(line.as_ptr().addr()).or_default();
            if writes && touched.written == 0 {
                let content = std::array::from_fn(|index| line[index].get());
                self.saved.push(Saved { ticket: self.tickets.fetch_add(1, Ordering::AcqRel), line, content });
            }
            *(if writes { &mut touched.written } else { &mut touched.read }) |= words;
        }
    }

    /// Whether one wrote a word that another touched.
    pub fn conflict(journals: &[Journal]) -> bool {
        let mut all = FxHashMap::<usize, Touched>::default();
        journals.iter().flat_map(|journal| &journal.lines).any(|(&line, own)| {
            let others = all.entry(line).or_default();
            let clash = own.written & (others.read | others.written) | own.read & others.written;
            *others = Touched { read: others.read | own.read, written: others.written | own.written };
            clash != 0
        })
    }

    pub fn undo(journals: &[Journal]) {
        let mut saved: Vec<&Saved> = journals.iter().flat_map(|journal| &journal.saved).collect();
        saved.sort_unstable_by_key(|it| it.ticket);
        for Saved { line, content, .. } in saved.into_iter().rev() {
            line.iter().zip(content).for_each(|(unit, &value)| unit.set(value));
        }
    }
}
