//! Integer arithmetic.

use fold_ptx::{Instruction, Type};

use super::{Action, Slots, number, saturate, with_integer};

pub fn arithmetic(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let opcode = instruction.opcode.as_str();
    if let Some((_, kind)) = PAIRS.iter().find(|(name, _)| instruction.has(name)) {
        return paired(opcode, *kind, least_result(instruction), slots);
    }
    let kind = instruction.types().next()?;
    let is_plain = !["sat", "hi", "wide", "relu"].iter().any(|modifier| instruction.has(modifier));
    Some(match opcode {
        "dp2a" | "dp4a" => dot_product(instruction, slots)?,
        "mul" | "mad" if instruction.has("wide") => match kind {
            Type::Signed(16) => slots.ternary(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c)),
            Type::Unsigned(16) => slots.ternary(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c)),
            Type::Signed(32) => slots.ternary(|a: i32, b: i32, c: i64| (i64::from(a) * i64::from(b)).wrapping_add(c)),
            Type::Unsigned(32) => slots.ternary(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).wrapping_add(c)),
            _ => return None,
        },
        // Division by a constant becomes these.
        "mul" if kind == Type::Signed(32) && instruction.has("hi") => {
            slots.binary(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32)
        }
        "mul" if kind == Type::Unsigned(32) && instruction.has("hi") => {
            slots.binary(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32)
        }
        "mul24" | "mad24" | "sad" => exact(instruction, kind, slots)?,
        _ if !is_plain => exact(instruction, kind, slots)?,
        _ => with_integer!(kind, T => match opcode {
            "add" => slots.binary(T::wrapping_add),
            "sub" => slots.binary(T::wrapping_sub),
            "mul" => slots.binary(T::wrapping_mul),
            "mad" => slots.ternary(|a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)),
            "neg" => slots.unary(T::wrapping_neg),
            "abs" => slots.unary(|a: T| a.max(a.wrapping_neg())),
            "min" => slots.binary(T::min),
            "max" => slots.binary(T::max),
            // PTX leaves the result of a division by zero to the machine.
            "div" => slots.binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_div(b) }),
            "rem" => slots.binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_rem(b) }),
            _ => return None,
        }),
    })
}

const PAIRS: [(&str, Type); 2] = [("s16x2", Type::Signed(16)), ("u16x2", Type::Unsigned(16))];

fn least_result(instruction: &Instruction) -> i128 {
    if instruction.has("relu") { 0 } else { i128::MIN }
}

fn paired(opcode: &str, kind: Type, least: i128, slots: Slots) -> Option<Action> {
    let operation = match opcode {
        "add" => i128::wrapping_add,
        "min" => i128::min,
        "max" => i128::max,
        _ => return None,
    };
    let half = move |a, b| operation(number(kind, a), number(kind, b)).max(least) as u64 & 0xffff;
    Some(slots.each(move |[a, b, ..]| half(a, b) | half(a >> 16, b >> 16) << 16))
}

/// The rare forms, computed without overflow.
fn exact(instruction: &Instruction, kind: Type, slots: Slots) -> Option<Action> {
    let (is_high, saturates, least) = (instruction.has("hi"), instruction.has("sat"), least_result(instruction));
    let with = |operation: Box<dyn Fn(i128, i128) -> i128 + Send + Sync>| {
        Some(slots.each(move |[a, b, c, _]| {
            let result = (operation(number(kind, a), number(kind, b)) + number(kind, c)).max(least);
            if saturates { saturate(kind, result) } else { result as u64 }
        }))
    };
    let low_24 = move |value: i128| if kind == Type::Signed(32) { value << 104 >> 104 } else { value & 0xff_ffff };
    match instruction.opcode.as_str() {
        "add" => with(Box::new(|a, b| a + b)),
        "sub" => with(Box::new(|a, b| a - b)),
        "sad" => with(Box::new(|a, b| (a - b).abs())),
        "min" => with(Box::new(i128::min)),
        "max" => with(Box::new(i128::max)),
        "mul" | "mad" => with(Box::new(move |a, b| a.wrapping_mul(b) >> if is_high { kind.bits().min(64) } else { 0 })),
        "mul24" | "mad24" => with(Box::new(move |a, b| (low_24(a) * low_24(b)) >> if is_high { 16 } else { 0 })),
        _ => None,
    }
}

fn dot_product(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let [left, right] = [instruction.types().next()?, instruction.types().nth(1)?].map(|kind| kind == Type::Signed(32));
    let part = |word: u32, is_signed: bool, bits: u32, index: u32| {
        let top = word << (32 - bits * (index + 1));
        if is_signed { (top as i32 >> (32 - bits)) as u32 } else { top >> (32 - bits) }
    };
    let add = move |sum: u32, a, b, bits, index| {
        sum.wrapping_add(part(a, left, bits, index).wrapping_mul(part(b, right, 8, index)))
    };
    let skipped = if instruction.has("hi") { 16 } else { 0 };
    Some(match instruction.opcode.as_str() {
        "dp4a" => slots.ternary(move |a, b, c| (0..4).fold(c, |sum, index| add(sum, a, b, 8, index))),
        _ => slots.ternary(move |a, b: u32, c| (0..2).fold(c, |sum, index| add(sum, a, b >> skipped, 16, index))),
    })
}

/// For `add.cc`, `addc` and their kin: a function from the three sources and the carry to the result and the new carry.
///
/// A subtraction sets the carry when it does *not* borrow. The manual does not say so, but nvcc's own 128-bit division
/// reads that flag with `addc`.
pub fn carrying(instruction: &Instruction) -> Option<impl Fn([u64; 4]) -> (u64, bool) + Copy + use<>> {
    let kind = instruction.types().next().filter(|kind| matches!(kind.bits(), 32 | 64))?;
    let unsigned = move |value: u64| number(Type::Unsigned(kind.bits() as u8), value);
    let (subtracts, multiplies) = (instruction.opcode.starts_with("sub"), instruction.opcode.starts_with("mad"));
    let (takes_carry, shift) = (instruction.opcode.ends_with('c'), if instruction.has("hi") { kind.bits() } else { 0 });
    Some(move |[a, b, c, carry]: [u64; 4]| {
        let (a, b) =
            if multiplies { ((number(kind, a).wrapping_mul(number(kind, b)) >> shift) as u64, c) } else { (a, b) };
        let b = unsigned(b) + i128::from(takes_carry && (carry & 1 != 0) != subtracts);
        let result = if subtracts { unsigned(a) - b } else { unsigned(a) + b };
        (result as u64, (result >> kind.bits() != 0) != subtracts)
    })
}
