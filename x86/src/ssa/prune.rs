//! Removes the values that nothing needs, and the phis that choose nothing.

use rustc_hash::FxHashMap;

use super::{Id, Liveness, Op, Ssa};
use crate::registers::MEMORY;

const ALL_BITS: u8 = 64;
/// If the phis have not settled after this many rounds, they all stay.
const MAX_ROUNDS: usize = 24;

impl Ssa {
    /// `rank` has each node's position in reverse postorder.
    pub(super) fn prune(&mut self, rank: &[usize]) {
        let demands = self.demands();
        let mut aliases: Vec<_> = (0..self.values.len() as u32).map(Id).collect();
        for (index, value) in self.values.iter_mut().enumerate() {
            match value.op {
                // Compiled code uses a register after a call only if it knows that the callee keeps it.
                Op::Clobbered if demands[index] > 0 => aliases[index] = value.args[0],
                Op::Clobbered => (value.op, value.args) = (Op::Undefined, Vec::new()),
                Op::Merge { bits } if demands[index] <= bits => {
                    value.op = Op::Extend { bits, signed: false };
                    value.args.truncate(1);
                }
                _ => {}
            }
        }
        while self.remove_trivial_phis(&mut aliases) {}
        self.merge_equal_phis(&mut aliases, rank);
        let args = self.values.iter_mut().flat_map(|value| &mut value.args);
        let held = self.at_start.iter_mut().flatten().map(|(_, id)| id);
        for id in args.chain(held).chain(self.contents.iter_mut().flatten().map(|(_, id)| id)) {
            *id = resolve(&mut aliases, *id);
        }
        self.contents.iter_mut().for_each(|contents| contents.sort_by_key(|&(address, _)| address));
        self.find_users();
    }

    /// For each value, how many of its low bits something certainly uses.
    fn demands(&self) -> Vec<u8> {
        let mut demands = vec![0; self.values.len()];
        let mut pending: Vec<_> = self.effects().map(|id| (id, ALL_BITS)).collect();
        while let Some((id, demand)) = pending.pop() {
            if demands[id.0 as usize] >= demand {
                continue;
            }
            demands[id.0 as usize] = demand;
            let value = &self[id];
            let passed_on = match value.op {
                Op::Extend { bits, .. } => demand.min(bits),
                Op::Merge { bits } if demand <= bits => {
                    pending.push((value.args[0], demand));
                    continue;
                }
                Op::Arithmetic { operator: fold_profile::Operator::And, .. } => {
                    let mask = value.args.iter().find_map(|&arg| self.constant(arg)).unwrap_or(-1);
                    demand.min(64 - mask.leading_zeros() as u8).max(1)
                }
                Op::Arithmetic { is_float: false, .. } | Op::Phi(_) | Op::Clobbered | Op::Select(_) => demand,
                _ => ALL_BITS,
            };
            pending.extend(self.inputs(id).map(|input| (input, passed_on)));
        }
        demands
    }

    fn effects(&self) -> impl Iterator<Item = Id> {
        (0..self.values.len() as u32).map(Id).filter(|&id| self[id].op.has_effect())
    }

    /// Says whether it found any.
    fn remove_trivial_phis(&self, aliases: &mut [Id]) -> bool {
        let mut has_changed = false;
        for id in (0..self.values.len() as u32).map(Id) {
            if !matches!(self[id].op, Op::Phi(_)) || aliases[id.0 as usize] != id {
                continue;
            }
            let (mut only, mut is_trivial, mut undefined) = (None, true, None);
            for &arg in &self[id].args {
                let arg = resolve(aliases, arg);
                undefined = undefined.or(Some(arg).filter(|_| self[arg].op == Op::Undefined));
                // A 32-bit value that is spilled and reloaded stays the same.
                let mut plain = arg;
                while self[plain].op == (Op::Extend { bits: 32, signed: false }) {
                    plain = resolve(aliases, self[plain].args[0]);
                }
                if plain != id {
                    let (first, first_plain) = only.get_or_insert((arg, plain));
                    is_trivial &= *first_plain == plain;
                    *first = if *first == arg { arg } else { plain };
                }
            }
            let source = only.filter(|_| is_trivial).map(|(source, _)| source);
            if let Some(source) = undefined.or(source) {
                aliases[id.0 as usize] = source;
                has_changed = true;
            }
        }
        has_changed
    }

