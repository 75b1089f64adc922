//! The relation of a stream whose points are the sinks of dependences, and whose labels are their sources.

use super::linear::Interval;
use super::{Relation, head};
use crate::notation::{clause, describe, numbered, union};
use crate::{Folded, Piece, Spread};

/// The relation of a stream of dependence edges, whose points are sinks and whose labels are their sources.
///
/// The two share their first `shared` dimensions. The edges are taken as they are, in whatever order they ran.
pub fn edges(folded: &Folded, shared: usize) -> Relation {
    let (sources, sinks) = (numbered("i", folded.labels()), numbered("j", folded.dimensions()));
    let head = head(&sources, &sinks);
    let clauses = folded.pieces().iter().map(|piece| {
        let (expressions, mut conditions) = describe(piece, &sinks, &sources);
        let known = sources.iter().zip(&expressions).filter(|(name, expression)| name != expression);
        conditions.splice(..0, known.map(|(name, expression)| format!("{name} = {expression}")));
        clause(&head, &conditions)
    });
    let distances = (0..shared).map(|dimension| {
        let each = folded.pieces().iter().map(|piece| distance(piece, dimension));
        each.reduce(Interval::join).unwrap_or(Interval::ALL).ends()
    });
    Relation { isl: union(clauses.collect(), &head), exact: folded.is_affine(), distances: distances.collect() }
}

/// Covers `x[dimension] - label[dimension]`. The label's function and its values each bound it.
fn distance(piece: &Piece, dimension: usize) -> Interval {
    let Some(label) = piece.labels.get(dimension).filter(|_| dimension < piece.bounds.len()) else {
        return Interval::ALL;
    };
    let beyond = |mut weights: Vec<i128>, rest: Spread| {
        weights.iter_mut().for_each(|weight| *weight = -*weight);
        weights[dimension] += 1;
        piece.range(&weights).map_or(Interval::ALL, |(least, most)| Interval {
            least: least.checked_sub(rest.most.into()),
            most: most.checked_sub(rest.least.into()),
        })
    };
    let by_function = beyond(label.weights(), label.offset);
    by_function.meet(beyond(vec![0; dimension + 1], label.values)).unwrap_or(by_function)
}
