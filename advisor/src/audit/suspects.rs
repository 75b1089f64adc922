//! The dependences that a loop carries, before its clauses are looked at.

use fold_profile::{Access, AccessKind, Blocker, BlockerClass, DependenceKind, Operator, Place, Reduction, UNNAMED};
use fold_source::Statement;

use crate::subject::Subject;

pub(super) struct Suspect {
    pub witness: Blocker,
    pub pattern: Pattern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    /// Each iteration writes the variable before it reads it.
    Scratch,
    Accumulation(Operator),
    /// Some iterations write the same place, for the code after the loop.
    Result,
    Other,
}

/// The most telling come first.
pub(super) fn all(subject: &Subject) -> Vec<Suspect> {
    let parallel = &subject.profile[subject.id].parallel;
    // Streams and the state of the C library have locks of their own, and `cancel` is a way out that OpenMP allows.
    let is_racy =
        |it: &&Blocker| !matches!(it.class, BlockerClass::Io | BlockerClass::LibraryState | BlockerClass::EarlyExit);
    let mut suspects = in_source(subject);
    for reduction in &parallel.reductions {
        let place = &reduction.place;
        let variable = accumulator(subject, reduction).unwrap_or(&reduction.variable);
        suspects.push(suspect(variable, Pattern::Accumulation(reduction.operator), place.clone(), place.clone()));
    }
    let blockers = parallel.blockers.iter().filter(is_racy).filter(|it| !is_mixed_store(subject, it));
    let related = in_relations(subject);
    suspects.extend(blockers.map(|witness| Suspect {
        witness: in_source_terms(subject, &with_distance(subject, witness, &related)),
        pattern: Pattern::Other,
    }));
    for object in &parallel.private {
        let store = subject.accesses.iter().find(|it| it.object == *object && it.kind == AccessKind::Store);
        let is_read = subject.accesses.iter().any(|it| it.object == *object && it.kind == AccessKind::Load);
        let pattern = if is_read { Pattern::Scratch } else { Pattern::Result };
        suspects.extend(store.map(|it| suspect(&it.name, pattern, it.place.clone(), it.place.clone())));
    }
    suspects.extend(related);
    suspects
}

fn suspect(variable: &str, pattern: Pattern, source: Place, sink: Place) -> Suspect {
    let (kind, class) = match pattern {
        Pattern::Scratch | Pattern::Result => (DependenceKind::Output, BlockerClass::LastWrite),
        Pattern::Accumulation(_) | Pattern::Other => (DependenceKind::Flow, BlockerClass::Recurrence),
    };
    Suspect { witness: Blocker { variable: variable.to_owned(), kind, class, source, sink, distance: None }, pattern }
}

/// The trace does not date every witness, and one from far back may be out of a vector's reach. Its distance is known if
/// `related` has all the relations between its ends.
fn with_distance(subject: &Subject, witness: &Blocker, related: &[Suspect]) -> Blocker {
    let (profile, ends) = (subject.profile, (witness.kind, &witness.source, &witness.sink));
    let all =
        profile.dependences.iter().filter(|it| (it.kind, &profile[it.source].place, &profile[it.sink].place) == ends);
    let known = related.iter().map(|it| &it.witness).filter(|it| (it.kind, &it.source, &it.sink) == ends);
    let distances: Vec<_> = known.filter_map(|it| it.distance).collect();
    let least = distances.iter().copied().min().filter(|_| distances.len() == all.count());
    Blocker { distance: witness.distance.or(least), ..witness.clone() }
}

/// A store that the compiler moves behind the loop may get the line of another, and then seems to be that one. It shows
/// in an output dependence at one place whose addresses lie as far apart as the stack and the heap do.
fn is_mixed_store(subject: &Subject, witness: &Blocker) -> bool {
    const FAR_BYTES: u64 = 1 << 40;
    let stores = subject.accesses.iter().filter(|it| it.place == witness.sink && it.kind == AccessKind::Store);
    let mut spreads = stores.filter_map(|it| it.addresses.values(0));
    witness.kind == DependenceKind::Output && spreads.any(|it| it.most.abs_diff(it.least) > FAR_BYTES)
}

