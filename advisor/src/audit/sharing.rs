//! Whose the memory is that a statement writes, by OpenMP's rules for data sharing.

use std::collections::BTreeSet;

use fold_source::{
    Directive, Extent, Function, Language, Position, Reference, Statement, Storage, Uses, Value, Variable,
};

use super::ends::{End, Frame};
use crate::subject::{Subject, derived, number, words};

/// The C library's functions that write through their first argument.
const WRITERS: [&str; 8] = ["memcpy", "memmove", "memset", "snprintf", "sprintf", "strcat", "strcpy", "strncpy"];

/// From the most to the least exposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Share {
    Shared,
    /// A copy that the loop's own directive makes and leaves undefined.
    Private,
    /// Each thread has its own, in which it may carry what it likes.
    Thread,
    /// A counter, a reduction, or a variable that is made anew in each iteration.
    Covered,
}

pub(super) struct Sharing<'a> {
    pub subject: &'a Subject<'a>,
    pub directive: &'a Directive,
    varying: BTreeSet<String>,
}

impl<'a> Sharing<'a> {
    pub fn new(subject: &'a Subject<'a>, directive: &'a Directive) -> Self {
        Sharing { subject, directive, varying: subject.varying() }
    }

    pub fn is_array(&self, name: &str) -> bool {
        self.subject.variable(name).is_some_and(|it| !it.dimensions.is_empty())
    }

    /// The source's name for what `writer` writes, and whose that is. The trace calls it `traced`, but an outlined
    /// region has its variables in a block of the compiler's, so the statement has the last word.
    pub fn of(&self, writer: &End, traced: &str) -> Option<(String, Share)> {
        let frame = writer.innermost();
        let statement = *frame.path().last()?;
        let uses = statement.as_loop().map_or(&statement.uses, |looped| &looped.control);
        let share_of_variable = |name: &String| match writer.is_in_loop() {
            true => self.of_variable(name, statement.start),
            false => self.in_callee(writer, name, false),
        };
        let share_of_element = |it: &Reference| match writer.is_in_loop() {
            true => self.of_element(it),
            false => self.in_callee(writer, &it.array, true),
        };
        let variables = uses.written.iter().map(|name| (name.clone(), share_of_variable(name)));
        let elements =
            uses.references.iter().filter(|it| it.is_written).map(|it| (it.array.clone(), share_of_element(it)));
        let mut targets: Vec<_> = elements.chain(variables).collect();
        let is_traced = |(name, _): &(String, Share)| traced.rsplit("::").next() == Some(name);
        if targets.iter().any(is_traced) {
            targets.retain(is_traced);
        } else if !writer.stores.iter().any(|name| name == traced) {
            // It is a register, such as one that counts for a collapsed loop.
            return None;
        } else if writer.is_in_loop() && uses.calls.iter().any(|it| WRITERS.contains(&it.trim_start_matches("std::"))) {
            let destination = words(&statement.text).filter(|word| uses.exposed.contains(*word)).take(1);
            targets.extend(destination.map(|name| (name.to_owned(), self.of_pointee(name, statement.start))));
        }
        targets.into_iter().max_by_key(|(_, share)| *share)
    }

    /// Whether the end, or a test or call on the way to it, uses the number of its thread.
    pub fn depends_on_thread(&self, end: &End) -> bool {
        end.frames.iter().any(|frame| {
            let asks = |uses: &Uses| uses.calls.iter().any(|name| is_thread_number(name));
            let names = derived(&frame.function.body, BTreeSet::new(), &asks);
            let is_inside = |it: &&Statement| !self.subject.holds(&frame.at) || it.start > self.subject.statement.start;
            frame.path().into_iter().filter(is_inside).any(|statement| {
                let head = statement.as_loop().map_or(&*statement.text, |looped| &looped.header);
                let head = if statement.lists().is_empty() { head } else { head.lines().next().unwrap_or(head) };
                words(head)
                    .any(|word| names.contains(word) || names.contains(&word.to_lowercase()) || is_thread_number(word))
            })
        })
    }

