//! A directive while its clauses are chosen, and its spelling in each language.

use std::collections::{BTreeMap, BTreeSet};

use fold_profile::{Loop, Operator};
use fold_source::{Function, Language};

use super::{Pragma, Wish};
use crate::subject::words;

/// In the order in which they are written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Clause {
    Private,
    First,
    Last,
    /// The value from the last iteration that assigns one.
    LastAssigned,
    /// With its step.
    Linear(String),
    /// With its operator, as the language spells it.
    Reduction(&'static str),
}

pub(super) struct Line {
    pub wish: Wish,
    pub language: Language,
    is_fixed_form: bool,
    clauses: BTreeMap<Clause, BTreeSet<String>>,
    loops: u32,
    notes: Vec<String>,
    /// The variables that have been dealt with, by a clause or a note.
    settled: BTreeSet<String>,
}

impl Line {
    pub fn new(function: &Function, wish: Wish) -> Line {
        Line { is_fixed_form: function.is_fixed_form, ..Line::in_language(function.language, wish) }
    }

    fn in_language(language: Language, wish: Wish) -> Line {
        let (clauses, notes, settled) = Default::default();
        Line { wish, language, is_fixed_form: false, clauses, loops: 1, notes, settled }
    }

    /// With the clauses that the trace alone shows.
    pub fn without_source(looped: &Loop, wish: Wish) -> Line {
        let extension = looped.place.source.as_ref().and_then(|at| at.file.rsplit_once('.'));
        let is_fortran = extension.is_some_and(|(_, it)| it.starts_with(['f', 'F']));
        let mut line = Line::in_language(if is_fortran { Language::Fortran } else { Language::C }, wish);
        line.note(
            "add `private` for each variable that the loop sets and does not declare: fold has no loop statement to read"
                .to_owned(),
        );
        for name in &looped.parallel.private {
            match is_identifier(name) {
                true => line.add(Clause::Private, name),
                false => line.note(format!("give each thread its own copy of {name}")),
            }
        }
        for reduction in &looped.parallel.reductions {
            match is_identifier(&reduction.variable) {
                true => line.add(line.reduction(reduction.operator, false), &reduction.variable),
                false => line.note(format!("add a `reduction` clause for {}", reduction.variable)),
            }
        }
        line
    }

    /// `item` is a variable, perhaps with an array section.
    pub fn add(&mut self, clause: Clause, item: &str) {
        let name = words(item).next().unwrap_or(item);
        self.settle(name);
        if clause == Clause::First && !self.wish.threads {
            return self.note(format!("declare `{name}` inside the loop, since `simd` has no `firstprivate`"));
        }
        self.clauses.entry(clause).or_default().insert(item.to_owned());
        // Every other clause makes its variable private as well, and may not stand beside `private`.
        if self.clauses.iter().any(|(clause, items)| *clause != Clause::Private && items.contains(item)) {
            self.clauses.entry(Clause::Private).or_default().remove(item);
        }
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn settle(&mut self, name: &str) {
        self.settled.insert(name.to_owned());
    }

    pub fn is_settled(&self, name: &str) -> bool {
        self.settled.contains(name)
    }

    pub fn has(&self, is_wanted: impl Fn(&Clause) -> bool) -> bool {
        self.clauses.keys().any(is_wanted)
    }

    pub fn has_reduction(&self, name: &str) -> bool {
        let reductions = self.clauses.iter().filter(|(clause, _)| matches!(clause, Clause::Reduction(_)));
        reductions.flat_map(|(_, items)| items).any(|item| words(item).next() == Some(name))
    }

    pub fn reduction(&self, operator: Operator, is_logical: bool) -> Clause {
        Clause::Reduction(spelled_operator(operator, self.language, is_logical))
    }

    /// Takes in one more loop, whose counter is then private without a clause.
    pub fn collapse(&mut self, counter: &str) {
        self.loops += 1;
        self.clauses.entry(Clause::Private).or_default().remove(counter);
    }

    pub fn finish(self) -> Pragma {
        let Wish { threads, simd, chunk, safe_length, .. } = self.wish;
        let is_fortran = self.language == Language::Fortran;
        let mut parts = vec![if is_fortran { "!$omp" } else { "#pragma omp" }.to_owned()];
        parts.extend(threads.then(|| if is_fortran { "parallel do" } else { "parallel for" }.to_owned()));
        parts.extend((simd || !threads).then(|| "simd".to_owned()));
        parts.extend((self.loops > 1).then(|| format!("collapse({})", self.loops)));
        for (clause, items) in self.clauses.iter().filter(|(_, items)| !items.is_empty()) {
            let items = Vec::from_iter(items.iter().map(String::as_str)).join(", ");
            parts.push(match clause {
                Clause::Private => format!("private({items})"),
                Clause::First => format!("firstprivate({items})"),
                Clause::Last => format!("lastprivate({items})"),
                Clause::LastAssigned => format!("lastprivate(conditional: {items})"),
                Clause::Linear(step) => format!("linear({items}:{step})"),
                Clause::Reduction(operator) => format!("reduction({operator}:{items})"),
            });
        }
        parts.extend(safe_length.filter(|_| simd || !threads).map(|length| format!("safelen({length})")));
        parts.extend(chunk.filter(|_| threads).map(|chunk| format!("schedule(dynamic, {chunk})")));
        let text = if is_fortran { continued(&parts.join(" "), self.is_fixed_form) } else { parts.join(" ") };
        Pragma { text, is_complete: self.notes.is_empty(), notes: self.notes }
    }
}

pub(super) fn is_identifier(name: &str) -> bool {
    words(name).next() == Some(name)
}

/// Breaks a Fortran directive into lines. In free form they leave room to be indented.
fn continued(text: &str, is_fixed_form: bool) -> String {
    let (width, joint) = if is_fixed_form { (72, "\n!$omp& ") } else { (100, " &\n!$omp& ") };
    let mut lines = String::new();
    for word in text.split(' ') {
        let used = lines.rsplit('\n').next().map_or(0, str::len);
        lines.push_str(if used + 1 + word.len() > width {
            joint
        } else if used > 0 {
            " "
        } else {
            ""
        });
        lines.push_str(word);
    }
    lines
}

pub(crate) fn spelled_operator(operator: Operator, language: Language, is_logical: bool) -> &'static str {
    let (bitwise, logical) = match (operator, language) {
        (Operator::Add, _) => ("+", "+"),
        (Operator::Multiply, _) => ("*", "*"),
        (Operator::Min, _) => ("min", "min"),
        (Operator::Max, _) => ("max", "max"),
        (Operator::And, Language::Fortran) => ("iand", ".and."),
        (Operator::Or, Language::Fortran) => ("ior", ".or."),
        (Operator::Xor, Language::Fortran) => ("ieor", ".neqv."),
        (Operator::And, _) => ("&", "&&"),
        (Operator::Or, _) => ("|", "||"),
        (Operator::Xor, _) => ("^", "^"),
    };
    if is_logical { logical } else { bitwise }
}
