//! Counters that belong in memory and that the compiler has kept in a register, as it does with an inlined `count++`.
//!
//! Such an induction blocks no verdict. But its value follows the order of the iterations, and the loop's own text may
//! not show it.

use super::Scope;
use crate::ssa::{Id, Op};

impl Scope<'_> {
    /// Whether an induction starts from a load, and the function stores to that same address.
    pub fn steps_memory(&self) -> bool {
        let ssa = self.ssa;
        let firsts = self.inductions.keys().flat_map(|&phi| self.first_values(phi));
        let behind = ssa.behind(firsts, |id| matches!(ssa[id].op, Op::Phi(_) | Op::ADD | Op::Extend { .. }));
        let is_stored = |load: &Id| {
            let address = ssa.linear(ssa[*load].args[0]);
            ssa.stores.values().any(|&store| {
                ssa.linear(ssa[store].args[0]) == address
                    && ssa.ahead(*load, |id| ssa[id].op != Op::Load).contains(&ssa[store].args[1])
            })
        };
        behind.iter().filter(|&&id| ssa[id].op == Op::Load).any(is_stored)
    }
}
