//! From integer instructions and calls to values.

use fold_profile::Operator;
use iced_x86::{ConditionCode, FlowControl, Instruction, Mnemonic, OpKind, Register, RflagsBits};

use super::build::{Builder, RESULTS};
use super::places::immediate;
use super::{Id, Op};
use crate::binary::Returns;
use crate::callees::Callee;
use crate::flow::passable;
use crate::registers::{self, ARGUMENTS, CARRY, FIRST_SLOT, FLAGS, Location, MEMORY, RAX, RDX, RSP, X87, XMM0};
use crate::{Exit, roles};

impl Builder<'_> {
    pub fn lower(&mut self, instruction: &Instruction) {
        let is_vector = |operand| {
            let register = instruction.op_register(operand);
            register.is_vector_register() || register.is_k()
        };
        let is_done = match instruction.flow_control() {
            _ if instruction.is_string_instruction() => false,
            FlowControl::Next if (0..instruction.op_count()).any(is_vector) => self.lower_vector(instruction),
            FlowControl::Next => self.lower_integer(instruction),
            _ => self.lower_control(instruction),
        };
        if !is_done {
            self.lower_other(instruction);
        }
    }

    fn lower_control(&mut self, instruction: &Instruction) -> bool {
        match instruction.flow_control() {
            FlowControl::ConditionalBranch | FlowControl::IndirectBranch
                if self.graph.nodes[self.node].callee.is_none() =>
            {
                let inputs = self.all_inputs(instruction);
                self.ssa.ends[self.node] = Some(self.make(Op::Branch(instruction.condition_code()), inputs));
            }
            FlowControl::Return => {
                let results: &[Location] = match self.returns {
                    Returns::Nothing => &[],
                    Returns::Integer => &[RAX],
                    Returns::Float => &[XMM0],
                    Returns::Other => &[RAX, RDX, XMM0, XMM0 + 1],
                };
                let x87 = (self.pointers().x87 > 0).then_some(&X87);
                let results: Vec<_> = results.iter().chain(x87).map(|&location| self.get(location)).collect();
                self.make(if self.returns == Returns::Other { Op::Return } else { Op::Escape }, results);
            }
            _ if instruction.mnemonic() == Mnemonic::Syscall => {
                let arguments = [RAX, 7, 6, RDX].map(|location| self.get(location));
                let call = self.make(Op::Escape, arguments);
                let result = self.make(Op::Result, [call]);
                [RAX, 1, 11, MEMORY].into_iter().for_each(|location| self.set(location, result));
            }
            _ => {}
        }
        true
    }

    /// The node ends by calling `callee`, or by jumping to it.
    pub fn call(&mut self, callee: &Callee) {
        let operator = callee.name.as_deref().and_then(roles::operator);
        let operator = operator.filter(|_| self.graph.nodes[self.node].exit == Exit::Call);
        let extremum = operator.map(|operator| {
            let both = [self.get(XMM0), self.get(XMM0 + 1)];
            self.make(Op::Arithmetic { operator, is_float: true }, both)
        });
        let unused = self.make(Op::Undefined, []);
        let passed = callee.reads & passable(self.graph, self.node);
        let is_passed = |location: Location| passed >> location & 1 == 1 && operator.is_none();
        let mut args = ARGUMENTS.map(|location| if is_passed(location) { self.get(location) } else { unused }).to_vec();
        let instruction = self.instruction.map(|index| self.graph.instructions[index]);
        let indirect = instruction.filter(|it| matches!(it.op0_kind(), OpKind::Register | OpKind::Memory));
        args.extend(indirect.map(|instruction| self.read(&instruction, 0)));
        let first = Some(args[0]).filter(|_| callee.name.as_deref().is_some_and(roles::returns_first_argument));
        let call = self.make(Op::Call, args);
        self.ssa.ends[self.node] = Some(call);
        let second = Some(unused).filter(|_| callee.name.as_deref().is_some_and(roles::has_one_result));
        for location in RESULTS.into_iter().filter(|location| callee.changes >> location & 1 == 1) {
            let known = match location {
                XMM0 => extremum,
                RAX => first,
                RDX => second,
                _ => second.filter(|_| location == XMM0 + 1),
            };
            let result = known.unwrap_or_else(|| self.make(Op::Result, [call]));
            self.set(location, result);
        }
        self.set(MEMORY, call);
    }

    fn lower_integer(&mut self, instruction: &Instruction) -> bool {
        use Mnemonic::*;
        let count = instruction.op_count();
        let is_self = count == 2
            && instruction.op1_kind() == OpKind::Register
            && instruction.op0_register() == instruction.op1_register();
        let binary = |builder: &mut Self, operator| {
            let (one, other) =
                (builder.read(instruction, count.saturating_sub(2)), builder.read(instruction, count - 1));
            builder.integer(operator, one, other)
        };
        let result = match instruction.mnemonic() {
            Nop | Endbr64 | Pause | Leave | Vzeroupper | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchnta
            | Prefetchw => {
                return true;
            }
            Push => {
                let pushed = self.read(instruction, 0);
                self.make(Op::Escape, [pushed]);
                return true;
            }
            Cdqe | Cwde => {
                let (old, bits) = (self.get(RAX), if instruction.mnemonic() == Cdqe { 32 } else { 16 });
                let extended = self.make(Op::Extend { bits, signed: true }, [old]);
                self.write_register(if bits == 32 { Register::RAX } else { Register::EAX }, extended);
                return true;
            }
            Xchg if !instruction.op_kinds().any(|kind| kind == OpKind::Memory) => {
                let (one, other) = (self.read(instruction, 0), self.read(instruction, 1));
                self.write(instruction, 0, other);
                self.write(instruction, 1, one);
                return true;
            }
            Cmp | Test => {
                let compared = match instruction.mnemonic() {
                    Cmp => [self.read(instruction, 0), self.read(instruction, 1)],
                    _ if is_self => [self.read(instruction, 0), self.make(Op::Constant(0), [])],
                    _ => [binary(self, Operator::And), self.make(Op::Constant(0), [])],
                };
                self.compare(instruction, compared);
                return true;
            }
            Xor | Sub if is_self => self.make(Op::Constant(0), []),
            Or if immediate(instruction, 1) == Some(-1) => self.make(Op::Constant(-1), []),
            Sbb if is_self => {
                let carry = self.get(CARRY);
                self.make(Op::Condition(ConditionCode::b), [carry])
            }
            Pop => self.make(Op::Result, []),
            Mov | Movzx | Movnti => self.read(instruction, 1),
            Movsx | Movsxd => {
                let narrow = self.read(instruction, 1);
                self.make(Op::Extend { bits: operand_bits(instruction, 1), signed: true }, [narrow])
            }
            Lea => self.address(instruction),
            Add => binary(self, Operator::Add),
            And => binary(self, Operator::And),
            Or => binary(self, Operator::Or),
            Xor => binary(self, Operator::Xor),
            Imul if count > 1 => binary(self, Operator::Multiply),
            Adc | Sbb if immediate(instruction, 1).is_some() => {
                // How compilers count without a branch.
                let (old, carry) = (self.read(instruction, 0), self.get(CARRY));
                let amount = self.make(Op::Condition(ConditionCode::b), [carry]);
                self.integer(Operator::Add, old, amount)
            }
            Sub => {
                let (one, other) = (self.read(instruction, 0), self.read(instruction, 1));
                let negated = self.with_constant(Operator::Multiply, other, -1);
                let difference = self.integer(Operator::Add, one, negated);
                self.write(instruction, 0, difference);
                self.compare(instruction, [one, other]);
                return true;
            }
            Inc | Dec | Neg | Not | Shl | Sal => {
                let (operator, constant) = match (instruction.mnemonic(), immediate(instruction, 1)) {
                    (Inc, _) => (Operator::Add, 1),
                    (Dec, _) => (Operator::Add, -1),
                    (Neg, _) => (Operator::Multiply, -1),
                    (Not, _) => (Operator::Xor, -1),
                    (_, Some(shift)) => (Operator::Multiply, 1 << (shift & 63)),
                    (_, None) => return false,
                };
                let old = self.read(instruction, 0);
                self.with_constant(operator, old, constant)
            }
            _ if instruction.condition_code() != ConditionCode::None
                && count <= 2
                && instruction.op0_register() != Register::ST0 =>
            {
                let flags = self.flags(instruction)[0];
                match count {
                    1 => self.make(Op::Condition(instruction.condition_code()), [flags]),
                    _ => {
                        let args = [flags, self.read(instruction, 1), self.read(instruction, 0)];
                        self.make(Op::Select(instruction.condition_code()), args)
                    }
                }
            }
            _ => return false,
        };
        self.write(instruction, 0, result);
        if instruction.rflags_modified() != 0 {
            let zero = self.make(Op::Constant(0), []);
            self.compare(instruction, [result, zero]);
        }
        true
    }

    /// Each result depends on all that the instruction reads.
    fn lower_other(&mut self, instruction: &Instruction) {
        let inputs = self.all_inputs(instruction);
        let result = self.make(if instruction.is_string_instruction() { Op::Escape } else { Op::Other }, inputs);
        let info = self.factory.info(instruction);
        let memory = (0..instruction.op_count()).find(|&operand| instruction.op_kind(operand) == OpKind::Memory);
        let stored = memory.filter(|&operand| registers::writes(info.op_access(operand)));
        let mut written = registers::used(instruction, info).1;
        if instruction.is_string_instruction() {
            written |= 1 << MEMORY;
        }
        if instruction.fpu_stack_increment_info().increment() < 0 {
            written |= 1 << X87;
        }
        for location in (0..FIRST_SLOT).filter(|location| written >> location & 1 == 1 && *location != RSP) {
            self.set(location, result);
        }
        stored.into_iter().for_each(|operand| self.write(instruction, operand, result));
        self.set_flags(instruction, result);
    }

    fn all_inputs(&mut self, instruction: &Instruction) -> Vec<Id> {
        let info = self.factory.info(instruction);
        let memory = (0..instruction.op_count()).find(|&operand| instruction.op_kind(operand) == OpKind::Memory);
        let loaded = memory.filter(|&operand| registers::reads(info.op_access(operand)));
        let mut read = registers::used(instruction, info).0 & !(1 << RSP);
        if memory.is_some() {
            let is_operand = |register: Register| {
                (0..instruction.op_count())
                    .any(|it| registers::location(instruction.op_register(it)) == registers::location(register))
            };
            let addressing = [instruction.memory_base(), instruction.memory_index()]
                .into_iter()
                .filter(|&it| !is_operand(it) && it != Register::RAX && it != Register::RDX);
            read &= !addressing.filter_map(registers::location).fold(0, |set, location| set | 1 << location);
        }
        let uses_x87 = instruction.fpu_stack_increment_info().increment() != 0;
        read = read & !(1 << X87) | u64::from((uses_x87 || read >> X87 & 1 == 1) && self.pointers().x87 > 0) << X87;
        let mut inputs = self.flags(instruction);
        inputs.extend((0..FIRST_SLOT).filter(|location| read >> location & 1 == 1).map(|location| self.get(location)));
        inputs.extend(loaded.map(|operand| self.read(instruction, operand)));
        inputs
    }

    fn flags(&mut self, instruction: &Instruction) -> Vec<Id> {
        let read = instruction.rflags_read() & !RflagsBits::DF;
        let parts = [(FLAGS, read & !RflagsBits::CF), (CARRY, read & RflagsBits::CF)];
        let mut flags: Vec<_> = parts.into_iter().filter(|part| part.1 != 0).map(|part| self.get(part.0)).collect();
        flags.dedup();
        flags
    }

    pub fn compare(&mut self, instruction: &Instruction, compared: [Id; 2]) {
        let flags = self.make(Op::Compare, compared);
        self.set_flags(instruction, flags);
    }

    fn set_flags(&mut self, instruction: &Instruction, flags: Id) {
        let written = instruction.rflags_modified();
        let parts = [(FLAGS, written & !RflagsBits::CF), (CARRY, written & RflagsBits::CF)];
        parts.into_iter().filter(|part| part.1 != 0).for_each(|part| self.set(part.0, flags));
    }

    pub fn integer(&mut self, operator: Operator, one: Id, other: Id) -> Id {
        self.make(Op::Arithmetic { operator, is_float: false }, [one, other])
    }

    pub fn with_constant(&mut self, operator: Operator, value: Id, constant: i64) -> Id {
        if matches!((operator, constant), (Operator::Add, 0) | (Operator::Multiply, 1)) {
            return value;
        }
        let constant = self.make(Op::Constant(constant), []);
        self.integer(operator, value, constant)
    }
}

fn operand_bits(instruction: &Instruction, operand: u32) -> u8 {
    let is_memory = instruction.op_kind(operand) == OpKind::Memory;
    8 * if is_memory { instruction.memory_size().size() } else { instruction.op_register(operand).size() } as u8
}
