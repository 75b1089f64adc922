//! Tells a load that the compiler keeps for the next iteration from a variable that the source carries.
//!
//! `out[i] = in[i] - in[i - 1]` and a loop that remembers `previous = in[i]` can compile to the same instructions. A
//! carried value is the compiler's only if it is made of loads, starts from loads of the same arrays, is not stored
//! into these, and has no variable bound to it.

use std::collections::BTreeSet;

use super::Scope;
use crate::ssa::{Id, Op};

/// A smaller constant is no address.
const LOWEST_ADDRESS: i64 = 1 << 16;
/// Constant addresses this close are taken to be in one array.
const NEARBY: u64 = 256;

/// What addresses are offsets from.
#[derive(Default)]
pub(super) struct Bases {
    values: BTreeSet<Id>,
    constants: Vec<i64>,
    statics: BTreeSet<String>,
}

impl Scope<'_> {
    /// If `phi` looks like a kept load, the values that it is passed on through.
    pub fn as_kept(&self, phi: Id) -> Option<Vec<Id>> {
        let ssa = self.ssa;
        if self.is_reloaded(phi) {
            return Some(vec![phi]);
        }
        let goes_on =
            |id: Id| id != phi && self.holds(id) && ssa[id].op != Op::Load && !self.inductions.contains_key(&id);
        let made_of = ssa.behind(self.next_values(phi), goes_on);
        // Several kept loads may share a vector, and move through its lanes.
        let only_moves = ssa
            .ahead(phi, |id| made_of.contains(&id))
            .into_iter()
            .all(|id| id == phi || !made_of.contains(&id) || ssa[id].op == Op::Shuffle);
        let is_opaque = |&id: &Id| (id == phi && !only_moves) || (self.holds(id) && ssa[id].op == Op::Result);
        let loads =
            |all: &[Id]| self.bases(all.iter().filter(|&&id| ssa[id].op == Op::Load).map(|&id| ssa[id].args[0]));
        let first = loads(&ssa.behind(self.first_values(phi), |id| ssa[id].op != Op::Load));
        let next = loads(&made_of.iter().copied().filter(|&id| self.holds(id)).collect::<Vec<_>>());
        let is_copy =
            |id: Id| id != phi && self.holds(id) && matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. } | Op::Shuffle);
        let mut passed = ssa.behind(self.next_values(phi), is_copy);
        let is_widened = |id: Id| matches!(ssa[id].op, Op::Extend { .. });
        let copies: Vec<_> = passed.iter().flat_map(|&id| ssa.ahead(id, is_widened)).collect();
        let is_data = |store: Id| {
            passed.contains(&ssa[store].args[1])
                || (is_widened(ssa[store].args[1]) && copies.contains(&ssa[store].args[1]))
        };
        let stores = copies.iter().copied().filter(|&id| ssa[id].op == Op::Store && is_data(id));
        let is_forwarded = self.bases(stores.map(|store| ssa[store].args[0])).meets(&first);
        passed.push(phi);
        let addresses =
            made_of.iter().filter(|&&id| self.holds(id) && ssa[id].op == Op::Load).map(|&id| ssa[id].args[0]);
        let is_chased = ssa.behind(addresses, |id| self.holds(id) && !self.is_header_phi(id)).contains(&phi);
        let is_sound =
            !made_of.iter().any(is_opaque) && !is_chased && !is_forwarded && self.continues(phi) != Some(false);
        (is_sound && first.meets(&next)).then_some(passed)
    }

    /// If `phi` starts as one load and goes on as another: whether the first reads the second's array.
    fn continues(&self, phi: Id) -> Option<bool> {
        let ssa = self.ssa;
        let only_load = |mut values: Vec<Id>| {
            values.pop().map(|id| ssa.stripped(id)).filter(|&id| values.is_empty() && ssa[id].op == Op::Load)
        };
        let (first, next) = (only_load(self.first_values(phi).collect())?, only_load(self.next_values(phi).collect())?);
        let stride = self.stride(ssa[next].args[0])?;
        let gap = self.at_start(ssa.linear(ssa[next].args[0])).plus(-1, &ssa.linear(ssa[first].args[0]));
        gap.as_constant().map(|gap| gap.unsigned_abs() <= stride.unsigned_abs())
    }

    pub(super) fn bases(&self, addresses: impl Iterator<Item = Id>) -> Bases {
        let (ssa, mut bases) = (self.ssa, Bases::default());
        let is_sum = |id: Id| matches!(ssa[id].op, Op::ADD | Op::Phi(_) | Op::Load);
        for id in ssa.behind(addresses, is_sum) {
            match ssa[id].op {
                Op::Constant(constant) if constant >= LOWEST_ADDRESS => {
                    bases.constants.push(constant);
                    bases.statics.extend(self.function.image.and_then(|image| image.static_at(constant as u64)));
                }
                Op::Entry | Op::Result | Op::Anchor(_) | Op::Literal(_) | Op::Other => drop(bases.values.insert(id)),
                _ => {}
            }
        }
        bases
    }
}

impl Bases {
    pub fn meets(&self, other: &Bases) -> bool {
        let is_near = |one: &i64| other.constants.iter().any(|other| one.abs_diff(*other) < NEARBY);
        !self.values.is_disjoint(&other.values)
            || !self.statics.is_disjoint(&other.statics)
            || self.constants.iter().any(is_near)
    }
}
