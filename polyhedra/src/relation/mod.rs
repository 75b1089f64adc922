//! Dependence relations between folded streams.
//!
//! [`overlap`] takes each piece of one access with each piece of the other, splits their common pairs by the loop that
//! carries them ([`pair`]), and asks the [`solver`] for the distances of each case. All of it runs on a budget that
//! counts steps, so the result does not depend on the machine. Periodic accesses go by their [`patches`] if that gives an
//! exact answer, and else by their pieces.
//!
//! Invariant: each fallback only adds pairs and widens distances, and clears `exact`.

mod digits;
mod distances;
mod edges;
mod linear;
mod pair;
mod patches;
mod print;
mod solver;
mod system;

pub use self::distances::{Distances, Indexed, distances};
pub use self::edges::edges;
use self::linear::{Form, Interval};
use self::pair::{Case, Space};
use self::solver::Solver;
use self::system::System;
use crate::notation::{clause, numbered, union};
use crate::{Folded, Piece};

/// The most cases that a relation spells out. Beyond it, those of each carrying loop are merged into one.
const MAX_CASES: usize = 64;

/// The memory that one access touches.
#[derive(Clone, Copy, Debug)]
pub struct Touch<'a> {
    /// Iteration vectors, each labelled with the first address touched. Without a label it may be any address.
    pub addresses: &'a Folded,
    pub bytes: u32,
}

/// Pairs of a source and a sink iteration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    /// `{ S[..] -> T[..] : .. }`, from source to sink.
    pub isl: String,
    /// Whether `isl` holds the true pairs and no others. It never holds fewer. If so, some pair also attains each
    /// bound in `distances`.
    pub exact: bool,
    /// Per shared dimension, inclusive bounds on sink minus source. An absent one is not known.
    pub distances: Vec<(Option<i64>, Option<i64>)>,
}

/// The pairs of iterations that touch a common byte, the source first. `None` proves that there are none.
///
/// The two accesses share their first `shared` dimensions, and the source comes first if it is lexicographically
/// smaller in them. Pairs that are equal in all of them count if `same_iteration` is set, as it should be when the
/// source precedes the sink in the loop body. A write between the two does not hide a pair.
///
/// ```
/// use fold_polyhedra::{Folder, Touch, overlap};
///
/// // for (i = 0; i < 100; i++) a[i + 2] = a[i];
/// let [write, read] = [16, 0].map(|offset| {
///     let mut folder = Folder::new(1, 1);
///     folder.run(0, &[], 0, 100, 4096 + offset, 8);
///     folder.finish()
/// });
/// let [write, read] = [&write, &read].map(|addresses| Touch { addresses, bytes: 8 });
/// let flow = overlap(write, read, 1, false).unwrap();
/// assert_eq!(flow.isl, "{ S[i0] -> T[j0] : j0 = i0 + 2 and 0 <= i0 <= 97 }");
/// assert_eq!(flow.distances, [(Some(2), Some(2))]);
/// assert_eq!(overlap(read, write, 1, true), None);
/// ```
pub fn overlap(source: Touch, sink: Touch, shared: usize, same_iteration: bool) -> Option<Relation> {
    if [source, sink].iter().any(|touch| touch.bytes == 0 || touch.addresses.pieces().is_empty()) {
        return None;
    }
    let (from, to) = (source.addresses.dimensions(), sink.addresses.dimensions());
    let space = Space { source: from, sink: to, shared: shared.min(from).min(to), same_iteration };
    let by_patches = patches::cases(source, sink, &space).map(|cases| (cases, true));
    let (mut cases, mut exact) = by_patches.or_else(|| piecewise(source, sink, &space)).unwrap_or_else(|| {
        let (one, other) = (enclosure(source.addresses), enclosure(sink.addresses));
        (space.cases((&one, source.bytes), (&other, sink.bytes), &mut Solver::default()), false)
    });
    let mut distances: Vec<_> = joined_distances(cases.iter())?.into_iter().map(Interval::ends).collect();
    distances.resize(shared, (None, None));
    if cases.len() > MAX_CASES {
        (cases, exact) = (merged(&cases, source.addresses, sink.addresses, &space), false);
    }

    let names = [numbered("i", from), numbered("j", to)].concat();
    let head = head(&names[..from], &names[from..]);
    let mut clauses = Vec::new();
    for case in &cases {
        let (conditions, complete) = print::conditions(case, &space, &names);
        exact &= complete;
        let clause = clause(&head, &conditions);
        if !clauses.contains(&clause) {
            clauses.push(clause);
        }
    }
    Some(Relation { isl: union(clauses, &head), exact, distances })
}

/// The cases of all pairs of pieces and whether they are exact, unless the budget runs out first.
fn piecewise(source: Touch, sink: Touch, space: &Space) -> Option<(Vec<Case>, bool)> {
    let (mut solver, mut cases) = (Solver::default(), Vec::new());
    for one in source.addresses.pieces() {
        for other in sink.addresses.pieces() {
            if solver.is_exhausted() {
                return None;
            }
            cases.append(&mut space.cases((one, source.bytes), (other, sink.bytes), &mut solver));
        }
    }
    let known = [source, sink].iter().all(|touch| touch.addresses.is_affine() && touch.addresses.labels() > 0);
    Some((cases, known && solver.is_exact()))
}

/// One piece around a stream that has some, with the strides on which they agree.
fn enclosure(folded: &Folded) -> Piece {
    Piece::around(folded.pieces(), (0..folded.labels().min(1)).map(|label| folded.strides(label)).collect())
}

fn joined_distances<'a>(cases: impl Iterator<Item = &'a Case>) -> Option<Vec<Interval>> {
    let join = |all: Vec<Interval>, one| all.into_iter().zip(one).map(|(all, one)| all.join(one)).collect();
    cases.map(|case| case.distances.clone()).reduce(join)
}

/// One case per carrying loop: boxes around the two domains, and the least and greatest distances.
fn merged(cases: &[Case], source: &Folded, sink: &Folded, space: &Space) -> Vec<Case> {
    let boxes = [enclosure(source), enclosure(sink)];
    let extents = || boxes.iter().flat_map(|piece| (0..piece.bounds.len()).map(|k| piece.extent(k)));
    let merge = |level| {
        let distances = joined_distances(cases.iter().filter(|case| case.level == level))?;
        let sides = extents().enumerate().map(|(k, (least, most))| (Form::variable(k), Interval::new(least, most)));
        let mut bands = sides.chain(distances.iter().enumerate().map(|(k, &within)| (space.distance(k), within)));
        let mut system = System::default();
        let system = bands.try_for_each(|(form, within)| system.confine(form, within)).ok().map(|()| system);
        Some(Case { level, system, distances, quotients: Vec::new() })
    };
    (0..=space.shared).filter_map(merge).collect()
}

fn head(sources: &[String], sinks: &[String]) -> String {
    format!("S[{}] -> T[{}]", sources.join(", "), sinks.join(", "))
}
