//! Logic, shifts and bit fields.

use fold_ptx::{Instruction, Type};

use super::{Action, Slots, extend, number, with_integer};
use crate::lanes::has_lane;

pub fn operation(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let kind = instruction.types().next()?;
    // Only the lowest bit of a predicate counts.
    let kind = if kind == Type::Predicate { Type::Bits(32) } else { kind };
    let (bits, clamps) = (kind.bits().min(64), instruction.has("clamp"));
    let amount = move |count: u32| if clamps { count.min(32) } else { count % 32 };
    let joined = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    Some(match instruction.opcode.as_str() {
        "and" => with_integer!(kind, T => slots.binary(|a: T, b: T| a & b)),
        "or" => with_integer!(kind, T => slots.binary(|a: T, b: T| a | b)),
        "xor" => with_integer!(kind, T => slots.binary(|a: T, b: T| a ^ b)),
        "not" => with_integer!(kind, T => slots.unary(|a: T| !a)),
        "shl" => with_integer!(kind, T => slots.binary(T::unbounded_shl)),
        "shr" => with_integer!(kind, T => slots.binary(T::unbounded_shr)),
        "popc" => with_integer!(kind, T => slots.unary(T::count_ones)),
        "clz" => with_integer!(kind, T => slots.unary(T::leading_zeros)),
        "brev" => with_integer!(kind, T => slots.unary(T::reverse_bits)),
        "cnot" => slots.each(move |[a, ..]| (extend(kind, a) == 0).into()),
        "shf" if instruction.has("l") => slots.ternary(move |a, b, c| (joined(a, b) << amount(c) >> 32) as u32),
        "shf" => slots.ternary(move |a, b, c| (joined(a, b) >> amount(c)) as u32),
        "bmsk" => slots.binary(move |a, b| (low_bits(amount(b)) << amount(a)) as u32),
        "szext" => slots.each(move |[a, b, ..]| field(kind, a, 0, amount(b as u32))),
        "bfe" => slots.each(move |[a, b, c, _]| field(kind, a, b as u8, (c as u8).into())),
        "bfi" => slots.each(|[a, b, start, length]| {
            let start = (start as u8).into();
            let mask = low_bits((length as u8).into()).unbounded_shl(start);
            b & !mask | a.unbounded_shl(start) & mask
        }),
        "bfind" => {
            let is_shift = instruction.has("shiftamt");
            slots.each(move |[a, ..]| {
                let highest = number(kind, a).max(!number(kind, a)).checked_ilog2();
                highest.map_or(u32::MAX, |bit| if is_shift { bits - 1 - bit } else { bit }).into()
            })
        }
        "fns" => slots.each(|[mask, base, offset, _]| nth_set(mask as u32, base as usize % 32, offset as i32)),
        "lop3" if slots.count == 4 => slots.each(|[a, b, c, table]| {
            let is = |value: u64, row: u32, bit: u32| if row & bit == 0 { !value } else { value };
            let rows = (0..8).filter(|row| table >> row & 1 != 0);
            rows.fold(0, |all, row| all | is(a, row, 4) & is(b, row, 2) & is(c, row, 1))
        }),
        "prmt" => {
            let selectors = MODES.iter().find(|(name, _)| instruction.has(name)).map(|(_, selectors)| *selectors);
            slots.ternary(move |a, b, c: u32| permute(joined(a, b), selectors.map_or(c, |all| all[c as usize % 4])))
        }
        _ => return None,
    })
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// The bits from `start` on, extended as the type's sign says.
fn field(kind: Type, value: u64, start: u8, length: u32) -> u64 {
    let field = number(kind, value) >> start.min(64);
    match (kind, length.min(64)) {
        (_, 0) => 0,
        (Type::Signed(_), length) => (field << (128 - length) >> (128 - length)) as u64,
        (_, length) => field as u64 & low_bits(length),
    }
}

fn nth_set(mask: u32, base: usize, offset: i32) -> u64 {
    let (is_set, skipped) = (|bit: &usize| has_lane(mask, *bit), (offset.unsigned_abs() as usize).saturating_sub(1));
    let found = match offset {
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.map_or(u64::MAX, |bit| bit as u64)
}

/// The selectors that each mode of `prmt` stands for.
const MODES: [(&str, [u32; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

#[inline(always)]
fn permute(bytes: u64, selectors: u32) -> u32 {
    (0..4).fold(0, |result, position| {
        let selector = selectors >> (4 * position);
        let byte = (bytes >> (8 * (selector & 7))) as u8;
        result | u32::from(if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }) << (8 * position)
    })
}
