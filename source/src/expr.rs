//! The expressions of all languages, as one tree.

use std::collections::BTreeSet;

use crate::Language;
use crate::text::Span;

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub span: Span,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Name(String),
    Literal(String),
    Group(Box<Expr>),
    Index(Box<Expr>, Vec<Expr>),
    /// With `.`, `->` or `%`.
    Member(Box<Expr>, &'static str, String),
    Call(Box<Expr>, Vec<Expr>),
    /// A sign, `!`, `*`, `&` or a cast with its parentheses.
    Prefix(String, Box<Expr>),
    Binary(Box<Expr>, &'static str, Box<Expr>),
    /// With `=`, `+=` or the like.
    Assign(Box<Expr>, &'static str, Box<Expr>),
    /// `++` or `--`.
    Step {
        target: Box<Expr>,
        by: i64,
        is_postfix: bool,
    },
    Choice(Box<[Expr; 3]>),
    /// Some text that does no more than evaluate these parts.
    Parts(String, Vec<Expr>),
    /// Some text that was not understood, with the names in it.
    Obscure(String, BTreeSet<String>),
}

impl Expr {
    pub fn ungrouped(&self) -> &Expr {
        match &self.form {
            Form::Group(inner) => inner.ungrouped(),
            _ => self,
        }
    }

    pub fn name(&self) -> Option<&str> {
        match &self.ungrouped().form {
            Form::Name(name) => Some(name),
            _ => None,
        }
    }

    /// A variable or a member of one, reached without a subscript or pointer: `s` or `s.a.b`.
    pub fn path(&self) -> Option<String> {
        match &self.ungrouped().form {
            Form::Name(name) => Some(name.clone()),
            Form::Member(base, "." | "%", member) => Some(format!("{}.{member}", base.path()?)),
            _ => None,
        }
    }

    /// The operands, without the name of a called function.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.form {
            Form::Name(_) | Form::Literal(_) | Form::Obscure(..) => Vec::new(),
            Form::Group(inner) | Form::Member(inner, ..) | Form::Prefix(_, inner) => vec![inner],
            Form::Step { target, .. } => vec![target],
            Form::Call(callee, arguments) if callee.name().is_some() => arguments.iter().collect(),
            Form::Index(base, rest) | Form::Call(base, rest) => std::iter::once(&**base).chain(rest).collect(),
            Form::Binary(left, _, right) | Form::Assign(left, _, right) => vec![left, right],
            Form::Choice(parts) => parts.iter().collect(),
            Form::Parts(_, parts) => parts.iter().collect(),
        }
    }

    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub fn names(&self) -> BTreeSet<String> {
        match &self.form {
            Form::Name(name) => [name.clone()].into(),
            Form::Obscure(_, names) => names.clone(),
            _ => self.children().iter().flat_map(|child| child.names()).collect(),
        }
    }

    /// Whether evaluating it changes nothing, unless a function that it calls does.
    pub fn is_passive(&self) -> bool {
        !self.any(&|it| matches!(it.form, Form::Assign(..) | Form::Step { .. } | Form::Obscure(..)))
    }

    /// Whether the two are spelled alike, but for blanks and outer parentheses.
    pub fn is_same(&self, other: &Expr) -> bool {
        let (this, other) = (self.ungrouped(), other.ungrouped());
        std::mem::discriminant(&this.form) == std::mem::discriminant(&other.form)
            && this.text(Language::C) == other.text(Language::C)
    }

    /// With blanks only around binary operators and after commas.
    pub fn text(&self, language: Language) -> String {
        let text = |it: &Expr| it.text(language);
        let list = |items: &[Expr]| items.iter().map(text).collect::<Vec<_>>().join(", ");
        match &self.form {
            Form::Name(it) | Form::Literal(it) | Form::Parts(it, _) | Form::Obscure(it, _) => it.clone(),
            Form::Group(inner) => format!("({})", text(inner)),
            Form::Index(base, indices) if language != Language::Fortran => format!("{}[{}]", text(base), list(indices)),
            Form::Index(base, items) | Form::Call(base, items) => format!("{}({})", text(base), list(items)),
            Form::Member(base, access, member) => format!("{}{access}{member}", text(base)),
            Form::Prefix(operator, operand) => format!("{operator}{}", text(operand)),
            Form::Binary(left, ",", right) => format!("{}, {}", text(left), text(right)),
            Form::Binary(left, operator, right) | Form::Assign(left, operator, right) => {
                format!("{} {operator} {}", text(left), text(right))
            }
            Form::Step { target, by, is_postfix } => {
                let operator = if *by > 0 { "++" } else { "--" };
                if *is_postfix { text(target) + operator } else { operator.to_owned() + &text(target) }
            }
            Form::Choice(parts) => format!("{} ? {} : {}", text(&parts[0]), text(&parts[1]), text(&parts[2])),
        }
    }
}
