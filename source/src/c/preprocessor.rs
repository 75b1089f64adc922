//! Takes comments and directives out of C, so that the parser sees plain code at the same offsets.
//!
//! The macros of the build are not known, so each branch of an `#if` may be the one that was compiled. All are kept as
//! long as each is whole. Of branches that each open a block or end in a header, only the first can be.

use std::collections::{BTreeSet, HashMap};

use crate::Construct;
use crate::effects::Macro;
use crate::text::{Span, Text, is_word, parenthesised, words};

#[derive(Default)]
pub(super) struct Directives {
    /// Each with the offset of its end.
    pub openmp: Vec<(usize, Construct)>,
    pub macros: HashMap<String, Macro>,
    /// The text of each macro without parameters.
    pub replacements: HashMap<String, String>,
    /// The branches that may or may not have been compiled.
    pub uncertain: Vec<Span>,
    /// Where code was dropped that may have been compiled.
    pub dropped: Vec<usize>,
}

struct Conditional {
    branch_start: usize,
    /// Whether the current branch is compiled, if that is known.
    holds: Option<bool>,
    /// An earlier branch is known to be compiled.
    is_settled: bool,
    /// Whether the first branch that was kept is whole.
    first_is_whole: Option<bool>,
}

pub(super) fn strip(text: &mut Text) -> Directives {
    let mut directives = Directives::default();
    let mut open: Vec<Conditional> = Vec::new();
    for span in blank_comments(text) {
        let line = text.slice(span.clone()).replace("\\\n", " ");
        text.blank(span.clone());
        let directive = line[1..].trim();
        let (name, rest) = directive.split_at(directive.find(|it| !is_word(it)).unwrap_or(directive.len()));
        let rest = rest.trim();
        let is_live = open.last().is_none_or(|it| it.holds != Some(false));
        let holds = match (name, rest) {
            ("if" | "elif", "0") => Some(false),
            ("if" | "elif", "1") => Some(true),
            _ => None,
        };
        match name {
            "if" | "ifdef" | "ifndef" => {
                let holds = if is_live { holds } else { Some(false) };
                open.push(Conditional { branch_start: span.end, holds, is_settled: !is_live, first_is_whole: None });
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                let Some(mut conditional) = open.pop() else { continue };
                directives.end_branch(&mut conditional, span.start, text);
                let is_only_one = name == "else" && conditional.first_is_whole.is_none();
                conditional.is_settled |= conditional.holds == Some(true);
                conditional.holds =
                    if conditional.is_settled || is_only_one { Some(!conditional.is_settled) } else { holds };
                open.extend((name != "endif").then_some(Conditional { branch_start: span.end, ..conditional }));
            }
            "define" if is_live => directives.define(rest),
            "pragma" if is_live && words(rest).next() == Some("omp") => {
                let after_omp = rest.trim_start_matches("omp");
                directives.openmp.push((span.end, Construct::parse(text.position(span.start).0, &line, after_omp)));
            }
            _ => {}
        }
    }
    directives
}

impl Directives {
    fn end_branch(&mut self, conditional: &mut Conditional, end: usize, text: &mut Text) {
        let branch = conditional.branch_start..end;
        match (conditional.holds, conditional.first_is_whole) {
            (Some(false), _) => text.blank(branch),
            (Some(true), None) => {}
            (_, None) => {
                conditional.first_is_whole = Some(is_whole(&text.bytes[branch.clone()]));
                self.uncertain.push(branch);
            }
            (_, Some(true)) if is_whole(&text.bytes[branch.clone()]) => self.uncertain.push(branch),
            (_, Some(_)) => {
                self.dropped.push(branch.start);
                text.blank(branch);
            }
        }
    }

