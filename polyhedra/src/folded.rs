//! The result of folding a stream.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{Label, Piece, Spread};

/// The most dimensions that a stream may have.
pub const MAX_DIMENSIONS: usize = 32;

/// The most labels that a point may have.
pub(crate) const MAX_LABELS: usize = 1024;

/// How closely a result follows its stream. It always contains it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Archive, Serialize, Deserialize)]
pub enum Exactness {
    /// The pieces hold the stream's (point, labels) pairs and no others.
    #[default]
    Exact,
    /// The pieces hold the stream's points and no others, but allow more labels.
    Widened,
    /// The stream needed too many pieces, or overflowed, and the one piece is a box around it.
    Hull,
}

/// A stream of (point, labels) pairs, folded into a union of pieces. They overlap only if the stream repeats a point.
#[derive(Clone, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Folded {
    pub(crate) dimensions: u32,
    pub(crate) labels: u32,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) exactness: Exactness,
}

impl Folded {
    pub fn is_exact(&self) -> bool {
        self.exactness == Exactness::Exact
    }

    /// Whether the [pieces](Folded::pieces) themselves hold the stream's (point, labels) pairs and no others.
    pub fn is_affine(&self) -> bool {
        self.exactness == Exactness::Exact
    }

    pub fn exactness(&self) -> Exactness {
        self.exactness
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions as usize
    }

    /// How many labels each point has.
    pub fn labels(&self) -> usize {
        self.labels as usize
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The least point, unless the stream was empty or has given way to a hull.
    pub fn first_point(&self) -> Option<Vec<i64>> {
        let corner = |piece: &Piece| {
            piece.bounds.iter().try_fold(Vec::new(), |mut point: Vec<i64>, bounds| {
                let mut terms = bounds.lower.coefficients.iter().zip(&point);
                let least =
                    terms.try_fold(bounds.lower.constant, |sum, (factor, x)| sum.checked_add(factor.checked_mul(*x)?));
                point.push(least?);
                Some(point)
            })
        };
        self.pieces.iter().map(corner).min().flatten().filter(|_| self.exactness != Exactness::Hull)
    }

    /// Whether a value read from a file can be used: if so, nothing in this crate panics on it.
    pub fn is_well_formed(&self) -> bool {
        self.dimensions() <= MAX_DIMENSIONS
            && self.labels() <= MAX_LABELS
            && self.pieces.iter().all(|piece| piece.is_well_formed(self.dimensions(), self.labels()))
            && (!self.is_exact() || self.pieces.iter().flat_map(|piece| &piece.labels).all(Label::is_affine))
    }

    /// Per dimension, the label's coefficient, if all the pieces that move along that dimension agree on it.
    /// It is absent too when none does, or when there is no such label.
    pub fn strides(&self, label: usize) -> Vec<Option<i64>> {
        (0..self.dimensions()).map(|dimension| self.stride(label, dimension)).collect()
    }

    pub(crate) fn stride(&self, label: usize, dimension: usize) -> Option<i64> {
        let moving = self.pieces.iter().filter(|piece| !piece.bounds[dimension].is_flat());
        let strides = moving.map(|piece| piece.labels.get(label)?.coefficients[dimension]);
        strides.reduce(|all, one| all.filter(|_| all == one)).flatten()
    }

    /// The label's interval and congruence over all pieces. Absent if the stream was empty or has no such label.
    pub fn values(&self, label: usize) -> Option<Spread> {
        self.pieces.iter().filter_map(|piece| Some(piece.labels.get(label)?.values)).reduce(Spread::union)
    }
}
