//! Sparse linear forms and intervals over 128-bit integers, with checked arithmetic.

/// A term overflowed or the budget ran out, so the question has no exact answer.
#[derive(Clone, Copy, Debug)]
pub(super) struct TooHard;

fn add(one: i128, other: i128) -> Result<i128, TooHard> {
    one.checked_add(other).and_then(negatable).ok_or(TooHard)
}

pub(super) fn multiply(one: i128, other: i128) -> Result<i128, TooHard> {
    one.checked_mul(other).and_then(negatable).ok_or(TooHard)
}

/// No number here is `i128::MIN`, so negation and division need no check.
fn negatable(value: i128) -> Option<i128> {
    (value != i128::MIN).then_some(value)
}

/// Inclusive bounds. An absent one is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub least: Option<i128>,
    pub most: Option<i128>,
}

impl Interval {
    pub const ALL: Interval = Interval { least: None, most: None };

    pub fn new(least: impl Into<i128>, most: impl Into<i128>) -> Interval {
        Interval { least: Some(least.into()), most: Some(most.into()) }
    }

    pub fn only(value: i128) -> Interval {
        Interval::new(value, value)
    }

    pub fn at_least(least: i128) -> Interval {
        Interval { least: Some(least), most: None }
    }

    pub fn single(self) -> Option<i128> {
        self.least.filter(|_| self.least == self.most)
    }

    /// The common part, if there is one.
    pub fn meet(self, other: Interval) -> Option<Interval> {
        let least = self.least.max(other.least);
        let most = self.most.into_iter().chain(other.most).min();
        least.zip(most).is_none_or(|(least, most)| least <= most).then_some(Interval { least, most })
    }

    /// The least interval around both.
    pub fn join(self, other: Interval) -> Interval {
        Interval { least: self.least.min(other.least), most: self.most.zip(other.most).map(|(a, b)| a.max(b)) }
    }

    pub fn negated(self) -> Interval {
        Interval { least: self.most.map(|most| -most), most: self.least.map(|least| -least) }
    }

    /// The range of a member of each, added.
    pub fn plus(self, other: Interval) -> Result<Interval, TooHard> {
        let sum = |one: Option<i128>, other: Option<i128>| one.zip(other).map(|(a, b)| add(a, b)).transpose();
        Ok(Interval { least: sum(self.least, other.least)?, most: sum(self.most, other.most)? })
    }

    /// The range of `factor × x + constant`.
    pub fn mapped(self, factor: i128, constant: i128) -> Result<Interval, TooHard> {
        let from = if factor < 0 { self.negated() } else { self };
        let map = |end: Option<i128>| end.map(|end| add(multiply(end, factor.abs())?, constant)).transpose();
        Ok(Interval { least: map(from.least)?, most: map(from.most)? })
    }

    /// The integers `x` for which `divisor × x` is a member. `divisor` is positive.
    pub fn divided(self, divisor: i128) -> Option<Interval> {
        let least = self.least.map(|least| -(-least).div_euclid(divisor));
        Interval { least, most: self.most.map(|most| most.div_euclid(divisor)) }.meet(Interval::ALL)
    }

    /// The form that the interface gives it. An end that does not fit counts as not known.
    pub fn ends(self) -> (Option<i64>, Option<i64>) {
        (self.least.and_then(|end| end.try_into().ok()), self.most.and_then(|end| end.try_into().ok()))
    }
}

/// A variable and its coefficient.
pub(super) type Term = (usize, i128);

/// `constant + Σ coefficient × variable`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Form {
    /// Sorted by variable, with no coefficient 0.
    pub terms: Vec<Term>,
    pub constant: i128,
}

impl Form {
    pub fn variable(variable: usize) -> Form {
        Form { terms: vec![(variable, 1)], constant: 0 }
    }

    /// With consecutive variables, from `first` on.
    pub fn dense(first: usize, coefficients: impl Iterator<Item = i64>, constant: i64) -> Form {
        let terms = (first..).zip(coefficients.map(i128::from)).filter(|term| term.1 != 0);
        Form { terms: terms.collect(), constant: constant.into() }
    }

    pub fn coefficient(&self, variable: usize) -> i128 {
        self.terms.iter().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// `factor × self + other_factor × other`.
    pub fn combined(&self, factor: i128, other: &Form, other_factor: i128) -> Result<Form, TooHard> {
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let (mut ours, mut theirs) = (self.terms.iter().peekable(), other.terms.iter().peekable());
        while let Some(variable) = ours.peek().into_iter().chain(theirs.peek()).map(|term| term.0).min() {
            let one = ours.next_if(|term| term.0 == variable).map_or(Ok(0), |term| multiply(term.1, factor))?;
            let two = theirs.next_if(|term| term.0 == variable).map_or(Ok(0), |term| multiply(term.1, other_factor))?;
            match add(one, two)? {
                0 => {}
                coefficient => terms.push((variable, coefficient)),
            }
        }
        Ok(Form { terms, constant: add(multiply(self.constant, factor)?, multiply(other.constant, other_factor)?)? })
    }

    pub fn minus(&self, other: &Form) -> Result<Form, TooHard> {
        self.combined(1, other, -1)
    }

    /// The form once `variable + change` stands in place of `variable`.
    pub fn shifted(&self, variable: usize, change: &Form) -> Result<Form, TooHard> {
        self.combined(1, change, self.coefficient(variable))
    }

    /// The form's range when each variable moves freely within its `bounds`.
    pub fn over(&self, bounds: impl Fn(usize) -> Interval) -> Result<Interval, TooHard> {
        let mut terms = self.terms.iter().map(|&(variable, coefficient)| bounds(variable).mapped(coefficient, 0));
        terms.try_fold(Interval::only(self.constant), |sum, term| sum.plus(term?))
    }

    /// The term with the smallest coefficient; of equals, the last.
    pub fn smallest_term(&self) -> Option<Term> {
        self.terms.iter().rev().copied().min_by_key(|term| term.1.abs())
    }

    /// The greatest common divisor of the coefficients, or 0 if there is none.
    pub fn content(&self) -> i128 {
        let mut divisor = self.smallest_term().map_or(0, |term| term.1.abs());
        for &(_, mut other) in &self.terms {
            while divisor != 1 && other % divisor != 0 {
                (divisor, other) = ((other % divisor).abs(), divisor);
            }
        }
        divisor
    }
}
