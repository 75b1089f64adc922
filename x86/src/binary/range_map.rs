//! Look-up by address among ranges that may nest or repeat.

use std::ops::Range;

use super::FileAddress;

pub(super) struct RangeMap<T> {
    /// Sorted by start. Of two entries that start together, the one given first comes last.
    entries: Vec<(Range<FileAddress>, T)>,
    /// The highest end among `entries[..=i]`, which tells a backward search when to stop.
    reach: Vec<FileAddress>,
}

impl<T> RangeMap<T> {
    pub fn new(mut entries: Vec<(Range<FileAddress>, T)>) -> Self {
        entries.retain(|(range, _)| !range.is_empty());
        entries.reverse();
        entries.sort_by_key(|(range, _)| range.start);
        let reach = entries.iter().scan(FileAddress(0), |reach, (range, _)| {
            *reach = range.end.max(*reach);
            Some(*reach)
        });
        RangeMap { reach: reach.collect(), entries }
    }

    /// The entries that share an address with `range`: latest start first, and on a tie in the order given.
    pub fn overlapping(&self, range: Range<FileAddress>) -> impl Iterator<Item = &(Range<FileAddress>, T)> {
        let before_end = self.entries.partition_point(|(entry, _)| entry.start < range.end);
        (0..before_end)
            .rev()
            .take_while(move |&index| self.reach[index] > range.start)
            .map(|index| &self.entries[index])
            .filter(move |(entry, _)| entry.end > range.start)
    }

    pub fn covering(&self, address: FileAddress) -> impl Iterator<Item = &(Range<FileAddress>, T)> {
        self.overlapping(address..FileAddress(address.0.saturating_add(1)))
    }

    pub fn get(&self, address: FileAddress) -> Option<&T> {
        self.covering(address).next().map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &(Range<FileAddress>, T)> {
        self.entries.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_range_wins_and_then_the_first_given() {
        let entries = [(10, 100, 'a'), (20, 30, 'b'), (20, 30, 'c'), (40, 40, 'd')];
        let map = RangeMap::new(entries.map(|(start, end, name)| (FileAddress(start)..FileAddress(end), name)).into());
        let found = [9, 10, 25, 30, 40, 100, u64::MAX].map(|address| map.get(FileAddress(address)).copied());
        assert_eq!(found, [None, Some('a'), Some('b'), Some('a'), Some('a'), None, None]);
    }
}
