//! What `atom`, `red` and `redux` make of an old value.

use fold_ptx::{Instruction, Space, Type};

use super::float::{Floats, Mode};
use super::rounding::Format;
use super::{extend, number};

/// From the old value and two operands to the new value.
pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

pub fn update(instruction: &Instruction) -> Option<Update> {
    let kind = instruction.types().next().filter(|kind| kind.bits() <= 64)?;
    let operations = ["add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"];
    let operation = operations.into_iter().find(|operation| instruction.has(operation))?;
    if let Some(floats) = Floats::of(kind) {
        // Only global memory flushes subnormal numbers, and only those of `f32`.
        let flushes = kind == Type::F32 && instruction.space() != Some(Space::Shared);
        return floating(operation, floats, Mode::of(instruction).flushing(flushes));
    }
    let exceeds = move |a, b| number(kind, a) > number(kind, b);
    Some(match operation {
        "add" => Box::new(|old, b, _| old.wrapping_add(b)),
        "min" => Box::new(move |old, b, _| if exceeds(old, b) { b } else { old }),
        "max" => Box::new(move |old, b, _| if exceeds(b, old) { b } else { old }),
        "and" => Box::new(|old, b, _| old & b),
        "or" => Box::new(|old, b, _| old | b),
        "xor" => Box::new(|old, b, _| old ^ b),
        "exch" => Box::new(|_, b, _| b),
        "cas" => Box::new(move |old, b, c| if extend(kind, old ^ b) == 0 { c } else { old }),
        "inc" => Box::new(move |old, b, _| if exceeds(b, old) { old.wrapping_add(1) } else { 0 }),
        _ => Box::new(move |old, b, _| if old == 0 || exceeds(old, b) { b } else { old - 1 }),
    })
}

fn floating(operation: &str, floats: Floats, mode: Mode) -> Option<Update> {
    let format = floats.format;
    let operation: fn(f64, f64) -> f64 = match operation {
        "add" if format == Format::Double => |a, b| a + b,
        "add" => |a, b| super::rounding::Rounding::Nearest.odd_sum(a, b),
        "min" => f64::min,
        "max" => f64::max,
        _ => return None,
    };
    Some(Box::new(move |old, b, _| {
        floats.map([old, b], |[a, b]| mode.output(format, operation(mode.input(format, a), mode.input(format, b))))
    }))
}
