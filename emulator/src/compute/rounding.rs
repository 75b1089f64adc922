//! Rounding to each floating-point format, in each direction.
//!
//! Narrow formats compute in `f64`. Products of their values are exact there, and a quotient or root never lands on or
//! across one of their rounding boundaries. Sums are *rounded to odd*: an inexact one gets 1 as its last bit, so that
//! the second rounding still sees on which side of a boundary it lay.

use std::cmp::Ordering;

use fold_ptx::Instruction;
use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    /// To nearest, with ties away from zero.
    Away,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn of(instruction: &Instruction) -> Rounding {
        let named = instruction.modifiers.iter().find_map(|modifier| match modifier.as_str() {
            "rna" => Some(Rounding::Away),
            "rz" | "rzi" => Some(Rounding::Zero),
            "rm" | "rmi" => Some(Rounding::Down),
            "rp" | "rpi" => Some(Rounding::Up),
            _ => None,
        });
        named.unwrap_or(Rounding::Nearest)
    }

    #[inline(always)]
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Rounding::Nearest => value.round_ties_even(),
            Rounding::Away => value.round(),
            Rounding::Zero => value.trunc(),
            Rounding::Down => value.floor(),
            Rounding::Up => value.ceil(),
        }
    }

    /// Rounds to `f64`, given the nearest one and how the true value compares with it.
    pub fn correct(self, nearest: f64, truth: Ordering) -> f64 {
        match (self, truth) {
            (Rounding::Down, Ordering::Less) => nearest.next_down(),
            (Rounding::Up, Ordering::Greater) => nearest.next_up(),
            (Rounding::Zero, Ordering::Less) if nearest > 0.0 => nearest.next_down(),
            (Rounding::Zero, Ordering::Greater) if nearest < 0.0 => nearest.next_up(),
            _ => nearest,
        }
    }

    /// `a + b` rounded to odd. The direction decides only the sign of a zero.
    #[inline(always)]
    pub fn odd_sum(self, a: f64, b: f64) -> f64 {
        let sum = if self == Rounding::Down { -(-a - b) } else { a + b };
        let of_b = sum - a;
        to_odd(sum, (a - (sum - of_b)) + (b - of_b))
    }
}

/// `nearest + error` rounded to odd.
#[inline(always)]
pub fn to_odd(nearest: f64, error: f64) -> f64 {
    let (is_inexact, is_too_large) = (error.abs() > 0.0, (error < 0.0) != (nearest < 0.0));
    if is_inexact { f64::from_bits(nearest.to_bits().wrapping_sub(is_too_large.into()) | 1) } else { nearest }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Brain,
    /// The `tf32` of tensor cores: the exponent of `f32` with the precision of `f16`.
    Tensor,
    Single,
    Double,
}

impl Format {
    /// The bits of a register that it takes.
    pub fn bits(self) -> u32 {
        match self {
            Format::Half | Format::Brain => 16,
            Format::Tensor | Format::Single => 32,
            Format::Double => 64,
        }
    }

    /// The bits after the point, and the greatest exponent.
    #[inline(always)]
    fn shape(self) -> (i32, i32) {
        match self {
            Format::Half => (10, 15),
            Format::Brain => (7, 127),
            Format::Tensor => (10, 127),
            Format::Single => (23, 127),
            Format::Double => (52, 1023),
        }
    }

    #[inline(always)]
    pub fn largest(self) -> f64 {
        let (fraction, exponent) = self.shape();
        (2.0 - power_of_two(-fraction)) * power_of_two(exponent)
    }

    /// Turns a subnormal value into zero.
    #[inline(always)]
    pub fn flush(self, value: f64) -> f64 {
        if value.abs() < power_of_two(1 - self.shape().1) { 0_f64.copysign(value) } else { value }
    }

    #[inline(always)]
    pub fn round(self, value: f64, rounding: Rounding) -> f64 {
        if self == Format::Double {
            return value;
        }
        let (fraction, greatest) = self.shape();
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(1 - greatest, greatest + 1);
        let rounded =
            rounding.to_integer(value * power_of_two(fraction - exponent)) * power_of_two(exponent - fraction);
        let stays_finite = match rounding {
            Rounding::Nearest | Rounding::Away => false,
            Rounding::Zero => true,
            Rounding::Down => value > 0.0,
            Rounding::Up => value < 0.0,
        };
        let overflow = if stays_finite && value.is_finite() { self.largest() } else { f64::INFINITY };
        if rounded.abs() > self.largest() { overflow.copysign(value) } else { rounded }
    }

    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Format::Half => f16::from_bits(bits as u16).into(),
            Format::Brain => bf16::from_bits(bits as u16).into(),
            Format::Tensor | Format::Single => f32::from_bits(bits as u32).into(),
            Format::Double => f64::from_bits(bits),
        }
    }

    /// The bits of a value that the format holds. Narrow formats have one NaN, as on the GPU.
    #[inline(always)]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Format::Double => value.to_bits(),
            _ if value.is_nan() => u64::MAX >> (65 - self.bits()),
            Format::Half => f16::from_f64(value).to_bits().into(),
            Format::Brain => bf16::from_f64(value).to_bits().into(),
            Format::Tensor | Format::Single => (value as f32).to_bits().into(),
        }
    }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
