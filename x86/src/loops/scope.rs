//! The values of one machine loop: which stay the same, which count, and what each depends on.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::source::Source;
use crate::flow::{MachineLoop, Nodes};
use crate::function::Function;
use crate::ssa::{Id, Linear, Op, Ssa};

/// How many paths through a body are compared.
const MAX_PATHS: usize = 32;

pub(crate) struct Scope<'a> {
    pub function: &'a Function<'a>,
    pub ssa: &'a Ssa,
    pub index: usize,
    pub machine: &'a MachineLoop,
    /// The phis of the header to which each iteration adds the same, with what that is.
    pub inductions: BTreeMap<Id, Linear>,
    /// Inner machine loops that are copies of the same source loop. They come of threading jumps through its body.
    pub twins: Vec<usize>,
}

impl<'a> Scope<'a> {
    /// One for each machine loop, given the source loop of each.
    pub fn all(function: &'a Function<'a>, sources: &[Source]) -> Vec<Scope<'a>> {
        let (ssa, loops, mut scopes) = (&function.ssa, &function.forest.loops, Vec::<Scope>::new());
        for (index, machine) in loops.iter().enumerate().rev() {
            let is_twin =
                |inner: &&Scope| inner.machine.parent == Some(index) && sources[inner.index] == sources[index];
            let twins: Vec<_> = scopes.iter().filter(is_twin).collect();
            let indices = twins.iter().flat_map(|twin| twin.twins.iter().chain([&twin.index])).copied().collect();
            let mut scope = Scope { function, ssa, index, machine, inductions: BTreeMap::new(), twins: indices };
            let step = |phi| scope.step(phi).or_else(|| scope.step_through(phi, &twins));
            scope.inductions = ssa.phis[machine.header].iter().filter_map(|&phi| Some((phi, step(phi)?))).collect();
            scopes.push(scope);
        }
        scopes.reverse();
        scopes
    }

    pub fn holds(&self, id: Id) -> bool {
        self.machine.nodes.contains(self.ssa[id].node)
    }

    pub fn is_header_phi(&self, id: Id) -> bool {
        matches!(self.ssa[id].op, Op::Phi(_)) && self.ssa[id].node == self.machine.header
    }

    /// The arguments of any phi, each with the node that it comes from.
    pub fn incoming(&self, phi: Id) -> impl Iterator<Item = (usize, Id)> + Clone {
        let value = &self.ssa[phi];
        self.function.graph.nodes[value.node].predecessors.iter().copied().zip(value.args.iter().copied())
    }

    /// What a phi of the header gets from the iteration before.
    pub fn next_values(&self, phi: Id) -> impl Iterator<Item = Id> + Clone {
        self.incoming(phi).filter(|&(from, _)| self.machine.nodes.contains(from)).map(|(_, arg)| arg)
    }

    pub fn first_values(&self, phi: Id) -> impl Iterator<Item = Id> {
        self.incoming(phi).filter(|&(from, _)| !self.machine.nodes.contains(from)).map(|(_, arg)| arg)
    }

    fn step(&self, phi: Id) -> Option<Linear> {
        let mut steps = self.next_values(phi).map(|next| self.ssa.linear(next).plus(-1, &Linear::of(phi)));
        let step = steps.next()?;
        (steps.all(|other| other == step) && step.terms.keys().all(|&term| self.is_invariant(term))).then_some(step)
    }

    /// The step of an induction that some iterations advance in one of `twins`.
    fn step_through(&self, phi: Id, twins: &[&Scope]) -> Option<Linear> {
        let ssa = self.ssa;
        let mut pending: Vec<_> = self.next_values(phi).map(|next| (ssa.linear(next), 0)).collect();
        let (mut totals, mut step) = (Vec::new(), None);
        while let Some((sum, passed)) = pending.pop().filter(|_| totals.len() < MAX_PATHS) {
            let is_join = |term: &Id| *term != phi && self.holds(*term) && matches!(ssa[*term].op, Op::Phi(_));
            let Some(join) = sum.terms.keys().copied().find(is_join) else {
                totals.push((sum.plus(-1, &Linear::of(phi)), passed));
                continue;
            };
            let twin = twins.iter().find(|twin| twin.is_header_phi(join));
            let earlier: Vec<_> = match twin {
                Some(twin) => {
                    let own = twin.inductions.get(&join)?;
                    (*step.get_or_insert(own) == own).then(|| twin.first_values(join).collect())?
                }
                None => self.function.forest.headed_by(ssa[join].node).is_none().then(|| ssa[join].args.clone())?,
            };
            let rest = sum.plus(-1, &Linear::of(join));
            (!rest.terms.contains_key(&join) && pending.len() < MAX_PATHS).then_some(())?;
            let passed = passed + i64::from(twin.is_some());
            pending.extend(earlier.into_iter().map(|arg| (rest.clone().plus(1, &ssa.linear(arg)), passed)));
        }
        // The header of a twin may lie at another point of the iteration than this loop's.
        let step = step.filter(|_| totals.len() < MAX_PATHS)?;
        let is_whole =
            |(total, passed): &(Linear, i64)| (1..=1 + passed).any(|it| *total == Linear::default().plus(it, step));
        totals.iter().all(is_whole).then(|| step.clone())
    }

    /// Whether `id` is computed from nothing that the loop loads or changes.
    pub fn is_invariant(&self, id: Id) -> bool {
        let changes = |id: Id| self.holds(id) && matches!(self.ssa[id].op, Op::Phi(_) | Op::Load | Op::Result);
        !self.ssa.behind([id], |id| self.holds(id) && !changes(id)).into_iter().any(changes)
    }

    /// Whether `id` stays the same as long as the memory that it is loaded from does.
    pub fn is_steady(&self, id: Id) -> bool {
        let changes = |id: Id| match self.ssa[id].op {
            Op::Phi(_) => self.holds(id) && !self.is_reloaded(id),
            op => op == Op::Result && self.holds(id),
        };
        !self.ssa.behind([id], |id| self.holds(id) && !changes(id)).into_iter().any(changes)
    }

    /// Whether a phi only joins loads from one place, as when the compiler loads a bound again after each store.
    pub fn is_reloaded(&self, phi: Id) -> bool {
        let is_copy = |id: Id| matches!(self.ssa[id].op, Op::Phi(_) | Op::Extend { .. });
        let all = self.ssa.behind([phi], is_copy);
        let mut addresses = all.iter().filter(|&&id| !is_copy(id)).map(|&id| {
            (self.ssa[id].op == Op::Load).then(|| self.ssa[id].args[0]).filter(|&address| self.is_invariant(address))
        });
        let first = addresses.next().flatten();
        first.is_some_and(|first| addresses.all(|other| other.is_some_and(|other| self.ssa.is_same(first, other))))
    }

    /// `sum` as it is in the first iteration.
    pub fn at_start(&self, sum: Linear) -> Linear {
        self.inductions.keys().fold(sum, |sum, &phi| {
            let (factor, first) =
                (sum.terms.get(&phi).copied().unwrap_or(0), self.first_values(phi).next().unwrap_or(phi));
            sum.plus(factor, &self.ssa.linear(first).plus(-1, &Linear::of(phi)))
        })
    }

    /// How much `address` grows in each machine iteration, if that is a constant.
    pub fn stride(&self, address: Id) -> Option<i64> {
        self.ssa.linear(address).terms.into_iter().try_fold(0i64, |stride, (term, factor)| {
            let step = match self.inductions.get(&term) {
                Some(step) => step.as_constant()?,
                None => self.is_steady(term).then_some(0)?,
            };
            stride.checked_add(step.checked_mul(factor)?)
        })
    }

    /// `starts` and all in the loop that they depend on, through data or through the branches that decide a phi.
    /// It does not look behind the values for which `stops` holds, or those from outside.
    pub fn slice(&self, starts: impl IntoIterator<Item = Id>, stops: impl Fn(Id) -> bool) -> Vec<Id> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), Vec::from_iter(starts));
        while let Some(id) = pending.pop() {
            if !self.holds(id) || !seen.insert(id) {
                continue;
            }
            found.push(id);
            if stops(id) {
                continue;
            }
            pending.extend(self.ssa.inputs(id));
            let is_choice = matches!(self.ssa[id].op, Op::Phi(_)) && !self.is_header_phi(id);
            if is_choice && self.ssa.linear(id) == Linear::of(id) && !self.is_reloaded(id) {
                pending.extend(self.deciders(self.ssa[id].node));
            }
        }
        found
    }

    /// The branches that decide by which edge, or how often, control comes to `join`.
    pub fn deciders(&self, join: usize) -> Vec<Id> {
        let Function { graph, forest, .. } = self.function;
        let nodes: Vec<_> = match forest.headed_by(join) {
            Some(inner) => forest.loops[inner].exits.iter().map(|&(from, _)| from).collect(),
            None => {
                let (top, before) = (forest.dominator[join], &graph.nodes[join].predecessors);
                let between =
                    Nodes::reached(before.clone(), |node| &graph.nodes[node].predecessors, |node| node != top);
                between.iter().chain([top]).collect()
            }
        };
        let ends = nodes.into_iter().filter_map(|node| self.ssa.ends[node]);
        ends.filter(|&end| matches!(self.ssa[end].op, Op::Branch(_))).collect()
    }

    /// Whether `node` is in no inner loop other than a twin.
    pub fn is_own(&self, node: usize) -> bool {
        self.function.forest.loop_of[node].is_some_and(|index| index == self.index || self.twins.contains(&index))
    }

    /// Its nodes that are in no inner loop, in order.
    pub fn own_nodes(&self) -> Vec<usize> {
        let forest = &self.function.forest;
        let mut nodes: Vec<_> =
            self.machine.nodes.iter().filter(|&it| forest.loop_of[it] == Some(self.index)).collect();
        nodes.sort_by_key(|&node| forest.rank[node]);
        nodes
    }
}
