//! The result of folding a stream.

use rkyv::{Archive, Deserialize, Serialize};

use crate::pattern::MAX_PATCHES;
use crate::{Label, Patch, Piece, Spread};

/// The most dimensions that a stream may have.
pub const MAX_DIMENSIONS: usize = 32;

/// The most labels that a point may have.
pub(crate) const MAX_LABELS: usize = 1024;

/// How closely the pieces of a result follow its stream. They always contain it.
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
    pub(crate) patches: Vec<Patch>,
}

impl Folded {
    /// Whether the result knows the stream's (point, labels) pairs, through its pieces or else its patches.
    pub fn is_exact(&self) -> bool {
        self.is_affine() || !self.patches.is_empty()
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

    /// An affine cover of the stream, in its own dimensions.
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The stream itself, if it is periodic or quadratic and its pieces hold more. Otherwise empty.
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// The stream itself, if it is known. A piece counts as a patch without steps.
    pub(crate) fn exact_patches(&self) -> Option<Vec<Patch>> {
        let plain = |piece: &Piece| Patch { steps: Vec::new(), piece: piece.clone() };
        match self.exactness {
            Exactness::Exact => Some(self.pieces.iter().map(plain).collect()),
            _ => self.is_exact().then(|| self.patches.clone()),
        }
    }

    /// The least point, unless the stream was empty or only a hull is known of it.
    pub fn first_point(&self) -> Option<Vec<i64>> {
        match self.exactness {
            Exactness::Hull => self.patches.iter().map(|patch| patch.first_point(self.dimensions())).min()?,
            _ => self.pieces.iter().map(Piece::first_point).min()?,
        }
    }

    /// Whether a value read from a file can be used: if so, nothing in this crate panics on it.
    pub fn is_well_formed(&self) -> bool {
        self.dimensions() <= MAX_DIMENSIONS
            && self.labels() <= MAX_LABELS
            && self.pieces.iter().all(|piece| piece.is_well_formed(self.dimensions(), self.labels()))
            && (!self.is_affine() || self.pieces.iter().flat_map(|piece| &piece.labels).all(Label::is_affine))
            && self.patches.len() <= if self.is_affine() || self.pieces.is_empty() { 0 } else { MAX_PATCHES }
            && self.patches.iter().all(|patch| patch.is_well_formed(self.dimensions(), self.labels()))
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