    fn of_variable(&self, name: &str, at: Position) -> Share {
        let (function, variable) = (self.subject.function, self.subject.function.variable(name, at));
        let storage = variable.map(|it| it.storage);
        let is_local = storage == Some(Storage::Automatic);
        let is_in = |extent: &Extent| variable.is_some_and(|it| extent.contains(it.scope.start()));
        if self.is_counter(name, at) || is_local && variable.is_some_and(|it| self.subject.declares(it)) {
            return Share::Covered;
        }
        for construct in function.constructs.iter().rev().filter(|it| it.governs(at)) {
            let is_inner = construct.line > self.directive.line;
            let clauses = construct.clauses.iter().filter(|it| it.variables().any(|it| it == name));
            let shares = clauses.filter_map(|clause| match &*clause.name {
                "shared" if !is_inner => Some(Share::Shared),
                "private" | "lastprivate" if construct.line == self.directive.line => Some(Share::Private),
                "private" | "lastprivate" | "firstprivate" if is_inner => Some(Share::Covered),
                "private" | "lastprivate" | "firstprivate" => Some(Share::Thread),
                "reduction" | "in_reduction" | "linear" if !is_inner => Some(Share::Covered),
                _ => None,
            });
            let is_region = !is_inner && (construct.has("parallel") || construct.has("teams"));
            let is_default = construct
                .clauses
                .iter()
                .any(|it| it.name == "default" && it.items.iter().any(|it| it.ends_with("private")));
            if let Some(share) = shares.max().or(is_default.then_some(Share::Thread)) {
                return share;
            } else if is_region {
                break;
            }
        }
        match (storage, &self.directive.region) {
            (Some(Storage::Static), _) => Share::Shared,
            // Another file may make it `threadprivate`.
            (None | Some(Storage::Thread | Storage::Macro), _) => Share::Thread,
            (_, Some(region)) if !is_in(region) => Share::Shared,
            _ => Share::Thread,
        }
    }

    /// Whether OpenMP makes it private as the counter of a loop around `at`.
    fn is_counter(&self, name: &str, at: Position) -> bool {
        let is_fortran = self.subject.function.language == Language::Fortran;
        let collapsed = number(self.directive, "collapse").map_or(1, |it| it.unwrap_or(u64::MAX));
        let own = self.subject.path.iter().rposition(|it| it.as_loop().is_some_and(|it| it.directive.is_some()));
        let first = own.map_or(self.subject.statement, |own| self.subject.path[own]);
        let all = self.subject.function.body.iter().flat_map(Statement::walk);
        let mut loops = all.filter_map(|statement| Some((statement, statement.as_loop()?)));
        loops.any(|(statement, looped)| {
            let is_around = |outer: &Statement| (outer.start..=outer.end).contains(&statement.start);
            let depth = first.walk().into_iter().filter(|it| it.as_loop().is_some() && is_around(it)).count() as u64;
            let has_directive = looped.directive.is_some() && (statement.start..=statement.end).contains(&at)
                || self
                    .subject
                    .statements()
                    .any(|it| it.as_loop().is_some_and(|it| it.directive.is_some()) && is_around(it));
            looped.control.written.contains(name)
                && (is_fortran && depth > 0 || has_directive || (1..=collapsed).contains(&depth))
        })
    }

    fn of_element(&self, reference: &Reference) -> Share {
        let share = self.of_pointee(&reference.array, reference.start);
        let variable = self.subject.function.variable(&reference.array, reference.start);
        // Nobody shares out a loop over the elements of memory that is each thread's own.
        let is_from_outside = variable.is_none()
            || self.directive.region.is_none()
                && variable.is_some_and(|it| !holds_elements(it) || it.storage == Storage::Reference);
        let counter = self.subject.looped.range.as_ref().map(|range| &*range.counter);
        let is_indexed = words(&reference.text).any(|word| Some(word) == counter) && !reference.text.contains("[[");
        let is_direct = reference.text.matches(['[', '(']).count() == reference.text.matches("][").count() + 1;
        match share {
            Share::Thread if is_from_outside && is_indexed && is_direct && !self.is_in_clause(&reference.array) => {
                Share::Shared
            }
            share => share,
        }
    }

    fn is_in_clause(&self, name: &str) -> bool {
        self.directive.clauses.iter().any(|clause| clause.variables().any(|it| it == name))
    }

