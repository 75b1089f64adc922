//! What one instruction computes, as a formula of its operands.

use fold_ptx::{Function, Instruction, Operand, RegisterId, Space, Type};

use crate::formula::Operator::*;
use crate::formula::{Argument, Atom, Formula};

/// A factor from here on, scaled to 32 bits, is taken for the reciprocal of a divisor.
const LEAST_MAGIC: i64 = 1 << 28;

/// An instruction, with the values that the registers have before it.
pub struct Step<'a> {
    pub function: &'a Function,
    pub instruction: &'a Instruction,
    pub register: &'a dyn Fn(RegisterId) -> Option<Formula>,
}

impl Step<'_> {
    pub fn guard(&self) -> Option<Formula> {
        let guard = self.instruction.guard?;
        (self.register)(guard.predicate).map(|it| if guard.is_negated { it.negated() } else { it })
    }

    pub fn value(&self, operand: &Operand) -> Option<Formula> {
        match operand {
            Operand::Register(register) => (self.register)(*register),
            Operand::Negated(register) => Some((self.register)(*register)?.negated()),
            Operand::Integer(value) if self.instruction.has("pred") => Some(i64::from(*value != 0).into()),
            Operand::Integer(value) => Some((*value).into()),
            Operand::Special(name) => special(name),
            Operand::Symbol(name, offset) => Some(&Formula::from(Atom::Symbol(name.as_str().into())) + *offset),
            Operand::Address(base, offset) => Some(&self.value(base)? + *offset),
            _ => None,
        }
    }

    /// The value of the `part`th register that it writes.
    pub fn result(&self, part: usize) -> Option<Formula> {
        let instruction = self.instruction;
        let is_integer = |kind| matches!(kind, Type::Predicate | Type::Bits(_) | Type::Signed(_) | Type::Unsigned(_));
        let kind = instruction.types().next().filter(|_| instruction.types().all(is_integer))?;
        if instruction.opcode == "ld" {
            return self.argument(kind, part);
        }
        let is_plain = matches!(instruction.operands.first()?, Operand::Register(_)) && !instruction.has("sat");
        let operands = instruction.operands[1..].iter().map(|operand| self.value(operand));
        let operands: Vec<_> = operands.collect::<Option<_>>().filter(|_| is_plain)?;
        Some(match (&*instruction.opcode, &operands[..]) {
            ("mov" | "cvt" | "cvta", [value]) => value.clone(),
            ("add", [one, other]) => one + other,
            ("sub", [one, other]) => one - other,
            ("neg", [value]) => -value,
            ("abs", [value]) => Max.of_two(value, &-value),
            ("mul" | "mul24", [one, other]) => self.product(one, other, kind)?,
            ("mad" | "mad24", [one, other, addend]) => &self.product(one, other, kind)? + addend,
            ("div", _) if operands.len() == 2 => Quotient.of(operands),
            ("rem", _) if operands.len() == 2 => Remainder.of(operands),
            ("min", [one, other]) => Min.of_two(one, other),
            ("max", [one, other]) => Max.of_two(one, other),
            ("shl", [value, by]) => value * &Power.of(vec![by.clone()]),
            // The sign, with which a signed division rounds. Indices are rarely negative.
            ("shr", [_, by]) if by.as_constant() == Some(i64::from(kind.bits()) - 1) => 0.into(),
            ("shr", [value, by]) => Quotient.of_two(value, &Power.of(vec![by.clone()])),
            ("bfe", [value, start, length]) => field(value, start, length),
            ("bfi", [bits, value, start, length]) => {
                let change = &field(bits, &0.into(), length) - &field(value, start, length);
                value + &(&change * &Power.of(vec![start.clone()]))
            }
            ("selp", [yes, no, condition]) => Select.of(vec![condition.clone(), yes.clone(), no.clone()]),
            ("setp", [one, other]) => self.comparison(one, other, kind)?,
            (opcode, _) if kind == Type::Predicate => logic(opcode, &operands)?,
            ("not", [value]) => &-value + -1,
            ("and", [one, other]) => And.of_two(one, other),
            ("or", [one, other]) => Or.of_two(one, other),
            ("xor", [one, other]) => Xor.of_two(one, other),
            _ => return None,
        })
    }

    fn argument(&self, kind: Type, part: usize) -> Option<Formula> {
        let (name, offset) = parameter(self.instruction).filter(|_| self.function.is_kernel)?;
        let index = self.function.parameters.iter().position(|it| it.name == name)?;
        let bytes = Some(kind.bytes() as usize).filter(|&bytes| bytes <= 8)?;
        Some(Atom::Argument(Argument { index, offset: usize::try_from(offset).ok()? + part * bytes, bytes }).into())
    }

    fn product(&self, one: &Formula, other: &Formula, kind: Type) -> Option<Formula> {
        let bits = kind.bits();
        let factor =
            other.as_constant().filter(|it| bits <= 32 && (it.trailing_zeros() < 4 || self.instruction.has("hi")));
        let magic = factor.map(|it| i64::from((it as u32) << (32 - bits))).filter(|&it| it >= LEAST_MAGIC);
        let high = |magic: i64| High.of_two(one, &magic.into());
        match (self.instruction.has("hi"), kind, magic) {
            (true, Type::Signed(_), Some(magic @ 0x8000_0000..)) => Some(&high(magic) - one),
            (true, ..) => magic.map(high),
            (false, Type::Unsigned(_), Some(magic)) if self.instruction.has("wide") => Some(&high(magic) * (1 << bits)),
            (false, ..) => Some(one * other),
        }
    }

    fn comparison(&self, one: &Formula, other: &Formula, kind: Type) -> Option<Formula> {
        let below = |one: &Formula, other: &Formula| match kind {
            Type::Signed(_) => one.is_below(other),
            _ => Below.of_two(one, other),
        };
        Some(match self.instruction.modifiers.first()?.as_str() {
            "eq" => one.equals(other),
            "ne" => one.equals(other).negated(),
            "lt" | "lo" => below(one, other),
            "gt" | "hi" => below(other, one),
            "ge" | "hs" => below(one, other).negated(),
            "le" | "ls" => below(other, one).negated(),
            _ => return None,
        })
    }
}

