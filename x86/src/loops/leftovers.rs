//! Carried values that mean nothing: constants, and what a register holds only because nothing has overwritten it.

use super::Scope;
use super::source::{self, Source};
use crate::binary::Variable;
use crate::function::Function;
use crate::registers;
use crate::ssa::{Id, Op};

impl Scope<'_> {
    /// Whether `id` is one constant on every path. Compilers make a constant anew after a call that destroys it.
    pub(super) fn is_constant(&self, id: Id) -> bool {
        let ssa = self.ssa;
        let is_phi = |id: Id| matches!(ssa[id].op, Op::Phi(_));
        let sources: Vec<_> = ssa.behind([id], is_phi).into_iter().filter(|&id| !is_phi(id)).collect();
        let is_fixed = |id: Id| matches!(ssa[id].op, Op::Constant(_) | Op::Literal(_) | Op::Shuffle | Op::Convert);
        sources.iter().all(|&source| ssa.is_same(source, sources[0]))
            && ssa.behind(sources, is_fixed).into_iter().all(is_fixed)
    }

    /// Whether `phi` is no variable, and only happens to be left in a register that might hold the function's result.
    pub(super) fn is_leftover(&self, phi: Id, source: &Source) -> bool {
        let ssa = self.ssa;
        let is_copy = |id: Id| matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. });
        let is_in_register = matches!(ssa[phi].op, Op::Phi(location) if location < registers::FIRST_SLOT);
        let is_unbound =
            || [phi].into_iter().chain(self.next_values(phi)).all(|id| self.variable(id, source).is_none());
        self.function.has_variables()
            && if self.function.is_optimised() { is_unbound() } else { is_in_register }
            && ssa.ahead(phi, is_copy).into_iter().all(|id| is_copy(id) || ssa[id].op == Op::Return)
    }

    /// Whether `phi`, whose copies and their uses are `uses`, only fills the spare lanes of an inner loop's vector.
    pub(super) fn is_padding(&self, phi: Id, source: &Source, uses: &[Id]) -> bool {
        let mut ops =
            uses.iter().filter(|&&id| self.holds(id)).map(|&id| self.ssa[id].op).filter(|op| !matches!(op, Op::Phi(_)));
        let is_unset = |first: Id| matches!(self.ssa[first].op, Op::Entry | Op::Result | Op::Undefined);
        self.machine.has_children
            && self.function.has_variables()
            && self.variable(phi, source).is_none()
            && self.first_values(phi).all(is_unset)
            && ops.clone().next().is_some()
            && ops.all(|op| op == Op::Shuffle)
    }

    /// Whether `phi` is what a variable of the body holds before it has a value, as in
    /// `int best; for (...) if (...) best = k;`. Its register still has the `best` of the iteration before.
    pub(super) fn is_unset(&self, phi: Id, source: &Source) -> bool {
        let (ssa, Function { graph, names, .. }) = (self.ssa, self.function);
        let is_choice = |id: Id| self.holds(id) && matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. } | Op::Select(_));
        let holders: Vec<_> = ssa.ahead(phi, is_choice).into_iter().filter(|&id| is_choice(id)).collect();
        let variables = || holders.iter().flat_map(|&id| names.bound(ssa.stripped(id)));
        let inner = || {
            let nodes = holders.iter().map(|&id| ssa[id].node).filter(|&node| node != self.machine.header);
            let instructions = nodes.flat_map(|node| graph.nodes[node].instructions.clone());
            instructions.flat_map(|it| source::around(self.function, it)).filter(|inner| source.encloses(inner))
        };
        let starts_unset =
            |variable: &Variable| !source.is_outlived_by(variable) && inner().any(|inner| inner.finds_unset(variable));
        self.next_values(phi).all(|next| holders.contains(&next))
            && variables().all(|variable| !source.is_outlived_by(variable) || source.sets_first(variable))
            && variables().any(starts_unset)
    }
}
