//! How far apart, in chosen indices, two accesses are when they touch a common byte.
//!
//! Unlike [`overlap`](super::overlap), this knows no order and no shared loops, so it also tells what would happen if
//! two loops were fused. The pairs are split by the first index that differs, and by the sign of that difference.

use super::linear::{Form, Interval};
use super::pair::{Space, may_meet};
use super::solver::Solver;
use super::system::System;
use super::{Touch, patches};
use crate::Affine;

/// An access, with the functions of its iteration vector in which distances are measured.
#[derive(Clone, Copy, Debug)]
pub struct Indexed<'a> {
    pub touch: Touch<'a>,
    pub indices: &'a [Affine],
}

/// A box of differences, the second access minus the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distances {
    /// Inclusive bounds for each index that both have. An absent one is not known.
    pub bounds: Vec<(Option<i64>, Option<i64>)>,
    /// Whether some pair of iterations is known to lie in the box.
    pub is_attained: bool,
}

/// Boxes around the pairs that touch a common byte and agree in their first `fixed` coordinates.
///
/// ```
/// use fold_polyhedra::{Affine, Folded, Indexed, Touch, distances};
///
/// // for (i = 0; i < 100; i++) a[i + 2] = a[i];
/// let [write, read] = ["16 in 16..808/8", "0 in 0..792/8"]
///     .map(|label| format!("exact 1 -> 1 {{ [0, 99] -> 8*x0 + {label} }}").parse::<Folded>().unwrap());
/// let indices = &[Affine { constant: 0, coefficients: vec![1] }];
/// let [write, read] = [&write, &read].map(|addresses| Indexed { touch: Touch { addresses, bytes: 8 }, indices });
/// assert_eq!(distances(write, read, 0)[0].bounds, [(Some(2), Some(2))]);
/// assert_eq!(distances(read, write, 0)[0].bounds, [(Some(-2), Some(-2))]);
/// ```
pub fn distances(one: Indexed, other: Indexed, fixed: usize) -> Vec<Distances> {
    let (from, to) = (one.touch.addresses, other.touch.addresses);
    let space = Space { source: from.dimensions(), sink: to.dimensions(), shared: fixed, same_iteration: true };
    let form = |index: &Affine, first| Form::dense(first, index.coefficients.iter().copied(), index.constant);
    let pairs = one.indices.iter().zip(other.indices);
    let differences = pairs.map(|(from, to)| form(to, space.source).minus(&form(from, 0)).ok()).collect();
    let unknown = vec![Interval::ALL; one.indices.len().min(other.indices.len())];
    let mut search = Search { differences, solver: Solver::default(), found: Vec::new() };
    let by_pieces = || {
        let pairs = from.pieces().iter().flat_map(|from| to.pieces().iter().map(move |to| (from, to)));
        let pairs = pairs.map(|(from, to)| ((from, one.touch.bytes), (to, other.touch.bytes)));
        pairs.filter(|&(from, to)| may_meet(from, to)).map(|(from, to)| space.touching(from, to).ok()).collect()
    };
    let by_patches = patches::touching(one.touch, other.touch, &space);
    let is_exact = by_patches.is_some() || (from.is_affine() && to.is_affine());
    let systems: Vec<_> = by_patches.map_or_else(by_pieces, |all| all.into_iter().map(|it| Some(it.system)).collect());
    let mut compare = |system: Option<System>| {
        let mut system = system.filter(|_| !search.solver.is_exhausted())?;
        (0..fixed).try_for_each(|k| system.confine(space.distance(k), Interval::only(0))).ok()?;
        search.split(system)
    };
    let is_solved = systems.into_iter().all(|system| compare(system).is_some());
    let is_attained = is_solved && is_exact && search.solver.is_exact();
    let boxes = if is_solved { search.found } else { vec![unknown] };
    boxes
        .into_iter()
        .map(|it| Distances { bounds: it.into_iter().map(Interval::ends).collect(), is_attained })
        .collect()
}

struct Search {
    /// Absent if its terms overflow.
    differences: Option<Vec<Form>>,
    solver: Solver,
    found: Vec<Vec<Interval>>,
}

impl Search {
    /// Fails if a term overflows.
    fn split(&mut self, mut system: System) -> Option<()> {
        let differences = self.differences.clone()?;
        for (level, difference) in differences.iter().enumerate() {
            let Some(here) = self.solver.range(&system, difference) else { return Some(()) };
            let sides = [Interval::at_least(1), Interval::at_least(1).negated()];
            for side in sides.into_iter().filter_map(|side| here.meet(side)) {
                let mut part = system.clone();
                part.confine(difference.clone(), side).ok()?;
                let ranges = differences[level..].iter().map(|inner| self.solver.range(&part, inner));
                if let Some(mut ranges) = ranges.collect::<Option<Vec<_>>>() {
                    ranges[0] = ranges[0].meet(side).unwrap_or(side);
                    self.add([vec![Interval::only(0); level], ranges].concat());
                }
            }
            system.confine(difference.clone(), Interval::only(0)).ok()?;
        }
        if self.solver.range(&system, &Form::default()).is_some() {
            self.add(vec![Interval::only(0); differences.len()]);
        }
        Some(())
    }

    fn add(&mut self, distances: Vec<Interval>) {
        if !self.found.contains(&distances) {
            self.found.push(distances);
        }
    }
}
