//! The exact description of a stream that is regular but not affine.
//!
//! A [`Patch`] is a piece in other coordinates. Its [`Step`]s lead there from the stream's own, one after another, and
//! each keeps the lexicographic order of the points that it lets through.
//!
//! `buffer[t % 2][j]` has two patches. One takes the odd `t`, as `t = 2*q + 1`, and its piece is `8*j + 800` over
//! `(q, j)`. A packed triangle has one patch, whose step takes `8 * i*(i + 1)/2` off the label and leaves `8*j`.
//!
//! Invariant: the patches of a stream hold its (point, label) pairs and no others.

mod motion;
mod notation;

use rkyv::{Archive, Deserialize, Serialize};

pub use self::motion::Motion;
pub(crate) use self::motion::tighten;
pub(crate) use self::notation::clauses;
use crate::{Label, MAX_DIMENSIONS, Piece};

/// The most patches of one stream.
pub(crate) const MAX_PATCHES: usize = 128;

/// With these limits, what is computed from a patch stays short and within 128 bits.
const MAX_STEPS: usize = 64;
const MAX_DIVISIONS: usize = 8;
const MAX_PRODUCT_OF_PERIODS: i64 = 1 << 48;

/// A change of coordinates or of the label. It numbers the dimensions as the step before it left them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Step {
    /// Only the coordinates `period × q + residue` pass, and `q` takes their place.
    Class { dimension: u8, period: i64, residue: i64 },
    /// The quotient and then the remainder by `length` take the place of a coordinate.
    Rows { dimension: u8, length: i64 },
    /// The label loses a term.
    Product(Product),
}

/// `factor × x[one] × x[other]`, or `factor × x × (x + 1) / 2` if the two are the same coordinate `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Product {
    pub one: u8,
    pub other: u8,
    pub factor: i64,
}

/// The points that `steps` lead into `piece`, which has nothing widened.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Patch {
    pub steps: Vec<Step>,
    pub piece: Piece,
}

/// One dimension of a patch's piece: a step along it is `weight` steps along `dimension` of the stream.
#[derive(Clone, Copy)]
struct Axis {
    dimension: usize,
    weight: i64,
}

/// How the dimensions of a patch lie in those of its stream.
struct Frame {
    axes: Vec<Axis>,
    /// The stream's point at the piece's origin.
    origin: Vec<i64>,
    /// The stream's dimensions that take part in a product, as a bit mask.
    curved: u32,
}

impl Product {
    pub(crate) fn of(&self, one: i64, other: i64) -> Option<i64> {
        let term =
            if self.one == self.other { one.checked_mul(one.checked_add(1)?)? / 2 } else { one.checked_mul(other)? };
        term.checked_mul(self.factor)
    }
}

impl Patch {
    pub(crate) fn is_quadratic(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Product(_)))
    }

    /// The least point, in the stream's `dimensions`.
    pub(crate) fn first_point(&self, dimensions: usize) -> Option<Vec<i64>> {
        let Frame { axes, origin: mut point, .. } = self.frame(dimensions);
        for (Axis { dimension, weight }, coordinate) in axes.into_iter().zip(self.piece.first_point()?) {
            point[dimension] = point[dimension].checked_add(weight.checked_mul(coordinate)?)?;
        }
        Some(point)
    }

    fn frame(&self, dimensions: usize) -> Frame {
        let axes = (0..dimensions).map(|dimension| Axis { dimension, weight: 1 }).collect();
        let mut frame = Frame { axes, origin: vec![0; dimensions], curved: 0 };
        for &step in &self.steps {
            match step {
                Step::Class { dimension, period, residue } => {
                    let axis = &mut frame.axes[usize::from(dimension)];
                    frame.origin[axis.dimension] += axis.weight * residue;
                    axis.weight *= period;
                }
                Step::Rows { dimension, length } => {
                    let axis = frame.axes[usize::from(dimension)];
                    frame.axes.insert(dimension.into(), Axis { weight: axis.weight * length, ..axis });
                }
                Step::Product(Product { one, other, .. }) => {
                    let [one, other] = [one, other].map(|axis| frame.axes[usize::from(axis)].dimension);
                    frame.curved |= 1 << one | 1 << other;
                }
            }
        }
        frame
    }

    pub(crate) fn is_well_formed(&self, mut dimensions: usize, labels: usize) -> bool {
        let mut periods = Vec::new();
        let steps_fit = self.steps.iter().all(|&step| match step {
            Step::Class { dimension, period, residue } => {
                periods.push(period);
                usize::from(dimension) < dimensions && (0..period).contains(&residue)
            }
            Step::Rows { dimension, length } => {
                periods.push(length);
                dimensions += 1;
                usize::from(dimension) < dimensions - 1 && length > 0
            }
            Step::Product(Product { one, other, .. }) => labels == 1 && usize::from(one.max(other)) < dimensions,
        });
        steps_fit
            && labels <= 1
            && dimensions <= MAX_DIMENSIONS
            && self.steps.len() <= MAX_STEPS
            && periods.len() <= MAX_DIVISIONS
            && periods.into_iter().fold(1, i64::saturating_mul) <= MAX_PRODUCT_OF_PERIODS
            && self.piece.is_well_formed(dimensions, labels)
            && self.piece.labels.iter().all(Label::is_affine)
    }
}
