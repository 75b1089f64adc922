//! Sets of a block's threads, and numbers that are known for each thread.

use std::ops::{BitAnd, BitOr};
use std::rc::Rc;

pub(super) const LANES: usize = 32;
const MAX_WARPS: usize = 32;
/// The largest block of any GPU, by axis.
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];

pub(super) fn low_bits(count: u32) -> u64 {
    1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1)
}

pub(super) fn sign_extended(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

pub(super) fn thread_id(thread: usize, block: [u32; 3]) -> [u64; 3] {
    let (thread, [width, height, _]) = (thread as u64, block.map(|size| u64::from(size.max(1))));
    [thread % width, thread / width % height, thread / width / height]
}

/// The threads that may be somewhere, or for which something may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Threads {
    warps: [u32; MAX_WARPS],
    /// Of the lanes that run together it holds at most one, though which one is not known, as in `tid.x == n`.
    is_single: bool,
}

impl Threads {
    pub const NONE: Threads = Threads { warps: [0; MAX_WARPS], is_single: true };

    fn of(members: impl Iterator<Item = usize>) -> Threads {
        let mut warps = [0; MAX_WARPS];
        members.for_each(|thread| warps[thread / LANES] |= 1 << (thread % LANES));
        Threads { warps, is_single: false }
    }

    pub fn single_if(self, is_single: bool) -> Threads {
        Threads { is_single: self.is_single || is_single, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.warps == Threads::NONE.warps
    }

    /// Whether no two of them ever run together.
    pub fn run_alone(&self) -> bool {
        self.is_single || self.warps.iter().all(|lanes| lanes.count_ones() < 2)
    }

    pub fn shares_a_warp_with(&self, other: &Threads) -> bool {
        self.warps.iter().zip(other.warps).any(|(&ours, theirs)| ours != 0 && theirs != 0)
    }

    /// What stays true when more lanes join.
    pub fn in_any_company(self) -> Threads {
        Threads { is_single: self.is_empty(), ..self }
    }

    /// Either these or those, but not a mix of both.
    pub fn or_else(self, other: Threads) -> Threads {
        Threads { is_single: self.is_single && other.is_single, ..self | other }
    }

    pub fn by_warp(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        let members = |(warp, &lanes): (usize, &u32)| {
            (0..LANES).filter(move |lane| lanes >> lane & 1 == 1).map(move |lane| warp * LANES + lane)
        };
        self.warps.iter().enumerate().filter(|(_, lanes)| **lanes != 0).map(members)
    }
}

impl BitAnd for Threads {
    type Output = Threads;

    fn bitand(self, other: Threads) -> Threads {
        let warps = std::array::from_fn(|warp| self.warps[warp] & other.warps[warp]);
        Threads { warps, is_single: self.is_single || other.is_single }
    }
}

impl BitOr for Threads {
    type Output = Threads;

    fn bitor(self, other: Threads) -> Threads {
        let is_single = self.is_single && other.is_empty() || other.is_single && self.is_empty();
        Threads { warps: std::array::from_fn(|warp| self.warps[warp] | other.warps[warp]), is_single }
    }
}

/// A function of the thread id, modulo 2⁶⁴.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Known {
    Linear {
        strides: [u64; 3],
        constant: u64,
    },
    /// By the thread's number. Only if the block's shape is known.
    Table(Rc<[u64]>),
}

impl Known {
    pub const fn number(constant: u64) -> Known {
        Known::Linear { strides: [0; 3], constant }
    }

    pub fn as_number(&self) -> Option<u64> {
        if let Known::Linear { strides: [0, 0, 0], constant } = self { Some(*constant) } else { None }
    }

    /// The low bits that are zero for every thread.
    pub fn trailing_zeros(&self) -> u32 {
        match self {
            Known::Linear { strides: [x, y, z], constant } => (x | y | z | constant).trailing_zeros(),
            Known::Table(values) => values.iter().fold(0, BitOr::bitor).trailing_zeros(),
        }
    }

    pub fn masked(self, mask: u64) -> Known {
        match self {
            Known::Linear { strides, constant } => {
                Known::Linear { strides: strides.map(|stride| stride & mask), constant: constant & mask }
            }
            Known::Table(values) if values.iter().all(|value| value & !mask == 0) => Known::Table(values),
            Known::Table(values) => Known::Table(values.iter().map(|value| value & mask).collect()),
        }
    }
}

/// A block of threads, whose shape may be unknown.
pub(super) struct Block {
    pub shape: Option<[u32; 3]>,
    pub all: Threads,
    /// Empty if the shape is unknown.
    ids: Vec<[u64; 3]>,
}

