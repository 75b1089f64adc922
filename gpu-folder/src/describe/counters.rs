//! Whether the iterations of a compiled loop may go by the name of the source's counter.

use std::sync::Arc;

use fold_source::{Kind, Statement};

use crate::formula::{Atom, Formula, SourceLoop};

pub fn counter(statement: &Statement) -> Atom {
    let range = statement.as_loop().and_then(|it| it.range.as_ref()).filter(|range| range.first.terms.is_empty());
    let range =
        range.filter(|range| !statement.lists().iter().any(|body| tests_against_constant(body, &range.counter)));
    let named = range.and_then(|range| {
        let variable = Formula::from(Atom::Name(range.counter.as_str().into()));
        range
            .step
            .filter(|step| step.unsigned_abs() == 1)
            .map(|step| &(&variable + range.first.constant.wrapping_neg()) * step)
    });
    Atom::Counter(Arc::new(SourceLoop { position: statement.start, named }))
}

/// Whether a condition compares the counter, or a remainder of it, with a number. A compiler peels or drops iterations
/// to decide that, and then those of its loop are not the source's.
fn tests_against_constant(statements: &[Statement], counter: &str) -> bool {
    statements.iter().any(|statement| {
        let inner_start =
            statement.lists().iter().filter_map(|list| statement.text.find(list.first()?.text.lines().next()?)).min();
        let own = &statement.text[..inner_start.unwrap_or(statement.text.len())];
        let is_test = matches!(statement.kind, Kind::Branching(_)) || own.contains('?');
        let is_decidable = |clause: &str| {
            let words = clause.split(|it: char| !it.is_alphanumeric() && it != '_');
            let mut names =
                words.filter(|word| word.starts_with(char::is_lowercase) && !["if", "else", "switch"].contains(word));
            names.next() == Some(counter) && names.all(|name| name == counter)
        };
        is_test && own.replace("&&", "|").replace(" = ", "|").split(['|', '?']).any(is_decidable)
            || statement.lists().iter().any(|list| tests_against_constant(list, counter))
    })
}
