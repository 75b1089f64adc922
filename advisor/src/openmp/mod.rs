//! The OpenMP line for a loop.
//!
//! The source says which variables need a clause, since a temporary in a register never shows in a trace. The trace
//! says which memory needs one, since the source cannot tell where pointers lead. A line is complete if its clauses
//! account for both. Whatever is left over becomes a note that says what to do about it.

mod arrays;
mod line;
mod scalars;

use fold_nest::calls_lambda;
use fold_profile::{LoopId, Profile, Verdict};
use fold_source::{Files, Statement, is_pure};

pub(crate) use self::line::spelled_operator;
use self::line::{Clause, Line};
pub(crate) use self::scalars::is_logical;
use crate::subject::Subject;

/// What the line should ask for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wish {
    pub threads: bool,
    pub simd: bool,
    /// How many loops to share out as one. The line has fewer if the nest allows no more.
    pub collapse: u32,
    /// If the iterations are uneven, how many a thread takes at a time.
    pub chunk: Option<u64>,
    pub safe_length: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pragma {
    /// With continuation lines where Fortran needs them.
    pub text: String,
    /// Whether inserting it before the loop is all that has to be done.
    pub is_complete: bool,
    /// What else has to be done, one sentence each.
    pub notes: Vec<String>,
}

/// The line for a loop whose iterations the caller knows to be independent enough for `wish`.
pub fn pragma(profile: &Profile, files: &Files, id: LoopId, wish: Wish) -> Pragma {
    let at = profile[id].place.source.as_ref();
    let function = at.and_then(|at| files.function_at(at));
    let Some(subject) = function.as_ref().and_then(|function| Subject::new(profile, id, function)) else {
        return Line::without_source(&profile[id], wish).finish();
    };
    let mut line = Line::new(subject.function, wish);
    check_form(&subject, &mut line);
    check_directives(&subject, &mut line);
    check_verdict(&subject, &mut line);
    scalars::choose(&subject, &mut line);
    arrays::choose(&subject, &mut line);
    check_hidden_state(&subject, &mut line);
    collapse(&subject, &mut line);
    line.finish()
}

fn check_form(subject: &Subject, line: &mut Line) {
    let (looped, start) = (subject.looped, subject.statement.start);
    // gcc takes no iterator under `simd`.
    if looped.range.is_none() && (!looped.is_over_sequence || line.wish.simd) {
        line.note(match looped.iteration.jumps {
            true => "remove the jumps out of the loop, which OpenMP does not allow".to_owned(),
            false => format!(
                "rewrite `{}` with one integer counter, a fixed step and a bound that the body leaves alone",
                looped.header
            ),
        });
    }
    if let Some(obscure) = subject.statements().filter(|it| it.uses.is_obscure).last() {
        let at = obscure.start.0;
        line.note(format!("check the clauses for the variables of line {at}, which fold could not parse"));
    }
    let all = subject.function.body.iter().flat_map(Statement::walk);
    if all.take_while(|it| it.start < start).any(|it| it.start.0 == start.0 || it.end.0 == start.0 && it.end < start) {
        line.note("start the loop on a line of its own".to_owned());
    }
    if subject.function.is_pure && line.wish.threads {
        line.note(format!("drop `pure` or `elemental` from {}, so that it may start threads", subject.function.name));
    }
}

/// A loop takes one directive, and vector code can hold none.
fn check_directives(subject: &Subject, line: &mut Line) {
    if let Some(directive) = subject.directive() {
        line.note(format!("merge it with the directive at line {}", directive.line));
    }
    if let Some(inner) = subject.constructs().next().filter(|_| line.wish.simd) {
        line.note(format!("remove the directive at line {}", inner.line));
    }
}

fn check_verdict(subject: &Subject, line: &mut Line) {
    let parallel = &subject.profile[subject.id].parallel;
    let has_safe_length = !line.wish.threads && line.wish.safe_length.is_some();
    match parallel.blockers.first() {
        Some(_) if has_safe_length => {}
        Some(blocker) if blocker.variable.is_empty() => line.note("first remove the loop's early exit".to_owned()),
        Some(blocker) => line.note(format!("first remove the dependence on `{}`", blocker.variable)),
        None if parallel.verdict == Verdict::Unknown => {
            line.note("check that the iterations are independent, which this run cannot tell".to_owned());
        }
        None => {}
    }
}

/// A counter such as `list->length++`, or one that a callee steps, blocks no verdict, and no clause can name it.
fn check_hidden_state(subject: &Subject, line: &mut Line) {
    let (profile, statement) = (subject.profile, subject.statement);
    let contexts = profile
        .context_ids()
        .filter(|&it| profile.ancestry(it).any(|outer| profile[outer].kind.loop_id() == Some(subject.id)));
    let mut loops = contexts.filter_map(|it| profile[it].kind.loop_id());
    let calls = !statement.uses.calls.iter().all(|name| is_pure(name));
    let steps_element =
        statement.uses.references.iter().any(|it| it.is_read && it.is_written && it.accumulates.is_none());
    let is_covered = !calls && !steps_element && line.has(|it| matches!(it, Clause::Linear(_) | Clause::Reduction(_)));
    if !is_covered && loops.any(|id| profile[id].code.steps_memory) {
        line.note("the iterations step a counter that they share; compute its value from the loop's own".to_owned());
    }
    if calls_lambda(subject.function, &statement.uses, statement.start) {
        line.note("check that the lambda changes nothing that it captures".to_owned());
    }
}

/// Takes in the loops that are nested perfectly, have fixed bounds and need no clause of their own.
fn collapse(subject: &Subject, line: &mut Line) {
    let outer = &subject.profile[subject.id].parallel;
    let mut counters = Vec::from_iter(subject.looped.range.iter().map(|range| &range.counter));
    for statement in subject.perfect_nest().take(line.wish.collapse.saturating_sub(1) as usize) {
        let Some((looped, id)) = statement.as_loop().zip(subject.traced(statement)) else { break };
        let Some(range) = &looped.range else { break };
        if subject.constructs().any(|it| it.line < statement.start.0) {
            break;
        }
        let inner = &subject.profile[id].parallel;
        let is_fixed = counters.iter().all(|it| !looped.control.exposed.contains(*it))
            && looped.control.exposed.is_disjoint(&subject.looped.iteration.written);
        let is_reduced = |name: &String| line.has_reduction(name);
        let is_covered = inner.verdict <= Verdict::Reduction
            && inner.private.iter().all(|name| outer.private.contains(name))
            && inner.reductions.iter().all(|it| is_reduced(&it.variable))
            && looped
                .iteration
                .references
                .iter()
                .all(|it| it.accumulates.is_none() || is_reduced(&it.array) || inner.verdict == Verdict::Parallel)
            && looped.iteration.written.intersection(&looped.iteration.exposed).all(is_reduced);
        if !is_fixed || !is_covered || line.has(|clause| matches!(clause, Clause::LastAssigned | Clause::Linear(_))) {
            break;
        }
        line.collapse(&range.counter);
        counters.push(&range.counter);
    }
}
