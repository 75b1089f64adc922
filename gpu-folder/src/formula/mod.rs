//! Integer functions of a thread's position: polynomials in a normal form, whose atoms may hold further ones.
//!
//! Values are mathematical integers and division rounds down. Where a kernel wraps around, its formula is simply
//! wrong, and the test against the events says so. A condition is a formula that is 0 or 1.

mod print;
mod ranges;
mod rules;
#[cfg(test)]
pub mod tests;

use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

pub use ranges::Extents;
pub use rules::Operator;

/// Some bytes of a kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Argument {
    pub index: usize,
    pub offset: usize,
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLoop {
    pub position: (u32, u32),
    /// The number of the iteration in terms of the loop's variable, if that steps by one from a constant.
    pub named: Option<Formula>,
}

/// An axis is 0, 1 or 2. A loop is an index into its function's loops.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// The address of a variable.
    Symbol(Arc<str>),
    Argument(Argument),
    BlockSize(usize),
    GridSize(usize),
    /// Stands for itself in a text.
    Name(Arc<str>),
    Apply(Operator, Arc<[Formula]>),
    Block(usize),
    Thread(usize),
    /// Counts from 0 in a loop of the PTX.
    Iteration(usize),
    /// Counts from 0 in a loop of the source.
    Counter(Arc<SourceLoop>),
    /// How many iterations a loop had, which may be none. No event tells.
    Trips(usize),
    /// A value where paths meet, until it is resolved.
    Merge(usize),
    Unknown(usize),
}

/// Sorted factors. The constant term has none.
pub type Product = Vec<Atom>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula {
    /// Sorted, each product once, and with no coefficient 0.
    terms: Vec<(Product, i64)>,
}

impl Atom {
    /// Whether it, or an atom inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Atom) -> bool) -> bool {
        test(self) || matches!(self, Atom::Apply(_, operands) if operands.iter().any(|it| it.any(test)))
    }

    pub fn is_thread(&self) -> bool {
        matches!(self, Atom::Thread(_))
    }

    /// Whether a launch fixes its value.
    pub fn is_input(&self) -> bool {
        matches!(self, Atom::Symbol(_) | Atom::Argument(_) | Atom::BlockSize(_) | Atom::GridSize(_))
    }
}

impl From<i64> for Formula {
    fn from(constant: i64) -> Formula {
        Formula::sum([(Vec::new(), constant)])
    }
}

impl From<Atom> for Formula {
    fn from(atom: Atom) -> Formula {
        Formula { terms: vec![(vec![atom], 1)] }
    }
}

