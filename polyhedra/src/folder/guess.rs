//! Looks for a pattern in the shapes of a stream, once, when they would have to be widened.
//!
//! A period shows as shapes that are alike and evenly spaced: `if (i % 3 == 0)` leaves points at 0, 3, 6 and so on. A
//! quadratic term shows as a second difference of the label that is the same everywhere. Most irregular streams show
//! neither, and cost no more than this look. Each candidate must then fold the points so far, and the shortest wins.
//!
//! Nothing here needs to be right: a [`Fit`] is exact or gives up, whatever its rule.

use std::cmp::Reverse;

use super::fit::{Fit, Rule};
use super::history::History;
use super::shape::Shape;
use super::strands::MAX_STRANDS;
use crate::Product;

/// A second difference counts once it was seen in this many places.
const WITNESSES: usize = 3;

/// A polynomial with more terms is more likely an accident than an address.
const MAX_PRODUCTS: usize = 6;

/// A fit that has taken all the points of `shapes`. `room` limits the folders below it, as for [`Fit::new`].
#[cold]
pub(super) fn fit(shapes: &[Shape], room: u32) -> Option<Box<Fit>> {
    if room < 2 || shapes.iter().any(|shape| !matches!(shape.tracks[..], [track] if track.widened == 0)) {
        return None;
    }
    let history = History::of(shapes)?;
    let mut rules = Vec::from_iter(products(shapes, &history).map(Rule::Products));
    for (dimension, period) in periods(shapes) {
        // Any two slices make a line, so shapes repeat only after twice an odd period.
        rules.extend((period % 4 == 2 && period > 2).then_some(Rule::Classes { dimension, period: period / 2 }));
        rules.push(Rule::Classes { dimension, period });
        rules.extend((period > 2).then_some(Rule::Rows { dimension, length: period }));
    }
    let attempt = |rule: Rule| {
        // Short rows are slower to fold than as many classes.
        let handicap = if let Rule::Rows { .. } = rule { 2 * MAX_STRANDS } else { 0 };
        let mut fit = Fit::new(rule, shapes[0].dimensions, room)?;
        history.replay(|outer, stretch| fit.add_line(outer, stretch))?;
        let patches = fit.clone().finish().filter(|patches| patches.len() <= shapes.len())?;
        Some((handicap + patches.iter().map(|patch| 1 + patch.steps.len()).sum::<usize>(), fit))
    };
    rules.into_iter().filter_map(attempt).min_by_key(|(length, _)| *length).map(|(_, fit)| Box::new(fit))
}

/// For each dimension that has one, innermost first, the distance at which many shapes continue two earlier ones.
fn periods(shapes: &[Shape]) -> Vec<(usize, i64)> {
    let mut sorted: Vec<_> = shapes.iter().map(|shape| (shape, shape.tracks[0].offset.least)).collect();
    sorted.sort_by_key(|(shape, _)| shape.anchor());
    let is_midway = |before: i64, middle: i64, after: i64| after.wrapping_sub(middle) == middle.wrapping_sub(before);
    // A vote is a dimension, a distance, and the shape that casts it.
    let mut votes = Vec::new();
    for (voter, &(third, third_label)) in sorted.iter().enumerate() {
        for (index, &(second, second_label)) in sorted[..voter].iter().enumerate() {
            let begins = |&(first, label): &(&Shape, i64)| {
                let mut cells = first.anchor().iter().zip(second.anchor()).zip(third.anchor());
                is_midway(label, second_label, third_label)
                    && cells.all(|((&before, &middle), &after)| is_midway(before, middle, after))
                    && first.is_parallel_to(second)
                    && second.is_parallel_to(third)
            };
            if sorted[..index].iter().any(begins) {
                let gaps = (0..third.dimensions).map(|k| (k, third.anchor()[k].abs_diff(second.anchor()[k]), voter));
                votes.extend(gaps.filter(|&(_, gap, _)| gap > 1));
            }
        }
    }
    votes.sort_unstable();
    votes.dedup();
    let winner = |votes: &[(usize, u64, usize)]| {
        let best = votes.chunk_by(|a, b| a.1 == b.1).min_by_key(|alike| Reverse(alike.len()))?;
        Some((best[0].0, best[0].1.try_into().ok()?)).filter(|_| best.len() >= shapes.len() / 4)
    };
    votes.chunk_by(|a, b| a.0 == b.0).rev().filter_map(winner).collect()
}

/// The terms of degree 2, if there are some and no second difference contradicts another.
fn products(shapes: &[Shape], history: &History) -> Option<Vec<Product>> {
    let corners: Vec<_> = shapes.iter().rev().map(|shape| &shape.anchor()[..shape.dimensions]).collect();
    let first = corners.first()?;
    let moves = |&k: &usize| shapes.iter().any(|shape| shape.spans(k) || shape.anchor()[k] != first[k]);
    let moving: Vec<_> = (0..first.len()).rev().filter(moves).collect();
    let mut products = Vec::new();
    for (index, &one) in moving.iter().enumerate() {
        for &other in &moving[..=index] {
            let seen = corners.iter().map(|corner| second_differences(history, corner, one, other));
            let seen: Vec<_> = seen.filter(|around| !around.is_empty()).take(WITNESSES).collect();
            let Some(&factor) = seen.iter().flatten().next() else { continue };
            if seen.iter().flatten().any(|&another| another != factor) {
                return None;
            }
            if seen.len() == WITNESSES && factor != 0 {
                products.push(Product { one: one as u8, other: other as u8, factor });
            }
        }
    }
    (1..=MAX_PRODUCTS).contains(&products.len()).then_some(products)
}

/// How much a step along `one` changes the label's stride along `other`, on each side of `corner` that has the points.
fn second_differences(history: &History, corner: &[i64], one: usize, other: usize) -> Vec<i64> {
    let mut point = corner.to_vec();
    let mut label = |along_one: i64, along_other: i64| {
        point.copy_from_slice(corner);
        point[one] = point[one].checked_add(along_one)?;
        point[other] = point[other].checked_add(along_other)?;
        history.label_at(&point).map(i128::from)
    };
    let on_side = |(a, b)| {
        let difference = label(a, b)? - label(a, 0)? - label(0, b)? + label(0, 0)?;
        (difference * i128::from(a * b)).try_into().ok()
    };
    [(-1, 1), (1, 1), (-1, -1), (1, -1)].into_iter().filter_map(on_side).collect()
}
