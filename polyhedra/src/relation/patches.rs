//! The iterations of two periodic accesses that touch a common byte.
//!
//! Each step of a patch adds a variable for its quotient, after the hidden ones. The constraints leave it one value,
//! so a relation can print it as `floor(i0/2)` and stay exact.

use super::linear::{Form, Interval, TooHard};
use super::pair::{Case, Space, between_extents, may_meet, reach};
use super::solver::Solver;
use super::system::System;
use super::{Touch, enclosure};
use crate::{Affine, Patch, Step};

/// More pairs of patches would only use up the budget.
const MAX_PAIRS: usize = 1024;

/// What a variable is the rounded-down quotient of: a form in the earlier ones, and a divisor.
pub(super) type Quotient = (Form, i64);

/// The pairs of iterations of two patches that touch a common byte, in either order.
pub(super) struct Pairs {
    pub system: System,
    quotients: Vec<Quotient>,
    /// The variable of the first.
    first_quotient: usize,
}

/// The cases of all pairs of patches. Absent if [`touching`] is, or if the budget does not suffice for exact answers.
pub(super) fn cases(source: Touch, sink: Touch, space: &Space) -> Option<Vec<Case>> {
    let all = touching(source, sink, space)?;
    let boxes = [source, sink].map(|touch| enclosure(touch.addresses));
    let bounds: Vec<_> = (0..space.shared).map(|k| between_extents(&boxes[0], &boxes[1], k)).collect();
    let (mut solver, mut cases) = (Solver::default(), Vec::new());
    for Pairs { system, quotients, .. } in all {
        let found = space.ordered(Some(system), bounds.clone(), &mut solver).into_iter();
        cases.extend(found.map(|case| Case { quotients: quotients.clone(), ..case }));
        if !solver.is_exact() {
            return None;
        }
    }
    Some(cases)
}

/// One for each two patches that may meet. Absent unless both accesses are exact, one is periodic, neither is
/// quadratic, and the patches are few.
pub(super) fn touching(source: Touch, sink: Touch, space: &Space) -> Option<Vec<Pairs>> {
    if source.addresses.is_affine() && sink.addresses.is_affine() {
        return None;
    }
    let usable = |touch: Touch| {
        let patches = touch.addresses.exact_patches().filter(|_| touch.addresses.labels() > 0)?;
        (!patches.iter().any(Patch::is_quadratic)).then_some(patches)
    };
    let (ones, others) = (usable(source)?, usable(sink)?);
    let pairs = |(one, other): (&Patch, &Patch)| {
        let mut pairs = Pairs { system: System::default(), quotients: Vec::new(), first_quotient: space.hidden().end };
        let from = pairs.address(one, 0..space.source).ok()?;
        let to = pairs.address(other, space.source..space.source + space.sink).ok()?;
        pairs.system.confine(to.minus(&from).ok()?, reach(source.bytes, sink.bytes)).ok()?;
        Some(pairs)
    };
    let all = ones.iter().flat_map(|one| others.iter().map(move |other| (one, other)));
    let near = all.filter(|(one, other)| may_meet((&one.piece, source.bytes), (&other.piece, sink.bytes)));
    (ones.len() * others.len() <= MAX_PAIRS).then(|| near.map(pairs).collect())?
}

impl Pairs {
    /// Keeps `variables` inside `patch`, and gives its label.
    fn address(&mut self, patch: &Patch, variables: std::ops::Range<usize>) -> Result<Form, TooHard> {
        let mut coordinates: Vec<_> = variables.map(Form::variable).collect();
        for &step in &patch.steps {
            match step {
                Step::Class { dimension, period, residue } => {
                    let own = &mut coordinates[usize::from(dimension)];
                    [*own, _] = self.divide(own, period, Interval::only(residue.into()))?;
                }
                Step::Rows { dimension, length } => {
                    let place = usize::from(dimension);
                    let digits = self.divide(&coordinates[place], length, Interval::new(0, length - 1))?;
                    coordinates.splice(place..=place, digits);
                }
                Step::Product(_) => return Err(TooHard),
            }
        }
        let form = |function: &Affine| {
            let constant = Form { terms: Vec::new(), constant: function.constant.into() };
            let mut terms = function.coefficients.iter().zip(&coordinates);
            terms.try_fold(constant, |sum, (&factor, coordinate)| sum.combined(1, coordinate, factor.into()))
        };
        for (own, bounds) in coordinates.iter().zip(&patch.piece.bounds) {
            self.system.confine(own.minus(&form(&bounds.lower)?)?, Interval::at_least(0))?;
            self.system.confine(form(&bounds.upper)?.minus(own)?, Interval::at_least(0))?;
        }
        let label = &patch.piece.labels[0];
        form(&Affine {
            constant: label.offset.least,
            coefficients: label.coefficients.iter().flatten().copied().collect(),
        })
    }

    /// The quotient and the remainder, which is kept within `remainders`.
    fn divide(&mut self, dividend: &Form, divisor: i64, remainders: Interval) -> Result<[Form; 2], TooHard> {
        let quotient = Form::variable(self.first_quotient + self.quotients.len());
        self.quotients.push((dividend.clone(), divisor));
        let remainder = dividend.combined(1, &quotient, -i128::from(divisor))?;
        self.system.confine(remainder.clone(), remainders)?;
        Ok([quotient, remainder])
    }
}
