//! Patches in isl's notation, with `floor` and `mod` in place of their own coordinates.
//!
//! No map of isl's can be quadratic. A stream that is has the form of a piecewise quasi-polynomial, in which the label
//! stands in round brackets: `S[i, j] -> (4*i*(i + 1) + 8*j)`.

use super::{Patch, Product, Step};
use crate::Affine;
use crate::notation::{clause, sum};

/// One coordinate of a patch: `(base - residue) / period`, which is a whole number.
#[derive(Clone)]
struct Coordinate {
    base: String,
    period: i128,
    residue: i128,
}

/// One clause per patch. `tuple` is such as `S[i, j]`, and holds `names`.
pub(crate) fn clauses(patches: &[Patch], tuple: &str, names: &[String]) -> Vec<String> {
    let is_polynomial = patches.iter().any(Patch::is_quadratic);
    let describe = |patch: &Patch| {
        let (coordinates, mut conditions, products) = follow(&patch.steps, names, is_polynomial);
        for (bounds, own) in patch.piece.bounds.iter().zip(&coordinates) {
            let bound = |bound: &Affine| {
                let weights = bound.coefficients.iter().map(|&weight| i128::from(weight) * own.period);
                linear(Vec::new(), weights.zip(&coordinates), i128::from(bound.constant) * own.period + own.residue)
            };
            if bounds.is_flat() {
                conditions.push(format!("{} = {}", own.base, bound(&bounds.lower)));
            } else {
                conditions.push(format!("{} <= {} <= {}", bound(&bounds.lower), own.base, bound(&bounds.upper)));
                conditions.extend(own.congruence());
            }
        }
        let label = patch.piece.labels.first();
        let label =
            label.map(|it| linear(products, it.weights().into_iter().zip(&coordinates), it.offset.least.into()));
        match label {
            Some(label) if is_polynomial => clause(&format!("{tuple} -> ({label})"), &conditions),
            Some(label) => clause(&format!("{tuple} -> [{label}]"), &conditions),
            None => clause(tuple, &conditions),
        }
    };
    patches.iter().map(describe).collect()
}

/// The coordinates after `steps`, the congruences that these no longer show, and the terms taken off the label.
fn follow(
    steps: &[Step],
    names: &[String],
    is_polynomial: bool,
) -> (Vec<Coordinate>, Vec<String>, Vec<(i128, String)>) {
    let mut coordinates: Vec<_> = names.iter().cloned().map(Coordinate::whole).collect();
    let (mut conditions, mut products) = (Vec::new(), Vec::new());
    for &step in steps {
        match step {
            Step::Class { dimension, period, residue } => {
                let own = &mut coordinates[usize::from(dimension)];
                own.residue += own.period * i128::from(residue);
                own.period *= i128::from(period);
            }
            Step::Rows { dimension, length } => {
                let own = &coordinates[usize::from(dimension)];
                conditions.extend(own.congruence());
                let (value, quotient) =
                    (own.value(), format!("floor({}/{})", own.base, own.period * i128::from(length)));
                // A quasi-polynomial has no `mod`.
                let remainder = match is_polynomial {
                    true => format!("({value} - {length}*{quotient})"),
                    false => format!("({value} mod {length})"),
                };
                let place = usize::from(dimension);
                coordinates.splice(place..=place, [quotient, remainder].map(Coordinate::whole));
            }
            Step::Product(Product { one, other, factor }) => {
                let [first, second] = [one, other].map(|k| coordinates[usize::from(k)].value());
                let factor = i128::from(factor);
                products.push(match factor % 2 {
                    _ if one != other => (factor, format!("{first}*{second}")),
                    0 => (factor / 2, format!("{first}*({first} + 1)")),
                    _ => (factor.signum(), format!("{}/2*{first}*({first} + 1)", factor.abs())),
                });
            }
        }
    }
    (coordinates, conditions, products)
}

/// `terms + Σ weight × coordinate + constant`, without `floor` wherever a period divides the weight.
fn linear<'a>(
    mut terms: Vec<(i128, String)>,
    weighted: impl Iterator<Item = (i128, &'a Coordinate)>,
    mut constant: i128,
) -> String {
    for (weight, coordinate) in weighted {
        if weight % coordinate.period == 0 {
            terms.push((weight / coordinate.period, coordinate.base.clone()));
            constant -= weight / coordinate.period * coordinate.residue;
        } else {
            terms.push((weight, coordinate.value()));
        }
    }
    sum(terms.iter().map(|(weight, name)| (*weight, name)), constant)
}

impl Coordinate {
    fn whole(base: String) -> Coordinate {
        Coordinate { base, period: 1, residue: 0 }
    }

    fn value(&self) -> String {
        if self.period == 1 { self.base.clone() } else { format!("floor({}/{})", self.base, self.period) }
    }

    fn congruence(&self) -> Option<String> {
        (self.period > 1).then(|| format!("{} mod {} = {}", self.base, self.period, self.residue))
    }
}
