//! Joins two shapes that lie side by side: the one step from which all folding is built.
//!
//! `second` continues `first` along dimension `k` if the two cover the same points outside `k`, `second` starts where
//! `first` ends, and their columns agree wherever both have one. If neither has a column for `k`, the difference of
//! their anchors becomes it. The points of the result are always exactly those of the two.
//!
//! Labels may be bent to fit. The rows `8*j + 96`, `8*j + 0` and `8*j + 48` agree along `j` and conflict along `i`.
//! Only the coefficient of `i` is widened, which gives `8*j + 0..96/48`.
//!
//! A join checks all that it needs, so a caller that picks the wrong pair only loses time.

use super::shape::{Shape, Track, advance, members};

#[derive(Clone, Debug, Default)]
pub(super) struct Joiner {
    /// The dimensions whose coefficients may be widened, as a bit mask.
    pub loose: u32,
    /// Per label, its track and its step along the joint, between the check of a join and its effect.
    planned: Vec<(Track, i64)>,
}

impl Joiner {
    pub fn new(loose: u32) -> Joiner {
        Joiner { loose, planned: Vec::new() }
    }

    /// Extends `first` to cover `second` too, or returns false and changes nothing.
    pub fn join(&mut self, first: &mut Shape, second: &Shape) -> bool {
        let n = first.dimensions;
        let Some(k) = first.anchor()[..n].iter().zip(second.anchor()).position(|(a, b)| a != b) else {
            return first == second;
        };
        let Some(count) = continues(first, second, k) else { return false };
        self.planned.clear();
        self.planned.reserve_exact(first.tracks.len());
        for label in 0..first.tracks.len() {
            match self.plan_label(first, second, label, k, count) {
                Some(plan) => self.planned.push(plan),
                None => return false,
            }
        }
        extend(first, second, k, count);
        for (label, &(track, step)) in self.planned.iter().enumerate() {
            first.add_column(k)[2 * n + label] = step;
            members(track.widened).for_each(|dimension| first.add_column(dimension)[2 * n + label] = 0);
            first.tracks[label] = track;
        }
        true
    }

    /// Joins shapes until no two can be joined.
    pub fn coalesce(&mut self, shapes: &mut Vec<Shape>) {
        let mut before = usize::MAX;
        while shapes.len() < std::mem::replace(&mut before, shapes.len()) {
            let mut later = 1;
            while later < shapes.len() {
                let (earlier, rest) = shapes.split_at_mut(later);
                if earlier.iter_mut().rev().any(|shape| self.join_either_way(shape, &mut rest[0])) {
                    shapes.remove(later);
                } else {
                    later += 1;
                }
            }
        }
    }

    fn join_either_way(&mut self, kept: &mut Shape, other: &mut Shape) -> bool {
        if kept.anchor() <= other.anchor() {
            return self.join(kept, other);
        }
        let joined = self.join(other, kept);
        if joined {
            std::mem::swap(kept, other);
        }
        joined
    }

    fn plan_label(&self, first: &Shape, second: &Shape, label: usize, k: usize, count: i64) -> Option<(Track, i64)> {
        let (one, other) = (first.tracks[label], second.tracks[label]);
        let mut widened = one.widened | other.widened;
        // The offsets of scattered rows line up only by luck, so that joint needs no leave to widen.
        let allowed = self.loose | widened | u32::from(one.widened & other.widened != 0) << k;
        for dimension in members(first.spanned & second.spanned & !widened) {
            if first.coefficient(label, dimension) != second.coefficient(label, dimension) {
                widened |= 1 << dimension;
            }
        }
        if widened & !allowed != 0 {
            return None;
        }
        let keep_step = || {
            let (one, other) = (first.offset_without(label, widened)?, second.offset_without(label, widened)?);
            let known = first.coefficient(label, k).or(second.coefficient(label, k));
            let step = known.or(other.least.checked_sub(one.least))?;
            let other = other.shifted(count.checked_mul(step)?.checked_neg()?)?;
            ((one.least, one.most) == (other.least, other.most)).then(|| (one.union(other), step))
        };
        let (offset, step) = match (widened >> k & 1 == 0).then(keep_step).flatten() {
            Some(kept) => kept,
            None if allowed >> k & 1 == 0 => return None,
            None => {
                widened |= 1 << k;
                (first.offset_without(label, widened)?.union(second.offset_without(label, widened)?), 0)
            }
        };
        let values = if widened == 0 { offset } else { first.values(label).union(second.values(label)) };
        Some((Track { widened, offset, values }, step))
    }
}

/// The thickness of `first` along `k`, if the points of `second` continue it there.
fn continues(first: &Shape, second: &Shape, k: usize) -> Option<i64> {
    let n = first.dimensions;
    let (from, to) = (first.anchor(), second.anchor());
    let count = from[n + k].checked_add(1)?;
    if to[k].checked_sub(from[k])? != count || !from[n..n + k].iter().eq(&to[n..n + k]) {
        return None;
    }
    count.checked_add(to[n + k])?;
    let step = first.column(k).or(second.column(k));
    for row in (k + 1..n).chain(n + k + 1..2 * n) {
        let step = step.map_or(to[row].checked_sub(from[row]), |column| Some(column[row]))?;
        if advance(from[row], count, step)? != to[row] {
            return None;
        }
    }
    for dimension in members(first.spanned) {
        // The face where the two meet must be flat; the far end of `second` may slope.
        let ours = &first.column(dimension)?[..2 * n];
        let differs = |theirs: &[i64]| (dimension..2 * n).any(|row| row != n + k && ours[row] != theirs[row]);
        if ours[n + k] != 0 || second.column(dimension).is_some_and(differs) {
            return None;
        }
    }
    Some(count)
}

/// Gives `first` the points of `second`. [`continues`] has checked the arithmetic.
fn extend(first: &mut Shape, second: &Shape, k: usize, count: i64) {
    let n = first.dimensions;
    for dimension in members(second.spanned) {
        let (had, Some(theirs)) = (first.spans(dimension), second.column(dimension)) else { continue };
        let ours = first.add_column(dimension);
        if had {
            ours[n + k] = theirs[n + k];
        } else {
            ours.copy_from_slice(theirs);
        }
    }
    if !first.spans(k) {
        first.add_column(k);
        for row in (k + 1..n).chain(n + k + 1..2 * n) {
            let step = second.anchor()[row] - first.anchor()[row];
            first.add_column(k)[row] = step;
        }
    }
    first.anchor_mut()[n + k] = count + second.anchor()[n + k];
}
