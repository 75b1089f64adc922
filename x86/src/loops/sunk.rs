//! Finds the writes that the compiler has taken out of a loop because later iterations overwrite them.
//!
//! Of `a[i] = x; a[i + 2] = y;` gcc keeps only the first store, and does the last two of the second after the loop.
//! The machine loop then has no dependence, though the source has.

use fold_folder::facts::{Effect, Finding};
use fold_profile::Doubt;

use super::Scope;
use super::accumulations::Accumulations;
use super::carried::{Found, Judged};
use super::regions::Regions;
use crate::function::Function;
use crate::ssa::{Id, Op};

impl Scope<'_> {
    /// Whether `id` is made of a value that the loop carries, and so is its result and no store's.
    fn is_result(&self, id: Id) -> bool {
        let made_of =
            self.ssa.behind([id], |id| self.holds(id) && self.ssa[id].op != Op::Load && !self.is_header_phi(id));
        made_of.into_iter().any(|id| self.is_header_phi(id) && !self.inductions.contains_key(&id))
    }

    pub fn judge_sunk_stores(&self, regions: &Regions, accumulations: &Accumulations, judged: &mut Judged) {
        let Function { ssa, graph, forest, operands, .. } = self.function;
        let region = regions.of_loop[self.index];
        let source = &regions.all[region].source;
        let stores = || {
            (0..)
                .zip(*operands)
                .filter(|(_, it)| it.is_written)
                .filter_map(|(index, it)| Some((index, self.function.value_of(it)?)))
        };
        let moving = stores().filter(|&(_, store)| {
            self.holds(store) && self.is_own(ssa[store].node) && !self.is_steady(ssa[store].args[0])
        });
        let written = self.bases(moving.map(|(_, store)| ssa[store].args[0]));
        let follows =
            |node: usize| self.machine.exits.iter().any(|&(_, to)| to == node || graph.nodes[to].successors == [node]);
        for (index, store) in stores().filter(|&(_, store)| follows(ssa[store].node) && !self.holds(store)) {
            let data = ssa.stripped(ssa[store].args[1]);
            let made_of = ssa.behind([data], |id| ssa[id].node == ssa[store].node && ssa[id].op != Op::Load);
            let is_loops_own = |&id: &Id| self.holds(id) && self.variable(id, source).is_none() && !self.is_result(id);
            let is_loops = (made_of.iter().any(is_loops_own) && self.function.has_variables())
                || source.is_body(self.function.frames(operands[index].instruction));
            let is_accumulated = accumulations.get(&store).is_some_and(|known| known.0 != Effect::Write);
            let is_beside = regions.of_operand[index] == regions.all[region].parent
                && forest.loop_of[ssa[store].node] == self.machine.parent;
            if is_loops && is_beside && !is_accumulated && self.bases([ssa[store].args[0]].into_iter()).meets(&written)
            {
                let (finding, if_ran) = (Finding::Doubt(Doubt::MovedWrite), vec![ssa[store].node]);
                judged.found.push(Found { finding, if_ran, if_passed: Vec::new(), is_vector: false });
            }
        }
    }
}
