//! Describes every address of a counted loop by a formula, so that the loop can run without logging.

use fold_folder::facts::{self, Formula, Shape};
use iced_x86::{FlowControl, Register};
use rustc_hash::FxHashMap;

use super::Scope;
use crate::Probe;
use crate::flow::{Pointer, Pointers};
use crate::registers::{self, FIRST_SLOT, Location};
use crate::ssa::{Id, Op};

/// A summary logs at most this many words on the way in.
const MAX_WORDS: usize = 24;
const MAX_FORMULAS: usize = 1000;

pub(crate) struct Summarised {
    pub facts: facts::Summary,
    pub entry: Vec<Probe>,
    pub exit: Probe,
    /// For each operand of the loop, in order, its index and the formula of its address.
    pub addresses: Vec<(usize, u32)>,
    /// In one iteration.
    pub instructions: u32,
}

struct Writer<'a> {
    scope: &'a Scope<'a>,
    pointers: Pointers,
    entry: Vec<Probe>,
    formulas: Vec<Formula>,
    /// For each formula, whether it changes from one iteration to the next.
    moves: Vec<bool>,
    known: FxHashMap<(Id, u8, Option<Id>), u32>,
}

impl Scope<'_> {
    pub fn summarise(&self) -> Option<Summarised> {
        let (function, graph, machine) = (self.function, self.function.graph, self.machine);
        let (&[(exit, _)], &[latch], false) = (&machine.exits[..], &machine.latches[..], machine.has_children) else {
            return None;
        };
        let nodes = self.own_nodes();
        let always_runs = |node: usize| function.forest.always_runs(self.index, node);
        let instructions = nodes.iter().flat_map(|&node| graph.nodes[node].instructions.clone());
        let pointers = function.frame.pointers[instructions.clone().next()?];
        let is_plain = |index: usize| {
            let flow = graph.instructions[index].flow_control();
            matches!(flow, FlowControl::Next | FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch)
                && graph.instructions[index].mnemonic() != iced_x86::Mnemonic::Pause
                && function.frame.pointers[index].rsp == pointers.rsp
        };
        let tests_first = exit == machine.header && exit != latch && function.operands_in(exit).is_empty();
        let is_closed = nodes.iter().all(|&node| !graph.nodes[node].is_enterable);
        ((exit == latch || tests_first) && is_closed && instructions.clone().all(is_plain)).then_some(())?;

        let mut writer = Writer {
            scope: self,
            pointers,
            entry: Vec::new(),
            formulas: Vec::new(),
            moves: Vec::new(),
            known: FxHashMap::default(),
        };
        let (counter, counter_bits, exit) = writer.counter(tests_first)?;
        let mut addresses = Vec::new();
        for (node, index) in nodes.iter().flat_map(|&node| function.operands_in(node).map(move |index| (node, index))) {
            let operand =
                Some(&function.operands[index]).filter(|it| it.shape == Shape::Contiguous && always_runs(node))?;
            addresses.push((index, writer.formula(self.ssa[function.value_of(operand)?].args[0], 64, None)?));
        }
        let instructions = instructions.filter(|&index| always_runs(graph.node_of[index])).count() as u32;
        let facts = facts::Summary { formulas: writer.formulas, counter, counter_bits };
        Some(Summarised { facts, entry: writer.entry, exit, addresses, instructions })
    }
}

