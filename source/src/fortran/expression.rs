//! Expressions, by precedence climbing over a statement without blanks.

use super::{Line, Lowering, split_name};
use crate::Value;
use crate::expr::{Expr, Form};
use crate::files::MAX_DEPTH;
use crate::library::is_pure;
use crate::text::{is_word, parenthesised, split_outside_brackets, words};

/// Each spelling, with the one that stands for it and its precedence. A longer spelling comes before its prefix.
const OPERATORS: [(&str, &str, u8); 22] = [
    (".eqv.", ".eqv.", 1),
    (".neqv.", ".neqv.", 1),
    (".or.", ".or.", 2),
    (".and.", ".and.", 3),
    (".eq.", "==", 5),
    (".ne.", "/=", 5),
    (".lt.", "<", 5),
    (".le.", "<=", 5),
    (".gt.", ">", 5),
    (".ge.", ">=", 5),
    ("==", "==", 5),
    ("/=", "/=", 5),
    ("<=", "<=", 5),
    (">=", ">=", 5),
    ("<", "<", 5),
    (">", ">", 5),
    ("//", "//", 6),
    ("+", "+", 7),
    ("-", "-", 7),
    ("**", "**", 9),
    ("*", "*", 8),
    ("/", "/", 8),
];

const PREFIXES: [(&str, u8); 3] = [(".not.", 4), ("+", 8), ("-", 8)];

/// A bracket takes about as much stack as this many operators.
const BRACKET_DEPTH: usize = 4;

struct Parser<'a> {
    lowering: &'a Lowering<'a>,
    line: &'a Line,
}

/// An expression, and the code after it.
type Parsed<'a> = Option<(Expr, &'a str)>;

impl Lowering<'_> {
    /// `code` is a part of `line`.
    pub(super) fn expression(&self, line: &Line, code: &str) -> Expr {
        Parser { lowering: self, line }.argument(code, 0).unwrap_or_else(|| Expr {
            span: line.span_of(code),
            form: Form::Obscure(code.to_owned(), words(code).map(str::to_owned).collect()),
        })
    }

    /// Whether `name(...)` is an element or a substring rather than a call.
    fn is_indexed(&self, name: &str, offset: usize) -> bool {
        match self.scope.variable(name, offset) {
            Some(variable) => !variable.dimensions.is_empty() || variable.value == Value::Record,
            None => self.has_imports && !is_pure(name) && !self.file.definitions.changes.contains_key(name),
        }
    }
}

impl<'a> Parser<'a> {
    /// What lies between the start of `code` and that of `rest`.
    fn made(&self, code: &str, form: Form, rest: &'a str) -> (Expr, &'a str) {
        (Expr { span: self.line.span_of(&code[..code.len() - rest.len()]), form }, rest)
    }

    /// All of `code`, which may also be a section or have a keyword.
    fn argument(&self, code: &'a str, depth: usize) -> Option<Expr> {
        let whole = |code| self.binary(code, 0, depth + 1).filter(|(_, rest)| rest.is_empty()).map(|(expr, _)| expr);
        let bounds = split_outside_brackets(code, ':');
        let (name, rest) = split_name(code);
        let form = match rest.strip_prefix('=').filter(|it| !it.starts_with('=')) {
            Some(value) => Form::Prefix(format!("{name}="), Box::new(whole(value)?)),
            None if bounds.len() == 1 => return whole(code),
            None => {
                let stated = bounds.into_iter().filter(|it| !it.is_empty());
                Form::Parts(code.to_owned(), stated.map(whole).collect::<Option<_>>()?)
            }
        };
        Some(self.made(code, form, "").0)
    }

    fn list(&self, code: &'a str, depth: usize) -> Option<Vec<Expr>> {
        let items = split_outside_brackets(code, ',').into_iter().filter(|it| !it.is_empty());
        items.map(|it| self.argument(it, depth + BRACKET_DEPTH)).collect()
    }

