//! Each rounding mode against LLVM's software floats, on values that make ties, cancellations and underflows.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::support::apply;

const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

fn inputs<F: Float>() -> Vec<[u64; 3]> {
    let mut random = fastrand::Rng::with_seed(11);
    let (fraction_bits, exponents) = (F::PRECISION as u32 - 1, 1_u64 << (F::BITS - F::PRECISION));
    let mut value = || {
        let fraction = (random.u64(..) << random.u32(..fraction_bits)) & ((1 << fraction_bits) - 1);
        let exponent = match random.u8(..6) {
            0 => random.u64(..3),
            1 => exponents - 1 - random.u64(..3),
            2 => random.u64(..exponents),
            _ => exponents / 2 - 14 + random.u64(..28),
        };
        (random.u64(..2) * exponents + exponent) << fraction_bits | fraction
    };
    (0..2000).map(|_| [value(), value(), value()]).collect()
}

fn agree<F: Float>(instruction: &str, source_bits: &[u32], inputs: &[[u64; 3]], expected: impl Fn([u64; 3]) -> F) {
    for (&input, result) in inputs.iter().zip(apply(instruction, F::BITS as u32, source_bits, inputs)) {
        let (got, expected) = (F::from_bits(result.into()), expected(input));
        assert!(
            got.bitwise_eq(expected) || got.is_nan() && expected.is_nan(),
            "{instruction} {input:x?}: {got}, not {expected}"
        );
    }
}

fn arithmetic<F: Float>(kind: &str, modes: &[(&str, Round)]) {
    let (inputs, bits, of) = (inputs::<F>(), [F::BITS as u32; 3], |bits: u64| F::from_bits(bits.into()));
    for &(mode, round) in modes {
        let name = |opcode| format!("{opcode}.{mode}.{kind}");
        agree(&name("add"), &bits[..2], &inputs, |[a, b, _]| of(a).add_r(of(b), round).value);
        agree(&name("sub"), &bits[..2], &inputs, |[a, b, _]| of(a).sub_r(of(b), round).value);
        agree(&name("mul"), &bits[..2], &inputs, |[a, b, _]| of(a).mul_r(of(b), round).value);
        agree(&name("div"), &bits[..2], &inputs, |[a, b, _]| of(a).div_r(of(b), round).value);
        agree(&name("fma"), &bits, &inputs, |[a, b, c]| of(a).mul_add_r(of(b), of(c), round).value);
    }
}

#[test]
fn arithmetic_rounds_as_told() {
    arithmetic::<Single>("f32", &MODES);
    arithmetic::<Double>("f64", &MODES[..1]);
    arithmetic::<Half>("f16", &MODES[..1]);
    arithmetic::<BFloat>("bf16", &MODES[..1]);
}

fn conversions<F: Float>(kind: &str)
where
    Double: FloatConvert<F>,
    Single: FloatConvert<F>,
{
    let mut random = fastrand::Rng::with_seed(3);
    let integers: Vec<_> =
        (0..1000).map(|_| [(random.i64(..) >> random.u32(..64) << random.u32(..40)) as u64, 0, 0]).collect();
    for (mode, round) in MODES {
        let name = |from| format!("cvt.{mode}.{kind}.{from}");
        agree::<F>(&name("f64"), &[64], &inputs::<Double>(), |[a, ..]| {
            Double::from_bits(a.into()).convert_r(round, &mut false).value
        });
        agree::<F>(&name("f32"), &[32], &inputs::<Single>(), |[a, ..]| {
            Single::from_bits(a.into()).convert_r(round, &mut false).value
        });
        agree(&name("s64"), &[64], &integers, |[a, ..]| F::from_i128_r((a as i64).into(), round).value);
        agree(&name("u64"), &[64], &integers, |[a, ..]| F::from_u128_r(a.into(), round).value);
    }
}

#[test]
fn conversions_round_as_told() {
    conversions::<Double>("f64");
    conversions::<Single>("f32");
    conversions::<Half>("f16");
    conversions::<BFloat>("bf16");
}

fn roots<F: Float>(kind: &str) {
    let (inputs, bits) = (inputs::<F>(), F::BITS as u32);
    let [down, up] = ["rm", "rp"].map(|mode| apply(&format!("sqrt.{mode}.{kind}"), bits, &[bits], &inputs));
    for (([input, ..], down), up) in inputs.into_iter().zip(down).zip(up) {
        let [value, low, high] = [input, down, up].map(|bits| F::from_bits(bits.into()));
        if value.is_finite() && !value.is_negative() {
            assert!(up - down <= 1, "{value}");
            assert!(low.mul_r(low, Round::TowardPositive).value <= value, "{value}");
            assert!(high.mul_r(high, Round::TowardNegative).value >= value, "{value}");
        }
    }
}

#[test]
fn directed_roots_enclose_the_true_one() {
    roots::<Single>("f32");
    roots::<Double>("f64");
}
