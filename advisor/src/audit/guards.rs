//! What keeps two ends from running at once: `atomic`, `critical`, `ordered` and locks.

use std::collections::BTreeSet;

use fold_source::{Construct, Directive, Statement};

use super::ends::{End, Frame};
use crate::subject::{Subject, words};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Guard {
    Atomic,
    /// With its name.
    Critical(Option<String>),
    Ordered,
    /// All locks count as one, since the source does not tell which a pointer leads to.
    Lock,
}

pub(super) fn exclude(subject: &Subject, directive: &Directive, one: &End, other: &End) -> bool {
    let (mut first, mut second) = (guards(one), guards(other));
    // The other guards hold within one team only.
    if directive.clauses.iter().any(|it| it.name == "distribute") && !has_one_team(subject) {
        [&mut first, &mut second].into_iter().for_each(|guards| guards.retain(|it| *it == Guard::Atomic));
    }
    !first.is_disjoint(&second) || is_early_test(subject, one, &second) || is_early_test(subject, other, &first)
}

fn has_one_team(subject: &Subject) -> bool {
    let around = subject.function.constructs.iter().filter(|it| it.governs(subject.statement.start));
    around.flat_map(|it| &it.clauses).any(|it| it.name == "num_teams" && it.items == ["1"])
}

/// Whether `end` is the test of an `if` that takes one of `guards` inside, to test again under it.
fn is_early_test(subject: &Subject, end: &End, guards: &BTreeSet<Guard>) -> bool {
    let frame = end.innermost();
    let Some(test) = frame.path().pop().filter(|it| !it.lists().is_empty() && it.start != subject.statement.start)
    else {
        return false;
    };
    let inside = frame.function.constructs.iter().filter(|it| (test.start.0..=test.end.0).contains(&it.line));
    let takes_lock = test.uses.calls.iter().any(|name| locking(name) == Some(true));
    test.as_loop().is_none()
        && inside.filter_map(guard).chain(takes_lock.then_some(Guard::Lock)).any(|it| guards.contains(&it))
}

fn guards(end: &End) -> BTreeSet<Guard> {
    let mut found = BTreeSet::from_iter(end.is_atomic.then_some(Guard::Atomic));
    for frame in &end.frames {
        let position = frame.position();
        // The compiler gives the code of `atomic` the line of the directive.
        let around = frame.function.constructs.iter().filter(|it| it.governs(position) || it.line == frame.at.line);
        found.extend(around.filter_map(guard));
        found.extend(holds_lock(frame).then_some(Guard::Lock));
        let calls = frame.path().pop().filter(|it| it.lists().is_empty()).map_or(&[][..], |it| &it.uses.calls);
        found.extend(calls.iter().any(|name| locking(name).is_some()).then_some(Guard::Lock));
        found.extend(calls.iter().any(|name| is_atomic_function(name)).then_some(Guard::Atomic));
    }
    found
}

fn guard(construct: &Construct) -> Option<Guard> {
    match construct.name() {
        "atomic" => Some(Guard::Atomic),
        "critical" => Some(Guard::Critical(construct.clauses[0].items.first().cloned())),
        "ordered" => Some(Guard::Ordered),
        _ => None,
    }
}

fn is_atomic_function(name: &str) -> bool {
    ["atomic", "__sync_", ".fetch_", ".compare_exchange"].iter().any(|part| name.contains(part))
}

/// Whether a function takes a lock or lets one go, going by its name.
fn locking(name: &str) -> Option<bool> {
    let name = name.to_lowercase().replace("block", "").replace("clock", "");
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has(&["init", "destroy"]) {
        None
    } else if has(&["unlock", "unset_lock", "unset_nest_lock", "release", "sem_post"]) {
        Some(false)
    } else {
        has(&["lock", "acquire", "sem_wait"]).then_some(true)
    }
}

/// Whether, of the statements that come before the frame's, the last one that deals with a lock takes it.
fn holds_lock(frame: &Frame) -> bool {
    let (position, path) = (frame.position(), frame.path());
    let is_scoped = |statement: &Statement| {
        statement.uses.declared.iter().any(|(name, spelled)| {
            words(spelled).any(|word| locking(word) == Some(true) && word != "omp_lock_t" && word != "omp_nest_lock_t")
                && frame.function.variable(name, position).is_some()
        })
    };
    let lists = std::iter::once(&frame.function.body).chain(path.iter().flat_map(|it| it.lists()));
    let earlier = lists.flatten().filter(|it| it.start < position);
    let deals = earlier.filter_map(|statement| {
        let mut calls = statement.uses.calls.iter().filter_map(|name| locking(name));
        // An unlock inside a branch may be on another path, and the test of a branch around it may have locked.
        let takes = match statement.lists() {
            _ if is_scoped(statement) => Some(true),
            [] => calls.next_back(),
            lists => {
                let is_inside = |name: &&String| lists.iter().flatten().any(|it| it.uses.calls.contains(name));
                let in_head =
                    statement.uses.calls.iter().filter(|name| !is_inside(name)).find_map(|name| locking(name));
                in_head.or(calls.next_back().filter(|takes| *takes && statement.end < position))
            }
        };
        Some((statement.start, takes?))
    });
    deals.max().is_some_and(|(_, takes)| takes)
}
