//! Simplifies a formula by the ranges of the thread and block numbers: in a block of 32, `tid.x % 32` is `tid.x`.

use std::collections::BTreeMap;

use super::Operator::*;
use super::{Atom, Formula};

/// Inclusive. The limits of the type stand for no bound.
type Range = (i64, i64);

const ANY: Range = (i64::MIN, i64::MAX);

/// The greatest sizes that any launch had, and the range of each input over the launches.
#[derive(Clone, Debug, Default)]
pub struct Extents {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub inputs: BTreeMap<Atom, Range>,
}

impl Extents {
    pub fn tighten(&self, formula: &Formula) -> Formula {
        formula.replaced(&mut |atom| match (self.of_atom(atom), atom) {
            ((least, most), _) if least == most => Some(least.into()),
            (_, Atom::Apply(operator, operands)) => match (operator, &operands[..]) {
                (Quotient | Remainder, [dividend, divisor]) => {
                    let divisor = divisor.as_constant().filter(|&it| it > 0)?;
                    let (whole, rest) = dividend.split(|_, coefficient| coefficient % divisor == 0);
                    let (least, most) = self.range(&rest);
                    let quotient = whole.exactly_over(divisor)?;
                    (least >= 0 && most < divisor).then(|| if *operator == Quotient { quotient } else { rest })
                }
                (Min | Max, [one, other]) => match self.range(&(one - other)) {
                    (_, ..=0) => Some(if *operator == Min { one } else { other }.clone()),
                    (0.., _) => Some(if *operator == Min { other } else { one }.clone()),
                    _ => None,
                },
                (Or | Xor, [one, other]) => {
                    (self.fits_under(one, other) || self.fits_under(other, one)).then(|| one + other)
                }
                _ => None,
            },
            _ => None,
        })
    }

    /// Whether `low` has bits only below those of `high`.
    fn fits_under(&self, low: &Formula, high: &Formula) -> bool {
        let (least, most) = self.range(low);
        least >= 0 && most < 1 << high.content().trailing_zeros().min(62)
    }

    pub fn range(&self, formula: &Formula) -> Range {
        let sum = |one: i64, other: i64, limit| {
            if one == limit || other == limit { limit } else { one.saturating_add(other) }
        };
        formula.terms().fold((0, 0), |(least, most), (product, coefficient)| {
            let term = product.iter().fold((coefficient, coefficient), |range, atom| times(range, self.of_atom(atom)));
            (sum(least, term.0, i64::MIN), sum(most, term.1, i64::MAX))
        })
    }

    fn of_atom(&self, atom: &Atom) -> Range {
        match atom {
            Atom::Thread(axis) => (0, i64::from(self.block[*axis]) - 1),
            Atom::Block(axis) => (0, i64::from(self.grid[*axis]) - 1),
            Atom::Iteration(_) | Atom::Counter(_) | Atom::Trips(_) => (0, i64::MAX),
            Atom::Apply(operator, operands) => {
                let (first, last) = (self.range(&operands[0]), operands[operands.len() - 1].as_constant());
                match (operator, first, last) {
                    (Quotient, (0.., most), Some(divisor @ 1..)) if most < i64::MAX => {
                        (first.0 / divisor, most / divisor)
                    }
                    (Quotient, (0.., most), _) => (0, most),
                    (Remainder, _, Some(divisor @ 1..)) => (0, divisor - 1),
                    (Remainder, ..) => (0, i64::MAX),
                    (Power, ..) => (1, i64::MAX),
                    (IsNegative, (_, ..0), _) => (1, 1),
                    (IsNegative, (0.., _), _) | (IsZero, (1.., _) | (_, ..0), _) => (0, 0),
                    (IsNonzero, (1.., _) | (_, ..0), _) => (1, 1),
                    _ if operator.is_condition() => (0, 1),
                    _ => ANY,
                }
            }
            _ => self.inputs.get(atom).copied().unwrap_or(ANY),
        }
    }
}

fn times(one: Range, other: Range) -> Range {
    // Negating the greatest value must give the least, so that no bound stays none.
    let product =
        |one: i64, other: i64| Some(one.saturating_mul(other)).filter(|&it| it != -i64::MAX).unwrap_or(i64::MIN);
    let corners = [product(one.0, other.0), product(one.0, other.1), product(one.1, other.0), product(one.1, other.1)];
    corners.into_iter().fold((i64::MAX, i64::MIN), |(least, most), corner| (least.min(corner), most.max(corner)))
}
