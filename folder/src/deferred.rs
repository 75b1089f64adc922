//! Puts off reads with a stride, such as those of a column, in objects that no open loop has written.
//!
//! Such a read finds nothing, and matters only to a later write. So each distinct column gets one cell, which is
//! merged into the cells of its elements just before anything writes to the object. Often nothing does until the
//! loops have closed, and the work is never done.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::Replay;
use crate::cell::{Cell, Visit};
use crate::code::Code;

const MAX_OBJECTS: usize = 16;
/// In one object.
const MAX_COLUMNS: usize = 1 << 16;
/// A shorter column costs less than its entry.
const SHORTEST_COLUMN: i64 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Column {
    pub first: u64,
    pub stride: i64,
    pub count: i64,
    pub bytes: u64,
}

struct ReadOnly {
    addresses: Range<u64>,
    columns: FxHashMap<Column, Cell>,
}

#[derive(Default)]
pub(crate) struct Deferred {
    objects: Vec<ReadOnly>,
    /// Around all of `objects`.
    hull: Range<u64>,
    /// Elements that were read one by one, less what looking for read-only objects has cost.
    credit: i64,
}

impl Deferred {
    #[inline]
    pub fn may_hold(&self, address: u64, bytes: u64) -> bool {
        let meets = |range: &Range<u64>| address < range.end && range.start < address.saturating_add(bytes);
        meets(&self.hull) && self.objects.iter().any(|object| meets(&object.addresses))
    }

    fn fit_hull(&mut self) {
        let all = self.objects.iter().map(|object| object.addresses.clone());
        self.hull = all.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end)).unwrap_or_default();
    }
}

impl Column {
    fn address(&self, index: i64) -> u64 {
        self.first.wrapping_add_signed(self.stride.wrapping_mul(index))
    }

    fn is_within(&self, addresses: &Range<u64>) -> bool {
        let holds = |address: u64| addresses.start <= address && address.saturating_add(self.bytes) <= addresses.end;
        holds(self.first) && holds(self.address(self.count - 1))
    }
}

impl Replay {
    /// Says whether the reads of `column` have been put off.
    pub fn defer(&mut self, code: &Code, column: Column) -> bool {
        if column.count < SHORTEST_COLUMN || !self.threads.is_single() || self.objects.has_shared {
            return false;
        }
        let known = self.deferred.objects.iter().position(|object| column.is_within(&object.addresses));
        let Some(index) = known.or_else(|| self.find_read_only(code, column)) else { return false };
        let (object, clock) = (&mut self.deferred.objects[index], &self.thread.clock);
        object.columns.entry(column).or_default().visit(Visit::READ, clock);
        if object.columns.len() == MAX_COLUMNS {
            let addresses = object.addresses.clone();
            self.replay_deferred(addresses);
        }
        true
    }

    fn find_read_only(&mut self, code: &Code, column: Column) -> Option<usize> {
        self.deferred.credit += column.count;
        (self.deferred.credit > 0).then_some(())?;
        let addresses = Some(self.object_at(code, column.first).addresses).filter(|object| column.is_within(object))?;
        let (horizon, mut is_only_read) = (self.thread.clock.horizon, true);
        let steps = self.shadow.sweep(addresses.clone(), |cell| is_only_read &= cell.is_only_read(horizon));
        self.deferred.credit = self.deferred.credit.min(0) - 4 * steps as i64;
        is_only_read.then_some(())?;
        if self.deferred.objects.len() == MAX_OBJECTS {
            self.replay_deferred(self.deferred.objects[0].addresses.clone());
        }
        self.deferred.objects.push(ReadOnly { addresses, columns: FxHashMap::default() });
        self.deferred.fit_hull();
        Some(self.deferred.objects.len() - 1)
    }

    /// Does the reads of the objects that meet `addresses`, which then are read-only no more.
    #[cold]
    pub fn replay_deferred(&mut self, addresses: Range<u64>) {
        let meets =
            |object: &mut ReadOnly| object.addresses.start < addresses.end && addresses.start < object.addresses.end;
        let clock = &self.thread.clock;
        for object in self.deferred.objects.extract_if(.., meets) {
            for (column, reads) in object.columns.into_iter().filter(|(_, reads)| !reads.is_forgettable(clock.horizon))
            {
                for address in (0..column.count).map(|index| column.address(index)) {
                    self.shadow.update(address..address + column.bytes, |cell, _| cell.merge_reads(reads, clock));
                }
            }
        }
        self.deferred.fit_hull();
    }
}
