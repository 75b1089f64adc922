//! A reader of the part of isl's notation that the crate prints, which tells whether a tuple of integers is a member.

/// A union of conjunctions over the places of a clause's tuples.
pub struct Set(Vec<Vec<Comparison>>);

/// `left <= right`.
struct Comparison(Sum, Sum);

/// `constant + Σ coefficient × place`, and its remainder if there is a modulus.
#[derive(Clone, Default)]
struct Sum {
    terms: Vec<(usize, i128)>,
    constant: i128,
    modulus: Option<i128>,
}

impl Sum {
    fn read(text: &str, names: &[&str]) -> Sum {
        if let Some((inner, modulus)) = text.trim().strip_prefix('(').and_then(|rest| rest.split_once(") mod ")) {
            return Sum { modulus: Some(modulus.parse().unwrap()), ..Sum::read(inner, names) };
        }
        let mut sum = Sum::default();
        for term in text.replace(" - ", " + -").split('+').map(str::trim) {
            if let Ok(constant) = term.parse::<i128>() {
                sum.constant += constant;
                continue;
            }
            let (factor, name) =
                term.split_once('*').or(term.strip_prefix('-').map(|x| ("-1", x))).unwrap_or(("1", term));
            let place = names.iter().position(|known| *known == name);
            sum.terms.push((place.unwrap_or_else(|| panic!("no `{name}` in {names:?}")), factor.parse().unwrap()));
        }
        sum
    }

    fn at(&self, point: &[i64]) -> i128 {
        let terms = self.terms.iter().map(|&(place, factor)| factor.wrapping_mul(point[place].into()));
        let value = terms.fold(self.constant, i128::wrapping_add);
        self.modulus.map_or(value, |modulus| value.rem_euclid(modulus))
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
    let places: Vec<_> = tuples.flat_map(|tuple| tuple.split_terminator(", ")).collect();
    let mut all = Vec::new();
    // A place is a new name, or else an expression that it equals.
    let is_name = |text: &&str| !text.contains([' ', '*', '-']) && !text.starts_with(|c: char| c.is_ascii_digit());
    let names: Vec<_> = places.iter().map(|&text| Some(text).filter(is_name).unwrap_or("")).collect();
    for (place, text) in places.iter().enumerate() {
        all.extend(compare(Sum { terms: vec![(place, 1)], ..Sum::default() }, "=", Sum::read(text, &names)));
    }
    for condition in conditions.split_terminator(" and ") {
        let Some(relation) = ["<=", ">=", "="].into_iter().find(|relation| condition.contains(relation)) else {
            assert_eq!(condition, "false");
            return None;
        };
        let chain: Vec<_> = condition.split(relation).map(|side| Sum::read(side, &names)).collect();
        all.extend(chain.windows(2).flat_map(|pair| compare(pair[0].clone(), relation, pair[1].clone())));
    }
    all.retain(|Comparison(a, b)| (&a.terms, a.constant, a.modulus) != (&b.terms, b.constant, b.modulus));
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