    /// A value that is kept in two places makes cycles of phis that each look like a choice. So assume that a phi equals
    /// its first argument, or an earlier phi with the same arguments, until a round over all of them says otherwise.
    fn merge_equal_phis(&self, aliases: &mut [Id], rank: &[usize]) {
        let all = (0..self.values.len() as u32).map(Id);
        let mut phis: Vec<_> =
            all.filter(|&id| matches!(self[id].op, Op::Phi(_)) && aliases[id.0 as usize] == id).collect();
        phis.sort_by_key(|&phi| rank[self[phi].node]);
        let mut assumed: FxHashMap<Id, Option<Id>> = phis.iter().map(|&phi| (phi, None)).collect();
        for _ in 0..MAX_ROUNDS {
            let (mut has_changed, mut known) = (false, FxHashMap::default());
            for &phi in &phis {
                let mut value = |mut id: Id| loop {
                    id = resolve(aliases, id);
                    match assumed.get(&id) {
                        Some(&equal) => break equal,
                        None if self[id].op == (Op::Extend { bits: 32, signed: false }) => id = self[id].args[0],
                        None => break Some(id),
                    }
                };
                let args: Vec<_> = self[phi].args.iter().map(|&arg| value(arg)).collect();
                let first = args.iter().flatten().next().copied();
                let equal = match args.iter().flatten().all(|&arg| Some(arg) == first) {
                    true => first,
                    false => Some(*known.entry((self[phi].node, args)).or_insert(phi)),
                };
                has_changed |= assumed.insert(phi, equal) != Some(equal);
            }
            if !has_changed {
                for &phi in &phis {
                    // The argument itself still has the change of width that the comparison passed over.
                    let first = self[phi].args.iter().map(|&arg| resolve(aliases, arg)).find(|&arg| {
                        rank[self[arg].node] < rank[self[phi].node] && matches!(self[arg].op, Op::Extend { .. })
                    });
                    let equal = assumed[&phi].unwrap_or(phi);
                    let keeps_width = first.filter(|&first| resolve(aliases, self[first].args[0]) == equal);
                    aliases[phi.0 as usize] = keeps_width.filter(|_| equal != phi).unwrap_or(equal);
                }
                return;
            }
        }
    }

    fn find_users(&mut self) {
        self.liveness = vec![Liveness::Dead; self.values.len()];
        self.users = vec![Vec::new(); self.values.len()];
        for level in [Liveness::Used, Liveness::Passed] {
            let mut pending: Vec<_> = match level {
                Liveness::Used => self.effects().collect(),
                _ => self.effects().flat_map(|id| self[id].args.clone()).collect(),
            };
            while let Some(id) = pending.pop() {
                if self.liveness[id.0 as usize] == Liveness::Dead {
                    self.liveness[id.0 as usize] = level;
                    pending.extend(self.inputs(id));
                }
            }
        }
        for id in (0..self.values.len() as u32).map(Id).filter(|id| self.liveness[id.0 as usize] != Liveness::Dead) {
            let value = &self.values[id.0 as usize];
            for (index, arg) in value.args.iter().enumerate() {
                if value.op != Op::Phi(MEMORY) && (value.op, index) != (Op::Load, 1) {
                    self.users[arg.0 as usize].push(id);
                }
            }
            if matches!(value.op, Op::Phi(location) if location != MEMORY) {
                self.phis[value.node].push(id);
            }
        }
        self.users.iter_mut().for_each(Vec::dedup);
    }
}

fn resolve(aliases: &mut [Id], mut id: Id) -> Id {
    while aliases[id.0 as usize] != id {
        aliases[id.0 as usize] = aliases[aliases[id.0 as usize].0 as usize];
        id = aliases[id.0 as usize];
    }
    id
}
