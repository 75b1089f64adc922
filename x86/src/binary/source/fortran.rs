//! The loops of Fortran.
//!
//! Blanks mean nothing in fixed form and no word is reserved, so statements are told apart by their shape:
//! `do10i=1,5` is a loop for its comma, and `do10i=1.5` is an assignment.

use fold_source::fortran_lines::{self, Consumer, Statement};

use super::conditionals::Conditionals;
use super::tokens::{is_word_byte, skip_while};
use super::{Span, Unscannable, bodies};

pub(super) fn free_form_loops(text: &[u8]) -> Result<Vec<Span>, Unscannable> {
    let mut marks = Marks::default();
    fortran_lines::free_form(text, &mut marks)?;
    marks.loops()
}

pub(super) fn fixed_form_loops(text: &[u8]) -> Result<Vec<Span>, Unscannable> {
    let mut marks = Marks::default();
    fortran_lines::fixed_form(text, &mut marks)?;
    marks.loops()
}

/// A statement that starts a loop or may end one.
struct Mark {
    label: Option<u32>,
    kind: Kind,
    /// The offset of its keyword.
    start: usize,
    end: usize,
}

enum Kind {
    Do { last_label: Option<u32>, counter: Option<String> },
    EndDo,
    Continue,
    Other,
}

#[derive(Default)]
struct Marks {
    marks: Vec<Mark>,
    conditionals: Conditionals,
    statements: bodies::Fortran,
}

impl Marks {
    fn loops(&self) -> Result<Vec<Span>, Unscannable> {
        let mut loops = pair_up(&self.marks)?;
        for index in 0..loops.len() {
            loops[index].reading = self.statements.read(&loops[index], &loops);
        }
        Ok(loops)
    }
}

impl Consumer for Marks {
    type Error = Unscannable;

    fn statement(&mut self, statement: &Statement) {
        let (label, unlabelled) = split_label(&statement.text);
        let text = match split_name(unlabelled) {
            ([_, ..], [b':', rest @ ..]) if !rest.starts_with(b":") => rest,
            _ => unlabelled,
        };
        self.statements.push(statement, text);
        let kind = match text {
            b"continue" => Kind::Continue,
            [b'e', b'n', b'd', b'd', b'o', name @ ..] if split_name(name).1.is_empty() => Kind::EndDo,
            _ => do_statement(text).unwrap_or(Kind::Other),
        };
        let offsets = &statement.offsets[statement.text.len() - text.len()..];
        if let (Some(&start), Some(&end)) = (offsets.first(), offsets.last())
            && (label.is_some() || matches!(kind, Kind::Do { .. } | Kind::EndDo))
        {
            self.marks.push(Mark { label, kind, start, end });
        }
    }

    fn directive(&mut self, directive: &[u8]) -> Result<(), Unscannable> {
        self.conditionals.directive(directive, &mut self.marks, |branch| pair_up(branch).is_ok())
    }
}

fn split_label(text: &[u8]) -> (Option<u32>, &[u8]) {
    let (digits, rest) = text.split_at(skip_while(text, 0, |byte| byte.is_ascii_digit()));
    (str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()), rest)
}

fn split_name(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(skip_while(text, 0, is_word_byte))
}

fn do_statement(text: &[u8]) -> Option<Kind> {
    let (last_label, control) = split_label(text.strip_prefix(b"do")?);
    let control = control.strip_prefix(b",").unwrap_or(control);
    let counter = match split_name(control) {
        ([], []) => None,
        (name @ [_, ..], [b'=', bounds @ ..]) if has_outside_brackets(bounds, b',') => Some(name),
        (b"while", [b'(', ..]) if !has_outside_brackets(control, b'=') => None,
        (b"concurrent", [b'(', indices @ ..]) if !has_outside_brackets(control, b'=') => {
            // The first index may come after its type: `integer :: i = 1:n`.
            let before_bounds = indices.split(|&byte| byte == b'=').next()?;
            before_bounds.rsplit(|&byte| byte == b':').next().filter(|name| split_name(name).1.is_empty())
        }
        _ => return None,
    };
    Some(Kind::Do { last_label, counter: counter.map(|name| String::from_utf8_lossy(name).into_owned()) })
}

fn has_outside_brackets(text: &[u8], wanted: u8) -> bool {
    let mut depth = 0isize;
    text.iter().any(|&byte| {
        depth += isize::from(matches!(byte, b'(' | b'[')) - isize::from(matches!(byte, b')' | b']'));
        depth == 0 && byte == wanted
    })
}

/// Gives each `do` its end. It fails if one has none, or if an `end do` is left over.
fn pair_up(marks: &[Mark]) -> Result<Vec<Span>, Unscannable> {
    let mut loops: Vec<Span> = Vec::new();
    let mut open: Vec<(usize, Option<u32>)> = Vec::new();
    for mark in marks {
        if let Kind::Do { last_label, counter } = &mark.kind {
            open.push((loops.len(), *last_label));
            let (start, end) = (mark.start, mark.end);
            loops.push(Span {
                start,
                header_end: end,
                trailer: None,
                end,
                counter: counter.clone(),
                reading: Default::default(),
                unset: Vec::new(),
            });
            continue;
        }
        // One label can end several loops.
        let sharing = open.iter().rev().take_while(|(_, last)| last.is_some() && *last == mark.label).count();
        let ended = sharing.max(usize::from(matches!(mark.kind, Kind::EndDo)));
        for (index, _) in open.drain(open.len().checked_sub(ended).ok_or(Unscannable)?..) {
            loops[index].trailer = (!matches!(mark.kind, Kind::Other)).then_some(mark.start);
            loops[index].end = mark.end;
        }
    }
    if open.is_empty() { Ok(loops) } else { Err(Unscannable) }
}
