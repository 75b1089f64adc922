//! OpenMP directives: their clauses, and which of them bear on a loop.

use crate::text::{is_word, one_line, parenthesised, split_outside_brackets};
use crate::{Clause, Construct, Directive, Kind, Position, Statement, Storage, Variable};

const SHARING: [&str; 5] = ["for", "do", "taskloop", "distribute", "loop"];
const STANDING_ALONE: [&str; 13] = [
    "barrier",
    "cancel",
    "cancellation",
    "declare",
    "end",
    "enter",
    "exit",
    "flush",
    "requires",
    "scan",
    "taskwait",
    "taskyield",
    "threadprivate",
];

impl Construct {
    /// From the whole `text` of a directive, and the part of it after `omp`.
    pub(crate) fn parse(line: u32, text: &str, after_omp: &str) -> Construct {
        let mut clauses = Vec::new();
        let mut rest = after_omp;
        while let Some(start) = rest.find(is_word) {
            let (name, tail) =
                rest[start..].split_at(rest[start..].find(|it| !is_word(it)).unwrap_or(rest.len() - start));
            let (arguments, tail) = parenthesised(tail.trim_start()).unwrap_or(("", tail));
            clauses.push(Clause::parse(name, &arguments.replace(char::is_whitespace, "")));
            rest = tail;
        }
        Construct { line, text: one_line(text), clauses, extent: None }
    }

    /// Whether this word is a part of its name, or the name of one of its clauses.
    pub fn has(&self, word: &str) -> bool {
        self.clauses.iter().any(|clause| clause.name == word)
    }

    /// The first word of its name.
    pub fn name(&self) -> &str {
        self.clauses.first().map_or("", |clause| &clause.name)
    }

    pub fn governs(&self, position: Position) -> bool {
        self.extent.as_ref().is_some_and(|extent| extent.contains(&position))
    }

    pub(crate) fn stands_alone(&self) -> bool {
        STANDING_ALONE.contains(&self.name())
            || self.name() == "ordered" && (self.has("depend") || self.has("doacross"))
            || self.name() == "target" && ["update", "enter", "exit"].iter().any(|word| self.has(word))
    }

    fn shares_work(&self) -> bool {
        SHARING.iter().any(|word| self.has(word))
    }

    pub(crate) fn is_for_loop(&self) -> bool {
        !self.stands_alone() && self.name() != "ordered" && (self.shares_work() || self.has("simd"))
    }
}

impl Clause {
    fn parse(name: &str, arguments: &str) -> Clause {
        let (items, modifier) = match split_outside_brackets(arguments, ':')[..] {
            _ if arguments.contains("::") && !name.ends_with("reduction") => (arguments, None),
            [items, modifier] if matches!(name, "linear" | "aligned") => (items, Some(modifier)),
            [modifier, _, ..] => (&arguments[modifier.len() + 1..], Some(modifier)),
            _ => (arguments, None),
        };
        let items = split_outside_brackets(items, ',').into_iter().filter(|item| !item.is_empty());
        Clause {
            name: name.to_owned(),
            modifier: modifier.map(str::to_owned),
            items: items.map(str::to_owned).collect(),
        }
    }

    /// The variables among its items, without their array sections.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| item.split(['[', '(']).next())
    }
}

/// Gives each loop its directive.
pub(crate) fn attach(statements: &mut [Statement], constructs: &[Construct]) {
    for statement in statements {
        match &mut statement.kind {
            Kind::Simple => {}
            Kind::Branching(arms) => arms.iter_mut().for_each(|arm| attach(arm, constructs)),
            Kind::Loop(looped) => {
                looped.directive = directive_at(statement.start, constructs);
                attach(&mut looped.body, constructs);
            }
        }
    }
}

fn directive_at(start: Position, constructs: &[Construct]) -> Option<Directive> {
    let around = || constructs.iter().rev().filter(|it| it.governs(start));
    let own = around().find(|it| it.is_for_loop() && it.extent.as_ref().is_some_and(|it| *it.start() == start))?;
    let mut directive = Directive {
        line: own.line,
        text: own.text.clone(),
        shares_work: own.shares_work(),
        is_simd: own.has("simd"),
        ..Directive::default()
    };
    for construct in around().filter(|it| it.line <= own.line) {
        directive.clauses.extend(construct.clauses.iter().cloned());
        if construct.has("parallel") || construct.has("teams") {
            directive.region = construct.extent.clone();
            break;
        }
    }
    Some(directive)
}

pub(crate) fn mark_threadprivate(variables: &mut [Variable], constructs: &[Construct]) {
    let names: Vec<&str> =
        constructs.iter().filter(|it| it.name() == "threadprivate").flat_map(|it| it.clauses[0].variables()).collect();
    let named = variables.iter_mut().filter(|it| it.storage == Storage::Static && names.contains(&&*it.name));
    named.for_each(|it| it.storage = Storage::Thread);
}
