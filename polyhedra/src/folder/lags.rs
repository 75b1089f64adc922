//! The distances of a stream of dependence edges, kept for when its labels follow no pattern.
//!
//! In `a[i] = a[i - 1 - rand() % 3]` the source iteration is scattered over the whole loop, yet stays close to its
//! sink. A label that lost its slopes would allow any distance, so it becomes `1*x0 + -3..-1/1` instead.
//!
//! Invariant: at every point seen, label `k` minus coordinate `k` is a member of lag `k`.

use crate::{Folded, Spread};

/// One per label that has a coordinate. A lag that overflowed is absent.
#[derive(Clone, Debug)]
pub(super) struct Lags(Box<[Option<Spread>]>);

fn lags(coordinates: &[i64], labels: &[i64]) -> impl Iterator<Item = Option<Spread>> {
    labels.iter().zip(coordinates).map(|(label, &coordinate)| label.checked_sub(coordinate).map(Spread::of))
}

impl Lags {
    pub fn new(coordinates: &[i64], labels: &[i64]) -> Lags {
        Lags(lags(coordinates, labels).collect())
    }

    pub fn admit(&mut self, coordinates: &[i64], labels: &[i64]) {
        for (known, lag) in self.0.iter_mut().zip(lags(coordinates, labels)) {
            *known = known.zip(lag).map(|(known, lag)| known.union(lag));
        }
    }

    /// Gives a lag to each label that has no slope, and so no use for its offset. A label whose values lie away from
    /// its coordinate, as addresses do, is no iteration and is left without a stride.
    pub fn narrow(&self, folded: &mut Folded) {
        for piece in &mut folded.pieces {
            for (k, lag) in self.0.iter().enumerate().filter_map(|(k, lag)| Some((k, (*lag)?))) {
                let (first, last) = piece.extent(k);
                let label = &mut piece.labels[k];
                let slopeless = !label.is_affine() && label.weights().iter().all(|&weight| weight == 0);
                if slopeless && first < last && label.values.least <= last && first <= label.values.most {
                    (label.coefficients[k], label.offset) = (Some(1), lag);
                }
            }
        }
    }
}
