//! Finds the loops and statements of a nest in its source.
//!
//! A loop becomes a level if it counts between bounds that are affine in the counters around it, and is left only at
//! its end. Any other loop is one statement.

use std::collections::BTreeSet;
use std::rc::Rc;

use fold_polyhedra::Affine;
use fold_profile::{ContextId, ContextKind, LoopId};
use fold_source::{self as source, Function, Kind, Language, Range, Sum};

use crate::model::{Level, Mark, Nest, Node, Original, SourceLoop, Span, Statement, Term};
use crate::text::{is_name, name_spans, names};
use crate::{Program, attribution, inline, memory, scalars};

const MAX_DEPTH: usize = 6;
const MAX_STATEMENTS: usize = 64;
/// Of a bound's constant and factors, and of a step. With the depth it keeps all that follows far from overflow.
const MAX_FACTOR: u64 = 64;
const MAX_CONSTANT: u64 = 1 << 24;
const EXITS: [&str; 6] = ["break", "goto", "return", "throw", "exit", "go"];

struct Builder<'a> {
    program: &'a Program<'a>,
    original: Original,
    /// The scalars that the nest assigns, its counters included.
    changing: BTreeSet<String>,
    taken: BTreeSet<String>,
}

/// Where a statement stands.
#[derive(Clone)]
struct Scope {
    file: Rc<str>,
    path: Vec<usize>,
    /// Those of the loops that ran here.
    contexts: Vec<ContextId>,
    calls: Vec<Span>,
}

impl Nest {
    /// The loop `id` with all inside it. Absent without its source, if it cannot be a level, or past a limit.
    pub fn of(program: &Program, id: LoopId) -> Option<Nest> {
        Nest::of_run(program, id, 1)
    }

    /// As [`Nest::of`], for `count` loops that follow each other at once.
    pub fn of_run(program: &Program, id: LoopId, count: usize) -> Option<Nest> {
        let (profile, at) = (program.profile, program.profile[id].place.source.as_ref()?);
        let function = program.files.function_at(at)?;
        let path = function.path_to_loop(at.line, at.column)?;
        let roots = from_loop_on(&function, &path)?.get(..count)?;
        let parents = program.contexts_of(id).iter().filter_map(|&context| profile[context].parent);
        let mut contexts = Vec::new();
        for sibling in parents.flat_map(|parent| program.loops_in(parent)) {
            contexts.extend((!contexts.contains(&sibling)).then_some(sibling));
        }
        let scope = Scope { file: at.file.as_str().into(), path: Vec::new(), contexts, calls: Vec::new() };
        let mut builder = Builder::new(program, function.language, roots);
        let tree: Vec<_> = roots.iter().map(|root| builder.level(root, &scope)).collect::<Option<_>>()?;
        let mut original = builder.original;
        let mut outermost = original.loops.iter().filter(|item| item.depth() == 0);
        if original.statements.len() > MAX_STATEMENTS || !outermost.all(|item| program.is_whole(item.id)) {
            return None;
        }
        let end = [&path[..path.len() - 1], &[&roots[count - 1]]].concat();
        let mut live: BTreeSet<_> =
            roots.iter().flat_map(|root| root.uses.written.difference(&root.uses.exposed)).collect();
        live.retain(|name| {
            function.is_live_after(&end, name) && roots.iter().all(|root| !root.uses.exposed.contains(*name))
        });
        original.live = live.into_iter().cloned().collect();
        scalars::add_dependences(&mut original, &tree)?;
        let sites = attribution::attribute(program, &mut original);
        memory::add_dependences(program, &mut original, &sites)?;
        original.dependences.sort();
        original.dependences.dedup();
        let shifts = original.statements.iter().map(|statement| vec![0; statement.path.len()]).collect();
        Some(Nest { original: Rc::new(original), tree, shifts, expanded: vec![], steps: vec![], reassociates: false })
    }
}

