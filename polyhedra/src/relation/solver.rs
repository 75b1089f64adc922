//! The least and greatest value of a linear form over the integer solutions of a [`System`], on a budget.
//!
//! This is Pugh's Omega test, made to carry an objective along. Addresses are first taken apart into [`Digits`].
//! Equations go next, by changes of variable that map integers one to one. The same changes leave the objective with
//! one variable, and all others are projected away.
//!
//! A projection is exact when its real and dark [shadows](Shadow) agree, as they do with unit coefficients. When they
//! do not, the solutions outside the dark shadow lie on a few hyperplanes, which are searched one by one.
//!
//! The distance `j - i` under `2*i = j` and `1 <= i, j <= 9`: the equation removes `j`, which leaves the objective `i`
//! and the band `1 <= i <= 4`.
//!
//! Invariant: an answer always covers the true range. Real shadows are solved first, so that their answer is at hand
//! when the budget runs out or a term overflows.

use super::digits::Digits;
use super::linear::{Form, Interval, TooHard, multiply};
use super::system::{Band, Shadow, System};

/// The work that one question may take, in bands and terms visited.
const QUESTION_BUDGET: usize = 20_000;

/// The work that one solver may do over all its questions.
const TOTAL_BUDGET: usize = 300_000;

/// No projection may make more bands than this.
const MAX_NEW_BANDS: usize = 400;

#[derive(Default)]
pub(super) struct Solver {
    spent: usize,
    /// The value of `spent` at which the current question is given up.
    limit: usize,
    /// Whether the current question was given up.
    stopped: bool,
    /// Whether any was.
    approximate: bool,
}

/// The hyperplanes `form = 0`, `form = 1`, ..., `form = count - 1`.
struct Planes {
    form: Form,
    count: i128,
}

/// How a variable is bounded from one side.
#[derive(Clone, Copy, Default)]
struct Side {
    bounds: usize,
    largest_coefficient: i128,
}

impl Solver {
    /// Whether every answer so far was the true range.
    pub fn is_exact(&self) -> bool {
        !self.approximate
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent >= TOTAL_BUDGET
    }

    /// Covers the values of `objective`. `None` proves that there is no solution.
    pub fn range(&mut self, system: &System, objective: &Form) -> Option<Interval> {
        (self.limit, self.stopped) = (TOTAL_BUDGET.min(self.spent + QUESTION_BUDGET), false);
        let range = self.cover(system.clone(), objective.clone());
        self.approximate |= self.stopped;
        range
    }

    fn cover(&mut self, system: System, objective: Form) -> Option<Interval> {
        self.solve(system, objective).unwrap_or_else(|TooHard| {
            self.stopped = true;
            Some(Interval::ALL)
        })
    }

    fn spend(&mut self, work: usize) -> Result<(), TooHard> {
        self.spent += work;
        if self.stopped || self.spent > self.limit { Err(TooHard) } else { Ok(()) }
    }

    fn solve(&mut self, mut system: System, mut objective: Form) -> Result<Option<Interval>, TooHard> {
        self.spend(system.terms() + 1)?;
        if let Some(digits) = Digits::find(&system) {
            return self.by_digits(&system, &objective, &digits);
        }
        while !system.is_contradictory() {
            self.spend(system.bands().len() + 1)?;
            if let Some((variable, change)) = next_change(&system, &objective) {
                system.shift(variable, &change)?;
                objective = objective.shifted(variable, &change)?;
                continue;
            }
            system.prune();
            if system.is_contradictory() || system.bands().iter().any(|band| band.within.single().is_some()) {
                continue;
            }
            let Some((variable, [lower, upper])) = easiest_variable(&system, &objective) else {
                return system.reach(&objective).map(Some);
            };
            if lower.bounds * upper.bounds > MAX_NEW_BANDS {
                return Err(TooHard);
            }
            self.spend(lower.bounds * upper.bounds)?;
            if lower.largest_coefficient > 1 && upper.largest_coefficient > 1 {
                return match Digits::find(&system) {
                    Some(digits) => self.by_digits(&system, &objective, &digits),
                    None => self.split(&system, &objective, variable, [lower, upper]),
                };
            }
            system.project(variable, Shadow::Real)?;
        }
        Ok(None)
    }

    /// Solves a system once for each value of a leading digit.
    fn by_digits(&mut self, system: &System, objective: &Form, digits: &Digits) -> Result<Option<Interval>, TooHard> {
        let mut found = None;
        for value in digits.values.clone() {
            let part = self.solve(digits.fixed(system, value)?, objective.clone())?;
            found = found.into_iter().chain(part).reduce(Interval::join);
        }
        Ok(found)
    }