impl Block {
    /// A shape that no GPU can launch counts as unknown.
    pub fn new(shape: Option<[u32; 3]>) -> Block {
        let count = |shape: [u32; 3]| shape.iter().fold(1usize, |count, &size| count.saturating_mul(size as usize));
        let shape = shape.filter(|&shape| (1..=LANES * MAX_WARPS).contains(&count(shape)));
        let ids = shape.map_or(Vec::new(), |shape| (0..count(shape)).map(|it| thread_id(it, shape)).collect());
        Block { shape, ids, all: Threads::of(0..shape.map_or(LANES * MAX_WARPS, count)) }
    }

    pub fn table_length(&self) -> usize {
        self.ids.len()
    }

    pub fn largest_id(&self, axis: usize) -> u32 {
        self.shape.unwrap_or(MAX_BLOCK)[axis] - 1
    }

    pub fn id(&self, axis: usize) -> Known {
        let strides = std::array::from_fn(|other| (other == axis && self.largest_id(axis) > 0).into());
        Known::Linear { strides, constant: 0 }
    }

    pub fn at(&self, known: &Known, thread: usize) -> u64 {
        match known {
            Known::Linear { strides: [0, 0, 0], constant } => *constant,
            Known::Linear { strides, constant } => {
                (0..3).fold(*constant, |sum, axis| sum.wrapping_add(strides[axis].wrapping_mul(self.ids[thread][axis])))
            }
            Known::Table(values) => values[thread],
        }
    }

    pub fn tabulate(&self, value: impl Fn(usize) -> u64) -> Option<Known> {
        self.shape?;
        let table = Known::Table((0..self.ids.len()).map(value).collect());
        let linear = Known::Linear { strides: self.strides(&table), constant: self.at(&table, 0) };
        let is_linear = (0..self.ids.len()).all(|thread| self.at(&linear, thread) == self.at(&table, thread));
        Some(if is_linear { linear } else { table })
    }

    /// Those that it has if it is linear.
    pub fn strides(&self, known: &Known) -> [u64; 3] {
        match (known, self.shape) {
            (Known::Table(values), Some(shape @ [width, height, _])) => std::array::from_fn(|axis| {
                let neighbour = if shape[axis] > 1 { [1, width, width * height][axis] } else { 0 };
                values[neighbour as usize].wrapping_sub(values[0])
            }),
            (Known::Linear { strides, .. }, _) => *strides,
            (Known::Table(_), None) => unreachable!("a table needs a shape"),
        }
    }

    /// Computes a function thread by thread. Without a shape, that works only for numbers.
    pub fn apply<const N: usize>(&self, inputs: [&Known; N], function: impl Fn([u64; N]) -> u64) -> Option<Known> {
        let at = |thread| function(inputs.map(|input| self.at(input, thread)));
        if inputs.iter().all(|it| it.as_number().is_some()) { Some(Known::number(at(0))) } else { self.tabulate(at) }
    }

    /// `base + factor * other`
    pub fn add_multiple(&self, base: &Known, factor: u64, other: &Known) -> Known {
        let add = |[base, other]: [u64; 2]| base.wrapping_add(other.wrapping_mul(factor));
        match (base, other) {
            (Known::Linear { strides, constant }, Known::Linear { strides: others, constant: other }) => {
                let strides = std::array::from_fn(|axis| add([strides[axis], others[axis]]));
                Known::Linear { strides, constant: add([*constant, *other]) }
            }
            _ if other.as_number() == Some(0) => base.clone(),
            _ => self.apply([base, other], add).expect("a table needs a shape"),
        }
    }

    /// Whether the bits of `mask` are the same for all of these threads that run together.
    pub fn is_level(&self, known: &Known, mask: u64, among: &Threads) -> bool {
        let with_carries = low_bits(64 - mask.leading_zeros());
        let is_fixed = matches!(known, Known::Linear { strides: [x, y, z], .. } if (x | y | z) & with_carries == 0);
        if is_fixed || among.is_single {
            return true;
        }
        self.shape.is_some()
            && among.by_warp().all(|threads| {
                let mut values = threads.map(|thread| self.at(known, thread) & mask);
                let first = values.next();
                values.all(|value| Some(value) == first)
            })
    }

    /// Whether the bits of `mask` differ between any two of these threads that run together.
    pub fn is_distinct(&self, known: &Known, mask: u64, among: &Threads) -> bool {
        self.shape.is_some()
            && among.by_warp().all(|threads| {
                let mut values: Vec<_> = threads.map(|thread| self.at(known, thread) & mask).collect();
                values.sort_unstable();
                values.is_sorted_by(|first, second| first < second)
            })
    }

    /// The threads for which a predicate may be false, and those for which it may be true.
    pub fn sides(&self, predicate: &Known) -> [Threads; 2] {
        [0, 1].map(|side| match (predicate.as_number(), self.shape) {
            (Some(number), _) if number & 1 != side => Threads::NONE,
            (Some(_), _) | (_, None) => self.all,
            _ => Threads::of((0..self.ids.len()).filter(|&thread| self.at(predicate, thread) & 1 == side)),
        })
    }
}