    fn binary(&self, code: &'a str, weakest: u8, mut depth: usize) -> Parsed<'a> {
        if depth > MAX_DEPTH {
            return None;
        }
        let (mut left, mut rest) = match PREFIXES.iter().find(|(prefix, _)| code.starts_with(prefix)) {
            Some((prefix, precedence)) => {
                let (operand, rest) = self.binary(&code[prefix.len()..], *precedence, depth + 1)?;
                self.made(code, Form::Prefix((*prefix).to_owned(), Box::new(operand)), rest)
            }
            None => self.primary(code, depth)?,
        };
        while let Some(&(spelling, operator, precedence)) = OPERATORS.iter().find(|it| rest.starts_with(it.0))
            && precedence >= weakest
        {
            depth += 1;
            let (right, after) =
                self.binary(&rest[spelling.len()..], precedence + u8::from(operator != "**"), depth)?;
            (left, rest) = self.made(code, Form::Binary(Box::new(left), operator, Box::new(right)), after);
        }
        Some((left, rest))
    }

    fn primary(&self, code: &'a str, depth: usize) -> Parsed<'a> {
        if let Some(length) = literal_length(code) {
            return Some(self.made(code, Form::Literal(code[..length].to_owned()), &code[length..]));
        }
        let constructor =
            parenthesised(code).and_then(|(inside, rest)| Some((inside.strip_prefix('/')?.strip_suffix('/')?, rest)));
        let bracketed = code.strip_prefix('[').and_then(|it| {
            let inside = split_outside_brackets(code, ']')[0];
            Some((&inside[1..], it.get(inside.len()..)?))
        });
        if let Some((inside, rest)) = constructor.or(bracketed).or(parenthesised(code)) {
            let form = match <[Expr; 1]>::try_from(self.list(inside, depth)?) {
                Ok([only]) if constructor.or(bracketed).is_none() => Form::Group(Box::new(only)),
                parts => Form::Parts(code[..code.len() - rest.len()].to_owned(), parts.map_or_else(|it| it, Vec::from)),
            };
            return Some(self.made(code, form, rest));
        }
        self.designator(code, depth)
    }

    fn designator(&self, code: &'a str, mut depth: usize) -> Parsed<'a> {
        let (name, rest) = Some(split_name(code)).filter(|(name, _)| !name.is_empty())?;
        let (mut expr, mut rest) = self.made(code, Form::Name(name.to_owned()), rest);
        while depth <= MAX_DEPTH {
            depth += 1;
            (expr, rest) = if let Some((inside, after)) = parenthesised(rest) {
                let is_call = expr.name().is_some_and(|name| !self.lowering.is_indexed(name, expr.span.start));
                let form = if is_call { Form::Call } else { Form::Index };
                self.made(code, form(Box::new(expr), self.list(inside, depth)?), after)
            } else if let Some((member, after)) = rest.strip_prefix('%').map(split_name) {
                self.made(code, Form::Member(Box::new(expr), "%", member.to_owned()), after)
            } else {
                return Some((expr, rest));
            };
        }
        None
    }
}

/// Of a leading number, truth value or string, whose contents are gone.
fn literal_length(code: &str) -> Option<usize> {
    let is_digit = |it: char| it.is_ascii_digit();
    let after_quotes = code.trim_start_matches(['b', 'o', 'z']).strip_prefix(['\'', '"']);
    let rest = if let Some(rest) = code.strip_prefix(".true.").or(code.strip_prefix(".false.")) {
        rest
    } else if let Some(rest) = after_quotes {
        rest.trim_start_matches(['\'', '"'])
    } else {
        code.trim_start_matches('.').strip_prefix(is_digit)?;
        let mut rest = code.trim_start_matches(is_digit);
        // The dot of `1.eq.n` starts the operator.
        if !OPERATORS.iter().any(|it| rest.starts_with(it.0)) {
            rest = rest.strip_prefix('.').unwrap_or(rest).trim_start_matches(is_digit);
        }
        let exponent = rest.strip_prefix(['e', 'd', 'q']).map(|it| it.strip_prefix(['+', '-']).unwrap_or(it));
        exponent.unwrap_or(rest).trim_start_matches(is_word)
    };
    Some(code.len() - rest.len())
}
