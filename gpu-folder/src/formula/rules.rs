//! The operations that no polynomial has, and the rules that undo what a compiler does to them.

use super::{Atom, Formula};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    Quotient,
    Remainder,
    /// 2 to the power of its operand.
    Power,
    /// The upper 32 bits of a product with a constant, which is how a compiler divides.
    High,
    And,
    Or,
    Xor,
    Min,
    Max,
    /// A condition and two values.
    Select,
    /// Compares without sign. It waits until the signs of its operands are known.
    Below,
    IsNegative,
    IsZero,
    IsNonzero,
    Both,
    Either,
}

use Operator::*;

impl Operator {
    /// Ignores the operands that it does not have.
    #[inline]
    pub fn compute(self, one: i64, other: i64, third: i64) -> i64 {
        match self {
            Quotient | Remainder if other > 0 && other & (other - 1) == 0 => match self {
                Quotient => one >> other.trailing_zeros(),
                _ => one & (other - 1),
            },
            Quotient => one.checked_div_euclid(other).unwrap_or(0),
            Remainder => one.checked_rem_euclid(other).unwrap_or(0),
            Power => 1 << one.clamp(0, 62),
            High => one.wrapping_mul(other) >> 32,
            And | Both => one & other,
            Or | Either => one | other,
            Xor => one ^ other,
            Min => one.min(other),
            Max => one.max(other),
            Select if one != 0 => other,
            Select => third,
            Below => ((one as u64) < other as u64).into(),
            IsNegative => (one < 0).into(),
            IsZero => (one == 0).into(),
            IsNonzero => (one != 0).into(),
        }
    }

    pub(super) fn at(self, operands: &[Formula], value: &impl Fn(&Atom) -> i64) -> i64 {
        let operand = |index: usize| operands.get(index).map_or(0, |it| it.at(value));
        self.compute(operand(0), operand(1), operand(2))
    }

    pub fn is_condition(self) -> bool {
        self >= IsNegative
    }

    pub fn of(self, operands: Vec<Formula>) -> Formula {
        if operands.iter().all(|it| it.as_constant().is_some()) {
            return self.at(&operands, &|_| 0).into();
        }
        self.simplified(&operands).unwrap_or_else(|| Atom::Apply(self, operands.into()).into())
    }

    pub fn of_two(self, one: &Formula, other: &Formula) -> Formula {
        self.of(vec![one.clone(), other.clone()])
    }

    fn simplified(self, operands: &[Formula]) -> Option<Formula> {
        let (one, other) = (&operands[0], operands.get(1).unwrap_or(&operands[0]));
        match (self, one.as_constant(), other.as_constant()) {
            (And | Or | Min | Max | Both | Either, ..) if one == other => Some(one.clone()),
            (And | Or | Xor | Min | Max | Both | Either, Some(_), None) => Some(self.of_two(other, one)),
            (Quotient, _, Some(divisor @ 1..)) => quotient(one, divisor),
            (Remainder, _, Some(divisor @ 1..)) => remainder(one, divisor),
            (And, _, Some(mask)) => masked(one, mask),
            (And, ..) => is_low_mask(other)
                .or_else(|| is_low_mask(one))
                .map(|size| Remainder.of_two(if &size + -1 == *other { one } else { other }, &size)),
            (Or | Xor | Either, _, Some(0)) | (Both, _, Some(1)) => Some(one.clone()),
            (Both | Either, _, Some(_)) => Some(other.clone()),
            (Xor, _, Some(-1)) => Some(&-one + -1),
            (Or, _, Some(bits @ 0..)) => (bits < 1 << one.content().trailing_zeros().min(62)).then(|| one + bits),
            (Select, Some(chosen), _) => Some(operands[if chosen != 0 { 1 } else { 2 }].clone()),
            (Select, ..) => (operands[1] == operands[2]).then(|| other.clone()),
            (Power, ..) => (1..32)
                .contains(&one.constant())
                .then(|| &Power.of(vec![one + -one.constant()]) * (1 << one.constant())),
            (IsNegative | IsZero | IsNonzero, ..) => test(self, one),
            _ => None,
        }
    }
}

