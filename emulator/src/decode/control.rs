//! Chooses how to decode each instruction, and decodes branches and calls.

use fold_ptx::{Instruction, Operand};

use super::builder::{Builder, Symbol};
use super::{Builtin, Call, Callee, Kind, Meeting, Place, Special};
use crate::rows::Slot;

impl Builder<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let kind = match (instruction.opcode.as_str(), &instruction.operands[..]) {
            ("ld" | "ldu" | "st", _) if !instruction.has("async") && !instruction.has("bulk") => {
                return self.load_or_store(instruction);
            }
            ("atom" | "red", _) => return self.atomic(instruction),
            ("cp", _) => return self.copy(instruction),
            ("mbarrier", _) => return self.memory_barrier(instruction),
            ("bar" | "barrier", _) if !instruction.has("warp") => Kind::Barrier(self.barrier(instruction)?.into()),
            ("bar" | "shfl" | "vote" | "match" | "redux" | "elect", _) => {
                Kind::Collective(self.collective(instruction)?.into())
            }
            ("bra", [Operand::Label(target)]) => {
                Kind::Branch { target: *target, join: self.meeting(), is_observed: instruction.guard.is_some() }
            }
            ("ret", []) => {
                Kind::Branch { target: self.body.instructions.len(), join: self.meeting(), is_observed: false }
            }
            ("brx", [index, Operand::Labels(targets)]) => {
                Kind::Switch { index: self.source(index)?, targets: targets[..].into(), join: self.meeting() }
            }
            ("call", operands) => Kind::Call(self.call(operands)?.into()),
            ("exit", _) => Kind::Exit,
            ("trap" | "brkpt", _) => Kind::Trap,
            ("membar" | "fence" | "nanosleep", _) => Kind::Pause,
            ("activemask", [target]) => Kind::Special(Special::ActiveLanes, self.target(target)?),
            ("prefetch" | "prefetchu" | "applypriority" | "discard" | "createpolicy", _) => Kind::Nothing,
            ("pmevent" | "griddepcontrol" | "setmaxnreg", _) => Kind::Nothing,
            _ => return self.value(instruction),
        };
        self.emit(kind)
    }

    fn meeting(&self) -> Meeting {
        let position = self.flow.reconvergence(self.position);
        let is_outside =
            |id| position == self.body.instructions.len() || !self.flow.loops_around(position).contains(id);
        Meeting { position, is_after_loop: self.flow.loops_around(self.position).last().is_some_and(is_outside) }
    }

    fn call(&mut self, operands: &[Operand]) -> Option<Call> {
        let (results, rest) = match operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            _ => (&[][..], operands),
        };
        let callee = match rest.first()? {
            Operand::Symbol(name, _) => self.callee(name)?,
            pointer => Callee::Pointer(self.source(pointer)?),
        };
        let arguments = if let Some(Operand::List(arguments)) = rest.get(1) { &arguments[..] } else { &[] };
        Some(Call { callee, arguments: self.places(arguments)?, results: self.places(results)?, caller: self.routine })
    }

    fn callee(&self, name: &str) -> Option<Callee> {
        let function = self.unit.by_name.get(name);
        if let Some(routine) = self.unit.functions.iter().position(|it| Some(it) == function).filter(|&it| it != 0) {
            return Some(Callee::Routine(routine));
        }
        Some(Callee::Builtin(match name {
            "vprintf" => Builtin::Print,
            "__assertfail" => Builtin::Assert,
            "malloc" => Builtin::Malloc,
            "free" => Builtin::Free,
            _ => return None,
        }))
    }

    fn places(&mut self, operands: &[Operand]) -> Option<Box<[Place]>> {
        let place = |operand: &Operand| match operand {
            Operand::Symbol(name, _) if let Some(Symbol::Frame { offset, bytes }) = self.symbol(name) => {
                Some(Place::Frame { offset, bytes })
            }
            Operand::Sink => Some(Place::Register(Slot::ZERO)),
            _ => self.source(operand).map(Place::Register),
        };
        operands.iter().map(place).collect()
    }
}
