//! The meaning of a [`Folded`], read from its public fields alone.
//!
//! A piece holds the pair (x, labels) if `lower[k](x) <= x[k] <= upper[k](x)` for every k, and each label is a member
//! of its `values`, and of its `offset` once `Σ coefficients[k] × x[k]` is taken away.

use std::collections::BTreeSet;

use fold_polyhedra::{Affine, Exactness, Folded, Label, Piece, Spread};

use crate::isl::Set;

/// Coordinates and labels.
pub type Point = (Vec<i64>, Vec<i64>);

fn value(function: &Affine, point: &[i64]) -> i128 {
    let terms = function.coefficients.iter().zip(point).map(|(&a, &x)| i128::from(a) * i128::from(x));
    terms.fold(function.constant.into(), i128::wrapping_add)
}

fn linear_part(label: &Label, point: &[i64]) -> i128 {
    value(&Affine { constant: 0, coefficients: label.coefficients.iter().map(|a| a.unwrap_or(0)).collect() }, point)
}

fn is_member(value: i128, spread: Spread) -> bool {
    (spread.least.into()..=spread.most.into()).contains(&value)
        && (value - i128::from(spread.least)) % i128::from(spread.modulus.max(1)) == 0
}

fn holds(piece: &Piece, (point, labels): &Point) -> bool {
    let inside = piece
        .bounds
        .iter()
        .zip(point)
        .all(|(bounds, &x)| (value(&bounds.lower, point)..=value(&bounds.upper, point)).contains(&x.into()));
    inside
        && piece.labels.iter().zip(labels).all(|(label, &seen)| {
            is_member(seen.into(), label.values)
                && is_member(i128::from(seen).wrapping_sub(linear_part(label, point)), label.offset)
        })
}

pub fn contains(folded: &Folded, point: &Point) -> bool {
    folded.pieces().iter().any(|piece| holds(piece, point))
}

fn coordinates(piece: &Piece) -> Vec<Vec<i64>> {
    piece.bounds.iter().fold(vec![Vec::new()], |prefixes, bounds| {
        let row = |prefix: &Vec<i64>| {
            let (lower, upper) = (value(&bounds.lower, prefix), value(&bounds.upper, prefix));
            assert!((0..100_000).contains(&(upper - lower)), "an empty or endless loop in {piece}");
            (lower..=upper).map(|x| [&prefix[..], &[x.try_into().unwrap()]].concat()).collect::<Vec<_>>()
        };
        prefixes.iter().flat_map(row).collect()
    })
}

/// Every pair of a result whose labels are all affine.
pub fn points(folded: &Folded) -> BTreeSet<Point> {
    let mut all = BTreeSet::new();
    for piece in folded.pieces() {
        for point in coordinates(piece) {
            let label = |label: &Label| (linear_part(label, &point) + i128::from(label.constant().unwrap())) as i64;
            all.insert((point.clone(), piece.labels.iter().map(label).collect()));
        }
    }
    all
}

/// Checks all that `folded` claims about `stream`.
pub fn check(folded: &Folded, stream: &[Point], context: &str) {
    assert!(folded.is_well_formed(), "{context}: {folded}");
    assert_eq!(folded.to_string().parse().as_ref(), Ok(folded), "{context}");
    let in_isl = Set::read(&folded.to_isl("S", &[]));
    for point in stream {
        assert!(contains(folded, point), "{context}: {point:?} is not in {folded}");
    }
    for (coordinates, labels) in stream.iter().step_by(7) {
        for step in [0, 1, -8] {
            let near = (coordinates.clone(), labels.iter().map(|label| label.wrapping_add(step)).collect::<Vec<_>>());
            assert_eq!(in_isl.holds(&near.0, &near.1), contains(folded, &near), "{context}: {near:?} and {folded}");
        }
    }
    match folded.exactness() {
        Exactness::Exact => assert!(points(folded) == stream.iter().cloned().collect(), "{context}: more in {folded}"),
        Exactness::Widened => {
            let claimed: BTreeSet<_> = folded.pieces().iter().flat_map(coordinates).collect();
            assert!(claimed == stream.iter().map(|point| point.0.clone()).collect(), "{context}: more in {folded}");
        }
        Exactness::Hull => assert_eq!(folded.pieces().len(), 1, "{context}: {folded}"),
    }
}
