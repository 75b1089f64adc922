//! One loop as the source and the trace show it, for the choice of clauses and for their audit.

use std::collections::BTreeSet;

use fold_profile::{Access, AccessKind, LoopId, Place, Profile, SourceLine};
use fold_source::{Construct, Directive, Function, Loop, Reference, Statement, Uses, Variable, is_pure};

pub(crate) struct Subject<'a> {
    pub profile: &'a Profile,
    pub id: LoopId,
    pub at: &'a SourceLine,
    pub function: &'a Function,
    /// The statements around the loop, and last the loop.
    pub path: Vec<&'a Statement>,
    pub statement: &'a Statement,
    pub looped: &'a Loop,
    /// Those inside it, callees included.
    pub accesses: Vec<&'a Access>,
}

impl<'a> Subject<'a> {
    /// Absent if `function` has no loop where the profile has this one.
    pub fn new(profile: &'a Profile, id: LoopId, function: &'a Function) -> Option<Self> {
        let at = profile[id].place.source.as_ref()?;
        let path = path_to(function, at)?;
        let statement = *path.last()?;
        let mut is_inside: Vec<bool> = Vec::with_capacity(profile.contexts.len());
        for context in &profile.contexts {
            is_inside
                .push(context.kind.loop_id() == Some(id) || context.parent.is_some_and(|it| is_inside[it.0 as usize]));
        }
        let accesses = profile.accesses.iter().filter(|access| is_inside[access.context.0 as usize]).collect();
        Some(Subject { profile, id, at, function, path, statement, looped: statement.as_loop()?, accesses })
    }

    /// What `name` means where the loop starts.
    pub fn variable(&self, name: &str) -> Option<&'a Variable> {
        self.function.variable(name, self.statement.start).filter(|it| !self.declares(it))
    }

    pub fn declares(&self, variable: &Variable) -> bool {
        (self.statement.start..=self.statement.end).contains(variable.scope.start())
    }

    /// The statements of its body, at any depth.
    pub fn statements(&self) -> impl Iterator<Item = &'a Statement> + use<'a> {
        self.statement.walk().into_iter().skip(1)
    }

    pub fn holds(&self, at: &SourceLine) -> bool {
        at.file == self.at.file && (self.statement.start.0..=self.statement.end.0).contains(&at.line)
    }

    /// The line of its own text that `place` is on, or is inlined into.
    pub fn line_of(&self, place: &Place) -> Option<u32> {
        frames(place).filter(|at| self.holds(at)).last().map(|at| at.line)
    }

    /// A place in its own text.
    pub fn place(&self, (line, column): (u32, u32)) -> Place {
        Place {
            source: Some(SourceLine { line, column, file: self.at.file.clone() }),
            ..self.profile[self.id].place.clone()
        }
    }

    /// The loop of the profile that a statement of its text is.
    pub fn traced(&self, statement: &Statement) -> Option<LoopId> {
        self.profile.loop_ids().find(|&id| {
            let at = self.profile[id].place.source.as_ref().filter(|at| self.holds(at));
            at.and_then(|at| path_to(self.function, at)?.pop()).is_some_and(|it| it.start == statement.start)
        })
    }

    /// Its own, or that of a loop around it which collapses it.
    pub fn directive(&self) -> Option<&'a Directive> {
        let loops = self.path.iter().rev().map_while(|statement| statement.as_loop());
        (1..).zip(loops).find_map(|(depth, looped)| {
            looped.directive.as_ref().filter(|it| depth <= number(it, "collapse").flatten().unwrap_or(1))
        })
    }

    /// The directives inside it.
    pub fn constructs(&self) -> impl Iterator<Item = &'a Construct> {
        self.function.constructs.iter().filter(|it| (self.statement.start.0..=self.statement.end.0).contains(&it.line))
    }

    /// The loops that are nested perfectly in it, outermost first.
    pub fn perfect_nest(&self) -> impl Iterator<Item = &'a Statement> + use<'a> {
        let only_loop = |outer: &&'a Statement| match &outer.as_loop()?.body[..] {
            [only] => only.as_loop().map(|_| only),
            _ => None,
        };
        std::iter::successors(only_loop(&self.statement), only_loop)
    }

    /// The stores that the statement of `reference` made in the run, as far as they can be to it.
    pub fn stores_of(&self, reference: &Reference) -> Vec<&'a Access> {
        let Some(statement) = self.statements().filter(|it| (it.start..=it.end).contains(&reference.start)).last()
        else {
            return Vec::new();
        };
        let lines = statement.start.0..=statement.end.0;
        let is_other = |name: &str| {
            name != reference.array
                && self.looped.iteration.references.iter().any(|it| it.array == name && it.is_written)
                && self.variable(name).is_some()
        };
        let is_its = |access: &&Access| {
            access.kind != AccessKind::Load
                && self.line_of(&access.place).is_some_and(|line| lines.contains(&line))
                && !is_other(&access.name)
                && !self.looped.iteration.written.contains(&access.object)
        };
        self.accesses.iter().copied().filter(is_its).collect()
    }

    /// The first function that it calls and that may use variables that it is not given.
    pub fn impure_call(&self) -> Option<&'a str> {
        self.looped.iteration.calls.iter().map(String::as_str).find(|name| !is_pure(name))
    }

    /// The variables whose values may differ from one iteration to the next.
    pub fn varying(&self) -> BTreeSet<String> {
        let iteration = &self.looped.iteration;
        let mut seeds = &iteration.exposed & &iteration.written;
        seeds.extend(self.looped.control.written.iter().cloned());
        seeds.extend(self.looped.range.iter().map(|range| range.counter.clone()));
        let declared =
            self.function.variables.iter().filter(|it| self.declares(it) && *it.scope.end() >= self.statement.end);
        seeds.extend(
            declared
                .filter(|it| self.looped.body.first().is_none_or(|first| *it.scope.start() < first.start))
                .map(|it| it.name.clone()),
        );
        derived(&self.looped.body, seeds, &|uses| uses.calls.iter().any(|name| !is_pure(name)))
    }
}

