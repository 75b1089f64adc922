//! Subscripts as polynomials in the names that they mention.

use std::collections::BTreeMap;

/// A longer subscript is not read.
const MAX_WORDS: usize = 40;
const MAX_TERMS: usize = 32;

/// The coefficient of each sorted product of names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Polynomial(BTreeMap<Vec<String>, i64>);

impl Polynomial {
    /// Reads integers, names, `+`, `-`, `*` and parentheses, and nothing else.
    pub fn parse(mut words: &[String]) -> Option<Polynomial> {
        (words.len() <= MAX_WORDS).then_some(())?;
        sum(&mut words).filter(|_| words.is_empty())
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys().flatten()
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.names().next().is_none().then(|| self.0.values().sum())
    }

    pub fn plus(&self, factor: i64, other: &Polynomial) -> Option<Polynomial> {
        let mut sum = self.clone();
        for (names, coefficient) in &other.0 {
            let known = sum.0.entry(names.clone()).or_default();
            *known = known.checked_add(coefficient.checked_mul(factor)?)?;
        }
        sum.0.retain(|_, coefficient| *coefficient != 0);
        (sum.0.len() <= MAX_TERMS).then_some(sum)
    }

    /// How much it grows when `name` does by 1, if that does not depend on `name`.
    pub fn slope(&self, name: &str) -> Option<Polynomial> {
        let mut slope = Polynomial::default();
        for (names, &coefficient) in &self.0 {
            let others: Vec<_> = names.iter().filter(|other| *other != name).cloned().collect();
            match names.len() - others.len() {
                0 => {}
                1 => slope = slope.plus(coefficient, &Polynomial(BTreeMap::from([(others, 1)])))?,
                _ => return None,
            }
        }
        Some(slope)
    }

    fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        self.0.iter().try_fold(Polynomial::default(), |sum, (names, &factor)| {
            let scaled = other.0.iter().map(|(theirs, &coefficient)| {
                let mut all = [&names[..], theirs].concat();
                all.sort();
                (all, coefficient)
            });
            sum.plus(factor, &Polynomial(scaled.collect()))
        })
    }
}

fn take(words: &mut &[String], wanted: &str) -> bool {
    let is_there = words.first().is_some_and(|word| word == wanted);
    *words = &words[usize::from(is_there)..];
    is_there
}

fn sum(words: &mut &[String]) -> Option<Polynomial> {
    let mut total = Polynomial::default();
    let mut sign = if take(words, "-") { -1 } else { 1 };
    loop {
        let mut product = factor(words)?;
        while take(words, "*") {
            product = product.times(&factor(words)?)?;
        }
        total = total.plus(sign, &product)?;
        sign = match () {
            () if take(words, "+") => 1,
            () if take(words, "-") => -1,
            () => return Some(total),
        };
    }
}

fn factor(words: &mut &[String]) -> Option<Polynomial> {
    if take(words, "(") {
        return sum(words).filter(|_| take(words, ")"));
    }
    let word = words.split_off_first()?;
    let (names, coefficient) = match word.parse() {
        Ok(number) => (Vec::new(), number),
        Err(_) => (vec![super::references::is_name(word).then(|| word.clone())?], 1),
    };
    Polynomial::default().plus(coefficient, &Polynomial(BTreeMap::from([(names, 1)])))
}
