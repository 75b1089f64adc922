//! A [`Cell`] for every byte of the address space, run-length coded.
//!
//! Memory is cut into chunks. A chunk starts as a list of segments of equal cells, so that a run over a whole row of
//! an array costs one operation. Once it is fragmented, it becomes an array with one cell for each element, where
//! elements are as large as the touches allow. Long runs turn it back into segments.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::cell::Cell;
use crate::clock::Stamp;

const CHUNK_BITS: u32 = 13;
const CHUNK_BYTES: u32 = 1 << CHUNK_BITS;
const MAX_SEGMENTS: usize = 24;
/// A touch of fewer bytes is small.
pub(crate) const LONG_RUN: u32 = 256;
/// How many more small than long touches a chunk takes as segments.
const PATIENCE: u32 = 64;
const RECENT: usize = 1 << 14;
/// Memory is mostly walked upwards, so a touch fetches the cell that is this many further on.
const STREAM_AHEAD: usize = 24;

/// The bytes up to `end`, from where the previous segment ends.
#[derive(Clone, Copy)]
struct Segment {
    end: u32,
    cell: Cell,
}

#[derive(Default)]
struct Chunk {
    /// One for each `1 << shift` bytes. Empty while the chunk is made of segments.
    cells: Box<[Cell]>,
    shift: u32,
    /// In segments, rises with small touches. In cells, with long ones.
    pressure: u32,
    segments: Vec<Segment>,
}

#[derive(Clone, Copy)]
struct Recent {
    number: u64,
    index: u32,
}

pub(crate) struct Shadow {
    /// A chunk that gets too many segments may forget what happened before this.
    pub horizon: Stamp,
    chunks: Vec<Chunk>,
    by_number: FxHashMap<u64, u32>,
    /// A direct-mapped cache of `by_number`.
    recent: Box<[Recent; RECENT]>,
}

impl Default for Shadow {
    fn default() -> Self {
        Shadow {
            horizon: 0,
            chunks: Vec::new(),
            by_number: FxHashMap::default(),
            recent: Box::new([Recent { number: u64::MAX, index: 0 }; RECENT]),
        }
    }
}

impl Shadow {
    /// The cells of the chunk of `address` from its own on, and the bytes of each, if they are quick to find.
    #[inline(always)]
    pub fn cells_from(&mut self, address: u64) -> Option<(&mut [Cell], u32)> {
        let recent = &self.recent[(address >> CHUNK_BITS) as usize % RECENT];
        let chunk = self.chunks.get_mut(recent.index as usize).filter(|_| recent.number == address >> CHUNK_BITS)?;
        let cells = chunk.cells.get_mut((address as u32 % CHUNK_BYTES) as usize >> chunk.shift..)?;
        prefetch(cells.as_ptr().wrapping_add(STREAM_AHEAD));
        Some((cells, 1 << chunk.shift))
    }

    /// Starts to fetch the cell of `address` into the cache. Any number may be passed.
    #[inline(always)]
    pub fn prefetch(&self, address: u64) {
        let recent = &self.recent[(address >> CHUNK_BITS) as usize % RECENT];
        if let Some(chunk) = self.chunks.get(recent.index as usize).filter(|_| recent.number == address >> CHUNK_BITS) {
            prefetch(chunk.cells.as_ptr().wrapping_add((address as u32 % CHUNK_BYTES) as usize >> chunk.shift));
        }
    }

    /// Applies `change` to the cells of `addresses`. It gets each stretch of equal cells once.
    #[inline]
    pub fn update(&mut self, addresses: Range<u64>, mut change: impl FnMut(&mut Cell, Range<u64>)) {
        let mut next = addresses.start;
        while next < addresses.end {
            let number = next >> CHUNK_BITS;
            let (base, part) = part_in(number, &addresses);
            next = base + u64::from(part.end);
            let mut change = |cell: &mut Cell, from, to| change(cell, base + u64::from(from)..base + u64::from(to));
            let horizon = self.horizon;
            self.chunk(number).update(part, horizon, &mut change);
        }
    }

    /// Forgets the history of `addresses`.
    pub fn clear(&mut self, addresses: Range<u64>) {
        self.each_known(&addresses, |chunk, _, part| match part.len() as u32 {
            CHUNK_BYTES => *chunk = Chunk::new(),
            _ => chunk.clear(part),
        });
    }

