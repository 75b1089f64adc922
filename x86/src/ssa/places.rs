//! Reads and writes operands: registers, promoted slots and memory.

use fold_profile::Operator;
use iced_x86::{Instruction, OpKind, Register};

use super::build::Builder;
use super::{Id, Op};
use crate::flow::{Pointer, Pointers};
use crate::operands;
use crate::registers::{self, FIRST_SLOT, Location, MEMORY};

impl Builder<'_> {
    pub fn pointers(&self) -> Pointers {
        self.instruction.map(|index| self.frame.pointers[index]).unwrap_or_default()
    }

    fn pointer(&mut self, at: Pointer) -> Id {
        let anchor = self.anchor(at.anchor);
        self.with_constant(Operator::Add, anchor, at.offset)
    }

    pub fn address(&mut self, instruction: &Instruction) -> Id {
        let displacement = instruction.memory_displacement64() as i64;
        let mut parts = Vec::new();
        if instruction.memory_segment() == Register::FS {
            parts.push(self.make(Op::Literal(0), []));
        }
        if instruction.memory_base().is_gpr() {
            parts.push(self.read_register(instruction.memory_base()));
        }
        if instruction.memory_index() != Register::None {
            let index = self.read_register(instruction.memory_index());
            let index = if instruction.is_vsib() { self.make(Op::Other, [index]) } else { index };
            parts.push(self.with_constant(Operator::Multiply, index, instruction.memory_index_scale().into()));
        }
        match parts.into_iter().reduce(|sum, part| self.integer(Operator::Add, sum, part)) {
            Some(sum) => self.with_constant(Operator::Add, sum, displacement),
            None => self.make(Op::Constant(displacement), []),
        }
    }

    /// The upper half of a 32-bit register comes with it, since whatever uses that is cut to 32 bits again.
    pub fn read_register(&mut self, register: Register) -> Id {
        if let Some(at) = self.pointers().of(register) {
            return self.pointer(at);
        }
        let Some(location) = registers::location(register) else { return self.make(Op::Entry, []) };
        let whole = self.get(location);
        match register.size() {
            1 if (Register::AH..=Register::BH).contains(&register) => self.make(Op::Other, [whole]),
            bytes @ (1 | 2) => self.make(Op::Extend { bits: 8 * bytes as u8, signed: false }, [whole]),
            _ => whole,
        }
    }

    pub fn read(&mut self, instruction: &Instruction, operand: u32) -> Id {
        match instruction.op_kind(operand) {
            OpKind::Register => self.read_register(instruction.op_register(operand)),
            OpKind::Memory => self.load(instruction),
            _ => self.make(Op::Constant(immediate(instruction, operand).unwrap_or(0)), []),
        }
    }

    /// The slots that the memory operand covers, if it is promoted.
    fn slots(&self, instruction: &Instruction) -> Option<std::ops::Range<Location>> {
        let first = self.frame.promoted(self.graph, self.instruction?)?;
        let later = &self.frame.slots[usize::from(first - FIRST_SLOT)..];
        let end = later[0].at.plus(instruction.memory_size().size().max(1) as i64);
        Some(first..first + later.iter().take_while(|slot| slot.at < end).count() as Location)
    }

    fn load(&mut self, instruction: &Instruction) -> Id {
        if let Some(slots) = self.slots(instruction) {
            let mut parts: Vec<_> = slots.map(|slot| self.get(slot)).collect();
            let (first, bytes) = (parts[0], instruction.memory_size().size());
            parts.retain(|&part| self.ssa[part].op != Op::Shuffle || self.ssa[part].args != [first]);
            return match parts[..] {
                [whole] if bytes < 4 => self.make(Op::Extend { bits: 8 * bytes as u8, signed: false }, [whole]),
                [whole] => whole,
                _ => self.make(Op::Shuffle, parts),
            };
        }
        if operands::is_fixed(instruction, self.image) {
            return self.make(Op::Literal(instruction.memory_displacement64()), []);
        }
        let mut args = vec![self.address(instruction), self.get(MEMORY)];
        args.extend(self.mask(instruction));
        let load = self.make(Op::Load, args);
        self.ssa.loads.extend(self.instruction.map(|index| (index, load)));
        load
    }

    /// The low 32 bits.
    fn narrowed(&mut self, value: Id) -> Id {
        let narrow = Op::Extend { bits: 32, signed: false };
        match self.ssa[value].op {
            Op::Constant(constant) if constant as u64 >> 32 == 0 => value,
            op if op == narrow => value,
            _ => self.make(narrow, [value]),
        }
    }

    pub fn write_register(&mut self, register: Register, mut value: Id) {
        let Some(location) = registers::location(register) else { return };
        match register.size() {
            _ if !register.is_gpr() => {}
            4 => value = self.narrowed(value),
            bytes @ (1 | 2) => {
                let is_high = (Register::AH..=Register::BH).contains(&register);
                let old = self.get(location);
                value = self.make(if is_high { Op::Other } else { Op::Merge { bits: 8 * bytes as u8 } }, [value, old]);
            }
            _ => {}
        }
        self.set(location, value);
    }

    pub fn write(&mut self, instruction: &Instruction, operand: u32, value: Id) {
        if instruction.op_kind(operand) == OpKind::Register {
            return self.write_register(instruction.op_register(operand), value);
        }
        if let Some(slots) = self.slots(instruction) {
            if self.frame.slots[usize::from(slots.start - FIRST_SLOT)].is_outgoing {
                self.make(Op::Escape, [value]);
            }
            let is_integer = !(0..instruction.op_count()).any(|it| instruction.op_register(it).is_vector_register());
            let value = match instruction.memory_size().size() {
                4 if is_integer => self.narrowed(value),
                _ => value,
            };
            for slot in slots.clone() {
                let part = if slot == slots.start { value } else { self.make(Op::Shuffle, [value]) };
                self.set(slot, part);
            }
            return;
        }
        let mut args = vec![self.address(instruction), value];
        args.extend(self.mask(instruction));
        let store = self.make(Op::Store, args);
        self.ssa.stores.extend(self.instruction.map(|index| (index, store)));
        self.set(MEMORY, store);
    }
}

pub(super) fn immediate(instruction: &Instruction, operand: u32) -> Option<i64> {
    instruction.try_immediate(operand).ok().filter(|_| operand < instruction.op_count()).map(|bits| {
        match instruction.op_kind(operand) {
            OpKind::Immediate32 => (bits as i32).into(),
            _ => bits as i64,
        }
    })
}
