//! Dependence relations between folded streams.

use crate::Folded;
use crate::notation::{clause, describe, numbered, union};

/// The memory that one access touches.
#[derive(Clone, Copy, Debug)]
pub struct Touch<'a> {
    /// Iteration vectors, each labelled with the first address touched.
    pub addresses: &'a Folded,
    pub bytes: u32,
}

/// Pairs of a source and a sink iteration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    /// `{ S[..] -> T[..] : .. }`, from source to sink.
    pub isl: String,
    /// Whether `isl` holds the true pairs and no others. It never holds fewer.
    pub exact: bool,
    /// Per shared dimension, inclusive bounds on sink minus source. An absent one is not known.
    pub distances: Vec<(Option<i64>, Option<i64>)>,
}

/// The pairs of iterations that touch a common byte, the source first.
pub fn overlap(source: Touch, sink: Touch, shared: usize, same_iteration: bool) -> Option<Relation> {
    let (from, to) = (source.addresses.values(0)?, sink.addresses.values(0)?);
    let apart = from.most.saturating_add(source.bytes.into()) <= to.least
        || to.most.saturating_add(sink.bytes.into()) <= from.least;
    let (from, to) = (numbered("i", source.addresses.dimensions()), numbered("j", sink.addresses.dimensions()));
    let isl = format!("{{ {} }}", head(&from, &to));
    (!apart && (shared > 0 || same_iteration)).then(|| Relation {
        isl,
        exact: false,
        distances: vec![(None, None); shared],
    })
}

/// The relation of a stream of dependence edges, whose points are sinks and whose labels are their sources.
pub fn edges(folded: &Folded, shared: usize) -> Relation {
    let (sources, sinks) = (numbered("i", folded.labels()), numbered("j", folded.dimensions()));
    let clauses = folded.pieces().iter().map(|piece| {
        let (expressions, mut conditions) = describe(piece, &sinks, &sources);
        let known = sources.iter().zip(&expressions).filter(|(name, expression)| name != expression);
        conditions.splice(..0, known.map(|(name, expression)| format!("{name} = {expression}")));
        clause(&head(&sources, &sinks), &conditions)
    });
    let isl = union(clauses.collect(), &head(&sources, &sinks));
    Relation { isl, exact: folded.is_exact(), distances: vec![(None, None); shared] }
}

fn head(sources: &[String], sinks: &[String]) -> String {
    format!("S[{}] -> T[{}]", sources.join(", "), sinks.join(", "))
}
