//! The pairs of a [`Case`] as conditions in isl's notation.

use super::digits::Digits;
use super::linear::{Form, Interval, TooHard};
use super::pair::{Case, Space};
use super::system::{Band, Shadow, System};
use crate::notation::{between, sum};

/// Conditions on `names`, the source's and then the sink's, and whether they hold no more than the case.
///
/// A constant distance reads `j0 = i0 + 1`, and `j0` then appears nowhere else. Hidden variables are projected away.
pub(super) fn conditions(case: &Case, space: &Space, names: &[String]) -> (Vec<String>, bool) {
    let mut conditions = Vec::new();
    for (dimension, distance) in case.distances.iter().enumerate() {
        if let Some(distance) = distance.single() {
            let source = sum([(1, &names[dimension])].into_iter(), distance);
            conditions.push(format!("{} = {source}", names[space.source + dimension]));
        }
    }
    let mut system = case.system.clone().unwrap_or_default();
    let complete = case.system.is_some() & simplify(&mut system, &case.distances, space).is_ok();
    // A step that fails only loses constraints, but it may leave hidden variables behind.
    space.hidden().for_each(|variable| drop(system.remove(variable)));
    system.prune();
    let names = with_quotients(names, case, space);
    conditions.extend(system.bands().iter().map(|band| condition(band, &names)));
    (conditions, complete)
}

/// A name for each variable of `case`. The hidden ones are never printed.
fn with_quotients(names: &[String], case: &Case, space: &Space) -> Vec<String> {
    let mut names = names.to_vec();
    names.resize(space.hidden().end, String::new());
    for (form, divisor) in &case.quotients {
        let dividend = sum(form.terms.iter().map(|&(variable, weight)| (weight, &names[variable])), form.constant);
        let dividend = if form.terms.len() == 1 { dividend } else { format!("({dividend})") };
        names.push(format!("floor({dividend}/{divisor})"));
    }
    names
}

fn simplify(system: &mut System, distances: &[Interval], space: &Space) -> Result<(), TooHard> {
    let is_hidden = |band: &Band| band.form.terms.iter().any(|term| space.hidden().contains(&term.0));
    let loose = system.bands().is_empty() || system.bands().iter().any(is_hidden);
    while let Some(digits) = Digits::find(system).filter(|digits| digits.values.clone().count() == 1) {
        *system = digits.fixed(system, digits.values.start)?;
    }
    for (dimension, &distance) in distances.iter().enumerate() {
        if let Some(constant) = distance.single() {
            let change = Form { terms: Vec::new(), constant }.minus(&space.distance(dimension))?;
            system.shift(space.source + dimension, &change)?;
        } else if loose {
            system.confine(space.distance(dimension), distance)?;
        }
    }
    space.hidden().try_for_each(|variable| system.project(variable, Shadow::Real))
}

/// Such as `0 <= i0 <= 9`, or `i1 <= i0 + 1` where the terms read better on both sides.
fn condition(band: &Band, names: &[String]) -> String {
    let terms = || band.form.terms.iter().map(|&(variable, coefficient)| (coefficient, &names[variable]));
    let (relation, end) = match (band.within.least, band.within.most) {
        (Some(least), Some(most)) if least < most => return between(least, &sum(terms(), 0), most),
        (Some(value), Some(_)) => ("=", value),
        (Some(least), None) => (">=", least),
        (None, Some(most)) => ("<=", most),
        (None, None) => unreachable!("a system keeps no band without ends"),
    };
    let negative = terms().filter(|term| term.0 < 0).map(|(coefficient, name)| (-coefficient, name));
    format!("{} {relation} {}", sum(terms().filter(|term| term.0 > 0), 0), sum(negative, end))
}
