//! The registers of a warp.
//!
//! A row holds 32 bits for each lane, and a 64-bit register is two rows. A write changes only the lanes that it is
//! given, so the sides of a split warp can share rows, even when they are in different functions. A register of under
//! 32 bits may have anything above them.

use crate::LANES;
use crate::lanes::{has_lane, lanes_where, per_lane};

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Row(pub [u32; LANES]);

/// A row of the frame, or of the kernel's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowId(u32);

impl RowId {
    const CONSTANT: u32 = 1 << 31;
    /// The first constant.
    pub const ZERO: RowId = RowId::constant(0);

    pub const fn register(index: u32) -> RowId {
        RowId(index)
    }

    pub const fn constant(index: u32) -> RowId {
        RowId(index | RowId::CONSTANT)
    }
}

/// The rows of an operand. A write to a constant row is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub low: RowId,
    pub high: RowId,
}

impl Slot {
    pub const ZERO: Slot = Slot::narrow(RowId::ZERO);

    pub const fn narrow(low: RowId) -> Slot {
        Slot { low, high: RowId::ZERO }
    }

    pub const fn wide(first: u32) -> Slot {
        Slot { low: RowId::register(first), high: RowId::register(first + 1) }
    }

    pub fn is_wide(self) -> bool {
        self.high != RowId::ZERO
    }
}

/// The rows that a function sees.
pub struct Rows<'a> {
    pub registers: &'a mut [Row],
    pub constants: &'a [Row],
}

impl Rows<'_> {
    #[inline(always)]
    pub fn row(&self, id: RowId) -> &[u32; LANES] {
        let rows = if id.0 < RowId::CONSTANT { &*self.registers } else { self.constants };
        &rows[(id.0 & !RowId::CONSTANT) as usize].0
    }

    #[inline(always)]
    pub fn set_row(&mut self, id: RowId, lanes: u32, values: &[u32; LANES]) {
        let Some(Row(row)) = self.registers.get_mut(id.0 as usize) else { return };
        *row = match lanes {
            u32::MAX => *values,
            _ => {
                // If the compiler sees that these are masks, it makes masked stores, which are very slow on AMD.
                let chosen = std::hint::black_box(per_lane(|lane| u32::from(has_lane(lanes, lane)).wrapping_neg()));
                per_lane(|lane| values[lane] & chosen[lane] | row[lane] & !chosen[lane])
            }
        };
    }

    /// The lanes in which a predicate holds.
    #[inline(always)]
    pub fn holds(&self, predicate: RowId) -> u32 {
        let row = self.row(predicate);
        lanes_where(|lane| row[lane] & 1 != 0)
    }

    #[inline(always)]
    pub fn values(&self, slot: Slot) -> [u64; LANES] {
        let (low, high) = (self.row(slot.low), self.row(slot.high));
        per_lane(|lane| u64::from(low[lane]) | u64::from(high[lane]) << 32)
    }

    #[inline(always)]
    pub fn set_values(&mut self, slot: Slot, lanes: u32, values: &[u64; LANES]) {
        self.set_row(slot.low, lanes, &per_lane(|lane| values[lane] as u32));
        if slot.is_wide() {
            self.set_row(slot.high, lanes, &per_lane(|lane| (values[lane] >> 32) as u32));
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, slot: Slot, lanes: u32, value: u64) {
        self.set_values(slot, lanes, &[value; LANES]);
    }

    #[inline(always)]
    pub fn value(&self, slot: Slot, lane: usize) -> u64 {
        u64::from(self.row(slot.low)[lane]) | u64::from(self.row(slot.high)[lane]) << 32
    }

    #[inline(always)]
    pub fn set_value(&mut self, slot: Slot, lane: usize, value: u64) {
        for (id, half) in [(slot.low, value as u32), (slot.high, (value >> 32) as u32)] {
            if let Some(Row(row)) = self.registers.get_mut(id.0 as usize) {
                row[lane] = half;
            }
        }
    }
}
