//! What the patches of a stream agree on, in terms of its own dimensions.

use std::collections::BTreeMap;

use super::{Axis, Patch, Step};
use crate::spread::gcd;
use crate::{Folded, Spread};

/// How a label moves along a dimension on which it is regular, but not affine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Numbers of steps, fewest first, each with the label's change over that many if it is one number. Rows of 100
    /// that lie 1,000 bytes apart give `(1, 8)` and `(100, 1000)`, and two buffers used in turn give `(2, 0)`.
    Periodic(Vec<(i64, Option<i64>)>),
    /// Its stride changes at a constant rate.
    Quadratic,
}

impl Folded {
    /// How the label, or without one the set of points, follows `dimension`, if its pattern involves that dimension.
    pub fn motion(&self, dimension: usize) -> Option<Motion> {
        let frames = || self.patches.iter().map(|patch| patch.frame(self.dimensions()));
        if frames().any(|frame| frame.curved >> dimension & 1 != 0) {
            return Some(Motion::Quadratic);
        }
        let mut changes = self.changes(dimension);
        for axis in frames().flat_map(|frame| frame.axes).filter(|axis| axis.dimension == dimension && axis.weight > 1)
        {
            changes.entry(axis.weight).or_default();
        }
        changes.keys().any(|&steps| steps > 1).then(|| Motion::Periodic(changes.into_iter().collect()))
    }

    /// For each number of steps by which a patch moves along `dimension`, the change of the label, if all agree.
    fn changes(&self, dimension: usize) -> BTreeMap<i64, Option<i64>> {
        let mut changes = BTreeMap::new();
        for patch in &self.patches {
            for (k, axis) in patch.frame(self.dimensions()).axes.into_iter().enumerate() {
                if axis.dimension == dimension && !patch.piece.bounds[k].is_flat() {
                    let change = patch.piece.labels.first().and_then(|label| label.coefficients[k]);
                    let known = changes.entry(axis.weight).or_insert(change);
                    *known = known.filter(|_| *known == change);
                }
            }
        }
        changes
    }

    /// The slope from which the label never strays far. One that only goes round in circles has none.
    fn slope(&self, dimension: usize) -> Option<i64> {
        let slope = |(steps, change): (i64, Option<i64>)| change.filter(|it| it % steps == 0).map(|it| it / steps);
        let slope = self.changes(dimension).into_iter().map(slope).reduce(|all, one| all.filter(|_| all == one))??;
        match self.motion(dimension) {
            None => Some(slope),
            Some(Motion::Periodic(_)) => Some(slope).filter(|&slope| slope != 0),
            Some(Motion::Quadratic) => None,
        }
    }
}

/// Gives a cover of one piece the slopes that widening lost and the patches prove, with the offset that they need.
pub(crate) fn tighten(folded: &mut Folded) -> Option<()> {
    let [piece] = &folded.pieces[..] else { return None };
    let known = piece.labels.first()?.coefficients.iter().enumerate();
    let coefficients: Vec<_> = known.map(|(dimension, known)| known.or_else(|| folded.slope(dimension))).collect();
    let offsets = folded.patches.iter().map(|patch| offset_under(patch, &coefficients));
    let offset = offsets.reduce(|all, one| Some(all?.union(one?)))??;
    let label = &mut folded.pieces[0].labels[0];
    (label.coefficients, label.offset) = (coefficients, offset);
    Some(())
}

/// Covers the label of `patch` minus `Σ coefficients[k] × x[k]`, where `x` are the stream's coordinates.
fn offset_under(patch: &Patch, coefficients: &[Option<i64>]) -> Option<Spread> {
    let frame = patch.frame(coefficients.len());
    let slope = |dimension: usize| i128::from(coefficients[dimension].unwrap_or(0));
    let (label, mut modulus) = (&patch.piece.labels[0], 0);
    let mut weights = label.weights();
    for (k, (own, &Axis { dimension, weight })) in weights.iter_mut().zip(&frame.axes).enumerate() {
        *own -= slope(dimension) * i128::from(weight);
        let (least, most) = patch.piece.extent(k);
        if least < most {
            modulus = gcd(modulus, own.unsigned_abs().try_into().ok()?);
        }
    }
    let (least, most) = patch.piece.range(&weights)?;
    let shift: i128 = frame.origin.iter().enumerate().map(|(k, &origin)| slope(k) * i128::from(origin)).sum();
    with_products(patch, label.offset.plus(least.checked_sub(shift)?, most.checked_sub(shift)?, modulus)?)
}

/// Covers each of `offset` plus the terms that the steps took off the label. It walks them backwards, with a box.
fn with_products(patch: &Patch, mut offset: Spread) -> Option<Spread> {
    let mut sides: Vec<_> = (0..patch.piece.bounds.len()).map(|k| patch.piece.extent(k)).collect();
    let scaled = |(least, most): (i64, i64), period: i64, rest: (i64, i64)| {
        Some((least.checked_mul(period)?.checked_add(rest.0)?, most.checked_mul(period)?.checked_add(rest.1)?))
    };
    for &step in patch.steps.iter().rev() {
        match step {
            Step::Class { dimension, period, residue } => {
                let side = &mut sides[usize::from(dimension)];
                *side = scaled(*side, period, (residue, residue))?;
            }
            Step::Rows { dimension, length } => {
                let quotients = sides.remove(dimension.into());
                let side = &mut sides[usize::from(dimension)];
                *side = scaled(quotients, length, *side)?;
            }
            Step::Product(product) => {
                // A square is least at 0, and all else is extreme at the corners.
                let [ones, others] = [product.one, product.other].map(|k| sides[usize::from(k)]);
                let [ones, others] = [ones, others].map(|(least, most)| [least, 0.clamp(least, most), most]);
                let terms = ones.into_iter().flat_map(|one| others.map(|other| product.of(one, other)));
                let terms: Vec<_> = terms.collect::<Option<_>>()?;
                let (least, most) = (*terms.iter().min()?, *terms.iter().max()?);
                offset = offset.plus(least.into(), most.into(), product.factor.unsigned_abs())?;
            }
        }
    }
    Some(offset)
}
