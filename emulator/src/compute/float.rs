//! Floating-point arithmetic.
//!
//! Approximate instructions give the correctly rounded result, which is within their stated error.

use std::cmp::Ordering;

use fold_ptx::{Instruction, Type};
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use super::rounding::{Format, Rounding};
use super::{Action, Slots};

/// What a register of a floating-point type holds.
#[derive(Clone, Copy, Debug)]
pub struct Floats {
    pub format: Format,
    pub is_pair: bool,
}

impl Floats {
    pub fn of(kind: Type) -> Option<Floats> {
        let format = match kind {
            Type::F16 | Type::F16x2 => Format::Half,
            Type::Bf16 | Type::Bf16x2 => Format::Brain,
            Type::F32 => Format::Single,
            Type::F64 => Format::Double,
            _ => return None,
        };
        Some(Floats { format, is_pair: matches!(kind, Type::F16x2 | Type::Bf16x2) })
    }

    /// Applies a function of one element's bits to each element.
    pub fn map<const N: usize>(self, sources: [u64; N], element: impl Fn([u64; N]) -> u64) -> u64 {
        if self.is_pair {
            element(sources) & 0xffff | element(sources.map(|bits| bits >> 16)) << 16
        } else {
            element(sources)
        }
    }
}

/// What the modifiers do to the inputs and the result.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub rounding: Rounding,
    pub flushes: bool,
    /// To `[0, 1]`, with 0 for NaN.
    saturates: bool,
    is_relu: bool,
    stays_finite: bool,
}

impl Mode {
    pub fn of(instruction: &Instruction) -> Mode {
        Mode {
            rounding: Rounding::of(instruction),
            flushes: instruction.has("ftz"),
            saturates: instruction.has("sat"),
            is_relu: instruction.has("relu"),
            stays_finite: instruction.has("satfinite"),
        }
    }

    pub fn flushing(self, flushes: bool) -> Mode {
        Mode { flushes, ..self }
    }

    #[inline(always)]
    pub fn input(self, format: Format, bits: u64) -> f64 {
        if self.flushes { format.flush(format.decode(bits)) } else { format.decode(bits) }
    }

    #[inline(always)]
    pub fn output(self, format: Format, value: f64) -> u64 {
        let value = format.round(value, self.rounding);
        let value = if self.flushes { format.flush(value) } else { value };
        let value = if self.stays_finite { value.clamp(-format.largest(), format.largest()) } else { value };
        let value = if self.is_relu && value <= 0.0 { 0.0 } else { value };
        format.encode(if self.saturates { saturated(value) } else { value })
    }
}

#[inline(always)]
pub fn saturated(value: f64) -> f64 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

pub fn arithmetic(instruction: &Instruction, slots: Slots) -> Option<Action> {
    let (floats, mode) = (Floats::of(instruction.types().next()?)?, Mode::of(instruction));
    let opcode = instruction.opcode.as_str();
    let is_common = slots.simd.is_some() && !["NaN", "abs", "xorsign"].iter().any(|it| instruction.has(it));
    let common = match floats.format {
        Format::Double if mode.rounding != Rounding::Nearest => return directed_double(opcode, mode.rounding, slots),
        Format::Double => double(opcode, slots),
        Format::Single if is_common && !mode.saturates => single(opcode, mode, slots),
        _ => None,
    };
    common.or_else(|| {
        let (operation, format) = (operation(instruction, mode.rounding, slots.count)?, floats.format);
        let element = move |sources: [u64; 3]| mode.output(format, operation(sources.map(|it| mode.input(format, it))));
        Some(slots.each(move |[a, b, c, _]| floats.map([a, b, c], &element)))
    })
}

type Operation = Box<dyn Fn([f64; 3]) -> f64 + Send + Sync>;

/// Gives a result that rounds to a narrow format as the true one does.
fn operation(instruction: &Instruction, rounding: Rounding, sources: usize) -> Option<Operation> {
    let unary = |function: fn(f64) -> f64| Box::new(move |[a, ..]: [f64; 3]| function(a));
    Some(match instruction.opcode.as_str() {
        "add" => Box::new(move |[a, b, _]| rounding.odd_sum(a, b)),
        "sub" => Box::new(move |[a, b, _]| rounding.odd_sum(a, -b)),
        "fma" | "mad" => Box::new(move |[a, b, c]| rounding.odd_sum(a * b, c)),
        "mul" => Box::new(|[a, b, _]| a * b),
        "div" => Box::new(|[a, b, _]| a / b),
        "copysign" => Box::new(|[a, b, _]| b.copysign(a)),
        "min" | "max" => {
            let extreme = if instruction.opcode == "min" { least } else { greatest };
            let [keeps_nan, is_absolute, xors_signs] = ["NaN", "abs", "xorsign"].map(|it| instruction.has(it));
            Box::new(move |values| {
                let inputs = values.into_iter().take(sources).map(|it| if is_absolute { it.abs() } else { it });
                let result = inputs
                    .reduce(|a, b| if keeps_nan && (a.is_nan() || b.is_nan()) { f64::NAN } else { extreme(a, b) });
                let is_negated = xors_signs && values[0].is_sign_negative() != values[1].is_sign_negative();
                result.map_or(f64::NAN, |result| if is_negated { -result } else { result })
            })
        }
        "neg" => unary(|a| -a),
        "abs" => unary(f64::abs),
        "rcp" => unary(f64::recip),
        "sqrt" => unary(f64::sqrt),
        "rsqrt" => unary(|a| a.sqrt().recip()),
        "ex2" => unary(f64::exp2),
        "lg2" => unary(f64::log2),
        "sin" => unary(f64::sin),
        "cos" => unary(f64::cos),
        "tanh" => unary(f64::tanh),
        _ => return None,
    })
}

