//! From the folder's last state to a [`Folded`].

use super::hull::Hull;
use super::shape::Shape;
use crate::{Affine, Exactness, Folded, Label, Patch, Piece, pattern};

pub(super) fn from_shapes(shapes: &[Shape], dimensions: u32, labels: u32) -> Folded {
    let Some(pieces) = shapes.iter().map(Shape::to_piece).collect::<Option<Vec<_>>>() else {
        return from_hull(Hull::around(shapes), dimensions, labels);
    };
    let affine = pieces.iter().flat_map(|piece| &piece.labels).all(Label::is_affine);
    let exactness = if affine { Exactness::Exact } else { Exactness::Widened };
    let mut folded = trimmed(Folded { dimensions, labels, pieces, exactness, patches: Vec::new() });
    if folded.pieces.len() > 1 {
        (0..folded.labels()).for_each(|label| share_strides(&mut folded, label));
    }
    folded
}

pub(super) fn from_hull(hull: Hull, dimensions: u32, labels: u32) -> Folded {
    trimmed(Folded { dimensions, labels, pieces: vec![hull.finish()], exactness: Exactness::Hull, patches: Vec::new() })
}

/// Adds the exact description to a cover, unless it needs none or the patches pass a limit.
pub(super) fn with_patches(mut folded: Folded, mut patches: Vec<Patch>) -> Folded {
    patches.iter_mut().for_each(|patch| patch.piece.labels.truncate(folded.labels()));
    if !folded.is_affine() && patches.iter().all(|patch| patch.is_well_formed(folded.dimensions(), folded.labels())) {
        folded.patches = patches;
        pattern::tighten(&mut folded);
    }
    folded
}

/// Drops the dimension or label that the folder made up. No label depends on that dimension.
fn trimmed(mut folded: Folded) -> Folded {
    let (dimensions, labels) = (folded.dimensions(), folded.labels());
    for piece in &mut folded.pieces {
        piece.bounds.truncate(dimensions);
        piece.labels.truncate(labels);
        piece.labels.iter_mut().for_each(|label| label.coefficients.truncate(dimensions));
    }
    folded
}

/// Where a piece is flat its stride is free, so it takes that of the other pieces: beside `800*i + 8*j`, the diagonal
/// `j = i` reads the same, and not `808*i`. That changes outer coefficients, hence the order.
fn share_strides(folded: &mut Folded, label: usize) {
    for dimension in (0..folded.dimensions()).rev() {
        let Some(stride) = folded.stride(label, dimension) else { continue };
        for piece in folded.pieces.iter_mut().filter(|piece| piece.bounds[dimension].is_flat()) {
            if let Some(restrided) = with_stride(piece, &piece.labels[label], dimension, stride) {
                piece.labels[label] = restrided;
            }
        }
    }
}

fn with_stride(piece: &Piece, label: &Label, dimension: usize, stride: i64) -> Option<Label> {
    let mut change = Affine { constant: 0, coefficients: vec![0; label.coefficients.len()] };
    change.add_distance(stride.checked_sub(label.coefficients[dimension]?)?, &piece.bounds[dimension].lower)?;
    let coefficients = label.coefficients.iter().zip(change.coefficients).map(|(&old, change)| match old {
        Some(old) => old.checked_add(change).map(Some),
        None => (change == 0).then_some(None),
    });
    let offset = label.offset.shifted(change.constant)?;
    Some(Label { coefficients: coefficients.collect::<Option<_>>()?, offset, values: label.values })
}
