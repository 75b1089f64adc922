//! Instructions that compute registers from registers.

use fold_ptx::{Instruction, Operand, Space};

use super::builder::{Builder, Symbol};
use super::{Kind, special, window};
use crate::compute::{self, Slots};
use crate::rows::Slot;

impl Builder<'_> {
    pub fn value(&mut self, instruction: &Instruction) -> Option<()> {
        let (result, operands) = instruction.operands.split_first()?;
        let opcode = instruction.opcode.as_str();
        match opcode {
            "mov" => return self.transfer(instruction, result, operands.first()?),
            "cvta" | "isspacep" => return self.convert_address(instruction, result, operands.first()?),
            _ => {}
        }
        let ((target, second), sources) = (self.targets(result)?, self.sources(operands)?);
        if matches!(opcode, "setp" | "set") {
            return self.compare(instruction, [target, second], &sources);
        }
        if matches!(opcode, "addc" | "subc" | "madc") || instruction.has("cc") {
            return self.with_carry(instruction, target, &sources);
        }
        let action = compute::action(instruction, self.slots(target, &sources)).filter(|_| second == Slot::ZERO)?;
        self.emit(Kind::Compute(action))
    }

    fn compare(&mut self, instruction: &Instruction, targets: [Slot; 2], sources: &[Slot]) -> Option<()> {
        if instruction.opcode == "setp" && targets[1] == Slot::ZERO && sources.len() == 2 {
            return self.emit(Kind::Compute(compute::comparison(instruction, self.slots(targets[0], sources))?));
        }
        let (relation, other) = (self.narrow_temporary(), self.narrow_temporary());
        self.emit(Kind::Compute(compute::comparison(instruction, self.slots(relation, sources))?));
        self.compute(other, sources.get(2..)?, Slots::copy);
        // The first comes last, as it is seldom the guard of its own instruction.
        for (target, is_second) in [(targets[1], true), (targets[0], false)] {
            self.emit(Kind::Compute(compute::combination(
                instruction,
                is_second,
                self.slots(target, &[relation, other]),
            )?));
        }
        Some(())
    }

    fn with_carry(&mut self, instruction: &Instruction, target: Slot, sources: &[Slot]) -> Option<()> {
        let (function, result) = (compute::carrying(instruction)?, self.temporary());
        let sources = [*sources.first()?, *sources.get(1)?, sources.get(2).copied().unwrap_or(Slot::ZERO), self.carry];
        self.compute(result, &sources, |slots| slots.each(move |values| function(values).0));
        if instruction.has("cc") {
            self.compute(self.carry, &sources, |slots| slots.each(move |values| function(values).1.into()));
        }
        self.compute(target, &[result], Slots::copy);
        Some(())
    }

    /// `mov`, which also packs and unpacks vectors.
    fn transfer(&mut self, instruction: &Instruction, result: &Operand, operand: &Operand) -> Option<()> {
        let bits = instruction.types().next()?.bits();
        if bits == 128 || matches!((result, operand), (Operand::Vector(_), Operand::Vector(_))) {
            let (targets, sources) = (self.elements(result, true)?, self.elements(operand, false)?);
            (targets.len() == sources.len()).then_some(())?;
            targets
                .into_iter()
                .zip(sources)
                .for_each(|(target, source)| _ = self.compute(target, &[source], Slots::copy));
            return Some(());
        }
        match (result, operand) {
            (Operand::Vector(parts), _) if matches!(parts.len(), 2 | 4) => {
                let (source, step) = (self.source(operand)?, bits / parts.len() as u32);
                for (part, shift) in parts.iter().zip((0..).map(|index| index * step)) {
                    self.compute(self.target(part)?, &[source], |slots| {
                        slots.unary(move |it: u64| (it >> shift) as u32)
                    });
                }
            }
            (_, Operand::Vector(parts)) if matches!(parts.len(), 2 | 4) => {
                let (sources, step) = (self.sources(parts)?, bits / parts.len() as u32);
                let mask = (1 << step) - 1;
                self.compute(self.target(result)?, &sources, |slots| match slots.count {
                    2 => slots
                        .binary(move |low: u32, high: u32| u64::from(low) & mask | (u64::from(high) & mask) << step),
                    _ => slots.each(move |parts| parts.iter().rev().fold(0, |all, part| all << step | part & mask)),
                });
            }
            (_, Operand::Special(name)) if let Some(special) = special::varying(name) => {
                self.emit(Kind::Special(special, self.target(result)?));
            }
            _ => {
                let source = self.source(operand)?;
                self.compute(self.target(result)?, &[source], Slots::copy);
            }
        }
        Some(())
    }

    /// The parts of a vector or a 128-bit register, or the one of a scalar.
    pub fn elements(&mut self, operand: &Operand, is_written: bool) -> Option<Vec<Slot>> {
        if let Some(halves) = self.halves(operand) {
            return Some(halves.into());
        }
        let parts = if let Operand::Vector(parts) = operand { parts } else { std::slice::from_ref(operand) };
        let slots = parts.iter().map(|part| if is_written { self.target(part) } else { self.source(part) });
        slots.collect::<Option<Vec<_>>>().filter(|slots| slots.len().is_power_of_two() && slots.len() <= 8)
    }

    fn convert_address(&mut self, instruction: &Instruction, result: &Operand, operand: &Operand) -> Option<()> {
        let is_in_frame =
            matches!(operand, Operand::Symbol(name, _) if matches!(self.symbol(name), Some(Symbol::Frame { .. })));
        let space = if is_in_frame { Space::Local } else { instruction.space()? };
        let (start, source) = (window(space), self.source(operand)?);
        self.compute(self.target(result)?, &[source], |slots| match instruction.opcode.as_str() {
            "isspacep" if space == Space::Constant => slots.unary(|_: u64| false),
            "isspacep" => slots.unary(move |address: u64| address >> 48 == start >> 48),
            _ if instruction.has("to") => slots.unary(move |address: u64| address.wrapping_sub(start)),
            _ => slots.unary(move |address: u64| address.wrapping_add(start)),
        });
        Some(())
    }
}