impl Writer<'_> {
    /// An induction that tells how often the loop ran: its formula, its bits, and where it is at the exit.
    fn counter(&mut self, tests_first: bool) -> Option<(u32, u32, Probe)> {
        let (scope, ssa) = (self.scope, self.scope.ssa);
        let counters = scope.inductions.iter().filter_map(|(&phi, step)| {
            let Op::Phi(location) = ssa[phi].op else { return None };
            let is_kept = !tests_first || !ssa.is_written_in(scope.function.graph, scope.machine.header, location);
            (!registers::is_vector(location) && is_kept && step.as_constant() != Some(0)).then_some((
                step.as_constant().is_none(),
                phi,
                location,
            ))
        });
        // A step that is not a constant may be 0.
        let (false, phi, location) = counters.min()? else { return None };
        let bits = self.bits(phi);
        let first = self.induction(phi, bits)?;
        Some((first, bits.into(), self.probe(location, bits)?))
    }

    /// Whether an induction wraps around at 32 or at 64 bits.
    fn bits(&self, phi: Id) -> u8 {
        let (scope, ssa) = (self.scope, self.scope.ssa);
        let own = ssa.ahead(phi, |id| scope.holds(id));
        let path = ssa.behind(scope.next_values(phi), |id| id != phi && own.contains(&id));
        if path.iter().any(|&id| own.contains(&id) && matches!(ssa[id].op, Op::Extend { .. })) { 32 } else { 64 }
    }

    fn push(&mut self, formula: Formula, moves: bool) -> Option<u32> {
        let known = self.formulas.iter().position(|other| *other == formula);
        if known.is_none() {
            self.formulas.push(formula);
            self.moves.push(moves);
        }
        Some(known.unwrap_or(self.formulas.len() - 1) as u32).filter(|_| self.formulas.len() < MAX_FORMULAS)
    }

    fn word(&mut self, probe: Probe) -> Option<u32> {
        if !self.entry.contains(&probe) {
            self.entry.push(probe);
        }
        let index = self.entry.iter().position(|other| *other == probe).filter(|&index| index < MAX_WORDS)?;
        self.push(Formula::Word(index as u32), false)
    }

    fn base_of(&self, at: Pointer) -> Option<(Register, i64)> {
        [Register::RSP, Register::RBP].into_iter().find_map(|register| {
            let base = self.pointers.of(register).filter(|base| base.anchor == at.anchor)?;
            Some((register, at.offset - base.offset))
        })
    }

    fn probe(&self, location: Location, bits: u8) -> Option<Probe> {
        let Some(slot) = location.checked_sub(FIRST_SLOT) else {
            return registers::register(location).filter(|register| register.is_gpr()).map(Probe::Register);
        };
        let (base, displacement) = self.base_of(self.scope.function.frame.slots[usize::from(slot)].at)?;
        Some(Probe::Slot { base, displacement: displacement.try_into().ok()?, bytes: if bits <= 32 { 4 } else { 8 } })
    }

    fn induction(&mut self, phi: Id, bits: u8) -> Option<u32> {
        let Op::Phi(location) = self.scope.ssa[phi].op else { return None };
        let first = self.word(self.probe(location, bits)?)?;
        let step = match self.scope.inductions[&phi].as_constant() {
            Some(step) => self.push(Formula::Constant(step), false)?,
            None => self.formula(self.scope.next_values(phi).next()?, bits, Some(phi))?,
        };
        self.push(Formula::Induction { first, step }, true)
    }

    /// A formula that has the low `bits` bits of `id`, if `zeroed` were 0.
    fn formula(&mut self, id: Id, bits: u8, zeroed: Option<Id>) -> Option<u32> {
        if let Some(&known) = self.known.get(&(id, bits, zeroed)) {
            return Some(known);
        }
        let (scope, value) = (self.scope, &self.scope.ssa[id]);
        let held = scope.ssa.at_start[scope.machine.header].iter().filter(|&&(_, held)| held == id && !scope.holds(id));
        let probe = held
            .filter_map(|&(location, _)| self.probe(location, bits))
            .min_by_key(|probe| matches!(probe, Probe::Slot { .. }));
        let formula = match (value.op, probe) {
            _ if Some(id) == zeroed => self.push(Formula::Constant(0), false),
            (Op::Constant(constant), _) => self.push(Formula::Constant(constant), false),
            (_, Some(probe)) => self.word(probe),
            (Op::Anchor(anchor), _) => {
                let (base, displacement) = self.base_of(Pointer { anchor, offset: 0 })?;
                let sum =
                    Formula::Add(self.word(Probe::Register(base))?, self.push(Formula::Constant(displacement), false)?);
                self.push(sum, false)
            }
            _ if !scope.holds(id) => None,
            (Op::Phi(_), _) if scope.inductions.contains_key(&id) => {
                let own_bits = self.bits(id);
                let value = self.induction(id, own_bits)?;
                if own_bits < bits { self.narrowed(id, value) } else { Some(value) }
            }
            (Op::Extend { bits: kept, .. }, _) if kept >= bits => self.formula(value.args[0], bits, zeroed),
            (Op::Extend { bits, signed }, _) => {
                let value = self.formula(value.args[0], bits, zeroed)?;
                self.push(Formula::Extend { value, bits: bits.into(), signed }, self.moves[value as usize])
            }
            (Op::ADD | Op::MULTIPLY, _) => {
                let (one, other) =
                    (self.formula(value.args[0], bits, zeroed)?, self.formula(value.args[1], bits, zeroed)?);
                let moving = [one, other].iter().filter(|&&index| self.moves[index as usize]).count();
                let formula =
                    if value.op == Op::ADD { Formula::Add(one, other) } else { Formula::Multiply(one, other) };
                self.push(formula, moving > 0).filter(|_| value.op == Op::ADD || moving < 2)
            }
            _ => None,
        }?;
        self.known.insert((id, bits, zeroed), formula);
        Some(formula)
    }

    /// All 64 bits of a 32-bit induction, whose upper half is what its last step left there.
    fn narrowed(&mut self, phi: Id, value: u32) -> Option<u32> {
        let Op::Extend { bits: 32, signed } = self.scope.ssa[self.scope.next_values(phi).next()?].op else {
            return None;
        };
        self.push(Formula::Extend { value, bits: 32, signed }, true)
    }
}
