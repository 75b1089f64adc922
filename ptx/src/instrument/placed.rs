//! Puts variables at addresses that the caller has chosen, as managed ones must be where the host sees them.

use std::collections::HashMap;

use super::code::{Code, WIDE};
use crate::{Initial, Instruction, Operand, Variable};

impl Variable {
    /// With numbers for the addresses of `placed` variables among its first values.
    pub fn with_addresses(&self, placed: &HashMap<String, u64>) -> Variable {
        let initial = self.initial.iter().map(|initial| match initial {
            Initial::Address { name, offset, byte, .. } if let Some(address) = placed.get(name) => {
                let address = address.wrapping_add_signed(*offset);
                Initial::Bits(byte.map_or(address, |byte| address.unbounded_shr(8 * u32::from(byte)) & 0xff))
            }
            _ => initial.clone(),
        });
        Variable { initial: initial.collect(), ..self.clone() }
    }
}

/// With a register for each name that has an `address`, since ptxas takes no number as a global address.
pub fn instruction(code: &mut Code, instruction: &Instruction, address: impl Fn(&str) -> Option<u64>) -> Instruction {
    let mut instruction = instruction.clone();
    for operand in &mut instruction.operands {
        operand.walk_mut(&mut |operand| {
            if let Operand::Symbol(name, offset) = operand
                && let Some(address) = address(name)
            {
                let address = Operand::Integer(address.wrapping_add_signed(*offset) as i64);
                *operand = code.get(WIDE, "mov.u64", [address]).into();
            }
        });
    }
    instruction
}
