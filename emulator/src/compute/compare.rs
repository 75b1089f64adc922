//! Comparisons and selections.

use fold_ptx::{Instruction, Type};

use super::float::{Floats, Mode};
use super::{Action, Slots, with_integer};

const LESS: u32 = 1;
const EQUAL: u32 = 2;
const GREATER: u32 = 4;
const UNORDERED: u32 = 8;

/// The relation of a `setp` or `set` between its first two sources. The second element of a pair gives bit 16.
pub fn comparison(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let accepted = instruction.modifiers.iter().find_map(|modifier| outcomes(modifier))?;
    let (kind, mode) = (instruction.types().next_back()?, Mode::of(instruction));
    Some(match Floats::of(kind) {
        None => with_integer!(kind, T => match accepted {
            EQUAL => slots.binary(|a: T, b: T| a == b),
            _ => slots.binary(move |a: T, b: T| relates(accepted, a, b)),
        }),
        Some(_) if kind == Type::F32 && !mode.flushes => slots.binary(move |a: f32, b: f32| relates(accepted, a, b)),
        Some(_) if kind == Type::F64 => slots.binary(move |a: f64, b: f64| relates(accepted, a, b)),
        Some(floats) => slots.each(move |[a, b, ..]| {
            floats.map([a, b], |[a, b]| {
                relates(accepted, mode.input(floats.format, a), mode.input(floats.format, b)).into()
            })
        }),
    })
}

fn outcomes(relation: &str) -> Option<u32> {
    Some(match relation {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        _ => outcomes(relation.strip_suffix('u').filter(|it| it.len() == 2)?)? | UNORDERED,
    })
}

#[inline(always)]
fn relates<T: PartialOrd>(accepted: u32, a: T, b: T) -> bool {
    let ordered = u32::from(a < b) * LESS + u32::from(a == b) * EQUAL + u32::from(a > b) * GREATER;
    accepted & if ordered == 0 { UNORDERED } else { ordered } != 0
}

/// Makes a result of `setp` or `set` from its [`comparison`] and its third source.
pub fn combination(instruction: &Instruction, is_second_result: bool, slots: Slots) -> Option<Action> {
    let compares_pairs = Floats::of(instruction.types().next_back()?).is_some_and(|floats| floats.is_pair);
    let [is_and, is_or] = ["and", "or"].map(|it| instruction.has(it));
    // Without an operator the third source is zero, and `xor` changes nothing.
    let combine = move |relation: u32, other: bool| match (is_and, is_or, relation & 1 != 0) {
        (true, _, holds) => holds & other,
        (_, true, holds) => holds | other,
        (_, _, holds) => holds ^ other,
    };
    if instruction.opcode == "setp" {
        let (shift, flip) = if compares_pairs && is_second_result { (16, 0) } else { (0, u32::from(is_second_result)) };
        return Some(slots.binary(move |relation: u32, other| combine(relation >> shift ^ flip, other)));
    }
    let truth = Floats::of(instruction.types().next()?).map_or(u32::MAX, |floats| floats.format.encode(1.0) as u32);
    let element = move |relation, other| if combine(relation, other) { truth } else { 0 };
    Some(slots.binary(move |relation: u32, other| match compares_pairs {
        true => element(relation, other) & 0xffff | element(relation >> 16, other) << 16,
        false => element(relation, other),
    }))
}

pub fn selection(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let (kind, mode) = (instruction.types().next_back()?, Mode::of(instruction));
    let format = Floats::of(kind).map(|floats| floats.format);
    Some(match instruction.opcode.as_str() {
        "selp" if kind.bits() == 64 => slots.ternary(|a: u64, b: u64, c: bool| if c { a } else { b }),
        "selp" => slots.ternary(|a: u32, b: u32, c: bool| if c { a } else { b }),
        "slct" => slots.each(
            move |[a, b, c, _]| {
                if format.map_or(c as i32 >= 0, |format| mode.input(format, c) >= 0.0) { a } else { b }
            },
        ),
        _ => {
            let test: fn(f64, bool) -> bool = match instruction.modifiers.first()?.as_str() {
                "finite" => |value, _| value.is_finite(),
                "infinite" => |value, _| value.is_infinite(),
                "number" => |value, _| !value.is_nan(),
                "notanumber" => |value, _| value.is_nan(),
                "normal" => |value, is_tiny| value.is_finite() && !is_tiny,
                "subnormal" => |_, is_tiny| is_tiny,
                _ => return None,
            };
            let format = format?;
            slots.each(move |[a, ..]| {
                let value = format.decode(a);
                test(value, value != 0.0 && format.flush(value) == 0.0).into()
            })
        }
    })
}