/// The innermost statement of the loop's own text at a place.
fn statement_at<'a>(subject: &Subject<'a>, place: &Place) -> Option<&'a Statement> {
    let at = place.source.as_ref().filter(|at| subject.holds(at))?;
    subject.statements().filter(|it| (it.start.0..=it.end.0).contains(&at.line)).last()
}

/// The variable by the source's name: in an outlined region the debug information may give a neighbour's.
fn accumulator<'a>(subject: &Subject<'a>, reduction: &Reduction) -> Option<&'a String> {
    let uses = &statement_at(subject, &reduction.place)?.uses;
    let [(name, operator)] = &uses.accumulated[..] else { return None };
    (*operator == reduction.operator && uses.references.iter().all(|it| !it.is_written)).then_some(name)
}

/// The array whose element a nameless register carries, as for `a[i + 1] = a[i]`.
fn carried_array<'a>(subject: &Subject<'a>, witness: &Blocker) -> Option<&'a String> {
    let counter = &subject
        .looped
        .range
        .as_ref()
        .filter(|it| it.step == Some(1) && witness.variable.starts_with(UNNAMED))?
        .counter;
    let distance = witness.distance?;
    let (source, sink) = (statement_at(subject, &witness.source)?, statement_at(subject, &witness.sink)?);
    let mut written = source.uses.references.iter().filter(|it| it.is_written);
    written
        .find(|it| {
            let earlier = [
                it.text.replace(&format!("{counter} + {distance}"), counter),
                it.text.replace(counter, &format!("{counter} - {distance}")),
            ];
            sink.uses.references.iter().any(|read| read.is_read && read.text != it.text && earlier.contains(&read.text))
        })
        .map(|it| &it.array)
}

fn in_source_terms(subject: &Subject, witness: &Blocker) -> Blocker {
    match carried_array(subject, witness) {
        Some(array) => Blocker { variable: array.clone(), ..witness.clone() },
        None => at_assignment(subject, witness),
    }
}

/// Where `x = i` needs no instruction, the trace has the header of the loop as the source of `x`.
fn at_assignment(subject: &Subject, witness: &Blocker) -> Blocker {
    let assignments =
        || subject.statements().filter(|it| it.lists().is_empty() && it.uses.killed.contains(&witness.variable));
    let line = subject.line_of(&witness.source);
    let is_placed = assignments().any(|it| line.is_some_and(|line| (it.start.0..=it.end.0).contains(&line)));
    let assignment = assignments().last().filter(|_| !is_placed && witness.kind == DependenceKind::Flow);
    Blocker {
        source: assignment.map_or_else(|| witness.source.clone(), |it| subject.place(it.start)),
        ..witness.clone()
    }
}

/// The variables that two iterations assigned. The trace has nothing on a temporary or a counter in a register.
fn in_source(subject: &Subject) -> Vec<Suspect> {
    let iteration = &subject.looped.iteration;
    let mut suspects = Vec::new();
    for statement in repeated(subject, &subject.looped.body) {
        let uses = statement.as_loop().map_or(&statement.uses, |looped| &looped.control);
        let is_leaf = statement.as_loop().is_some() || statement.lists().is_empty();
        for name in uses.killed.iter().filter(|name| is_leaf && !uses.is_obscure && iteration.written.contains(*name)) {
            let pattern = match iteration.accumulated.iter().find(|(it, _)| it == name) {
                Some((_, operator)) => Pattern::Accumulation(*operator),
                None if !iteration.exposed.contains(name) => {
                    let is_result = !iteration.killed.contains(name)
                        && !subject.statements().any(|it| it.uses.exposed.contains(name))
                        && statement.as_loop().is_none();
                    if is_result { Pattern::Result } else { Pattern::Scratch }
                }
                None if iteration.stepped.iter().any(|(it, _)| it == name) => Pattern::Other,
                // Only the trace can tell whether it keeps a value.
                None => continue,
            };
            suspects.push(suspect(name, pattern, subject.place(statement.start), subject.place(statement.start)));
        }
    }
    suspects
}

