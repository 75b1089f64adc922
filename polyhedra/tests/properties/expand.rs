//! The meaning of a [`Folded`], read from its public fields alone.
//!
//! A piece holds the pair (x, labels) if `lower[k](x) <= x[k] <= upper[k](x)` for every k, and each label is a member
//! of its `values`, and of its `offset` once `Σ coefficients[k] × x[k]` is taken away.
//!
//! A patch holds the pairs that come from those of its piece when its steps are undone, the last one first.

use std::collections::BTreeSet;

use fold_polyhedra::{Affine, Exactness, Folded, Label, Patch, Piece, Product, Spread, Step};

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

/// Every pair of a piece whose labels are all affine.
fn points(piece: &Piece) -> impl Iterator<Item = Point> {
    coordinates(piece).into_iter().map(|point| {
        let label = |label: &Label| (linear_part(label, &point) + i128::from(label.constant().unwrap())) as i64;
        let labels = piece.labels.iter().map(label).collect();
        (point, labels)
    })
}

fn undone(patch: &Patch, (mut point, mut labels): Point) -> Point {
    for step in patch.steps.iter().rev() {
        match *step {
            Step::Class { dimension, period, residue } => {
                let x = &mut point[usize::from(dimension)];
                *x = x.wrapping_mul(period).wrapping_add(residue);
            }
            Step::Rows { dimension, length } => {
                let remainder = point.remove(usize::from(dimension) + 1);
                assert!((0..length).contains(&remainder), "{remainder} is no remainder in {patch}");
                let x = &mut point[usize::from(dimension)];
                *x = x.wrapping_mul(length).wrapping_add(remainder);
            }
            Step::Product(Product { one, other, factor }) => {
                let [x, y] = [one, other].map(|k| i128::from(point[usize::from(k)]));
                let term = i128::from(factor) * if one == other { x * (x + 1) / 2 } else { x * y };
                labels[0] = (i128::from(labels[0]) + term).try_into().unwrap();
            }
        }
    }
    (point, labels)
}

/// The pair with one coordinate or all labels moved a little, or not at all.
fn neighbours((coordinates, labels): &Point) -> impl Iterator<Item = Point> {
    let relabelled = |step: i64| (coordinates.clone(), labels.iter().map(|label| label.wrapping_add(step)).collect());
    let moved = |(k, step): (usize, i64)| {
        let mut near = coordinates.clone();
        near[k] = near[k].saturating_add(step);
        (near, labels.clone())
    };
    [0, 1, -8].into_iter().map(relabelled).chain((0..coordinates.len()).flat_map(|k| [(k, -1), (k, 1)]).map(moved))
}

/// Checks all that `folded` claims about `stream`.
pub fn check(folded: &Folded, stream: &[Point], context: &str) {
    assert!(folded.is_well_formed(), "{context}: {folded}");
    assert_eq!(folded.to_string().parse().as_ref(), Ok(folded), "{context}");
    let in_isl = Set::read(&folded.to_isl("S", &[]));
    for point in stream {
        assert!(contains(folded, point), "{context}: {point:?} is not in {folded}");
    }
    let all: BTreeSet<_> = stream.iter().cloned().collect();
    for near in stream.iter().step_by(13).flat_map(neighbours) {
        let expected = if folded.is_exact() { all.contains(&near) } else { contains(folded, &near) };
        assert_eq!(in_isl.holds(&near.0, &near.1), expected, "{context}: {near:?} and {folded}");
    }
    if let Some(first) = folded.first_point() {
        assert_eq!(Some(&first), all.first().map(|first| &first.0), "{context}: {folded}");
    }
    if !folded.patches().is_empty() {
        let each = folded.patches().iter().flat_map(|patch| points(&patch.piece).map(|point| undone(patch, point)));
        assert!(all == each.collect(), "{context}: other points in the patches of {folded}");
    }
    match folded.exactness() {
        Exactness::Exact => {
            assert!(all == folded.pieces().iter().flat_map(points).collect(), "{context}: more in {folded}")
        }
        Exactness::Widened => {
            let claimed: BTreeSet<_> = folded.pieces().iter().flat_map(coordinates).collect();
            assert!(claimed == stream.iter().map(|point| point.0.clone()).collect(), "{context}: more in {folded}");
        }
        Exactness::Hull => assert_eq!(folded.pieces().len(), 1, "{context}: {folded}"),
    }
}