fn quotient(dividend: &Formula, divisor: i64) -> Option<Formula> {
    if let Some(exact) = dividend.exactly_over(divisor) {
        return Some(exact);
    }
    if let common @ 2.. = super::gcd(dividend.content(), divisor) {
        return Some(Quotient.of_two(&dividend.exactly_over(common)?, &(divisor / common).into()));
    }
    match dividend.as_applied()? {
        (Quotient, [inner, first]) => Some(Quotient.of_two(inner, &(first * divisor))),
        (High, [inner, magic]) => Some(Quotient.of_two(inner, &divisor_of(magic.as_constant()?, divisor)?.into())),
        _ => None,
    }
}

/// What `(x * magic >> 32) / rest` divides by.
pub(super) fn divisor_of(magic: i64, rest: i64) -> Option<i64> {
    let scale = i128::from(rest) << 32;
    (scale + i128::from(magic) / 2).checked_div(magic.into())?.try_into().ok()
}

fn remainder(dividend: &Formula, divisor: i64) -> Option<Formula> {
    let (whole, rest) = dividend.split(|_, coefficient| coefficient % divisor == 0);
    if whole != Formula::default() {
        return Some(Remainder.of_two(&rest, &divisor.into()));
    }
    match dividend.as_applied()? {
        (Remainder, [inner, first]) if first.as_constant()? % divisor == 0 => {
            Some(Remainder.of_two(inner, &divisor.into()))
        }
        _ => None,
    }
}

/// A mask of adjacent bits picks a digit.
fn masked(value: &Formula, mask: i64) -> Option<Formula> {
    let low = 1_i64.checked_shl(mask.trailing_zeros()).filter(|&low| low > 0);
    let Some(low) = low else { return (mask == 0).then(Formula::default) };
    let upper = Quotient.of_two(value, &low.into());
    match mask.checked_add(low)? {
        // A mask that reaches the sign only clears low bits.
        0 | 0x8000_0000 | 0x1_0000_0000 => Some(&upper * low),
        high if high > 0 && high.count_ones() == 1 => Some(&Remainder.of_two(&upper, &(high / low).into()) * low),
        _ => None,
    }
}

/// The power of two that `mask` is one short of.
fn is_low_mask(mask: &Formula) -> Option<Formula> {
    let size = mask + 1;
    let is_power = size.exactly_over(size.content())?.as_applied()?.0 == Power && size.content().count_ones() == 1;
    is_power.then_some(size)
}

fn test(operator: Operator, value: &Formula) -> Option<Formula> {
    let constant = value.constant();
    let rest = value + constant.wrapping_neg();
    let again = |operand: &Formula| operator.of(vec![operand + constant]);
    // The step of a loop's counter stays as it is, since it tells how often the loop was unrolled.
    if operator != IsNegative && !value.any(&|atom| matches!(atom, Atom::Merge(_) | Atom::Iteration(_))) {
        let sign = rest.terms().next()?.1.signum();
        if let Some(reduced) = value.exactly_over(value.content().wrapping_mul(sign)).filter(|it| it != value) {
            return Some(operator.of(vec![reduced]));
        }
    }
    match (rest.as_applied()?, operator, constant) {
        ((Select, [condition, yes, no]), ..) if yes.as_constant().is_some() || no.as_constant().is_some() => {
            Some(condition.choose(&again(yes), &again(no)))
        }
        ((inner, _), IsZero, 0) if inner.is_condition() => Some(rest.negated()),
        ((inner, _), IsNonzero, 0) if inner.is_condition() => Some(rest.clone()),
        ((Or, [one, other]), IsZero, 0) => Some(Both.of_two(&again(one), &again(other))),
        ((Or, [one, other]), _, 0) => Some(Either.of_two(&again(one), &again(other))),
        ((Min, [one, other]), IsNegative, _) => Some(Either.of_two(&again(one), &again(other))),
        ((Max, [one, other]), IsNegative, _) => Some(Both.of_two(&again(one), &again(other))),
        ((Remainder, [_, divisor]), IsNonzero, 0 | -1) if divisor.as_constant() == Some(2) => {
            Some(IsZero.of(vec![&rest + (-1 - constant)]))
        }
        _ => None,
    }
}

