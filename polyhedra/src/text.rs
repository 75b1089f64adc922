//! A text form of [`Folded`] that round-trips.
//!
//! ```text
//! widened 2 -> 1 { [0, 9] [0, x0] -> ?*x0 + 8*x1 + 0..240/24 in 0..312/8; [10, 10] [0, 0] -> 64 in 64 }
//! ```
//!
//! The head gives the exactness and the numbers of dimensions and labels. A piece lists its bounds, then its labels,
//! each with its values. `?` is a widened coefficient, and `0..240/24` is every 24th integer from 0 to 240.
//!
//! Patches follow the pieces, as `exactly { steps: piece; ... }`. The steps are `x0 % 2 = 1` for a class, `x0 / 100` for
//! rows, and `8 * x0 * x1` for a product.

use std::fmt;
use std::str::FromStr;

use crate::notation::{affine, numbered};
use crate::{Affine, Bounds, Exactness, Folded, Label, MAX_DIMENSIONS, Patch, Piece, Product, Spread, Step};

const EXACTNESS: [(Exactness, &str); 3] =
    [(Exactness::Exact, "exact"), (Exactness::Widened, "widened"), (Exactness::Hull, "hull")];

/// The text is not a well-formed [`Folded`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read `{0}` as a folded stream")]
pub struct ParseError(String);

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.single() {
            Some(value) => write!(f, "{value}"),
            None => write!(f, "{}..{}/{}", self.least, self.most, self.modulus),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (dimension, coefficient) in self.coefficients.iter().enumerate() {
            match coefficient {
                Some(0) => {}
                Some(coefficient) => write!(f, "{coefficient}*x{dimension} + ")?,
                None => write!(f, "?*x{dimension} + ")?,
            }
        }
        write!(f, "{} in {}", self.offset, self.values)
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = numbered("x", self.bounds.len());
        let bounds =
            self.bounds.iter().map(|b| format!("[{}, {}]", affine(&b.lower, &names), affine(&b.upper, &names)));
        let parts: Vec<_> = bounds.chain(self.labels.iter().map(|label| format!("-> {label}"))).collect();
        f.write_str(if parts.is_empty() { "()".to_owned() } else { parts.join(" ") }.as_str())
    }
}

impl fmt::Display for Patch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let steps = self.steps.iter().map(|step| match step {
            Step::Class { dimension, period, residue } => format!("x{dimension} % {period} = {residue}"),
            Step::Rows { dimension, length } => format!("x{dimension} / {length}"),
            Step::Product(Product { one, other, factor }) => format!("{factor} * x{one} * x{other}"),
        });
        write!(f, "{}: {}", steps.collect::<Vec<_>>().join(", "), self.piece)
    }
}

impl fmt::Display for Folded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let pieces: Vec<_> = self.pieces.iter().map(Piece::to_string).collect();
        let exactness = EXACTNESS[self.exactness as usize].1;
        write!(f, "{exactness} {} -> {} {{ {} }}", self.dimensions, self.labels, pieces.join("; "))?;
        let patches: Vec<_> = self.patches.iter().map(Patch::to_string).collect();
        if patches.is_empty() { Ok(()) } else { write!(f, " exactly {{ {} }}", patches.join("; ")) }
    }
}

impl FromStr for Folded {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Folded, ParseError> {
        folded(text).filter(Folded::is_well_formed).ok_or_else(|| ParseError(text.to_owned()))
    }
}

fn folded(text: &str) -> Option<Folded> {
    let (head, body) = text.trim().strip_suffix('}')?.split_once('{')?;
    let (body, patches) = body.split_once("} exactly {").unwrap_or((body, ""));
    let [exactness, dimensions, "->", labels] = head.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    Some(Folded {
        dimensions: dimensions.parse().ok()?,
        labels: labels.parse().ok()?,
        pieces: list(body, ';', piece)?,
        patches: list(patches, ';', patch)?,
        exactness: EXACTNESS.iter().find(|(_, word)| *word == exactness)?.0,
    })
}

fn list<T>(text: &str, separator: char, item: fn(&str) -> Option<T>) -> Option<Vec<T>> {
    text.split(separator).map(str::trim).filter(|text| !text.is_empty()).map(item).collect()
}

fn patch(text: &str) -> Option<Patch> {
    let (steps, rest) = text.split_once(':')?;
    Some(Patch { steps: list(steps, ',', step)?, piece: piece(rest.trim())? })
}

fn step(text: &str) -> Option<Step> {
    let index = |name: &str| name.strip_prefix('x')?.parse().ok();
    Some(match text.split_whitespace().collect::<Vec<_>>()[..] {
        [name, "%", period, "=", residue] => {
            Step::Class { dimension: index(name)?, period: period.parse().ok()?, residue: residue.parse().ok()? }
        }
        [name, "/", length] => Step::Rows { dimension: index(name)?, length: length.parse().ok()? },
        [factor, "*", one, "*", other] => {
            Step::Product(Product { one: index(one)?, other: index(other)?, factor: factor.parse().ok()? })
        }
        _ => return None,
    })
}

fn piece(text: &str) -> Option<Piece> {
    let mut parts = text.strip_prefix("()").unwrap_or(text).split("->");
    let mut bounds = Vec::new();
    for pair in parts.next()?.trim().split_terminator(']') {
        let (lower, upper) = pair.trim().strip_prefix('[')?.split_once(',')?;
        bounds.push(Bounds { lower: bound(lower, bounds.len())?, upper: bound(upper, bounds.len())? });
        if bounds.len() > MAX_DIMENSIONS {
            return None;
        }
    }
    let labels = parts.map(|text| {
        let (function, values) = text.split_once(" in ")?;
        let (coefficients, offset) = terms(function, bounds.len())?;
        Some(Label { coefficients, offset, values: spread(values)? })
    });
    Some(Piece { labels: labels.collect::<Option<_>>()?, bounds })
}

fn bound(text: &str, dimensions: usize) -> Option<Affine> {
    let (coefficients, constant) = terms(text, dimensions)?;
    Some(Affine { constant: constant.single()?, coefficients: coefficients.into_iter().collect::<Option<_>>()? })
}

fn terms(text: &str, dimensions: usize) -> Option<(Vec<Option<i64>>, Spread)> {
    let mut coefficients = vec![Some(0); dimensions];
    let mut constant = Spread::of(0);
    for term in text.replace(" - ", " + -").split('+').map(str::trim) {
        let Some((factor, dimension)) = term.split_once('x') else {
            constant = spread(term)?;
            continue;
        };
        *coefficients.get_mut(dimension.parse::<usize>().ok()?)? = match factor {
            "" => Some(1),
            "-" => Some(-1),
            "?*" => None,
            _ => Some(factor.strip_suffix('*')?.parse().ok()?),
        };
    }
    Some((coefficients, constant))
}

fn spread(text: &str) -> Option<Spread> {
    let Some((least, rest)) = text.trim().split_once("..") else { return text.trim().parse().ok().map(Spread::of) };
    let (most, modulus) = rest.split_once('/')?;
    Some(Spread { least: least.parse().ok()?, most: most.parse().ok()?, modulus: modulus.parse().ok()? })
}
