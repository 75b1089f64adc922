//! The values of one machine loop: which stay the same, which count, and what each depends on.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::flow::{MachineLoop, Nodes};
use crate::function::Function;
use crate::ssa::{Id, Linear, Op, Ssa};

pub(crate) struct Scope<'a> {
    pub function: &'a Function<'a>,
    pub ssa: &'a Ssa,
    pub index: usize,
    pub machine: &'a MachineLoop,
    /// The phis of the header to which each iteration adds the same, with what that is.
    pub inductions: BTreeMap<Id, Linear>,
}

impl<'a> Scope<'a> {
    pub fn new(function: &'a Function<'a>, index: usize) -> Scope<'a> {
        let (ssa, machine) = (&function.ssa, &function.forest.loops[index]);
        let mut scope = Scope { function, ssa, index, machine, inductions: BTreeMap::new() };
        scope.inductions = ssa.phis[machine.header].iter().filter_map(|&phi| Some((phi, scope.step(phi)?))).collect();
        scope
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

    /// Its nodes that are in no inner loop, in order.
    pub fn own_nodes(&self) -> Vec<usize> {
        let forest = &self.function.forest;
        let mut nodes: Vec<_> =
            self.machine.nodes.iter().filter(|&it| forest.loop_of[it] == Some(self.index)).collect();
        nodes.sort_by_key(|&node| forest.rank[node]);
        nodes
    }

    pub fn has_calls(&self) -> bool {
        self.machine.nodes.iter().any(|node| self.function.graph.nodes[node].callee.is_some())
    }
}