/// The loop at the end of `path`, and the statements after it in its block.
fn from_loop_on<'f>(function: &'f Function, path: &[&'f source::Statement]) -> Option<&'f [source::Statement]> {
    let (&own, outer) = path.split_last()?;
    let blocks = outer.last().map_or(std::slice::from_ref(&function.body), |parent| parent.lists());
    blocks.iter().find_map(|block| Some(&block[block.iter().position(|it| std::ptr::eq(it, own))?..]))
}

impl<'a> Builder<'a> {
    fn new(program: &'a Program, language: Language, roots: &[source::Statement]) -> Self {
        let (loops, statements, declarations, inlined, live, dependences, temporaries) = Default::default();
        let original = Original { language, loops, statements, declarations, inlined, live, dependences, temporaries };
        let mut builder = Builder { program, original, changing: BTreeSet::new(), taken: BTreeSet::new() };
        builder.take_note_of(roots);
        builder
    }

    fn take_note_of(&mut self, statements: &[source::Statement]) {
        for statement in statements {
            self.changing.extend(statement.uses.written.iter().cloned());
            self.taken.extend(names(&statement.text).map(str::to_owned));
            if let Kind::Loop(item) = &statement.kind {
                self.changing.extend(item.range.iter().map(|range| range.counter.clone()));
                self.take_note_of(&item.body);
            }
        }
    }

    fn nodes(&mut self, statements: &[source::Statement], scope: &Scope) -> Vec<Node> {
        let mut nodes = Vec::new();
        // What follows a `continue` may not run, so it cannot have a loop of its own.
        let is_straight = !statements.iter().any(|statement| statement.uses.jumps);
        for statement in statements {
            let uses = &statement.uses;
            if !uses.declared.is_empty() && uses.written.is_empty() && uses.calls.is_empty() {
                self.original
                    .declarations
                    .extend(uses.declared.iter().map(|it| (it.0.clone(), statement.text.clone())));
            } else if let Some(level) = is_straight.then(|| self.level(statement, scope)).flatten() {
                nodes.push(level);
            } else if let Some(body) = is_straight.then(|| self.call(statement, scope)).flatten() {
                nodes.extend(body);
            } else {
                nodes.push(Node::Statement(self.original.statements.len()));
                let spans = [scope.span(statement)].into_iter().chain(scope.calls.iter().cloned()).collect();
                let (path, text) = (scope.path.clone(), statement.text.clone());
                self.original.statements.push(Statement { path, uses: uses.clone(), accesses: vec![], text, spans });
            }
        }
        nodes
    }

    fn level(&mut self, statement: &source::Statement, scope: &Scope) -> Option<Node> {
        let (Kind::Loop(item), profile) = (&statement.kind, self.program.profile) else { return None };
        let is_left =
            item.body.iter().any(|inner| inner.uses.jumps && names(&inner.text).any(|it| EXITS.contains(&it)));
        let range = item.range.as_ref().filter(|_| !is_left && scope.path.len() < MAX_DEPTH)?;
        let is_here = |id: &LoopId| {
            profile[*id].place.source.as_ref().is_some_and(|at| {
                *at.file == *scope.file && at.line == item.keyword.0 && [0, item.keyword.1].contains(&at.column)
            })
        };
        let id = scope.contexts.iter().filter_map(|&context| profile[context].kind.loop_id()).find(is_here)?;
        let mut contexts = scope.contexts.clone();
        contexts.retain(|&context| profile[context].kind.loop_id() == Some(id));
        let source = self.original.loops.len();
        let path = [&scope.path[..], &[source]].concat();
        let step = range.step.filter(|step| (1..=MAX_FACTOR).contains(&step.unsigned_abs()))?;
        let (index, start) = self.index(range, step, &scope.path)?;
        if self.original.loops.iter().any(|known| known.id == id) || !self.is_steady(range, &contexts, &scope.path) {
            return None;
        }

        let inner = contexts.iter().flat_map(|&context| self.program.loops_in(context)).collect();
        let scope = Scope { path: path.clone(), contexts: inner, ..scope.clone() };
        self.original.loops.push(SourceLoop { id, range: range.clone(), contexts, path, step, index, start });
        let mut row = vec![0; MAX_DEPTH];
        row[scope.path.len() - 1] = 1;
        let (direction, terms, body) = (row.clone(), vec![Term { row, size: 1 }], self.nodes(&item.body, &scope));
        Some(Node::Loop(Level { source, terms, direction, tile: None, mark: Mark::Plain, body }))
    }

    /// The body of the function that a statement calls, if a loop of that has run here.
    fn call(&mut self, statement: &source::Statement, scope: &Scope) -> Option<Vec<Node>> {
        let profile = self.program.profile;
        let [name] = &statement.uses.calls[..] else { return None };
        let is_open = matches!(statement.kind, Kind::Simple) && self.original.language != Language::Fortran;
        let mut places = scope.contexts.iter().filter_map(|&it| Some(&profile[profile[it].kind.loop_id()?].place));
        let at = places.find(|place| is_open && place.function.rsplit("::").next() == Some(name))?.source.as_ref()?;
        let callee = self.program.files.function_at(at).filter(|_| !self.original.inlined.contains(name))?;
        let body = inline::inlined(statement, &callee, &self.taken)?;
        self.original.inlined.push(name.clone());
        self.take_note_of(&body);
        let calls = [scope.span(statement)].into_iter().chain(scope.calls.iter().cloned()).collect();
        Some(self.nodes(&body, &Scope { file: at.file.as_str().into(), calls, ..scope.clone() }))
    }

    /// The outer loop whose counter a term is.
    fn counted_by(&self, term: &source::Term, outer: &[usize]) -> Option<&SourceLoop> {
        outer.iter().rev().map(|&it| &self.original.loops[it]).find(|item| item.range.counter == term.text)
    }

    /// [`SourceLoop::index`] and [`SourceLoop::start`], if both bounds are affine.
    fn index(&self, range: &Range, step: i64, outer: &[usize]) -> Option<(Affine, Sum)> {
        let is_affine = |(term, factor): &(source::Term, i64)| match self.counted_by(term, outer) {
            Some(item) => item.step.abs() == 1 && factor.unsigned_abs() <= MAX_FACTOR,
            None => {
                term.names.is_disjoint(&self.changing)
                    && !self.calls_unknown(&term.text)
                    && factor.unsigned_abs() <= MAX_CONSTANT
            }
        };
        let is_plain =
            |bound: &&Sum| bound.terms.iter().all(is_affine) && bound.constant.unsigned_abs() <= MAX_CONSTANT;
        [&range.first, &range.last].iter().all(is_plain).then_some(())?;
        let mut index = Affine { constant: 0, coefficients: vec![0; outer.len()] };
        let mut start = Sum::default();
        if step.abs() == 1 {
            index.constant = step * range.first.constant;
            for (term, factor) in &range.first.terms {
                let Some(item) = self.counted_by(term, outer) else {
                    start.terms.push((term.clone(), step * factor));
                    continue;
                };
                let factor = step * factor * item.step;
                index.constant += factor * item.index.constant;
                index.coefficients.iter_mut().zip(&item.index.coefficients).for_each(|(own, it)| *own += factor * it);
                start.terms.extend(item.start.terms.iter().map(|(term, theirs)| (term.clone(), factor * theirs)));
            }
        } else {
            range.first.terms.iter().all(|(term, _)| self.counted_by(term, outer).is_none()).then_some(())?;
            start = range.first.clone();
        }
        index.coefficients.push(1);
        Some((index, start))
    }

    /// Whether an expression calls a function that may have an effect. A method such as `size` is taken to have none.
    fn calls_unknown(&self, text: &str) -> bool {
        let called =
            name_spans(text).into_iter().filter(|span| text[span.end..].starts_with('(')).map(|span| &text[span]);
        let is_known = |name: &str| source::is_pure(name) || name == "sizeof" || name == name.to_uppercase();
        self.original.language != Language::Fortran && !called.into_iter().all(is_known)
    }

    /// A bound that is read from memory or comes from a call may change. Then the trace must show that it did not.
    fn is_steady(&self, range: &Range, contexts: &[ContextId], outer: &[usize]) -> bool {
        let terms = || range.first.terms.iter().chain(&range.last.terms).map(|(term, _)| term);
        let is_rectangular = terms().all(|term| self.counted_by(term, outer).is_none());
        let has_one_length = |&context: &ContextId| {
            let ContextKind::Loop { domain, .. } = &self.program.profile[context].kind else { return false };
            let own = domain.dimensions() - 1;
            domain.is_affine()
                && domain.pieces().iter().all(|piece| {
                    let slopes = piece.bounds[own].upper.coefficients.iter().rev().take(outer.len());
                    slopes.copied().all(|slope| slope == 0 || !is_rectangular)
                })
                && (domain.pieces().len() == 1 || !is_rectangular || outer.len() < own)
        };
        outer.is_empty() || terms().all(|term| is_name(&term.text)) || contexts.iter().all(has_one_length)
    }
}

impl Scope {
    fn span(&self, statement: &source::Statement) -> Span {
        Span { file: self.file.clone(), start: statement.start, end: statement.end }
    }
}
