//! A reader of the part of isl's notation that the crate prints, which tells whether a tuple of integers is a member.

/// A union of conjunctions over the places of a clause's tuples.
pub struct Set(Vec<Vec<Comparison>>);

/// `left <= right`.
struct Comparison(Sum, Sum);

/// An expression in the places of a clause's tuples.
#[derive(Clone, PartialEq)]
enum Sum {
    Number(i128),
    Place(usize),
    /// With one of `+ - * /`, or `%` for `mod`. A division rounds down.
    Binary(Box<(Sum, char, Sum)>),
}

struct Reader<'a> {
    rest: &'a str,
    names: &'a [&'a str],
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn operator(&mut self, among: &[(&str, char)]) -> Option<char> {
        among.iter().find(|(token, _)| self.eat(token)).map(|(_, operator)| *operator)
    }

    fn sum(&mut self) -> Sum {
        let mut sum = if self.rest.trim_start().starts_with('-') { Sum::Number(0) } else { self.product() };
        while let Some(operator) = self.operator(&[("+", '+'), ("-", '-')]) {
            sum = Sum::Binary(Box::new((sum, operator, self.product())));
        }
        sum
    }

    /// In `3/2*i*(i + 1)`, the division is exact if it comes last.
    fn product(&mut self) -> Sum {
        let mut product = self.factor();
        if matches!(product, Sum::Number(_)) && self.eat("/2*") {
            let whole = Sum::Binary(Box::new((product, '*', self.product())));
            return Sum::Binary(Box::new((whole, '/', Sum::Number(2))));
        }
        while let Some(operator) = self.operator(&[("*", '*'), ("/", '/'), ("mod", '%')]) {
            product = Sum::Binary(Box::new((product, operator, self.factor())));
        }
        product
    }

    fn factor(&mut self) -> Sum {
        if self.eat("(") || self.eat("floor(") {
            let inner = self.sum();
            assert!(self.eat(")"), "no `)` at `{}`", self.rest);
            return inner;
        }
        let text = self.rest.trim_start();
        let word;
        (word, self.rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        let place = || self.names.iter().position(|name| !name.is_empty() && *name == word);
        word.parse().map_or_else(|_| Sum::Place(place().unwrap_or_else(|| panic!("no name at `{text}`"))), Sum::Number)
    }
}

impl Sum {
    fn read(text: &str, names: &[&str]) -> Sum {
        let mut reader = Reader { rest: text, names };
        let sum = reader.sum();
        assert_eq!(reader.rest.trim(), "", "in `{text}`");
        sum
    }

    fn at(&self, point: &[i64]) -> i128 {
        match self {
            Sum::Number(number) => *number,
            Sum::Place(place) => point[*place].into(),
            Sum::Binary(parts) => match (parts.0.at(point), parts.1, parts.2.at(point)) {
                (left, '+', right) => left.wrapping_add(right),
                (left, '-', right) => left.wrapping_sub(right),
                (left, '*', right) => left.wrapping_mul(right),
                (left, '/', right) => left.div_euclid(right),
                (left, _, right) => left.rem_euclid(right),
            },
        }
    }
}

fn compare(left: Sum, relation: &str, right: Sum) -> Vec<Comparison> {
    match relation {
        "<=" => vec![Comparison(left, right)],
        ">=" => vec![Comparison(right, left)],
        _ => vec![Comparison(left.clone(), right.clone()), Comparison(right, left)],
    }
}

fn clause(text: &str) -> Option<Vec<Comparison>> {
    let (head, conditions) = text.split_once(" : ").unwrap_or((text, ""));
    let tuples = head.split('[').skip(1).map(|tuple| tuple.split_once(']').unwrap().0);
    let polynomial = head.find("-> (").map(|start| &head[start + 3..]);
    let places: Vec<_> = tuples.flat_map(|tuple| tuple.split_terminator(", ")).chain(polynomial).collect();
    let mut all = Vec::new();
    // A place is a new name, or else an expression that it equals.
    let is_name = |text: &&str| !text.contains([' ', '*', '-', '(']) && !text.starts_with(|c: char| c.is_ascii_digit());
    let names: Vec<_> = places.iter().map(|&text| Some(text).filter(is_name).unwrap_or("")).collect();
    for (place, text) in places.iter().enumerate() {
        all.extend(compare(Sum::Place(place), "=", Sum::read(text, &names)));
    }
    for condition in conditions.split_terminator(" and ") {
        let Some(relation) = ["<=", ">=", "="].into_iter().find(|relation| condition.contains(relation)) else {
            assert_eq!(condition, "false");
            return None;
        };
        let chain: Vec<_> = condition.split(relation).map(|side| Sum::read(side, &names)).collect();
        all.extend(chain.windows(2).flat_map(|pair| compare(pair[0].clone(), relation, pair[1].clone())));
    }
    all.retain(|Comparison(a, b)| a != b);
    Some(all)
}

impl Set {
    pub fn read(text: &str) -> Set {
        let body = text.strip_prefix("{ ").and_then(|rest| rest.strip_suffix(" }")).expect("braces");
        Set(body.split("; ").filter_map(clause).collect())
    }

    /// `first` and `second` are the two tuples of a map.
    pub fn holds(&self, first: &[i64], second: &[i64]) -> bool {
        let point = [first, second].concat();
        self.0.iter().any(|all| all.iter().all(|Comparison(left, right)| left.at(&point) <= right.at(&point)))
    }
}
