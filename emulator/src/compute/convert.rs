//! `cvt`.

use fold_ptx::{Instruction, Type};

use super::float::{Floats, Mode, canonical, saturated};
use super::rounding::{Format, Rounding, to_odd};
use super::{Action, Slots, extend, number, saturate, with_integer};

pub fn convert(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let mode = Mode::of(instruction);
    if instruction.has("tf32") {
        return Some(slots.each(move |[a, ..]| mode.output(Format::Tensor, Format::Single.decode(a))));
    }
    if instruction.has("pack") || instruction.has("rs") {
        return None;
    }
    let (to, from) = (instruction.types().next()?, instruction.types().nth(1)?);
    let is_integral = ["rni", "rzi", "rmi", "rpi"].iter().any(|it| instruction.has(it));
    if slots.simd.is_some()
        && let Some(action) = common(instruction, to, from, slots)
    {
        return Some(action);
    }
    Some(match (Floats::of(to), Floats::of(from)) {
        (None, None) if instruction.has("sat") => slots.each(move |[a, ..]| saturate(to, number(from, a))),
        (None, None) => slots.unary(move |a| extend(to, extend(from, a))),
        (None, Some(Floats { format, .. })) => {
            let nan = if format == Format::Double || to.bits() == 64 { extend(to, 1 << (to.bits() - 1)) } else { 0 };
            slots.each(move |[a, ..]| {
                let value = mode.rounding.to_integer(mode.input(format, a));
                if value.is_nan() { nan } else { saturate(to, value as i128) }
            })
        }
        (Some(Floats { format, .. }), None) => slots.each(move |[a, ..]| {
            let (exact, nearest) = (number(from, a), number(from, a) as f64);
            let value = match format {
                Format::Double => mode.rounding.correct(nearest, exact.cmp(&(nearest as i128))),
                _ => to_odd(nearest, (exact - nearest as i128) as f64),
            };
            mode.output(format, value)
        }),
        (Some(to), Some(from)) => {
            // Here `ftz` concerns only `f32`.
            let mode_for = |side: Floats| mode.flushing(mode.flushes && side.format == Format::Single);
            let (input, output) = (mode_for(from), mode_for(to));
            let element = move |bits| {
                let value = input.input(from.format, bits);
                output.output(to.format, if is_integral { mode.rounding.to_integer(value) } else { value })
            };
            slots.each(move |[a, b, ..]| if to.is_pair { element(a) << 16 | element(b) } else { element(a) })
        }
    })
}

/// The vectorized twins of the common cases.
fn common(instruction: &Instruction, to: Type, from: Type, slots: Slots) -> Option<Action> {
    let modifiers: Vec<&str> = instruction.modifiers.iter().map(String::as_str).collect();
    let is_narrow = !slots.target.is_wide();
    Some(match (&modifiers[..modifiers.len() - 2], to, from) {
        ([], Type::Signed(64), Type::Signed(32)) => slots.unary(|a: i32| i64::from(a)),
        ([], Type::Unsigned(64), Type::Unsigned(32)) => slots.unary(|a: u32| u64::from(a)),
        ([], Type::Unsigned(32), Type::Unsigned(64)) if is_narrow => slots.unary(|a: u32| a),
        ([], Type::F64, Type::F32) => slots.unary(|a: f32| f64::from(a)),
        (["rn"], Type::F32, Type::F64) => slots.unary(|a: f64| canonical(a as f32)),
        (["rn"], Type::F32, _) => with_integer!(from, T => slots.unary(|a: T| a as f32)),
        (["rn"], Type::F64, _) => with_integer!(from, T => slots.unary(|a: T| a as f64)),
        (["rzi"], Type::Signed(32), Type::F32) if is_narrow => slots.unary(|a: f32| a as i32),
        (["rni"], Type::Signed(32), Type::F32) if is_narrow => slots.unary(|a: f32| a.round_ties_even() as i32),
        (["sat"], Type::F32, Type::F32) => slots.unary(|a: f32| saturated(a.into()) as f32),
        (["rni" | "rzi" | "rmi" | "rpi"], Type::F32, Type::F32) => {
            let rounding = Rounding::of(instruction);
            slots.unary(move |a: f32| canonical(rounding.to_integer(a.into()) as f32))
        }
        _ => return None,
    })
}
