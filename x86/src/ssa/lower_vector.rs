//! From vector and floating-point instructions to values. Lanes are not told apart.

use fold_profile::Operator;
use iced_x86::{ConditionCode, EncodingKind, Instruction, Mnemonic, OpKind, Register};

use super::build::Builder;
use super::mnemonics::{Class, class};
use super::places::immediate;
use super::{Id, Op};
use crate::registers;

impl Builder<'_> {
    /// Says whether it knows the instruction.
    pub fn lower_vector(&mut self, instruction: &Instruction) -> bool {
        let class = class(instruction.mnemonic());
        if instruction.is_vsib() || (class == Class::Other && instruction.op_mask() == Register::None) {
            return self.lower_gather(instruction);
        }
        let operands = self.sources(instruction, class);
        let is_same = |pair: &[u32]| {
            instruction.op_kind(pair[1]) == OpKind::Register
                && instruction.op_register(pair[0]) == instruction.op_register(pair[1])
        };
        let cancels = match class {
            Class::Arithmetic { operator: Operator::Xor, .. } | Class::AndNot => true,
            Class::Inverse { is_float, .. } | Class::Compare { is_float } => !is_float,
            _ => false,
        };
        let result = if cancels && operands.len() == 2 && is_same(&operands) {
            self.make(Op::Constant(-i64::from(matches!(class, Class::Compare { .. }))), [])
        } else {
            let sources: Vec<_> = operands.iter().map(|&operand| self.read(instruction, operand)).collect();
            if let (&[one, other], true) = (&sources[..], instruction.rflags_modified() != 0) {
                self.compare(instruction, [one, other]);
                return true;
            }
            self.compute(instruction, class, sources)
        };
        let result = self.masked(instruction, class, result);
        self.write(instruction, 0, result);
        true
    }

    fn lower_gather(&mut self, instruction: &Instruction) -> bool {
        if !instruction.is_vsib() || instruction.op_count() < 2 {
            return false;
        }
        let value = self.read(instruction, 1);
        self.write(instruction, 0, value);
        let mask = if instruction.op_count() == 3 { instruction.op2_register() } else { instruction.op_mask() };
        let cleared = self.make(Op::Constant(0), []);
        self.write_register(mask, cleared);
        true
    }

    /// The operands whose values the result is made of.
    fn sources(&mut self, instruction: &Instruction, class: Class) -> Vec<u32> {
        let reads_first = match class {
            Class::Fused { .. } | Class::Ternary => true,
            Class::Move => {
                matches!(instruction.mnemonic(), Mnemonic::Movsd | Mnemonic::Movss) && !has_memory(instruction)
            }
            _ if instruction.op_mask() != Register::None => {
                let mut unmasked = *instruction;
                unmasked.set_op_mask(Register::None);
                registers::reads(self.factory.info(&unmasked).op0_access())
            }
            _ => registers::reads(self.factory.info(instruction).op0_access()),
        };
        let filler = registers::filler(instruction);
        let is_source = |&operand: &u32| match instruction.op_kind(operand) {
            OpKind::Register => Some(instruction.op_register(operand)) != filler,
            kind => kind == OpKind::Memory,
        };
        let all = (u32::from(!reads_first)..instruction.op_count()).filter(is_source);
        let is_legacy_idiom =
            instruction.encoding() == EncodingKind::Legacy && !reads_first && instruction.op_count() == 2;
        let takes_two =
            matches!(class, Class::Arithmetic { .. } | Class::Inverse { .. } | Class::AndNot | Class::Compare { .. });
        match class {
            // iced-x86 knows the idioms that clear a register, and says that they read nothing.
            _ if is_legacy_idiom && takes_two => vec![0, 1],
            Class::Ternary => {
                let table = immediate(instruction, 3).unwrap_or(0);
                let matters =
                    |&operand: &u32| (0..8).any(|row| (table >> row ^ table >> (row ^ 4 >> operand)) & 1 == 1);
                all.filter(matters).collect()
            }
            _ => all.collect(),
        }
    }

    fn compute(&mut self, instruction: &Instruction, class: Class, mut sources: Vec<Id>) -> Id {
        let arithmetic = |operator, is_float| Op::Arithmetic { operator, is_float };
        match (class, &sources[..]) {
            (_, []) => self.make(Op::Constant(-1), []),
            (Class::Move, [.., last]) if sources.iter().all(|source| source == last) => *last,
            (Class::Move, [_, last]) if has_memory(instruction) => *last,
            (Class::Move | Class::Shuffle, _) => self.make(Op::Shuffle, sources),
            (Class::Convert, &[.., last]) => self.make(Op::Convert, [last]),
            (Class::Arithmetic { operator, is_float }, [_, _]) => self.make(arithmetic(operator, is_float), sources),
            (Class::Inverse { operator, is_float }, &[one, other]) => {
                let inverse = if is_float {
                    self.make(Op::Other, [other])
                } else {
                    self.with_constant(Operator::Multiply, other, -1)
                };
                self.make(arithmetic(operator, is_float), [one, inverse])
            }
            (Class::Horizontal { is_float }, &[one, _]) => {
                let neighbours = self.make(Op::Shuffle, sources);
                self.make(arithmetic(Operator::Add, is_float), [one, neighbours])
            }
            (Class::Fused { addend, is_negated }, [_, _, _]) => {
                let addend = sources.remove(addend);
                let addend = if is_negated { self.make(Op::Other, [addend]) } else { addend };
                let product = self.make(arithmetic(Operator::Multiply, true), sources);
                self.make(arithmetic(Operator::Add, true), [addend, product])
            }
            (Class::AndNot, &[inverted, other]) => {
                let inverse = self.make(Op::Other, [inverted]);
                self.integer(Operator::And, other, inverse)
            }
            (Class::Ternary, &[one, two, three]) => {
                let operator = match immediate(instruction, 3) {
                    Some(0x96) => Operator::Xor,
                    Some(0xfe) => Operator::Or,
                    Some(0x80) => Operator::And,
                    _ => return self.make(Op::Other, sources),
                };
                let both = self.integer(operator, one, two);
                self.integer(operator, both, three)
            }
            (Class::Compare { .. }, &[one, other]) => {
                // Predicates 1 and 2 are "less" and "less or equal", for integers and floats alike.
                let predicate = immediate(instruction, instruction.op_count() - 1);
                let is_less = predicate.is_some_and(|predicate| matches!(predicate & 15, 1 | 2 | 9 | 10));
                self.make(Op::Compare, if is_less { [other, one] } else { [one, other] })
            }
            (Class::Blend, &[unchosen, chosen, ..]) => {
                let mask = sources.get(2).copied().unwrap_or_else(|| self.read_register(Register::XMM0));
                self.make(Op::Select(ConditionCode::None), [mask, chosen, unchosen])
            }
            (Class::MaskBlend, &[unchosen, chosen]) => match self.mask(instruction) {
                Some(mask) => self.make(Op::Select(ConditionCode::None), [mask, chosen, unchosen]),
                None => chosen,
            },
            _ => self.make(Op::Other, sources),
        }
    }

    fn masked(&mut self, instruction: &Instruction, class: Class, result: Id) -> Id {
        let target = instruction.op0_register();
        let Some(mask) = self.mask(instruction).filter(|_| target != Register::None && class != Class::MaskBlend)
        else {
            return result;
        };
        // gcc loads under a mask into whatever register is free, and never looks at the other lanes.
        let is_load = class == Class::Move && has_memory(instruction);
        let keeps = instruction.merging_masking() && !target.is_k() && !is_load;
        let rest = if keeps { self.read_register(target) } else { self.make(Op::Constant(0), []) };
        self.make(Op::Select(ConditionCode::None), [mask, result, rest])
    }

    pub fn mask(&mut self, instruction: &Instruction) -> Option<Id> {
        use Mnemonic::*;
        let register = match instruction.mnemonic() {
            Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq => instruction.op1_register(),
            _ if instruction.is_vsib() && instruction.op_count() == 3 => instruction.op2_register(),
            _ => instruction.op_mask(),
        };
        (register != Register::None).then(|| self.read_register(register))
    }
}

fn has_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}
