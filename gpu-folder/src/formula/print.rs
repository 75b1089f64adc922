//! Formulas as C, with the terms that move fastest in memory first.

use std::cmp::Reverse;
use std::fmt::{self, Display};

use super::Operator::{self, *};
use super::{Atom, Formula};

const AXES: [char; 3] = ['x', 'y', 'z'];

/// How tightly a text binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// Operators whose precedence few remember, which always get parentheses.
    Loose,
    Either,
    Both,
    Sum,
    Quotient,
    Product,
    Whole,
}

struct Text(String, Level);

impl Text {
    fn within(self, level: Level) -> String {
        if self.1 < level { format!("({})", self.0) } else { self.0 }
    }
}

impl Display for Formula {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        output.write_str(&sum(self).0)
    }
}

fn sum(formula: &Formula) -> Text {
    let mut terms: Vec<_> = formula.terms().collect();
    let rank = |product: &[Atom]| !product.iter().any(|it| it.any(&is_position));
    terms.sort_by_key(|&(product, coefficient)| {
        (product.is_empty(), coefficient < 0, Reverse(coefficient.unsigned_abs()), rank(product))
    });
    // `15 - tid.x` reads better than `-tid.x + 15`.
    if terms.first().is_some_and(|it| it.1 < 0) && formula.constant() > 0 {
        terms.rotate_right(1);
    }
    match terms[..] {
        [] => Text("0".to_owned(), Level::Whole),
        [(product, coefficient @ 1..)] => term(product, coefficient.unsigned_abs()),
        _ => {
            let signed = terms.iter().enumerate().map(|(index, &(product, coefficient))| {
                let signs = if index == 0 { ["", "-"] } else { [" + ", " - "] };
                signs[usize::from(coefficient < 0)].to_owned()
                    + &term(product, coefficient.unsigned_abs()).within(Level::Quotient)
            });
            Text(signed.collect(), Level::Sum)
        }
    }
}

fn term(product: &[Atom], coefficient: u64) -> Text {
    match (product, coefficient) {
        ([], _) => Text(coefficient.to_string(), Level::Whole),
        ([only], 1) => atom(only),
        ([Atom::Apply(Power, operands), rest @ ..], _) => {
            let shifted = Text(format!("{coefficient} << {}", sum(&operands[0]).within(Level::Product)), Level::Loose);
            if rest.is_empty() { shifted } else { factors(Some(shifted), rest) }
        }
        _ => factors((coefficient != 1).then(|| term(&[], coefficient)), product),
    }
}

fn factors(first: Option<Text>, rest: &[Atom]) -> Text {
    let factors: Vec<_> = first.into_iter().chain(rest.iter().map(atom)).map(|it| it.within(Level::Product)).collect();
    Text(factors.join("*"), Level::Product)
}

fn atom(atom: &Atom) -> Text {
    let name = match atom {
        Atom::Apply(operator, operands) => return applied(*operator, operands),
        Atom::Symbol(name) | Atom::Name(name) => name.to_string(),
        Atom::Argument(argument) => format!("arg{}", argument.index),
        Atom::BlockSize(axis) => format!("blockDim.{}", AXES[*axis]),
        Atom::GridSize(axis) => format!("gridDim.{}", AXES[*axis]),
        Atom::Block(axis) => format!("blockIdx.{}", AXES[*axis]),
        Atom::Thread(axis) => format!("tid.{}", AXES[*axis]),
        Atom::Iteration(_) | Atom::Counter(_) => "iter".to_owned(),
        Atom::Trips(_) | Atom::Merge(_) | Atom::Unknown(_) => "?".to_owned(),
    };
    Text(name, Level::Whole)
}

fn applied(operator: Operator, operands: &[Formula]) -> Text {
    let operand = |index: usize, level| sum(&operands[index]).within(level);
    let infix = |sign, left, right, level| Text(format!("{} {sign} {}", operand(0, left), operand(1, right)), level);
    let call = |name| Text(format!("{name}({}, {})", operands[0], operands[1]), Level::Whole);
    match operator {
        Quotient => match operands[1].as_applied() {
            Some((Power, [by])) => {
                Text(format!("{} >> {}", operand(0, Level::Product), sum(by).within(Level::Product)), Level::Loose)
            }
            _ => infix("/", Level::Quotient, Level::Whole, Level::Quotient),
        },
        Remainder => infix("%", Level::Quotient, Level::Whole, Level::Quotient),
        Power => Text(format!("1 << {}", operand(0, Level::Product)), Level::Loose),
        High => call("__umulhi"),
        Below => call("below"),
        Min => call("min"),
        Max => call("max"),
        And => infix("&", Level::Whole, Level::Whole, Level::Loose),
        Or => infix("|", Level::Whole, Level::Whole, Level::Loose),
        Xor => infix("^", Level::Whole, Level::Whole, Level::Loose),
        Select => {
            let [condition, yes, no] = [0, 1, 2].map(|index| operand(index, Level::Either));
            Text(format!("{condition} ? {yes} : {no}"), Level::Loose)
        }
        Both => infix("&&", Level::Both, Level::Both, Level::Both),
        Either => infix("||", Level::Either, Level::Either, Level::Either),
        IsNegative | IsZero | IsNonzero => comparison(operator, &operands[0]),
    }
}

fn is_position(atom: &Atom) -> bool {
    matches!(atom, Atom::Thread(_) | Atom::Block(_))
}

/// The position stands on the left, and grows.
fn comparison(operator: Operator, value: &Formula) -> Text {
    let (mut left, mut rest) = value.split_by(is_position);
    if left == Formula::default() {
        (left, rest) = value.split_by(|_| true);
    }
    let is_falling = left.terms().all(|term| term.1 < 0);
    let (left, mut right) = if is_falling { (-&left, rest) } else { (left, -&rest) };
    let (left, taken) = left.split(|_, coefficient| coefficient > 0);
    right = &right - &taken;
    // What strides belongs to the index, and not to its bound.
    let strides = right.split(|product, coefficient| !product.is_empty() && coefficient < -1).0;
    let (left, right) = (&left - &strides, &right - &strides);
    let is_plain = right.as_constant().is_some();
    let (sign, right) = match (operator, is_falling, right.constant()) {
        (IsZero, ..) => ("==", right),
        (IsNonzero, ..) => ("!=", right),
        (_, false, 1) if !is_plain => ("<=", &right + -1),
        (_, false, _) => ("<", right),
        (_, true, 0) => (">", right),
        (_, true, _) => (">=", &right + 1),
    };
    Text(format!("{} {sign} {}", sum(&left).within(Level::Sum), sum(&right).within(Level::Sum)), Level::Both)
}
