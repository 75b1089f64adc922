//! How long an iteration must wait for the one before, through the values that a loop carries.

use fold_profile::Operator;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scope;
use crate::ssa::{Id, Op};

/// A longer chain is not followed.
const MAX_VALUES: usize = 512;

impl Scope<'_> {
    /// The cycles on the longest way from `phi` to its next value, roughly.
    pub fn latency(&self, phi: Id) -> u32 {
        let is_inside = |id: Id| self.holds(id) && !self.is_header_phi(id);
        let later: FxHashSet<_> = self.ssa.ahead(phi, is_inside).into_iter().filter(|&id| is_inside(id)).collect();
        let mut chain = self.ssa.behind(self.next_values(phi), |id| later.contains(&id));
        chain.retain(|id| later.contains(id));
        // Without inner loops, a value is made after its inputs.
        chain.sort_unstable();
        let mut ready = FxHashMap::from_iter([(phi, 0)]);
        for &id in chain.iter().take(MAX_VALUES) {
            let start = self.ssa.inputs(id).filter_map(|input| ready.get(&input)).max().copied().unwrap_or(0);
            ready.insert(id, start + self.cycles(id));
        }
        ready.into_values().max().unwrap_or(0)
    }

    fn cycles(&self, id: Id) -> u32 {
        let value = &self.ssa[id];
        let name = || value.instruction.map(|it| format!("{:?}", self.function.graph.instructions[it].mnemonic()));
        let is_slow = || name().is_some_and(|name| ["div", "sqrt"].iter().any(|it| name.to_lowercase().contains(it)));
        match value.op {
            Op::Phi(_) | Op::Extend { .. } => 0,
            Op::Arithmetic { .. } | Op::Other if is_slow() => 13,
            Op::Arithmetic { is_float: true, .. }
            | Op::Arithmetic { operator: Operator::Multiply, .. }
            | Op::Convert => 3,
            Op::Load => 5,
            _ => 1,
        }
    }
}