    /// Like [`Shadow::update`], but passes over chunks without history. Gives the number of steps that it took.
    pub fn sweep(&mut self, addresses: Range<u64>, mut change: impl FnMut(&mut Cell)) -> u64 {
        let mut steps = 0;
        self.each_known(&addresses, |chunk, _, part| {
            steps += if chunk.cells.is_empty() { 4 } else { 1 + (part.len() as u64 >> chunk.shift) };
            chunk.update(part, 0, &mut |cell, _, _| change(cell));
        });
        steps
    }

    fn each_known(&mut self, addresses: &Range<u64>, mut act: impl FnMut(&mut Chunk, u64, Range<u32>)) {
        if addresses.is_empty() {
            return;
        }
        let numbers = addresses.start >> CHUNK_BITS..=(addresses.end - 1) >> CHUNK_BITS;
        let mut visit = |number, index: u32| {
            let (base, part) = part_in(number, addresses);
            act(&mut self.chunks[index as usize], base, part);
        };
        if numbers.end() - numbers.start() > self.by_number.len() as u64 {
            let inside = self.by_number.iter().filter(|(number, _)| numbers.contains(number));
            inside.for_each(|(&number, &index)| visit(number, index));
        } else {
            numbers.for_each(|number| self.by_number.get(&number).into_iter().for_each(|&index| visit(number, index)));
        }
    }

    #[inline]
    fn chunk(&mut self, number: u64) -> &mut Chunk {
        let recent = &mut self.recent[number as usize % RECENT];
        if recent.number != number {
            let index = *self.by_number.entry(number).or_insert_with(|| {
                self.chunks.push(Chunk::new());
                self.chunks.len() as u32 - 1
            });
            *recent = Recent { number, index };
        }
        &mut self.chunks[recent.index as usize]
    }
}

#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn prefetch<T>(pointer: *const T) {
    // SAFETY: a prefetch is a hint that reads nothing and cannot fault, and every x86-64 processor has it.
    unsafe { std::arch::x86_64::_mm_prefetch(pointer.cast(), std::arch::x86_64::_MM_HINT_T0) }
}

/// The address of a chunk, and the offsets in it that `addresses` covers.
#[inline]
fn part_in(number: u64, addresses: &Range<u64>) -> (u64, Range<u32>) {
    let base = number << CHUNK_BITS;
    (base, addresses.start.saturating_sub(base) as u32..(addresses.end - base).min(CHUNK_BYTES.into()) as u32)
}

/// Applies `change` once to each stretch of equal `cells`, which have `size` bytes each from `address` on.
#[inline(always)]
fn change_stretches(cells: &mut [Cell], mut address: u64, size: u64, mut change: impl FnMut(&mut Cell, Range<u64>)) {
    for stretch in cells.chunk_by_mut(|one, next| one == next) {
        let (mut cell, end) = (stretch[0], address + stretch.len() as u64 * size);
        change(&mut cell, address..end);
        stretch.fill(cell);
        address = end;
    }
}

#[inline]
fn forget(cell: &mut Cell, horizon: Stamp) {
    if cell.is_forgettable(horizon) {
        *cell = Cell::default();
    }
}

impl Chunk {
    fn new() -> Chunk {
        Chunk { segments: vec![Segment { end: CHUNK_BYTES, cell: Cell::default() }], ..Chunk::default() }
    }

    fn clear(&mut self, part: Range<u32>) {
        if self.cells.is_empty() || (part.start | part.end).trailing_zeros() < self.shift {
            self.update(part, 0, &mut |cell, _, _| *cell = Cell::default());
        } else {
            self.cells[part.start as usize >> self.shift..part.end as usize >> self.shift].fill(Cell::default());
        }
    }

    #[inline]
    fn update(&mut self, part: Range<u32>, horizon: Stamp, change: &mut impl FnMut(&mut Cell, u32, u32)) {
        let is_long = part.end - part.start >= LONG_RUN;
        if self.cells.is_empty() {
            self.pressure = if is_long { self.pressure.saturating_sub(PATIENCE / 2) } else { self.pressure + 1 };
            if self.segments.len() >= MAX_SEGMENTS / 2 {
                self.segments.iter_mut().for_each(|segment| forget(&mut segment.cell, horizon));
            }
            if self.pressure < PATIENCE && self.segments.len() < MAX_SEGMENTS {
                return self.update_segments(part, change);
            }
            self.spread();
        }
        let alignment = (part.start | part.end).trailing_zeros();
        if alignment < self.shift {
            self.refine(alignment);
        }
        let cells = &mut self.cells[part.start as usize >> self.shift..part.end as usize >> self.shift];
        change_stretches(cells, part.start.into(), 1 << self.shift, |cell, at| {
            change(cell, at.start as u32, at.end as u32)
        });
        if is_long {
            self.pressure += part.end - part.start;
            if self.pressure >= 4 * CHUNK_BYTES {
                self.gather(horizon);
            }
        }
    }