fn logic(opcode: &str, operands: &[Formula]) -> Option<Formula> {
    Some(match (opcode, operands) {
        ("not", [condition]) => condition.negated(),
        ("and", [one, other]) => Both.of_two(one, other),
        ("or", [one, other]) => Either.of_two(one, other),
        ("xor", [one, other]) => other.choose(&one.negated(), one),
        _ => return None,
    })
}

fn field(value: &Formula, start: &Formula, length: &Formula) -> Formula {
    Remainder.of_two(&Quotient.of_two(value, &Power.of(vec![start.clone()])), &Power.of(vec![length.clone()]))
}

fn special(name: &str) -> Option<Formula> {
    let [x, y, z] = [0, 1, 2].map(|axis| Formula::from(Atom::Thread(axis)));
    let [width, height] = [0, 1].map(|axis| Formula::from(Atom::BlockSize(axis)));
    let Some((register, axis)) = name.split_once('.') else {
        let thread = &x + &(&width * &(&y + &(&height * &z)));
        return (name == "laneid").then(|| Remainder.of_two(&thread, &32.into()));
    };
    let axis = ["x", "y", "z"].iter().position(|it| *it == axis)?;
    let atom = match register {
        "tid" => Atom::Thread(axis),
        "ctaid" => Atom::Block(axis),
        "ntid" => Atom::BlockSize(axis),
        "nctaid" => Atom::GridSize(axis),
        _ => return None,
    };
    Some(atom.into())
}

/// The name and the offset that an `ld.param` reads.
fn parameter(instruction: &Instruction) -> Option<(&str, i64)> {
    match instruction.operands.get(1).filter(|_| instruction.space() == Some(Space::Parameter))? {
        Operand::Address(base, offset) => match &**base {
            Operand::Symbol(name, _) => Some((name, *offset)),
            _ => None,
        },
        _ => None,
    }
}

/// Whether an `ld.param` reads what a callee returned.
pub fn reads_result(function: &Function, instruction: &Instruction) -> bool {
    parameter(instruction).is_some_and(|(name, _)| function.parameters.iter().all(|it| it.name != name))
}
