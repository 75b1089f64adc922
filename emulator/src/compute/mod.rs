//! What each instruction computes from its operands, for one lane.
//!
//! Common instructions are plain Rust functions on typed values, which the compiler vectorizes over the warp. Rare ones
//! work on bits, one lane at a time.

mod atomic;
mod bits;
mod compare;
mod convert;
mod float;
mod integer;
mod rounding;

use fold_ptx::{Instruction, Type};

pub use self::atomic::{Update, update};
pub use self::compare::{combination, comparison};
pub use self::integer::carrying;
use crate::LANES;
use crate::lanes::each_lane;
use crate::rows::{Rows, Slot};
use crate::simd::Avx2;

/// Computes the given lanes of a register.
pub type Action = Box<dyn Fn(&mut Rows, u32) + Send + Sync>;

pub const MAX_SOURCES: usize = 4;

/// The action of an instruction that has one result and touches nothing else.
pub fn action(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let kind = instruction.types().next();
    match instruction.opcode.as_str() {
        "cvt" => convert::convert(instruction, slots),
        "selp" | "slct" | "testp" => compare::selection(instruction, slots),
        _ if kind.and_then(float::Floats::of).is_some() => float::arithmetic(instruction, slots),
        _ => integer::arithmetic(instruction, slots).or_else(|| bits::operation(instruction, slots)),
    }
}

/// Extends the low bits of `value` as the type's sign says.
#[inline(always)]
pub fn extend(kind: Type, value: u64) -> u64 {
    let unused = 64 - kind.bits().min(64);
    if matches!(kind, Type::Signed(_)) {
        ((value << unused) as i64 >> unused) as u64
    } else {
        value << unused >> unused
    }
}

/// The number that the low bits of `value` stand for.
pub fn number(kind: Type, value: u64) -> i128 {
    let value = extend(kind, value);
    if matches!(kind, Type::Signed(_)) { (value as i64).into() } else { value.into() }
}

/// The nearest number that the type holds.
fn saturate(kind: Type, value: i128) -> u64 {
    let count = 1_i128 << kind.bits().min(64);
    let least = if matches!(kind, Type::Signed(_)) { -count / 2 } else { 0 };
    value.clamp(least, least + count - 1) as u64
}

/// A value in one lane.
pub trait Value: Copy + 'static {
    /// How many rows it fills.
    const ROWS: usize = size_of::<Self>().div_ceil(4);
    fn decode(bits: u64) -> Self;
    fn encode(self) -> u64;
}

macro_rules! values {
    ($($kind:ty: $decode:expr, $encode:expr;)*) => {$(
        impl Value for $kind {
            #[inline(always)]
            fn decode(bits: u64) -> Self {
                $decode(bits)
            }

            #[inline(always)]
            fn encode(self) -> u64 {
                $encode(self)
            }
        }
    )*};
    ($($kind:ty),*) => { values! { $($kind: |bits| bits as $kind, |value| value as u64;)* } };
}

values!(u16, i16, u32, i32, u64, i64);
values! {
    (): |_| (), |()| 0;
    bool: |bits| bits & 1 != 0, u64::from;
    f32: |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: f64::from_bits, f64::to_bits;
}

/// The operands of a computation. Its methods turn a function of one lane into an [`Action`].
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub target: Slot,
    /// The unused ones are zero.
    pub sources: [Slot; MAX_SOURCES],
    /// How many are used.
    pub count: usize,
    pub simd: Option<Avx2>,
}

impl Slots {
    pub fn unary<A: Value, R: Value>(self, function: impl Fn(A) -> R + Send + Sync + 'static) -> Action {
        self.ternary(
            #[inline(always)]
            move |a, (), ()| function(a),
        )
    }

    pub fn binary<A: Value, B: Value, R: Value>(self, function: impl Fn(A, B) -> R + Send + Sync + 'static) -> Action {
        self.ternary(
            #[inline(always)]
            move |a, b, ()| function(a, b),
        )
    }

    /// `function` may see any bits, since it also runs for the lanes that are not enabled.
    pub fn ternary<A: Value, B: Value, C: Value, R: Value>(
        self,
        function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Action {
        let Some(simd) = self.simd else {
            return self.each(move |[a, b, c, _]| function(A::decode(a), B::decode(b), C::decode(c)).encode());
        };
        Box::new(move |rows, lanes| {
            simd.run(
                #[inline(always)]
                || self.all_lanes(rows, lanes, &function),
            );
        })
    }

    #[inline(always)]
    fn all_lanes<A: Value, B: Value, C: Value, R: Value>(
        &self,
        rows: &mut Rows,
        lanes: u32,
        function: &impl Fn(A, B, C) -> R,
    ) {
        let [a, b, c, _] = self.sources;
        let (a, b, c) = (reader(rows, a), reader(rows, b), reader(rows, c));
        let (mut low, mut high) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            let result = function(a(lane), b(lane), c(lane)).encode();
            (low[lane], high[lane]) = (result as u32, (result >> 32) as u32);
        }
        drop((a, b, c));
        rows.set_row(self.target.low, lanes, &low);
        if R::ROWS == 2 {
            rows.set_row(self.target.high, lanes, &high);
        }
    }

    /// Runs `function` on the bits of each enabled lane.
    pub fn each(self, function: impl Fn([u64; MAX_SOURCES]) -> u64 + Send + Sync + 'static) -> Action {
        self.each_boxed(Box::new(function))
    }

    fn each_boxed(self, function: Box<dyn Fn([u64; MAX_SOURCES]) -> u64 + Send + Sync>) -> Action {
        Box::new(move |rows, lanes| {
            for lane in each_lane(lanes) {
                let mut sources = [0; MAX_SOURCES];
                for (value, &slot) in sources.iter_mut().zip(&self.sources).take(self.count) {
                    *value = rows.value(slot, lane);
                }
                rows.set_value(self.target, lane, function(sources));
            }
        })
    }

    pub fn copy(self) -> Action {
        if self.target.is_wide() { self.unary(|a: u64| a) } else { self.unary(|a: u32| a) }
    }
}

#[inline(always)]
fn reader<'a, V: Value>(rows: &'a Rows, slot: Slot) -> impl Fn(usize) -> V + use<'a, V> {
    let low = if V::ROWS > 0 { rows.row(slot.low) } else { &[0; LANES] };
    let high = if V::ROWS > 1 { rows.row(slot.high) } else { &[0; LANES] };
    #[inline(always)]
    move |lane| V::decode(u64::from(low[lane]) | u64::from(high[lane]) << 32)
}

/// Evaluates `$body` with `$name` as the Rust type of an integer type, or returns `None`.
macro_rules! with_integer {
    ($kind:expr, $name:ident => $body:expr) => {
        with_integer!($kind, $name => $body;
            Type::Signed(16), i16; Type::Unsigned(16) | Type::Bits(16), u16;
            Type::Signed(32), i32; Type::Unsigned(32) | Type::Bits(32), u32;
            Type::Signed(64), i64; Type::Unsigned(64) | Type::Bits(64), u64)
    };
    ($kind:expr, $name:ident => $body:expr; $($pattern:pat, $rust:ty);*) => {
        match $kind {
            $($pattern => {
                type $name = $rust;
                $body
            })*
            _ => return None,
        }
    };
}
use with_integer;
