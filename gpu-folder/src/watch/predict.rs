//! Turns each guess into a test of events, for the arguments of one launch.

use std::sync::Arc;

use super::lanes::{Sum, Tables, Test};
use crate::binding::Binding;
use crate::formula::{Atom, Extents, Formula};
use crate::guess::Role;
use crate::record::Probe;

pub enum Prediction {
    /// The address may be off by a multiple of `slack`, if an earlier loop has moved it.
    Address {
        sum: Sum,
        slack: i64,
    },
    Outcome(Test),
}

/// Most launches change few arguments, so only the predictions that use those are compiled anew.
pub struct Predictions {
    tables: Tables,
    /// For each probe, the inputs that it was compiled for.
    compiled: Vec<Option<Compiled>>,
}

struct Compiled {
    inputs: Vec<(Atom, Option<i64>)>,
    prediction: Option<Arc<Prediction>>,
}

impl Predictions {
    pub fn new(probes: usize) -> Predictions {
        Predictions { tables: Tables::default(), compiled: (0..probes).map(|_| None).collect() }
    }

    pub fn reshape(&mut self, block: [u32; 3]) {
        if self.tables.reshape(block) {
            self.compiled.fill_with(|| None);
        }
    }

    /// Absent if the guess is incomplete.
    pub fn of(&mut self, index: usize, probe: &Probe, binding: &Binding, block: [u32; 3]) -> Option<Arc<Prediction>> {
        let value = |input: &Atom| binding.values.get(input).copied();
        let compiled = &mut self.compiled[index];
        compiled.take_if(|known| known.inputs.iter().any(|(input, old)| value(input) != *old));
        let compile = || {
            let mut inputs = Vec::new();
            let mut add = |atom: &Atom| inputs.extend(atom.is_input().then(|| (atom.clone(), value(atom))));
            probe.guess.testable.iter().for_each(|guess| guess.visit(&mut add));
            Compiled { inputs, prediction: compile(probe, binding, block, &mut self.tables).map(Arc::new) }
        };
        compiled.get_or_insert_with(compile).prediction.clone()
    }
}

fn compile(probe: &Probe, binding: &Binding, block: [u32; 3], tables: &mut Tables) -> Option<Prediction> {
    let guess = probe.guess.testable.as_ref()?;
    if guess.any(&|atom| atom.is_input() && !binding.values.contains_key(atom)) {
        return None;
    }
    let extents = Extents { grid: [u32::MAX; 3], block, ..Extents::default() };
    let formula = extents.tighten(&binding.apply(guess)).replaced(&mut |atom| match atom {
        Atom::Iteration(looped) => {
            Some(Atom::Iteration(probe.loops.iter().position(|it| *it == Some(*looped))?).into())
        }
        _ => None,
    });
    let (moved, known): (Formula, _) = formula.split_by(|atom| matches!(atom, Atom::Trips(_)));
    match probe.guess.role {
        Role::Access(_) => Some(Prediction::Address { sum: tables.sum(&known), slack: moved.content() }),
        Role::Branch => Some(Prediction::Outcome(tables.test(&formula))),
        Role::Indirect => None,
    }
}