impl Formula {
    pub fn sum(terms: impl IntoIterator<Item = (Product, i64)>) -> Formula {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_by(|one, other| one.0.cmp(&other.0));
        terms.dedup_by(|next, kept| {
            let is_like = next.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if is_like { next.1 } else { 0 });
            is_like
        });
        terms.retain(|term| term.1 != 0);
        Formula { terms }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i64)> + Clone {
        self.terms.iter().map(|(product, coefficient)| (&product[..], *coefficient))
    }

    pub fn coefficient(&self, product: &[Atom]) -> i64 {
        self.terms().find(|term| term.0 == product).map_or(0, |term| term.1)
    }

    pub fn constant(&self) -> i64 {
        self.coefficient(&[])
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms().all(|term| term.0.is_empty()).then(|| self.constant())
    }

    /// The operation, if that is all that it is.
    pub fn as_applied(&self) -> Option<(Operator, &[Formula])> {
        match &self.terms[..] {
            [(product, 1)] => match &product[..] {
                [Atom::Apply(operator, operands)] => Some((*operator, operands)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn any(&self, test: &impl Fn(&Atom) -> bool) -> bool {
        self.terms().any(|term| term.0.iter().any(|atom| atom.any(test)))
    }

    pub fn has(&self, atom: &Atom) -> bool {
        self.any(&|it| it == atom)
    }

    pub fn visit(&self, see: &mut impl FnMut(&Atom)) {
        for atom in self.terms().flat_map(|term| term.0) {
            see(atom);
            if let Atom::Apply(_, operands) = atom {
                operands.iter().for_each(|operand| operand.visit(see));
            }
        }
    }

    /// Its terms and atoms, at any depth.
    pub fn size(&self) -> usize {
        let of_atom = |atom: &Atom| match atom {
            Atom::Apply(_, operands) => 1 + operands.iter().map(Formula::size).sum::<usize>(),
            _ => 1,
        };
        self.terms().map(|term| term.0.iter().map(of_atom).sum::<usize>().max(1)).sum()
    }

    /// The terms that pass the test, and the others.
    pub fn split(&self, test: impl Fn(&[Atom], i64) -> bool) -> (Formula, Formula) {
        let (passed, others) = self.terms.iter().cloned().partition(|term| test(&term.0, term.1));
        (Formula { terms: passed }, Formula { terms: others })
    }

    /// The terms that hold an atom of some kind, and the others.
    pub fn split_by(&self, test: impl Fn(&Atom) -> bool) -> (Formula, Formula) {
        self.split(|product, _| product.iter().any(|atom| atom.any(&test)))
    }

    /// The greatest common divisor of its coefficients.
    pub fn content(&self) -> i64 {
        self.terms().fold(0, |divisor, term| gcd(divisor, term.1))
    }

    pub fn exactly_over(&self, divisor: i64) -> Option<Formula> {
        let divide = |(product, coefficient): (&[Atom], i64)| {
            (coefficient.checked_rem(divisor)? == 0).then(|| (product.to_vec(), coefficient / divisor))
        };
        Some(Formula { terms: self.terms().map(divide).collect::<Option<_>>()? })
    }

    /// What it grows by with each step of `atom`, if it is linear in that.
    pub fn slope(&self, atom: &Atom) -> Option<Formula> {
        let moving = self.split_by(|it| it == atom).0;
        let slope = moving.with(atom, &1.into());
        (&slope * &atom.clone().into() == moving).then_some(slope)
    }

    /// Replaces atoms, from the inside out.
    pub fn replaced(&self, replace: &mut impl FnMut(&Atom) -> Option<Formula>) -> Formula {
        let mut terms = Vec::new();
        for (product, coefficient) in self.terms() {
            let mut value = Formula::from(coefficient);
            for atom in product {
                let factor = match atom {
                    Atom::Apply(operator, operands) => {
                        let applied = operator.of(operands.iter().map(|it| it.replaced(replace)).collect());
                        applied.as_applied().and_then(|_| replace(&applied.terms[0].0[0])).unwrap_or(applied)
                    }
                    _ => replace(atom).unwrap_or_else(|| atom.clone().into()),
                };
                value = &value * &factor;
            }
            terms.extend(value.terms);
        }
        Formula::sum(terms)
    }

    pub fn with(&self, atom: &Atom, value: &Formula) -> Formula {
        self.replaced(&mut |it| (it == atom).then(|| value.clone()))
    }

    /// Its value, given those of the atoms that are no operations.
    #[inline]
    pub fn at(&self, value: &impl Fn(&Atom) -> i64) -> i64 {
        let mut sum = 0_i64;
        for (product, coefficient) in self.terms() {
            let factors = product.iter().map(|atom| match atom {
                Atom::Apply(operator, operands) => operator.at(operands, value),
                _ => value(atom),
            });
            sum = sum.wrapping_add(factors.fold(coefficient, i64::wrapping_mul));
        }
        sum
    }
}

pub fn gcd(one: i64, other: i64) -> i64 {
    if other == 0 { one.wrapping_abs() } else { gcd(other, one.wrapping_rem(other)) }
}

impl Add for &Formula {
    type Output = Formula;

    fn add(self, other: &Formula) -> Formula {
        Formula::sum(self.terms.iter().chain(&other.terms).cloned())
    }
}

impl Add<i64> for &Formula {
    type Output = Formula;

    fn add(self, constant: i64) -> Formula {
        self + &Formula::from(constant)
    }
}

impl Neg for &Formula {
    type Output = Formula;

    fn neg(self) -> Formula {
        self * -1
    }
}

impl Sub for &Formula {
    type Output = Formula;

    fn sub(self, other: &Formula) -> Formula {
        self + &-other
    }
}

impl Mul<i64> for &Formula {
    type Output = Formula;

    fn mul(self, factor: i64) -> Formula {
        Formula::sum(self.terms().map(|(product, coefficient)| (product.to_vec(), coefficient.wrapping_mul(factor))))
    }
}

impl Mul for &Formula {
    type Output = Formula;

    fn mul(self, other: &Formula) -> Formula {
        let times = |one: (&[Atom], i64), other: (&[Atom], i64)| {
            let mut product = [one.0, other.0].concat();
            product.sort();
            (product, one.1.wrapping_mul(other.1))
        };
        Formula::sum(self.terms().flat_map(|one| other.terms().map(move |other| times(one, other))))
    }
}
