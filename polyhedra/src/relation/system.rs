//! A conjunction of linear constraints on integers, and the steps that remove a variable from it.
//!
//! Invariant: each constraint is a band `least <= form <= most` whose form has no constant, coprime coefficients and
//! a positive first one, and no two bands share a form. Bringing a constraint into that shape does much of the solver's
//! work: `-7 <= 800*a + 8*b <= 7` becomes `100*a + b = 0`, and `1 <= 2*a <= 1` a contradiction.

use super::linear::{Form, Interval, TooHard, multiply};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Band {
    pub form: Form,
    pub within: Interval,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct System {
    /// Sorted by form.
    bands: Vec<Band>,
    contradictory: bool,
}

/// What is left of a system when a variable is projected away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shadow {
    /// The points that have a rational value for the variable: all that have an integer one, and maybe more.
    Real,
    /// The points where the variable's bounds lie so far apart that an integer must fall between them.
    Dark,
}

impl Band {
    /// Its finite ends, each as a form that must not be negative.
    pub fn sides(&self) -> impl Iterator<Item = Form> {
        let side = |sign: i128, end: i128| Form {
            terms: self.form.terms.iter().map(|&(variable, coefficient)| (variable, sign * coefficient)).collect(),
            constant: -sign * end,
        };
        let ends = [(1, self.within.least), (-1, self.within.most)];
        ends.into_iter().filter_map(move |(sign, end)| Some(side(sign, end?)))
    }
}

impl System {
    pub fn bands(&self) -> &[Band] {
        &self.bands
    }

    pub fn terms(&self) -> usize {
        self.bands.iter().map(|band| band.form.terms.len()).sum()
    }

    /// Whether the system is already known to have no solution.
    pub fn is_contradictory(&self) -> bool {
        self.contradictory
    }

    /// Requires that `form` lies `within`. On failure the system is unchanged.
    pub fn confine(&mut self, mut form: Form, within: Interval) -> Result<(), TooHard> {
        let within = within.mapped(1, -std::mem::take(&mut form.constant))?;
        let Some(&(_, first)) = form.terms.first() else {
            self.contradictory |= within.meet(Interval::only(0)).is_none();
            return Ok(());
        };
        let divisor = form.content() * first.signum();
        let mut within = Some(if first < 0 { within.negated() } else { within });
        if divisor != 1 {
            form.terms.iter_mut().for_each(|term| term.1 /= divisor);
            within = within.and_then(|within| within.divided(divisor.abs()));
        }
        let place = self.bands.binary_search_by(|band| band.form.terms.cmp(&form.terms));
        let known = place.map_or(Interval::ALL, |index| self.bands[index].within);
        match (within.and_then(|within| within.meet(known)), place) {
            (None, _) => self.contradictory = true,
            (Some(Interval::ALL), _) => {}
            (Some(within), Ok(index)) => self.bands[index].within = within,
            (Some(within), Err(index)) => self.bands.insert(index, Band { form, within }),
        }
        Ok(())
    }

    pub fn take(&mut self, band: usize) -> Band {
        self.bands.remove(band)
    }

    /// Takes out the bands that mention `variable`. The rest is a weaker system.
    pub fn remove(&mut self, variable: usize) -> Vec<Band> {
        self.bands.extract_if(.., |band| band.form.coefficient(variable) != 0).collect()
    }

    /// Puts `variable + change` in place of `variable`. On failure some constraints are lost.
    pub fn shift(&mut self, variable: usize, change: &Form) -> Result<(), TooHard> {
        let bands = self.remove(variable);
        bands.into_iter().try_for_each(|band| self.confine(band.form.shifted(variable, change)?, band.within))
    }

    /// Projects `variable` away by pairing each lower bound with each upper bound (Fourier-Motzkin). On failure some
    /// constraints are lost.
    pub fn project(&mut self, variable: usize, shadow: Shadow) -> Result<(), TooHard> {
        let (lower, upper): (Vec<_>, Vec<_>) =
            self.remove(variable).iter().flat_map(Band::sides).partition(|side| side.coefficient(variable) > 0);
        for below in &lower {
            for above in &upper {
                let (a, b) = (below.coefficient(variable), -above.coefficient(variable));
                let gap = if shadow == Shadow::Dark { multiply(a - 1, b - 1)? } else { 0 };
                self.confine(below.combined(b, above, a)?, Interval::at_least(gap))?;
            }
        }
        Ok(())
    }

    /// The bounds that a band puts on `variable` alone.
    pub fn bounds(&self, variable: usize) -> Interval {
        let place = self.bands.binary_search_by(|band| band.form.terms[..].cmp(&[(variable, 1)]));
        place.map_or(Interval::ALL, |index| self.bands[index].within)
    }

    /// Drops each side of a band that the bounds of its variables imply, and notices a band that they rule out.
    /// Projection makes many such sides, and would go on to multiply them.
    pub fn prune(&mut self) {
        for index in (0..self.bands.len()).rev() {
            if self.bands[index].form.terms.len() == 1 {
                continue;
            }
            let Ok(reach) = self.reach(&self.bands[index].form) else { continue };
            let within = &mut self.bands[index].within;
            match within.meet(reach) {
                None => self.contradictory = true,
                Some(common) if common == reach => drop(self.bands.remove(index)),
                Some(common) if common.single().is_some() => *within = common,
                Some(common) => {
                    within.least = common.least.filter(|_| common.least != reach.least);
                    within.most = common.most.filter(|_| common.most != reach.most);
                }
            }
        }
    }

    /// The range of `form` over the bounds of its variables.
    pub fn reach(&self, form: &Form) -> Result<Interval, TooHard> {
        form.over(|variable| self.bounds(variable))
    }
}
