//! A function's data flow, as values that are each defined once.
//!
//! Registers, flags and promoted stack slots all dissolve into one graph. A copy makes no new value, so what a loop
//! carries is exactly the live [`Op::Phi`]s of its header, wherever the compiler keeps them. Only the operations that
//! tell inductions and reductions from recurrences are modelled. The rest are [`Op::Other`], with all that they read.

mod build;
mod lanes;
mod linear;
mod lower;
mod lower_vector;
mod mnemonics;
mod names;
mod places;
mod prune;
mod shuffles;

use fold_folder::facts::Anchor;
use fold_profile::Operator;
use iced_x86::{ConditionCode, Mnemonic};
use rustc_hash::FxHashMap;

pub(crate) use self::lanes::{Lanes, low_bytes};
pub(crate) use self::linear::Linear;
pub(crate) use self::mnemonics::{input_element, is_shuffle, result_element};
pub(crate) use self::names::Names;
use crate::flow::Graph;
use crate::registers::{ARGUMENTS, Location, MEMORY};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    /// What a location held when the function was entered.
    Entry,
    /// What a call has left in a register.
    Undefined,
    Constant(i64),
    /// The constant at this address.
    Literal(u64),
    /// The address that frame offsets count from.
    Anchor(Anchor),
    /// One argument for each predecessor of its node.
    Phi(Location),
    /// What a register held before a call that may have changed it. Pruning removes these.
    Clobbered,
    Extend {
        bits: u8,
        signed: bool,
    },
    /// The low bits of the first argument, and the others of the second.
    Merge {
        bits: u8,
    },
    /// Of two scalars or vectors.
    Arithmetic {
        operator: Operator,
        is_float: bool,
    },
    /// The same number in another format.
    Convert,
    /// Lanes of its arguments, rearranged.
    Shuffle,
    /// The flags of the first argument less the second, or a mask of the lanes where the first is the greater.
    Compare,
    /// Of flags, as a number.
    Condition(ConditionCode),
    /// If the first argument says so the second, else the third. A mask has no condition code.
    Select(ConditionCode),
    /// The address, the state of memory, and perhaps a mask.
    Load,
    /// The address, the data, and perhaps a mask. It is also the new state of memory.
    Store,
    Branch(ConditionCode),
    /// One argument for each of [`ARGUMENTS`], which the callee may or may not use, and perhaps the target.
    Call,
    /// Of a call.
    Result,
    /// Its arguments leave the function's sight.
    Escape,
    /// A return of unknown type, with all the registers that may hold the result.
    Return,
    Other,
}

impl Op {
    pub const ADD: Op = Op::Arithmetic { operator: Operator::Add, is_float: false };
    pub const MULTIPLY: Op = Op::Arithmetic { operator: Operator::Multiply, is_float: false };

    fn has_effect(self) -> bool {
        matches!(self, Op::Store | Op::Branch(_) | Op::Call | Op::Escape | Op::Return)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub op: Op,
    pub args: Vec<Id>,
    pub node: usize,
    pub instruction: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Liveness {
    Dead,
    /// Only a callee may use it.
    Passed,
    Used,
}

pub(crate) struct Ssa {
    values: Vec<Value>,
    liveness: Vec<Liveness>,
    /// The live values that have each as an argument.
    users: Vec<Vec<Id>>,
    /// By instruction.
    pub loads: FxHashMap<usize, Id>,
    pub stores: FxHashMap<usize, Id>,
    /// For each node, its live phis other than that of memory.
    pub phis: Vec<Vec<Id>>,
    /// For each node, the branch or call that ends it.
    pub ends: Vec<Option<Id>>,
    /// For each node, what the locations that are read later hold at its start.
    pub at_start: Vec<Vec<(Location, Id)>>,
    /// For each location, the addresses from which it holds a value, in order.
    contents: Vec<Vec<(u64, Id)>>,
    /// For each node, whether it starts a loop.
    is_header: Vec<bool>,
    /// For each instruction, what it does and its immediate.
    codes: Vec<(Mnemonic, u8)>,
}

impl std::ops::Index<Id> for Ssa {
    type Output = Value;

    fn index(&self, id: Id) -> &Value {
        &self.values[id.0 as usize]
    }
}

impl Ssa {
    pub fn users(&self, id: Id) -> &[Id] {
        &self.users[id.0 as usize]
    }

    pub fn liveness(&self, id: Id) -> Liveness {
        self.liveness[id.0 as usize]
    }

    /// The arguments that a value is computed from: neither the state of memory, nor registers that a callee may use.
    pub fn inputs(&self, id: Id) -> impl Iterator<Item = Id> {
        let value = &self[id];
        let is_input = move |&(index, _): &(usize, &Id)| match value.op {
            Op::Load => index != 1,
            Op::Call => index >= ARGUMENTS.len(),
            op => op != Op::Phi(MEMORY),
        };
        value.args.iter().enumerate().filter(is_input).map(|(_, &arg)| arg)
    }

    /// Whether an instruction of `node` before its last sets `location`.
    pub fn is_written_in(&self, graph: &Graph, node: usize, location: Location) -> bool {
        let written = graph.nodes[node].address + 1..graph.last(node).map_or(0, |last| last.ip());
        self.contents[usize::from(location)].iter().any(|(from, _)| written.contains(from))
    }

    /// Without changes of width.
    pub fn stripped(&self, mut id: Id) -> Id {
        while matches!(self[id].op, Op::Extend { .. } | Op::Convert) {
            id = self[id].args[0];
        }
        id
    }

    pub fn constant(&self, id: Id) -> Option<i64> {
        if let Op::Constant(constant) = self[self.stripped(id)].op { Some(constant) } else { None }
    }

    /// `start` and what it is computed from, as far as `goes_on` allows to look behind each.
    pub fn behind(&self, start: impl IntoIterator<Item = Id>, mut goes_on: impl FnMut(Id) -> bool) -> Vec<Id> {
        let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        let mut pending = Vec::from_iter(start);
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                found.push(id);
                if goes_on(id) {
                    pending.extend(self.inputs(id));
                }
            }
        }
        found
    }

    /// `start` and what is computed from it, as far as `goes_on` allows to look past each.
    pub fn ahead(&self, start: Id, mut goes_on: impl FnMut(Id) -> bool) -> Vec<Id> {
        let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                found.push(id);
                if id == start || (!self[id].op.has_effect() && goes_on(id)) {
                    pending.extend(self.users(id));
                }
            }
        }
        found
    }
}
