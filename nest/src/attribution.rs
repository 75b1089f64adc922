//! Which statements each traced access may belong to.
//!
//! An access goes by its line. The compiler may have moved it out of inner loops, and then it stands for all their
//! iterations. It may also serve a second statement that names the same element. Where the line tells nothing, the
//! access belongs to every statement in its loop.

use fold_profile::{Access, AccessId, AccessKind, ContextId, ContextKind, Place, Profile, SourceLine};
use fold_source::Reference;

use crate::Program;
use crate::model::{Original, Span};
use crate::text::names;

/// An access in the nest.
pub(crate) struct Site {
    pub id: AccessId,
    /// The context around the nest. Sites that differ in it never run in one execution of the nest.
    pub outside: Option<ContextId>,
    /// The dimensions of that context.
    pub outer: usize,
    /// The source loops that it ran in, outermost first, with their contexts.
    pub path: Vec<(usize, ContextId)>,
    /// The statements, each with whether it may write for that.
    pub statements: Vec<(usize, bool)>,
}

pub(crate) fn attribute(program: &Program, original: &mut Original) -> Vec<Site> {
    let profile = program.profile;
    let roots = original.loops.iter().filter(|item| item.depth() == 0).flat_map(|item| item.contexts.clone());
    let mut sites = Vec::new();
    for root in roots.collect::<Vec<_>>() {
        let outer = profile.dimensions(root).len() - 1;
        for id in program.all_accesses(root) {
            let level = |context| Some((original.loops.iter().position(|it| it.contexts.contains(&context))?, context));
            let path: Vec<_> =
                profile.dimensions(profile[id].context)[outer..].iter().copied().map_while(level).collect();
            let own = by_line(profile, original, &profile[id], path[path.len() - 1].0);
            own.iter().for_each(|&statement| original.statements[statement].accesses.push(id));
            let mut statements: Vec<_> = own.iter().map(|&it| (it, profile[id].kind != AccessKind::Load)).collect();
            statements.extend(own.iter().flat_map(|&statement| sharing(original, statement, &profile[id].name)));
            statements.extend(suspects(original, &own, &profile[id], path[path.len() - 1].0));
            statements.sort_by_key(|&(statement, writes)| (statement, !writes));
            statements.dedup_by_key(|(statement, _)| *statement);
            sites.push(Site { id, outside: profile[root].parent, outer, path, statements });
        }
    }
    sites
}

fn by_line(profile: &Profile, original: &Original, access: &Access, innermost: usize) -> Vec<usize> {
    let calls = profile.ancestry(access.context).filter_map(|id| match &profile[id].kind {
        ContextKind::Call { from, .. } => from.as_ref(),
        _ => None,
    });
    let inside = original.statements_in(innermost);
    let found = [&access.place].into_iter().chain(calls).flat_map(lines).find_map(|at| {
        let is_there = |&statement: &usize| original.statements[statement].spans.iter().any(|span| span.holds(at));
        Some(inside.iter().copied().filter(is_there).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    });
    found.unwrap_or(inside)
}

/// An instruction that was moved may have taken its neighbour's line. These are the other statements in the source loop
/// `innermost` that use the same array, and that it may have come from.
fn suspects(original: &Original, own: &[usize], access: &Access, innermost: usize) -> Vec<(usize, bool)> {
    let is_store = access.kind != AccessKind::Load;
    let fits = |it: &&Reference| it.array == access.name && if is_store { it.is_written } else { it.is_read };
    let references = |statement: usize| original.statements[statement].uses.references.iter().filter(fits);
    let is_misplaced = own.iter().all(|&statement| references(statement).next().is_none());
    let may_be_origin = |&statement: &usize| match original.statements[statement].path.last() {
        Some(&deeper) if deeper != innermost => {
            let counter = &original.loops[deeper].range.counter;
            references(statement).any(|it| !is_store || names(&it.text).all(|name| name != counter))
        }
        _ => is_misplaced && references(statement).next().is_some(),
    };
    original.statements_in(innermost).into_iter().filter(may_be_origin).map(|statement| (statement, is_store)).collect()
}

/// Innermost first.
pub(crate) fn lines(place: &Place) -> impl Iterator<Item = &SourceLine> {
    place.source.iter().chain(place.inlined_into.iter().map(|(_, call)| call))
}

/// The statements inside or around the loop of `statement` that name an element of `array` just as it does, each with
/// whether it writes it.
fn sharing(original: &Original, statement: usize, array: &str) -> Vec<(usize, bool)> {
    let own = &original.statements[statement];
    let mut found = Vec::new();
    for (index, other) in original.statements.iter().enumerate().filter(|&(index, _)| index != statement) {
        if own.common_depth(other) == own.path.len().min(other.path.len()) {
            let is_shared = |text: &str| own.uses.references.iter().any(|it| it.array == array && it.text == text);
            let shared = other.uses.references.iter().filter(|reference| is_shared(&reference.text));
            found.extend(shared.map(|reference| (index, reference.is_written)));
        }
    }
    found
}

impl Span {
    pub fn holds(&self, at: &SourceLine) -> bool {
        // Compilers disagree about columns, so these only tell the statements of one line apart.
        let is_by_line = at.column == 0 || self.start.0 < self.end.0;
        *self.file == *at.file
            && (self.start.0..=self.end.0).contains(&at.line)
            && (is_by_line || (self.start.1..=self.end.1).contains(&at.column))
    }
}