/// The loop that starts at `at`, or on its line where compilers disagree about the column.
fn path_to<'a>(function: &'a Function, at: &SourceLine) -> Option<Vec<&'a Statement>> {
    function.path_to_loop(at.line, at.column).or_else(|| function.path_to_loop(at.line, 0))
}

/// The line of a place, then those of the calls that it is inlined into.
pub(crate) fn frames(place: &Place) -> impl Iterator<Item = &SourceLine> {
    place.source.iter().chain(place.inlined_into.iter().map(|(_, at)| at))
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// `names`, and the variables that `list` computes from them or in a statement that `is_origin` accepts.
pub(crate) fn derived(
    list: &[Statement],
    mut names: BTreeSet<String>,
    is_origin: &dyn Fn(&Uses) -> bool,
) -> BTreeSet<String> {
    let mut assignments = Vec::new();
    for statement in list.iter().flat_map(Statement::walk) {
        let (uses, counter) = match statement.as_loop() {
            Some(looped) => (&looped.control, looped.range.as_ref().map(|range| &range.counter)),
            None => (&statement.uses, None),
        };
        let declared = uses.declared.iter().map(|(name, _)| name);
        let targets: Vec<&String> = uses.written.difference(&uses.lent).chain(declared).chain(counter).collect();
        if statement.as_loop().is_some() || statement.lists().is_empty() {
            assignments.push((uses, targets));
        }
    }
    loop {
        let known = names.len();
        for (uses, targets) in &assignments {
            if is_origin(uses) || !uses.exposed.is_disjoint(&names) {
                names.extend(targets.iter().copied().cloned());
            }
        }
        if names.len() == known {
            return names;
        }
    }
}

/// The argument of a clause that has one, if that is a literal.
pub(crate) fn number(directive: &Directive, clause: &str) -> Option<Option<u64>> {
    Some(directive.clauses.iter().find(|it| it.name == clause)?.items.first()?.parse().ok())
}
