//! The variables and array elements that the statements of a loop's body read and write, in order.

use fold_profile::Operator;

use super::polynomial::Polynomial;
use super::tokens::is_word_byte;

/// A simple statement, or the head of a compound one.
pub(super) struct Statement {
    pub words: Vec<String>,
    pub offset: usize,
    /// No condition stands between the start of an iteration and it, other than those of inner loops.
    pub is_sure: bool,
    /// It is an assignment that is sure but for conditions on its right side.
    pub is_reached: bool,
    pub is_in_inner_loop: bool,
    /// It gives the range of an inner loop.
    pub is_head: bool,
    /// For each `if` around it, a number that tells it from others, and the arm that it is in.
    pub arms: Vec<(usize, u32)>,
}

impl Statement {
    /// Whether one pass through the body can run only one of the two.
    pub fn excludes(&self, other: &Statement) -> bool {
        self.arms.iter().any(|own| other.arms.iter().any(|its| own.0 == its.0 && own.1 != its.1))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Fortran,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Use {
    Read,
    Write,
    /// `x op= operand`, or `x = x op operand` where that says the same.
    Update {
        operator: Option<Operator>,
        operand: Vec<String>,
    },
    /// Its address goes to a callee, or it is declared.
    Unknown,
}

pub(super) struct Reference {
    /// With the members that follow the subscripts.
    pub name: String,
    /// Absent if one is no polynomial.
    pub subscripts: Option<Vec<Polynomial>>,
    pub is_scalar: bool,
    /// The name that is its only subscript, if that is divided or masked by a number.
    pub folds: Option<String>,
    pub used: Use,
    pub statement: usize,
}

pub(super) fn is_name(word: &str) -> bool {
    word.bytes().all(is_word_byte) && word.bytes().next().is_some_and(|first| !first.is_ascii_digit())
}

/// Joins the characters of C's operators.
pub(super) fn push_word(words: &mut Vec<String>, word: &str, touches_last: bool) {
    const OPERATORS: &str = "++ -- += -= *= /= %= &= |= ^= == != <= >= && || -> :: << >> <<= >>=";
    match words.last_mut() {
        Some(last) if touches_last && OPERATORS.split(' ').any(|it| it.strip_prefix(&**last) == Some(word)) => {
            *last += word
        }
        _ => words.push(word.into()),
    }
}

/// The index of the bracket that closes the one at `open`, or the length.
fn closer(words: &[String], open: usize) -> usize {
    let mut depth = 0;
    let closes = |word: &String| {
        depth += i32::from(matches!(&**word, "(" | "[" | "{")) - i32::from(matches!(&**word, ")" | "]" | "}"));
        depth == 0
    };
    words[open..].iter().position(closes).map_or(words.len(), |length| open + length)
}

/// The indices of the words that are in no brackets, up to the end of the brackets around them.
pub(super) fn outermost(words: &[String]) -> impl Iterator<Item = usize> {
    let next = |&index: &usize| Some(closer(words, index) + 1).filter(|&next| next < words.len());
    let first = (!words.is_empty()).then_some(0);
    std::iter::successors(first, next).take_while(|&index| !matches!(&*words[index], ")" | "]" | "}"))
}

pub(super) fn references(statements: &[Statement], language: Language) -> Vec<Reference> {
    let mut all = Vec::new();
    for (index, Statement { words, .. }) in statements.iter().enumerate() {
        let (mut writes, mut repeated) = (Vec::new(), None);
        for start in (0..words.len()).filter(|&start| is_name(&words[start])) {
            let before = start.checked_sub(1).map_or("", |before| &*words[before]);
            if matches!(before, "." | "->" | "::")
                || (before, language) == ("%", Language::Fortran)
                || repeated == Some(start)
            {
                continue;
            }
            let (mut reference, end) = designator(words, start, language, index);
            reference.used = used(words, start, end, language);
            if matches!(reference.used, Use::Update { .. }) && words.get(end).is_some_and(|word| word == "=") {
                repeated = Some(end + 1);
            }
            if matches!(reference.used, Use::Read | Use::Unknown) {
                all.push(reference)
            } else {
                writes.push(reference)
            }
        }
        all.extend(writes);
    }
    all
}

/// The reference that starts at `start`, and the index after it.
fn designator(words: &[String], start: usize, language: Language, statement: usize) -> (Reference, usize) {
    let (open, member) = if language == Language::C { ("[", ".") } else { ("(", "%") };
    let (mut name, mut subscripts, mut end) = (words[start].clone(), Vec::new(), start + 1);
    loop {
        match words.get(end..).unwrap_or_default() {
            [bracket, ..] if bracket == open => {
                let inside = &words[end + 1..closer(words, end)];
                let commas: Vec<_> =
                    outermost(inside).filter(|&index| inside[index] == ",").chain([inside.len()]).collect();
                let starts = [0].into_iter().chain(commas.iter().map(|comma| comma + 1));
                subscripts.extend(starts.zip(&commas).map(|(from, &to)| Polynomial::parse(&inside[from..to])));
                end = closer(words, end) + 1;
            }
            [dot, field, ..] if (dot == member || dot == "->") && is_name(field) => {
                name = format!("{name}{dot}{field}");
                end += 2;
            }
            _ => break,
        }
    }
    let (is_scalar, subscripts) = (subscripts.is_empty(), subscripts.into_iter().collect());
    let folds = match words.get(start + 1..end.min(words.len())).unwrap_or_default() {
        [_, name, sign, number, _]
            if matches!(&**sign, "/" | "%" | "&" | ">>") && number.parse::<u8>().is_ok_and(|it| it <= 8) =>
        {
            Some(name.clone())
        }
        _ => None,
    };
    (Reference { name, subscripts, is_scalar, folds, used: Use::Read, statement }, end.min(words.len()))
}

fn used(words: &[String], start: usize, end: usize, language: Language) -> Use {
    let word = |index: Option<usize>| index.and_then(|index| words.get(index)).map_or("", |word| &**word);
    let (before, after) = (word(start.checked_sub(1)), word(Some(end)));
    let rest = words.get(end + 1..).unwrap_or_default();
    let rest = &rest[..outermost(rest).find(|&index| matches!(&*rest[index], "," | ";")).unwrap_or(rest.len())];
    let is_declaration = language == Language::C
        && is_name(&words[0])
        && !matches!(&*words[0], "else" | "do" | "return")
        && (is_name(word(Some(1))) || matches!(word(Some(1)), "*" | "&" | "::" | "<"));
    let is_declared = is_declaration
        && (is_name(before) || matches!(before, "*" | "&" | "," | ">"))
        && outermost(words).any(|it| it == start)
        && outermost(words)
            .take_while(|&it| it < start)
            .filter(|&it| matches!(&*words[it], "=" | ","))
            .last()
            .is_none_or(|it| words[it] == ",");
    let is_address =
        before == "&" && !is_name(word(start.checked_sub(2))) && !matches!(word(start.checked_sub(2)), ")" | "]");
    let is_argument = language == Language::Fortran && (words[0].starts_with("call") || words[0] == "read");
    let update = |operator, operand: &[String]| Use::Update { operator, operand: operand.to_vec() };
    match after {
        _ if is_declared || is_address || is_argument => Use::Unknown,
        _ if [before, after].iter().any(|word| matches!(*word, "++" | "--")) => update(Some(Operator::Add), &[]),
        _ if before == "*" => Use::Read,
        "=" => match rest.strip_prefix(&words[start..end]) {
            Some([sign, operand @ ..]) if is_whole_operand(sign, operand) => update(operator(sign), operand),
            _ => Use::Write,
        },
        "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
            update(operator(&after[..after.len() - 1]), rest)
        }
        _ => Use::Read,
    }
}

/// Whether `x sign operand` applies one operator to `x`.
fn is_whole_operand(sign: &str, operand: &[String]) -> bool {
    let allowed = if matches!(sign, "+" | "-") { "+ - * / ( [ . ->" } else { "* ( [ . ->" };
    let is_allowed = |word: &String| {
        word.bytes().all(|byte| is_word_byte(byte) || byte == b'.') || allowed.split(' ').any(|it| it == word)
    };
    matches!(sign, "+" | "-" | "*")
        && operand.first().is_some_and(|first| first != "*")
        && outermost(operand).all(|index| is_allowed(&operand[index]))
}

fn operator(sign: &str) -> Option<Operator> {
    match sign {
        "+" | "-" => Some(Operator::Add),
        "*" => Some(Operator::Multiply),
        "&" => Some(Operator::And),
        "|" => Some(Operator::Or),
        "^" => Some(Operator::Xor),
        _ => None,
    }
}
