//! Integer arithmetic on what is known of registers. `None` means that no rule says more than the general one, by
//! which uniform operands give a uniform result.
//!
//! Sums and products keep their form modulo 2ⁿ. Shifts, masks, comparisons and widening keep it if the lanes share the
//! bits above the exact ones, because then no carry and no wrap-around falls between two lanes.

use std::cmp::Ordering;
use std::rc::Rc;

use super::threads::{Known, low_bits, sign_extended};
use super::value::{ALL, Group, Sum, Value};

/// The type of an operation.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub width: u32,
    pub is_signed: bool,
}

impl Integer {
    pub fn read(self, bits: u64) -> i128 {
        if self.is_signed { sign_extended(bits, self.width).into() } else { (bits & self.mask()).into() }
    }

    fn mask(self) -> u64 {
        low_bits(self.width)
    }
}

impl Group<'_> {
    /// Any function, of operands that are known exactly.
    pub fn evaluate<const N: usize>(
        &self,
        kind: Integer,
        operands: [&Value; N],
        function: impl Fn([i128; N]) -> i128,
    ) -> Option<Value> {
        let known: [&Known; N] = operands.iter().map(|it| it.exactly()).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        self.block.apply(known, |inputs| function(inputs.map(|bits| kind.read(bits))) as u64).map(Value::from)
    }

    /// `first + factor * second`
    pub fn add(&self, first: &Value, factor: i64, second: &Value) -> Option<Value> {
        let (first, second) = (first.sum.as_ref().ok()?, second.sum.as_ref().ok()?);
        let known = self.block.add_multiple(&first.known, factor as u64, &second.known);
        Some(Sum { known, exact: first.exact.min(second.exact), bits: first.bits.min(second.bits) }.into())
    }

    /// In `(a + u) * (b + v)`, the term `u * b` is uniform if `u` is 0 or `b` is uniform, and so for `a * v`.
    pub fn multiply(&self, kind: Integer, first: &Value, second: &Value) -> Option<Value> {
        let (first, second) = (first.sum.as_ref().ok()?, second.sum.as_ref().ok()?);
        let bits = first.bits.min(second.bits);
        let mut exact = first.exact + second.exact;
        for (unknown, other) in [(first, second), (second, first)].into_iter().filter(|(it, _)| it.exact < bits) {
            self.is_level(&other.known, low_bits(bits) & kind.mask()).then_some(())?;
            exact = exact.min(unknown.exact + other.known.trailing_zeros());
        }
        let known = match (first.known.as_number(), second.known.as_number()) {
            (Some(factor), _) => self.block.add_multiple(&Known::number(0), factor, &second.known),
            (_, Some(factor)) => self.block.add_multiple(&Known::number(0), factor, &first.known),
            _ => self.block.apply([&first.known, &second.known], |[first, second]| first.wrapping_mul(second))?,
        };
        Some(Sum { known, exact: exact.min(bits), bits }.into())
    }

    /// The known part of a value whose bits from `exact` on are uniform.
    fn low_part<'v>(&self, kind: Integer, value: &'v Value, exact: u32) -> Option<&'v Known> {
        let sum = value.sum.as_ref().ok().filter(|sum| sum.bits == ALL)?;
        self.is_level(&sum.known, kind.mask() & !low_bits(exact)).then_some(&sum.known)
    }

    /// The number of low bits that are exact in both values, and their known parts, if all higher bits are uniform.
    fn low_parts<'v>(&self, kind: Integer, values: [&'v Value; 2]) -> Option<(u32, [&'v Known; 2])> {
        let exact = values[0].sum.as_ref().ok()?.exact.min(values[1].sum.as_ref().ok()?.exact);
        Some((exact, [self.low_part(kind, values[0], exact)?, self.low_part(kind, values[1], exact)?]))
    }

    /// Widens a value of that type to 64 bits.
    pub fn extend(&self, kind: Integer, value: &Value) -> Value {
        let value = value.clone().truncated(kind.width);
        let (Ok(sum), ..ALL) = (&value.sum, kind.width) else { return value };
        let widened = if sum.exact == ALL {
            self.extend_linear(kind, &sum.known).or_else(|| self.evaluate(kind, [&value], |[number]| number))
        } else {
            self.shift_right(kind, &value, 0)
        };
        widened.unwrap_or_else(|| {
            let bits = sum.bits.min(kind.width);
            Sum { known: signed(kind, &sum.known), exact: sum.exact.min(bits), bits }.into()
        })
    }

    /// The range of the thread id may show that a linear function never leaves the type.
    fn extend_linear(&self, kind: Integer, known: &Known) -> Option<Value> {
        let Known::Linear { strides, constant } = signed(kind, known) else { return None };
        let constant = kind.read(constant);
        let spans = [0, 1, 2].map(|axis| i128::from(strides[axis] as i64) * i128::from(self.block.largest_id(axis)));
        let ends = [i128::min, i128::max].map(|end| constant + spans.iter().map(|&span| end(span, 0)).sum::<i128>());
        let fits = ends.iter().all(|&end| kind.read(end as u64) == end);
        fits.then(|| Known::Linear { strides, constant: constant as u64 }.into())
    }

    pub fn shift_right(&self, kind: Integer, value: &Value, places: u32) -> Option<Value> {
        let exact = value.sum.as_ref().ok()?.exact;
        if exact == ALL {
            return self.evaluate(kind, [value], |[number]| number >> places.min(ALL));
        }
        let low = self.low_part(kind, value, exact)?;
        let Some(left @ 1..) = exact.checked_sub(places) else { return Some(Value::UNIFORM) };
        let known = self.block.apply([low], |[low]| (low & low_bits(exact)) >> places)?;
        Some(Sum { known, exact: left, bits: ALL }.into())
    }

    /// An operation that treats each bit alone.
    pub fn bitwise(&self, kind: Integer, operands: [&Value; 2], function: fn(u64, u64) -> u64) -> Option<Value> {
        let (exact, known) = self.low_parts(kind, operands)?;
        let known = self.block.apply(known, |[first, second]| function(first, second) & low_bits(exact))?;
        Some(Sum { known, exact, bits: ALL }.into())
    }

    /// An `and` with a number that keeps only exact bits, or only uniform ones.
    pub fn mask(&self, value: &Value, mask: &Value) -> Option<Value> {
        let (sum, mask) = (value.sum.as_ref().ok()?, mask.exactly()?.as_number()?);
        if mask & !low_bits(sum.exact) == 0 {
            return self.block.apply([&sum.known], |[known]| known & mask).map(Value::from);
        }
        let span = 64 - mask.leading_zeros();
        let is_uniform = span <= sum.bits && self.is_level(&sum.known, low_bits(span));
        is_uniform.then(|| Sum { known: Known::number(0), exact: mask.trailing_zeros(), bits: ALL }.into())
    }

    /// `accepts` tells for which orders of the operands the result is true.
    pub fn compare(&self, kind: Integer, operands: [&Value; 2], accepts: fn(Ordering) -> bool) -> Option<Value> {
        let exactly = self.evaluate(kind, operands, |[first, second]| accepts(first.cmp(&second)).into());
        let by_low_parts = || {
            let (exact, known) = self.low_parts(kind, operands)?;
            let low = |known: u64| known & low_bits(exact) & kind.mask();
            let outcome = self.block.apply(known, |[first, second]| accepts(low(first).cmp(&low(second))).into())?;
            self.is_level(&outcome, 1).then_some(Value::UNIFORM)
        };
        let is_equality = accepts(Ordering::Less) == accepts(Ordering::Greater);
        let by_difference = || is_equality.then(|| self.equality(kind, operands, accepts(Ordering::Equal))).flatten();
        exactly.or_else(by_low_parts).or_else(by_difference)
    }

    /// Equality survives wrap-around, so only the difference counts.
    fn equality(&self, kind: Integer, [first, second]: [&Value; 2], if_equal: bool) -> Option<Value> {
        let difference = self.add(first, -1, second)?.truncated(kind.width);
        if self.is_uniform(&difference, kind.width) {
            return Some(Value::UNIFORM);
        }
        let Sum { known, exact, bits } = difference.sum.as_ref().ok()?;
        let may_be_zero = self.block.apply([known], |[known]| (known & low_bits(*exact) & kind.mask() == 0).into())?;
        let is_single = self.block.is_distinct(known, low_bits(*bits) & kind.mask(), &self.threads);
        let equal = self.block.sides(&may_be_zero)[1].single_if(is_single);
        let sides = if if_equal { [self.block.all, equal] } else { [equal, self.block.all] };
        Some(Value { sum: Err(difference.reason()), sides: Some(Rc::new(sides)) })
    }
}

/// The same function modulo the type's size, with small negative strides in place of large positive ones.
fn signed(kind: Integer, known: &Known) -> Known {
    let Known::Linear { strides, constant } = *known else { return known.clone() };
    Known::Linear { strides: strides.map(|stride| sign_extended(stride, kind.width) as u64), constant }
}
