//! How many iterations a loop has, where its one exit compares a counter with a bound.

use std::collections::BTreeMap;

use fold_ptx::{Body, Flow};

use super::{LARGEST_FORMULA, staying_side};
use crate::formula::{Atom, Formula, Operator};

/// By loop. The formulas that compilers use for unrolled loops also give 0 where the loop is skipped.
pub fn of_loops(body: &Body, flow: &Flow, sites: &[(usize, Formula)]) -> BTreeMap<usize, Formula> {
    let mut exits = BTreeMap::<_, Vec<_>>::new();
    for (position, jumps) in sites {
        if let Some((looped, stays)) = staying_side(body, flow, *position) {
            exits.entry(looped).or_default().push(if stays { jumps.clone() } else { jumps.negated() });
        }
    }
    let trips = |(looped, exits): (usize, Vec<Formula>)| match &exits[..] {
        [goes_on] => Some((looped, until(goes_on, &Atom::Iteration(looped))?)),
        _ => None,
    };
    exits.into_iter().filter_map(trips).filter(|it| it.1.size() <= LARGEST_FORMULA).collect()
}

/// The iterations up to and with the first in which `goes_on` fails.
fn until(goes_on: &Formula, iteration: &Atom) -> Option<Formula> {
    let (operator, [value]) = goes_on.as_applied()? else { return None };
    let (step, first) = (value.slope(iteration)?, value.with(iteration, &0.into()));
    match operator {
        Operator::IsNonzero => Some(&Operator::Quotient.of_two(&-&first, &step) + 1),
        Operator::IsNegative => {
            let last = Operator::Quotient.of_two(&(&(&step - &first) + -1), &step);
            Some(Operator::Max.of_two(&(&last + 1), &0.into()))
        }
        _ => None,
    }
}
