//! The iterations of two pieces that touch a common byte, split by the loop that carries them.
//!
//! The variables are the source's coordinates, then the sink's, then two hidden ones per side that stand for the
//! choices in a widened address. Execution order is no convex condition, so it gives one [`Case`] per shared dimension:
//! the distance is 0 in the dimensions outside it and positive in it.

use super::linear::{Form, Interval, TooHard};
use super::patches::Quotient;
use super::solver::Solver;
use super::system::System;
use crate::{Affine, Label, Piece, Spread};

/// The hidden variables of one side.
const HIDDEN: usize = 2;

/// The dimensions of a relation, and the order that its pairs must have.
#[derive(Clone, Copy)]
pub(super) struct Space {
    pub source: usize,
    pub sink: usize,
    /// At most as many as either side has.
    pub shared: usize,
    pub same_iteration: bool,
}

/// A convex set of pairs.
pub(super) struct Case {
    /// The dimension that carries them, or `shared` if none does.
    pub level: usize,
    /// Absent if its terms overflow.
    pub system: Option<System>,
    pub distances: Vec<Interval>,
    /// The meaning of the variables after the hidden ones.
    pub quotients: Vec<Quotient>,
}

impl Space {
    pub fn hidden(&self) -> std::ops::Range<usize> {
        self.source + self.sink..self.source + self.sink + 2 * HIDDEN
    }

    /// Sink minus source.
    pub fn distance(&self, dimension: usize) -> Form {
        Form { terms: vec![(dimension, -1), (self.source + dimension, 1)], constant: 0 }
    }

    /// The cases of one pair of pieces, each given with the size of its access, except those proved empty.
    pub fn cases(&self, source: (&Piece, u32), sink: (&Piece, u32), solver: &mut Solver) -> Vec<Case> {
        if !may_meet(source, sink) {
            return Vec::new();
        }
        let bounds = (0..self.shared).map(|k| between_extents(source.0, sink.0, k)).collect();
        self.ordered(self.touching(source, sink).ok(), bounds, solver)
    }

    /// The cases of the pairs in `system`, whose distances lie within `bounds`, except those proved empty.
    pub fn ordered(&self, mut system: Option<System>, mut bounds: Vec<Interval>, solver: &mut Solver) -> Vec<Case> {
        let mut cases = Vec::new();
        for level in 0..self.shared {
            let whole = bounds[level];
            let here = system.as_ref().map_or(Some(whole), |it| solver.range(it, &self.distance(level))?.meet(whole));
            let Some(here) = here else { return cases };
            if let Some(forward) = here.meet(Interval::at_least(1)) {
                bounds[level] = forward;
                let carried = self.restricted(system.clone(), level, Interval::at_least(1));
                let case = Case { level, system: carried, distances: bounds.clone(), quotients: Vec::new() };
                cases.extend(self.measured(case, solver));
            }
            let Some(zero) = here.meet(Interval::only(0)) else { return cases };
            bounds[level] = zero;
            system = self.restricted(system, level, zero);
        }
        if self.same_iteration && system.as_ref().is_none_or(|it| solver.range(it, &Form::default()).is_some()) {
            cases.push(Case { level: self.shared, system, distances: bounds, quotients: Vec::new() });
        }
        cases
    }

    fn restricted(&self, system: Option<System>, dimension: usize, distance: Interval) -> Option<System> {
        let mut system = system?;
        system.confine(self.distance(dimension), distance).ok().map(|()| system)
    }

    /// Narrows the distances of `case` to those that its system allows, or finds it empty.
    fn measured(&self, mut case: Case, solver: &mut Solver) -> Option<Case> {
        if let Some(system) = &case.system {
            for (dimension, distance) in case.distances.iter_mut().enumerate().skip(case.level) {
                *distance = solver.range(system, &self.distance(dimension))?.meet(*distance)?;
            }
        }
        Some(case)
    }

    /// The pairs that touch a common byte, in either order.
    pub fn touching(&self, source: (&Piece, u32), sink: (&Piece, u32)) -> Result<System, TooHard> {
        let mut system = System::default();
        confine_domain(&mut system, source.0, 0)?;
        confine_domain(&mut system, sink.0, self.source)?;
        if let (Some(from), Some(to)) = (source.0.labels.first(), sink.0.labels.first()) {
            let from = address(&mut system, from, 0, self.hidden().start)?;
            let to = address(&mut system, to, self.source, self.hidden().start + HIDDEN)?;
            system.confine(to.minus(&from)?, reach(source.1, sink.1))?;
        }
        Ok(system)
    }
}

/// The differences of sink and source address at which accesses of these sizes share a byte.
pub(super) fn reach(source_bytes: u32, sink_bytes: u32) -> Interval {
    Interval::new(1 - i128::from(sink_bytes), i128::from(source_bytes) - 1)
}

/// Compares only the intervals and congruences of the addresses, which settles most pairs.
pub(super) fn may_meet(source: (&Piece, u32), sink: (&Piece, u32)) -> bool {
    let (Some(from), Some(to)) = (source.0.labels.first(), sink.0.labels.first()) else { return true };
    let (from, to) = (from.values, to.values);
    let least = i128::from(to.least) - i128::from(from.most);
    let differences = Interval::new(least, i128::from(to.most) - i128::from(from.least));
    let modulus = crate::spread::gcd(from.modulus, to.modulus).max(1);
    let common = differences.meet(reach(source.1, sink.1));
    common.is_some_and(|common| common.mapped(1, -least).map_or(true, |steps| steps.divided(modulus.into()).is_some()))
}

pub(super) fn between_extents(source: &Piece, sink: &Piece, dimension: usize) -> Interval {
    let (from, to) = (source.extent(dimension), sink.extent(dimension));
    Interval::new(i128::from(to.0) - i128::from(from.1), i128::from(to.1) - i128::from(from.0))
}

/// Keeps the variables from `first` on inside `piece`.
fn confine_domain(system: &mut System, piece: &Piece, first: usize) -> Result<(), TooHard> {
    let form = |bound: &Affine| Form::dense(first, bound.coefficients.iter().copied(), bound.constant);
    for (variable, bounds) in (first..).map(Form::variable).zip(&piece.bounds) {
        system.confine(variable.minus(&form(&bounds.lower))?, Interval::at_least(0))?;
        system.confine(form(&bounds.upper).minus(&variable)?, Interval::at_least(0))?;
    }
    Ok(())
}

/// `label` in terms of the coordinates from `first` on and the variables from `hidden` on.
fn address(system: &mut System, label: &Label, first: usize, hidden: usize) -> Result<Form, TooHard> {
    let linear = Form::dense(first, label.coefficients.iter().map(|coefficient| coefficient.unwrap_or(0)), 0);
    let address = linear.combined(1, &member(system, label.offset, hidden)?, 1)?;
    if !label.is_affine() {
        let value = member(system, label.values, hidden + 1)?;
        system.confine(address.minus(&value)?, Interval::only(0))?;
    }
    Ok(address)
}

/// Any member of `spread`, with `variable` as its index.
fn member(system: &mut System, spread: Spread, variable: usize) -> Result<Form, TooHard> {
    let mut member = Form { terms: Vec::new(), constant: spread.least.into() };
    if let Some(steps) = spread.most.abs_diff(spread.least).checked_div(spread.modulus) {
        system.confine(Form::variable(variable), Interval::new(0, steps))?;
        member.terms.push((variable, spread.modulus.into()));
    }
    Ok(member)
}
