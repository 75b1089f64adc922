//! Integer expressions as sums of multiples: `2 * (n - 1) + m / 2` is `-2 + 2 × n + 1 × (m / 2)`.

use std::collections::BTreeMap;

use crate::expr::{Expr, Form};
use crate::{Language, Sum, Term};

impl Sum {
    pub(crate) fn literal(constant: i64) -> Sum {
        Sum { constant, terms: Vec::new() }
    }

    pub(crate) fn of(expr: &Expr, language: Language) -> Sum {
        let expr = expr.ungrouped();
        Sum::split(expr, language).unwrap_or_else(|| {
            let has_operator = matches!(expr.form, Form::Binary(..) | Form::Choice(_) | Form::Prefix(..));
            let text = if has_operator { format!("({})", expr.text(language)) } else { expr.text(language) };
            Sum { constant: 0, terms: vec![(Term { text, names: expr.names() }, 1)] }
        })
    }

    fn split(expr: &Expr, language: Language) -> Option<Sum> {
        let of = |it| Sum::of(it, language);
        match &expr.form {
            Form::Literal(text) => integer(text, language).map(Sum::literal),
            Form::Prefix(sign, operand) if sign == "+" => Some(of(operand)),
            Form::Prefix(sign, operand) if sign == "-" => Sum::default().add_multiple(-1, &of(operand)),
            Form::Binary(left, "+", right) => of(left).add_multiple(1, &of(right)),
            Form::Binary(left, "-", right) => of(left).add_multiple(-1, &of(right)),
            Form::Binary(left, "*", right) => {
                let (left, right) = (of(left), of(right));
                let (factor, other) = if left.terms.is_empty() { (left, right) } else { (right, left) };
                Sum::default().add_multiple(factor.as_literal()?, &other)
            }
            _ => None,
        }
    }

    pub(crate) fn as_literal(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + factor × other`, unless it overflows.
    pub(crate) fn add_multiple(&self, factor: i64, other: &Sum) -> Option<Sum> {
        let mut terms: BTreeMap<Term, i64> = self.terms.iter().cloned().collect();
        for (term, times) in &other.terms {
            let total = terms.entry(term.clone()).or_default();
            *total = total.checked_add(times.checked_mul(factor)?)?;
        }
        let constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        Some(Sum { constant, terms: terms.into_iter().filter(|(_, times)| *times != 0).collect() })
    }
}

pub(crate) fn integer(literal: &str, language: Language) -> Option<i64> {
    if language == Language::Fortran {
        return literal.split('_').next()?.parse().ok();
    }
    let digits = literal.to_ascii_lowercase().replace('\'', "");
    match digits.trim_end_matches(['u', 'l', 'z']) {
        _ if literal.starts_with('\'') => None,
        hex if hex.starts_with("0x") => i64::from_str_radix(&hex[2..], 16).ok(),
        octal if octal.starts_with('0') => i64::from_str_radix(octal, 8).ok(),
        decimal => decimal.parse().ok(),
    }
}