    #[inline]
    fn update_segments(&mut self, part: Range<u32>, change: &mut impl FnMut(&mut Cell, u32, u32)) {
        let segments = &mut self.segments;
        let mut index = segments.iter().take_while(|segment| segment.end <= part.start).count();
        let mut from = part.start;
        if index.checked_sub(1).map_or(0, |before| segments[before].end) < from {
            segments.insert(index, Segment { end: from, ..segments[index] });
            index += 1;
        }
        while from < part.end {
            if segments[index].end > part.end {
                segments.insert(index, Segment { end: part.end, ..segments[index] });
            }
            let segment = &mut segments[index];
            change(&mut segment.cell, from, segment.end);
            (from, index) = (segment.end, index + 1);
        }
        segments.dedup_by(|later, earlier| {
            let is_equal = later.cell == earlier.cell;
            if is_equal {
                earlier.end = later.end;
            }
            is_equal
        });
    }

    /// From segments to cells.
    #[cold]
    fn spread(&mut self) {
        let segments = std::mem::take(&mut self.segments);
        self.shift = segments.iter().fold(8, |ends, segment| ends | segment.end).trailing_zeros();
        let mut cells = Vec::with_capacity(CHUNK_BYTES as usize >> self.shift);
        for segment in segments {
            cells.resize(segment.end as usize >> self.shift, segment.cell);
        }
        (self.cells, self.pressure) = (cells.into(), 0);
    }

    /// From cells to segments, if they would be few.
    #[cold]
    fn gather(&mut self, horizon: Stamp) {
        self.pressure = 0;
        self.cells.iter_mut().for_each(|cell| forget(cell, horizon));
        let stretches = || self.cells.chunk_by(|one, next| one == next);
        if stretches().nth(MAX_SEGMENTS / 2).is_none() {
            let mut end = 0;
            let segment = |stretch: &[Cell]| {
                end += (stretch.len() as u32) << self.shift;
                Segment { end, cell: stretch[0] }
            };
            self.segments = stretches().map(segment).collect();
            self.cells = Box::default();
        }
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        let copies = 1 << (self.shift - shift);
        self.cells = self.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, copies)).collect();
        self.shift = shift;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cell::Writer;

    #[test]
    fn agrees_with_one_cell_for_each_byte() {
        const BYTES: u64 = 3 * CHUNK_BYTES as u64;
        let mut random = fastrand::Rng::with_seed(1);
        let (mut shadow, mut plain) = (Shadow::default(), vec![0; BYTES as usize]);
        for step in 1..20_000 {
            // Phases of long and of small touches, so that chunks change their form both ways.
            let (longest, unit) = [(BYTES, 8), (16, 8), (BYTES, 1), (9, 1)][step as usize / 500 % 4];
            let start = random.u64(..BYTES) / unit * unit;
            let range = start..(start + random.u64(1..=longest).next_multiple_of(unit)).min(BYTES);
            let writer = if step % 17 == 0 { 0 } else { step };
            let mut covered = 0;
            let mut change = |cell: &mut Cell, part: Range<u64>| {
                assert!(part.clone().all(|address| plain[address as usize] == cell.writer().0), "step {step}");
                covered += part.end - part.start;
                cell.set_writer(Writer(step));
            };
            let fits = |size: u32| range.end - range.start == u64::from(size) && range.start % u64::from(size) == 0;
            match shadow.cells_from(range.start) {
                Some(([cell, ..], size)) if fits(size) => change(cell, range.clone()),
                _ => shadow.update(range.clone(), change),
            }
            assert_eq!(covered, range.end - range.start);
            if writer == 0 {
                shadow.clear(range.clone());
            }
            plain[range.start as usize..range.end as usize].fill(writer);
        }
    }
}
