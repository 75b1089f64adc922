//! Printing in isl's notation.

use std::fmt::Write;

use crate::{Affine, Folded, Label, Piece, Spread, pattern};

/// Words that isl reads as keywords, in any case.
const KEYWORDS: [&str; 18] = [
    "and", "ceil", "ceild", "exists", "false", "floor", "floord", "implies", "infinity", "infty", "max", "min", "mod",
    "nan", "not", "or", "rat", "true",
];

impl Folded {
    /// A set such as `{ S[i, j] : 0 <= i <= 9 and 0 <= j <= i }`, or with labels a map such as
    /// `{ S[i] -> [8*i + 4096] : 0 <= i <= 9 }`. Names that are missing, repeated or not valid in isl are mended.
    ///
    /// It is exact if the result is. A periodic stream needs `floor` and `mod`, and a quadratic one is no map but a
    /// piecewise quasi-polynomial, such as `{ S[i] -> (4*i*(i + 1)) : 0 <= i <= 99 }`.
    pub fn to_isl(&self, tuple: &str, names: &[String]) -> String {
        let mut taken = Vec::new();
        for dimension in 0..self.dimensions() {
            let wanted = names.get(dimension).filter(|name| !name.is_empty());
            claim(&mut taken, wanted.map_or_else(|| format!("i{dimension}"), |name| identifier(name)));
        }
        for label in 0..self.labels() {
            claim(&mut taken, if self.labels() == 1 { "a".to_owned() } else { format!("a{label}") });
        }
        let (names, label_names) = taken.split_at(self.dimensions());
        let tuple = if tuple.is_empty() { String::new() } else { identifier(tuple) };
        let head = |labels: &[String]| match labels {
            [] => format!("{tuple}[{}]", names.join(", ")),
            _ => format!("{tuple}[{}] -> [{}]", names.join(", "), labels.join(", ")),
        };
        if !self.patches.is_empty() {
            return union(pattern::clauses(&self.patches, &head(&[]), names), &head(label_names));
        }
        let pieces = self.pieces.iter().map(|piece| {
            let (labels, conditions) = describe(piece, names, label_names);
            clause(&head(&labels), &conditions)
        });
        union(pieces.collect(), &head(label_names))
    }
}

/// The expression for each label of a piece, and the conditions on its variables.
pub(crate) fn describe(piece: &Piece, names: &[String], label_names: &[String]) -> (Vec<String>, Vec<String>) {
    let mut conditions = domain(piece, names);
    let labels = piece.labels.iter().zip(label_names).map(|(label, name)| match label.constant() {
        Some(constant) if label.is_affine() => sum(label.weights().into_iter().zip(names), constant.into()),
        _ => {
            widened_label(label, name, names, &mut conditions);
            name.clone()
        }
    });
    (labels.collect(), conditions)
}

/// One condition per dimension.
pub(crate) fn domain(piece: &Piece, names: &[String]) -> Vec<String> {
    let conditions = piece.bounds.iter().zip(names).map(|(bounds, name)| match bounds.is_flat() {
        true => format!("{name} = {}", affine(&bounds.lower, names)),
        false => format!("{} <= {name} <= {}", affine(&bounds.lower, names), affine(&bounds.upper, names)),
    });
    conditions.collect()
}

fn widened_label(label: &Label, name: &String, names: &[String], conditions: &mut Vec<String>) {
    let mut confine = |weights: &[i128], spread: Spread| {
        let terms = || [(1, name)].into_iter().chain(weights.iter().map(|weight| -weight).zip(names));
        conditions.push(between(spread.least.into(), &sum(terms(), 0), spread.most.into()));
        if spread.modulus > 1 {
            let remainder = i128::from(spread.least).rem_euclid(spread.modulus.into());
            conditions.push(format!("({}) mod {} = {remainder}", sum(terms(), 0), spread.modulus));
        }
    };
    confine(&[], label.values);
    let weights = label.weights();
    if label.offset != label.values || weights.iter().any(|&weight| weight != 0) {
        confine(&weights, label.offset);
    }
}

pub(crate) fn between(least: i128, expression: &str, most: i128) -> String {
    if least == most { format!("{expression} = {least}") } else { format!("{least} <= {expression} <= {most}") }
}

pub(crate) fn clause(head: &str, conditions: &[String]) -> String {
    if conditions.is_empty() { head.to_owned() } else { format!("{head} : {}", conditions.join(" and ")) }
}

/// `head` gives the space of an empty union.
pub(crate) fn union(clauses: Vec<String>, head: &str) -> String {
    if clauses.is_empty() { format!("{{ {head} : false }}") } else { format!("{{ {} }}", clauses.join("; ")) }
}

pub(crate) fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}

pub(crate) fn affine(function: &Affine, names: &[String]) -> String {
    sum(function.coefficients.iter().map(|&coefficient| coefficient.into()).zip(names), function.constant.into())
}

/// Such as `800*i - j + 3`.
pub(crate) fn sum<'a>(terms: impl Iterator<Item = (i128, &'a String)>, constant: i128) -> String {
    let mut text = String::new();
    let terms = terms.map(|(weight, name)| (weight, name.as_str())).chain([(constant, "")]);
    for (weight, name) in terms.filter(|&(weight, _)| weight != 0) {
        text += match (text.is_empty(), weight < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        let written = match (weight.unsigned_abs(), name) {
            (size, "") => write!(text, "{size}"),
            (1, _) => write!(text, "{name}"),
            (size, _) => write!(text, "{size}*{name}"),
        };
        written.expect("writing to a string cannot fail");
    }
    if text.is_empty() { "0".to_owned() } else { text }
}

fn identifier(name: &str) -> String {
    let mut name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if name.starts_with(|c: char| c.is_ascii_digit()) || KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(&name)) {
        name.insert(0, '_');
    }
    name
}

fn claim(taken: &mut Vec<String>, mut name: String) {
    while taken.contains(&name) {
        name.push('_');
    }
    taken.push(name);
}