impl Formula {
    pub fn is_below(&self, other: &Formula) -> Formula {
        IsNegative.of(vec![self - other])
    }

    pub fn equals(&self, other: &Formula) -> Formula {
        IsZero.of(vec![self - other])
    }

    /// The opposite of a condition.
    pub fn negated(&self) -> Formula {
        match self.as_applied() {
            Some((IsNegative, [value])) => IsNegative.of(vec![&-value + -1]),
            Some((IsZero, operands)) => IsNonzero.of(operands.to_vec()),
            Some((IsNonzero, operands)) => IsZero.of(operands.to_vec()),
            Some((Both, [one, other])) => Either.of_two(&one.negated(), &other.negated()),
            Some((Either, [one, other])) => Both.of_two(&one.negated(), &other.negated()),
            _ => IsZero.of(vec![self.clone()]),
        }
    }

    /// One of two conditions, by this one.
    pub fn choose(&self, yes: &Formula, no: &Formula) -> Formula {
        match (yes.as_constant(), no.as_constant()) {
            (Some(1), _) => Either.of_two(self, no),
            (_, Some(1)) => Either.of_two(&self.negated(), yes),
            _ => Either.of_two(&Both.of_two(self, yes), &Both.of_two(&self.negated(), no)),
        }
    }

    /// Turns multiplications by a reciprocal into quotients, unsigned comparisons into signed ones, and
    /// `x - d*(x / d)` into `x % d`.
    pub fn with_remainders(&self) -> Formula {
        let plain = self.replaced(&mut |atom| match atom {
            Atom::Apply(High, operands) => {
                Some(Quotient.of_two(&operands[0], &divisor_of(operands[1].as_constant()?, 1)?.into()))
            }
            Atom::Apply(Below, operands) => Some(is_below_unsigned(&operands[0], &operands[1]).with_remainders()),
            Atom::Apply(operator, operands) => Some(operator.of(operands.iter().map(shortest).collect())),
            _ => None,
        });
        shortest(&plain)
    }
}

/// A compiler tests both ends of a range at once, by letting the values below it wrap around.
fn is_below_unsigned(one: &Formula, other: &Formula) -> Formula {
    let is_negative = |value: &Formula| match value.terms().any(|term| term.1 < 0) {
        true => value.is_below(&0.into()),
        false => 0.into(),
    };
    match (is_negative(one), is_negative(other)) {
        (first, second) if second.as_constant() == Some(0) => Both.of_two(&first.negated(), &one.is_below(other)),
        (first, second) if first.as_constant() == Some(0) => Either.of_two(&second, &one.is_below(other)),
        _ => one.is_below(other),
    }
}

fn shortest(formula: &Formula) -> Formula {
    let rewritten = |(product, coefficient): (&[Atom], i64)| {
        let [Atom::Apply(Quotient, operands)] = product else { return None };
        let (times, dividend) = (coefficient.checked_div(operands[1].as_constant()?)?, &operands[0]);
        let whole = &(dividend - &Remainder.of_two(dividend, &operands[1])) * times;
        Some(&(formula + &whole) - &(&(&Formula::from(product[0].clone()) * &operands[1]) * times))
    };
    let shorter = formula.terms().filter_map(rewritten).find(|it| it.size() < formula.size());
    shorter.map_or_else(|| formula.clone(), |it| shortest(&it))
}