    /// Solves a system from which `variable` may not project exactly.
    fn split(
        &mut self,
        system: &System,
        objective: &Form,
        variable: usize,
        sides: [Side; 2],
    ) -> Result<Option<Interval>, TooHard> {
        let (mut real, mut dark) = (system.clone(), system.clone());
        real.project(variable, Shadow::Real)?;
        let dark = dark.project(variable, Shadow::Dark).map(|()| dark);
        let exact = dark.as_ref().is_ok_and(|dark| *dark == real);
        let outer = self.cover(real, objective.clone());
        if exact || outer.is_none() {
            return Ok(outer);
        }
        let search = || {
            let mut found = self.solve(dark?, objective.clone())?;
            let margins = found.zip(outer).and_then(|(inner, outer)| margins(objective, inner, outer));
            let total = |all: &Vec<Planes>| all.iter().fold(0i128, |sum, planes| sum.saturating_add(planes.count));
            let choices = margins.into_iter().chain(splinters(system, variable, sides)?);
            for Planes { form, count } in choices.min_by_key(total).ok_or(TooHard)? {
                for value in 0..count {
                    if found == outer {
                        return Ok(found);
                    }
                    let mut plane = system.clone();
                    plane.confine(form.clone(), Interval::only(value))?;
                    found = found.into_iter().chain(self.solve(plane, objective.clone())?).reduce(Interval::join);
                }
            }
            Ok(found)
        };
        let found: Result<_, TooHard> = search();
        self.stopped |= found.is_err();
        Ok(found.ok().filter(|_| !self.stopped).unwrap_or(outer))
    }
}

/// A change of one variable that solves an equation, or brings it or the objective closer to a single term.
fn next_change(system: &System, objective: &Form) -> Option<(usize, Form)> {
    let equations = system.bands().iter().filter_map(|band| Some((band, band.within.single()?)));
    let easiest =
        equations.min_by_key(|(band, _)| (band.form.smallest_term().map(|t| t.1.abs()), band.form.terms.len()));
    let form = easiest.map(|(band, _)| &band.form).or((objective.terms.len() > 1).then_some(objective))?;
    let (variable, pivot) = form.smallest_term()?;
    let solved = easiest.filter(|_| pivot.abs() == 1).map(|(_, value)| value * pivot);
    // Short of a solution, this is a step of Euclid's algorithm: the other coefficients become their remainders.
    let quotients = form.terms.iter().map(|&(other, coefficient)| (other, -(coefficient / pivot)));
    let terms = quotients.filter(|term| solved.is_some() || term.0 != variable).collect();
    Some((variable, Form { terms, constant: solved.unwrap_or(0) }))
}

/// The variable to project next, with its lower and upper side: one that projects exactly, into few bands.
fn easiest_variable(system: &System, objective: &Form) -> Option<(usize, [Side; 2])> {
    let mut variables: Vec<[Side; 2]> = Vec::new();
    // A variable that only bounds itself affects nothing else.
    let mut coupled = Vec::new();
    for band in system.bands() {
        for &(variable, coefficient) in &band.form.terms {
            if variables.len() <= variable {
                variables.resize(variable + 1, Default::default());
                coupled.resize(variable + 1, false);
            }
            coupled[variable] |= band.form.terms.len() > 1;
            for (end, is_upper) in [(band.within.least, coefficient < 0), (band.within.most, coefficient > 0)] {
                if end.is_some() {
                    let side = &mut variables[variable][usize::from(is_upper)];
                    side.bounds += 1;
                    side.largest_coefficient = side.largest_coefficient.max(coefficient.abs());
                }
            }
        }
    }
    let candidates = variables.into_iter().enumerate().filter(|&(v, _)| coupled[v] && objective.coefficient(v) == 0);
    candidates.min_by_key(|(_, [lower, upper])| {
        (lower.largest_coefficient.min(upper.largest_coefficient).max(1), lower.bounds * upper.bounds)
    })
}

/// Hyperplanes that hold every solution outside the dark shadow: those across a band of `variable`, or those that run
/// close along its lower or its upper bounds. Each of the lists will do.
fn splinters(system: &System, variable: usize, [lower, upper]: [Side; 2]) -> Result<Vec<Vec<Planes>>, TooHard> {
    let bands = || system.bands().iter().filter(|band| band.form.coefficient(variable) != 0);
    let along = |sign: i128, opposite: i128| {
        let sides = bands().flat_map(Band::sides).filter(|side| sign * side.coefficient(variable) > 1);
        let planes = sides.map(|form| {
            let own = form.coefficient(variable).abs();
            Ok(Planes { form, count: (multiply(own - 1, opposite - 1)? - 1) / opposite + 1 })
        });
        planes.collect::<Result<Vec<_>, _>>()
    };
    let across = bands().filter_map(|band| {
        let count = band.within.most?.checked_sub(band.within.least?)?.checked_add(1)?;
        Some(vec![Planes { form: band.sides().next()?, count }])
    });
    Ok(across.chain([along(1, upper.largest_coefficient)?, along(-1, lower.largest_coefficient)?]).collect())
}

/// The hyperplanes on which `objective` lies in `outer` but not in `inner`.
fn margins(objective: &Form, inner: Interval, outer: Interval) -> Option<Vec<Planes>> {
    let margin = |sign: i128, inner: Option<i128>, outer: Option<i128>| {
        let form = objective.combined(sign, &Form { terms: Vec::new(), constant: outer? }, -sign).ok()?;
        Some(Planes { form, count: inner?.checked_sub(outer?)?.checked_abs()? })
    };
    Some(vec![margin(1, inner.least, outer.least)?, margin(-1, inner.most, outer.most)?])
}