    /// Whose the elements are that `name` holds or leads to.
    fn of_pointee(&self, name: &str, at: Position) -> Share {
        let (function, share) = (self.subject.function, self.of_variable(name, at));
        let variable = function.variable(name, at);
        let is_reduced = self
            .directive
            .clauses
            .iter()
            .any(|it| it.name.ends_with("reduction") && it.variables().any(|it| it == name));
        if share == Share::Shared
            || is_reduced
            || variable.is_none_or(|it| holds_elements(it) || it.storage == Storage::Thread)
        {
            return share;
        }
        // A thread's own pointer leads to shared memory if it is only ever set from shared variables.
        let Some(region) = &self.directive.region else { return Share::Thread };
        let is_own = |other: &String, at| {
            other != name
                && !self.varying.contains(other)
                && self.of_variable(other, at) != Share::Shared
                && function
                    .variable(other, at)
                    .is_some_and(|it| it.value != Value::Integer && it.storage != Storage::Macro)
        };
        let all = function.body.iter().flat_map(Statement::walk);
        let mut assignments =
            all.filter(|it| it.lists().is_empty() && region.contains(&it.start) && it.uses.written.contains(name));
        let is_private = assignments.any(|it| {
            !it.uses.calls.is_empty()
                || !it.uses.aliased.is_empty() && it.uses.aliased.iter().any(|other| is_own(other, it.start))
                || words(&it.text).any(|word| word == "new")
                || it
                    .uses
                    .exposed
                    .iter()
                    .any(|other| is_own(other, it.start) || self.is_own_pointer(other, name, it.start))
        });
        if is_private { Share::Thread } else { Share::Shared }
    }

    fn is_own_pointer(&self, other: &str, name: &str, at: Position) -> bool {
        let is_pointer = self.subject.function.variable(other, at).is_some_and(|it| it.value == Value::Pointer);
        other != name && is_pointer && self.of_variable(other, at) != Share::Shared
    }

    /// A callee's own statics are shared. What it is handed is shared if all that the loop's call names is.
    fn in_callee(&self, writer: &End, name: &str, is_element: bool) -> Share {
        let frame = writer.innermost();
        match frame.function.variable(name, frame.position()) {
            Some(it) if it.storage == Storage::Static => return Share::Shared,
            Some(it) if it.storage == Storage::Reference => {}
            Some(it) if it.storage == Storage::Automatic && is_element && !holds_elements(it) => {}
            _ => return Share::Thread,
        }
        let has_own_state = |frame: &Frame| mentions_thread_storage(&frame.function);
        let Some(call) =
            writer.outermost().path().pop().filter(|_| !writer.frames.iter().rev().skip(1).any(has_own_state))
        else {
            return Share::Thread;
        };
        let shares = call.uses.exposed.iter().filter_map(|name| {
            let variable = self.subject.function.variable(name, call.start);
            let is_number = |it: &Variable| {
                it.dimensions.is_empty() && matches!(it.value, Value::Integer | Value::Real | Value::Logical)
            };
            match variable {
                Some(it) if it.storage == Storage::Macro || self.is_counter(name, call.start) => None,
                Some(it) if is_number(it) => {
                    call.uses.written.contains(name).then(|| self.of_variable(name, call.start))
                }
                _ => Some(self.of_pointee(name, call.start)),
            }
        });
        shares.max().filter(|share| *share == Share::Shared).unwrap_or(Share::Thread)
    }
}

/// Whether a copy of the variable has its own elements.
fn holds_elements(variable: &Variable) -> bool {
    match variable.value {
        Value::Pointer => false,
        Value::Record | Value::Unknown => true,
        Value::Integer | Value::Logical | Value::Real => !variable.dimensions.is_empty(),
    }
}

fn mentions_thread_storage(function: &Function) -> bool {
    function.variables.iter().any(|it| it.storage == Storage::Thread && function.uses.exposed.contains(&it.name))
}

fn is_thread_number(function: &str) -> bool {
    let name = function.to_lowercase().replace('_', "");
    ["threadnum", "threadid", "threadindex", "teamnum", "pthreadself", "gettid"].iter().any(|part| name.contains(part))
}