    fn define(&mut self, definition: &str) {
        let (name, rest) = definition.split_at(definition.find(|it| !is_word(it)).unwrap_or(definition.len()));
        let (parameters, body) = parenthesised(rest).unwrap_or(("", rest));
        let used: Vec<Macro> = words(body).filter_map(|word| self.macros.get(word).cloned()).collect();
        let without_comparisons = ["<<=", ">>="].iter().fold(body.to_owned(), |text, it| text.replace(it, " = "));
        let without_comparisons =
            ["==", "!=", "<=", ">="].iter().fold(without_comparisons, |text, it| text.replace(it, " "));
        let sets = if self.macros.contains_key(name) { BTreeSet::new() } else { set_first(body) };
        let entry = self.macros.entry(name.to_owned()).or_default();
        entry.sets = sets;
        entry.has_parameters = rest.starts_with('(');
        entry.assigns |= ["=", "++", "--"].iter().any(|it| without_comparisons.contains(it));
        entry.jumps |= words(body).any(|word| matches!(word, "break" | "continue" | "goto" | "return"));
        entry.names.extend(words(body).filter(|word| words(parameters).all(|it| it != *word)).map(str::to_owned));
        if !entry.has_parameters {
            self.replacements.insert(name.to_owned(), body.trim().to_owned());
        }
        for other in used {
            entry.assigns |= other.assigns;
            entry.jumps |= other.jumps;
            entry.names.extend(other.names);
        }
    }
}

/// The names that the leading assignments of a macro set before they use them.
fn set_first(body: &str) -> BTreeSet<String> {
    let statements = body.trim().trim_start_matches("do ").trim_start_matches(['{', ' ']).split(';');
    let (mut set, mut used) = (BTreeSet::new(), BTreeSet::new());
    for (target, value) in statements.map_while(|it| it.split_once('=').filter(|(_, value)| !value.starts_with('='))) {
        used.extend(words(value));
        if !target.trim().chars().all(is_word) {
            break;
        }
        set.extend(words(target).filter(|name| !used.contains(name)).map(str::to_owned));
    }
    set
}

/// Whether code is a list of statements or declarations.
fn is_whole(code: &[u8]) -> bool {
    let count = |bracket| code.iter().filter(|&&byte| byte == bracket).count();
    count(b'{') == count(b'}') && matches!(code.trim_ascii().last(), None | Some(b';' | b'}'))
}

/// Overwrites the comments, and returns the directives.
fn blank_comments(text: &mut Text) -> Vec<Span> {
    let mut directives = Vec::new();
    let mut directive_start = None;
    let mut is_line_start = true;
    let mut at = 0;
    while at < text.bytes.len() {
        let rest = &text.bytes[at..];
        let is_comment = rest.starts_with(b"/*") || rest.starts_with(b"//");
        let length = match rest {
            [b'/', b'*', inside @ ..] => find(inside, b"*/").map_or(rest.len(), |end| end + 4),
            [b'/', b'/', ..] => unescaped(rest, b"\n"),
            [b'R', b'"', inside @ ..] => raw_string(inside).map_or(1, |length| length + 2),
            [b'0'..=b'9', b'\'', next, ..] if next.is_ascii_alphanumeric() && rest.get(3) != Some(&b'\'') => 2,
            [quote @ (b'"' | b'\''), inside @ ..] => {
                let end = unescaped(inside, &[*quote, b'\n']);
                end + 1 + usize::from(inside.get(end) == Some(quote))
            }
            [b'\\', b'\n', ..] => 2,
            [b'\n', ..] => {
                directives.extend(directive_start.take().map(|start| start..at));
                1
            }
            [b'#', ..] if is_line_start => {
                directive_start = Some(at);
                1
            }
            _ => 1,
        };
        is_line_start = rest[0] == b'\n' || is_line_start && (is_comment || rest[0].is_ascii_whitespace());
        if is_comment {
            text.blank(at..at + length);
        }
        at += length;
    }
    directives.extend(directive_start.map(|start| start..text.bytes.len()));
    directives
}

fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    text.windows(needle.len()).position(|window| window == needle)
}

/// The offset of the first of `stops` that no backslash escapes, or the end.
pub(super) fn unescaped(text: &[u8], stops: &[u8]) -> usize {
    let mut at = 0;
    while text.get(at).is_some_and(|byte| !stops.contains(byte)) {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

/// The length of `tag(...)tag"`.
fn raw_string(text: &[u8]) -> Option<usize> {
    let tag = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    let end = [b")", &text[..tag], b"\""].concat();
    (text.get(tag) == Some(&b'(')).then(|| find(text, &end).map_or(text.len(), |at| at + end.len()))
}
