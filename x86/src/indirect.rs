//! Finds the loads that an address is computed from, as `col[k]` for `x[col[k]]` or `rows[i]` for `rows[i][j]`.
//!
//! A pointer that is only reloaded from one place looks the same here. The folder tells it apart, since it sees where
//! each load went.

use std::collections::VecDeque;

use fold_folder::facts::{self, Effect, Step, Supplier};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::describe::touches;
use crate::function::Function;
use crate::ssa::{Id, Op, Ssa};

/// How many values behind an address are searched.
const EFFORT: usize = 96;

/// Gives each access its suppliers. The touches of the blocks must have their accesses, and be in no summary yet.
pub(crate) fn link(function: &Function, facts: &mut facts::Function) {
    let Function { ssa, operands, .. } = function;
    // Each load or store, with its access and its size.
    let mut described = Vec::new();
    for (node, block) in facts.blocks.iter().enumerate() {
        let plain = operands[function.operands_in(node)].iter().flat_map(|it| touches(it, 0).map(move |own| (it, own)));
        let mut own: Vec<_> =
            block.steps.iter().filter_map(|step| if let Step::Touch(it) = step { Some(it) } else { None }).collect();
        // A load that is cut into parts has a touch for each.
        own.dedup_by(|one, other| one.word == other.word && [one.effect, other.effect] == [Effect::Read; 2]);
        let accesses = own.into_iter().map(|touch| touch.access);
        described.extend(plain.zip(accesses).filter_map(|((operand, touch), access)| {
            let ids = if touch.effect == Effect::Write { &ssa.stores } else { &ssa.loads };
            Some((*ids.get(&operand.instruction)?, (access?, operand.bytes)))
        }));
    }
    let by_value: FxHashMap<_, _> = described.iter().copied().collect();
    for (id, (access, _)) in described {
        let suppliers = &mut facts.accesses[access as usize].suppliers;
        for (load, is_only_offset) in loads_behind(ssa, ssa[id].args[0]) {
            let Some(&(access, bytes)) = by_value.get(&load) else { continue };
            if suppliers.iter().all(|known| known.access != access) {
                suppliers.push(Supplier { access, is_pointer: is_only_offset && bytes == 8 });
            }
        }
    }
}

/// The loads that `address` is computed from, nearest first, and for each whether its value is only added to.
fn loads_behind(ssa: &Ssa, address: Id) -> Vec<(Id, bool)> {
    let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), VecDeque::from([(address, true)]));
    while let Some((id, is_only_offset)) = pending.pop_front().filter(|_| seen.len() < EFFORT) {
        if !seen.insert(id) {
            continue;
        }
        match ssa[id].op {
            Op::Load => found.push((id, is_only_offset)),
            Op::Result | Op::Undefined => {}
            Op::Merge { .. } => pending.push_back((ssa[id].args[0], false)),
            op => {
                let is_only_offset = is_only_offset && matches!(op, Op::ADD | Op::Phi(_));
                pending.extend(ssa.inputs(id).map(|input| (input, is_only_offset)));
            }
        }
    }
    found
}