/// -0 is less than +0, and a NaN loses.
#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
}

#[inline(always)]
fn greatest(a: f64, b: f64) -> f64 {
    -least(-a, -b)
}

/// The vectorized twins of the common cases of [`operation`].
fn single(opcode: &str, mode: Mode, slots: Slots) -> Option<Action> {
    macro_rules! with {
        (|$($name:ident),*| $result:expr) => {{
            let flush = |value: f32| if value.abs() < f32::MIN_POSITIVE { 0_f32.copysign(value) } else { value };
            let plain = with!(@action |$($name),*| canonical($result));
            if mode.flushes { with!(@action |$($name),*| { $(let $name = flush($name);)* canonical(flush($result)) }) } else { plain }
        }};
        (@action |$a:ident| $result:expr) => { slots.unary(#[inline(always)] move |$a: f32| $result) };
        (@action |$a:ident, $b:ident| $result:expr) => { slots.binary(#[inline(always)] move |$a: f32, $b: f32| $result) };
        (@action |$a:ident, $b:ident, $c:ident| $result:expr) => {
            slots.ternary(#[inline(always)] move |$a: f32, $b: f32, $c: f32| $result)
        };
    }
    Some(match (mode.rounding, opcode) {
        // Each `expf` has one.
        (Rounding::Down, "fma") => with!(|a, b, c| {
            let sum = Rounding::Down.odd_sum(f64::from(a) * f64::from(b), c.into());
            Format::Single.round(sum, Rounding::Down) as f32
        }),
        (Rounding::Nearest, _) => match opcode {
            "add" => with!(|a, b| a + b),
            "sub" => with!(|a, b| a - b),
            "mul" => with!(|a, b| a * b),
            "div" => with!(|a, b| a / b),
            "fma" | "mad" => with!(|a, b, c| a.mul_add(b, c)),
            "min" if slots.count == 2 => with!(|a, b| least(a.into(), b.into()) as f32),
            "max" if slots.count == 2 => with!(|a, b| greatest(a.into(), b.into()) as f32),
            "neg" => with!(|a| -a),
            "abs" => with!(|a| a.abs()),
            "rcp" => with!(|a| a.recip()),
            "sqrt" => with!(|a| a.sqrt()),
            "rsqrt" => with!(|a| f64::from(a).sqrt().recip() as f32),
            "ex2" => with!(|a| f64::from(a).exp2() as f32),
            _ => return None,
        },
        _ => return None,
    })
}

#[inline(always)]
pub fn canonical(value: f32) -> f32 {
    if value.is_nan() { f32::from_bits(0x7fff_ffff) } else { value }
}

fn double(opcode: &str, slots: Slots) -> Option<Action> {
    // Which payload a NaN gets would depend on how the compiler orders the operands.
    let settled = |value: f64| if value.is_nan() { f64::from_bits(0xfff8 << 48) } else { value };
    Some(match opcode {
        "add" => slots.binary(move |a: f64, b: f64| settled(a + b)),
        "sub" => slots.binary(move |a: f64, b: f64| settled(a - b)),
        "mul" => slots.binary(move |a: f64, b: f64| settled(a * b)),
        "div" => slots.binary(move |a: f64, b: f64| settled(a / b)),
        "fma" | "mad" => slots.ternary(move |a: f64, b, c| settled(a.mul_add(b, c))),
        "min" => slots.binary(move |a, b| settled(least(a, b))),
        "max" => slots.binary(move |a, b| settled(greatest(a, b))),
        "neg" => slots.unary(|a: f64| -a),
        "abs" => slots.unary(f64::abs),
        "rcp" => slots.unary(f64::recip),
        "sqrt" => slots.unary(f64::sqrt),
        _ => return None,
    })
}

fn directed_double(opcode: &str, rounding: Rounding, slots: Slots) -> Option<Action> {
    let round = match rounding {
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
        _ => Round::TowardZero,
    };
    let operation: fn([Double; 3], Round) -> Double = match opcode {
        "add" => |[a, b, _], round| a.add_r(b, round).value,
        "sub" => |[a, b, _], round| a.sub_r(b, round).value,
        "mul" => |[a, b, _], round| a.mul_r(b, round).value,
        "div" => |[a, b, _], round| a.div_r(b, round).value,
        "rcp" => |[a, ..], round| Double::from_u128(1).value.div_r(a, round).value,
        "fma" | "mad" => |[a, b, c], round| a.mul_add_r(b, c, round).value,
        "sqrt" => return Some(slots.each(move |[a, ..]| directed_root(f64::from_bits(a), rounding).to_bits())),
        _ => return None,
    };
    Some(
        slots.each(move |[a, b, c, _]| {
            operation([a, b, c].map(|it| Double::from_bits(it.into())), round).to_bits() as u64
        }),
    )
}

fn directed_root(value: f64, rounding: Rounding) -> f64 {
    // Scaling keeps the remainder from underflowing.
    let (root, scale) = (value.sqrt(), if value < 1.0 { 2_f64.powi(200) } else { 1.0 });
    let remainder = (root * scale).mul_add(-root * scale, value * scale * scale);
    rounding.correct(root, remainder.partial_cmp(&0.0).unwrap_or(Ordering::Equal))
}
