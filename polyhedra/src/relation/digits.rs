//! Takes a linearised address apart into its subscripts.
//!
//! With `a` and `b` in `-99..=99`, the band `100*a + b = 1` reads like a number of two digits: `b` is too small to make
//! up for more than one step of `a`. So it holds just when `a = 0, b = 1` or `a = 1, b = -99`. Bands with small
//! coefficients project exactly, which those with the strides of an array seldom do.

use super::linear::{Form, Interval, TooHard, multiply};
use super::system::System;

/// The most values that a leading digit may have.
const MAX_VALUES: i128 = 5;

/// Bounds that chase each other would creep for as long as the loops run.
const MAX_PASSES: usize = 4;

/// One band as `base × high + low`.
pub(super) struct Digits {
    band: usize,
    base: i128,
    high: Form,
    low: Form,
    /// Covers the values of `high`.
    pub values: std::ops::Range<i128>,
}

impl Digits {
    /// The split whose leading digit has the fewest values, if any has few.
    pub fn find(system: &System) -> Option<Digits> {
        let strided = |form: &Form| form.terms.iter().any(|term| term.1.abs() > 1);
        let mut bands = system.bands().iter().enumerate().filter(|(_, band)| strided(&band.form)).peekable();
        bands.peek()?;
        let bounds = &implied_bounds(system);
        let splits = bands.flat_map(|(index, band)| {
            band.form.terms.iter().filter_map(move |&(_, threshold)| {
                let (high, low) = band.form.terms.iter().partition(|term| term.1.abs() >= threshold.abs());
                let (mut high, low) = (Form { terms: high, constant: 0 }, Form { terms: low, constant: 0 });
                let base = Some(high.content()).filter(|&base| base > 1)?;
                high.terms.iter_mut().for_each(|term| term.1 /= base);
                let rest = band.within.plus(low.over(|variable| bounds[variable]).ok()?.negated()).ok()?;
                let values = match rest.divided(base) {
                    Some(values) => values.least?..values.most?.checked_add(1)?,
                    None => 0..0,
                };
                (values.end.checked_sub(values.start)? <= MAX_VALUES).then_some(Digits {
                    band: index,
                    base,
                    high,
                    low,
                    values,
                })
            })
        });
        splits.min_by_key(|digits| digits.values.end - digits.values.start)
    }

    /// The part of `system` where the leading digit has this value.
    pub fn fixed(&self, system: &System, value: i128) -> Result<System, TooHard> {
        let mut part = system.clone();
        let within = part.take(self.band).within;
        part.confine(self.high.clone(), Interval::only(value))?;
        part.confine(self.low.clone(), within.mapped(1, -multiply(self.base, value)?)?)?;
        Ok(part)
    }
}

/// Bounds on each variable. One that lacks its own, as in a triangle, gets them through the bands from the others.
fn implied_bounds(system: &System) -> Vec<Interval> {
    let count = system.bands().iter().flat_map(|band| band.form.terms.last()).map(|term| term.0 + 1).max();
    let mut bounds: Vec<_> = (0..count.unwrap_or(0)).map(|variable| system.bounds(variable)).collect();
    let lacking: Vec<_> = bounds.iter().map(|own| own.least.is_none() || own.most.is_none()).collect();
    for _ in 0..MAX_PASSES {
        let mut settled = true;
        for band in system.bands() {
            for &(variable, coefficient) in band.form.terms.iter().filter(|term| lacking[term.0]) {
                let others = band.form.over(|other| if other == variable { Interval::only(0) } else { bounds[other] });
                let Ok(term) = others.and_then(|others| band.within.plus(others.negated())) else { continue };
                let term = if coefficient < 0 { term.negated() } else { term };
                if let Some(tighter) = term.divided(coefficient.abs()).and_then(|found| found.meet(bounds[variable])) {
                    settled &= std::mem::replace(&mut bounds[variable], tighter) == tighter;
                }
            }
        }
        if settled {
            break;
        }
    }
    bounds
}