/// The statements of `list`, and those inside them, that are known to have run in more than one iteration.
fn repeated<'a>(subject: &Subject, list: &'a [Statement]) -> Vec<&'a Statement> {
    let own = &subject.profile[subject.id];
    let has_run_often = |list: &[Statement]| {
        list.iter().any(|statement| match statement.as_loop() {
            Some(_) => subject.traced(statement).is_some_and(|id| subject.profile[id].executions >= own.iterations),
            None => {
                let is_own = |it: &&&Access| {
                    subject.line_of(&it.place).is_some_and(|line| (statement.start.0..=statement.end.0).contains(&line))
                };
                statement.lists().is_empty()
                    && subject.accesses.iter().filter(is_own).any(|it| is_repeated(subject, it))
            }
        })
    };
    let mut found = Vec::new();
    for (index, statement) in list.iter().enumerate() {
        found.push(statement);
        for inner in statement.lists() {
            let is_on_own_lines = inner.first().is_some_and(|it| it.start.0 > statement.start.0);
            let always_runs = statement
                .as_loop()
                .and(subject.traced(statement))
                .is_some_and(|id| subject.profile[id].iterations >= own.iterations);
            if always_runs || is_on_own_lines && has_run_often(inner) {
                found.extend(repeated(subject, inner));
            }
        }
        if statement.uses.jumps && !has_run_often(&list[index + 1..]) {
            break;
        }
    }
    found
}

/// Whether an access ran in two iterations of one execution.
fn is_repeated(subject: &Subject, access: &Access) -> bool {
    let dimensions = subject.profile.dimensions(access.context);
    let own = dimensions.iter().position(|&it| subject.profile[it].kind.loop_id() == Some(subject.id));
    own.is_some_and(|own| access.addresses.pieces().iter().any(|piece| !piece.bounds[own].is_flat()))
}

/// The verdict keeps one blocker for each variable, which may be a guarded one. Exact relations show the others.
fn in_relations(subject: &Subject) -> Vec<Suspect> {
    let profile = subject.profile;
    let parallel = &profile[subject.id].parallel;
    let mut suspects = Vec::new();
    for dependence in profile.dependences.iter().filter(|it| it.exact) {
        let (source, sink) = (&profile[dependence.source], &profile[dependence.sink]);
        if !parallel.blockers.iter().any(|it| it.variable == source.name) || source.name != sink.name {
            continue;
        }
        let dimensions = profile.dimensions(source.context);
        let Some(own) = dimensions.iter().position(|&it| profile[it].kind.loop_id() == Some(subject.id)) else {
            continue;
        };
        let Some((distance, outer)) = dependence.distances.get(..=own).and_then(<[_]>::split_last) else { continue };
        let is_carried = outer.iter().all(|it| (it.least, it.most) == (Some(0), Some(0)))
            && distance.least.is_some_and(|least| least > 0);
        let class = match dependence.kind {
            DependenceKind::Anti => BlockerClass::AntiOnly,
            DependenceKind::Output => BlockerClass::LastWrite,
            DependenceKind::Flow | DependenceKind::Control => BlockerClass::Recurrence,
        };
        let is_made_anew = source.life.is_some_and(|life| profile.ancestry(life).any(|it| it == dimensions[own]));
        if is_carried && !is_made_anew {
            let Suspect { witness, pattern } =
                suspect(&source.name, Pattern::Other, source.place.clone(), sink.place.clone());
            let distance = distance.least.map(i64::unsigned_abs);
            suspects.push(Suspect { witness: Blocker { kind: dependence.kind, class, distance, ..witness }, pattern });
        }
    }
    suspects
}
