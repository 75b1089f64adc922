//! Borrows registers from the program for the length of a block.
//!
//! A borrowed register waits in its slot, never on the stack, whose red zone is the program's. It goes back just
//! before an instruction that uses it, so we borrow the one whose next use is furthest away. Most blocks then cost one
//! spill for the cursor and one for addresses.

use fold_x86::Probe;
use iced_x86::{Instruction, InstructionInfoFactory, Register};

use super::assembler::{Assembler, Gpr, GprSet};
use crate::region::Slot;

/// All but the stack pointer. Those that loops are least likely to carry a value in come first.
const PREFERENCE: [u8; 15] = [11, 10, 9, 8, 15, 14, 13, 12, 7, 6, 1, 2, 5, 3, 0];

pub struct Scratch {
    /// The registers that each instruction and its probes use, from the last instruction back to the current one.
    uses: Vec<GprSet>,
    borrowed: GprSet,
    /// The borrowed register that holds the address of the record.
    cursor: Option<Gpr>,
}

fn bit(register: Register) -> GprSet {
    Gpr::containing(register).map_or(0, Gpr::bit)
}

fn probed(probe: Probe) -> GprSet {
    match probe {
        Probe::Register(register) | Probe::Slot { base: register, .. } => bit(register),
        _ => 0,
    }
}

impl Scratch {
    pub fn new(instructions: &[Instruction], probes: &[(usize, Probe)], info: &mut InstructionInfoFactory) -> Self {
        let mut uses: Vec<_> = instructions
            .iter()
            .map(|instruction| {
                // The operand of a long `nop` counts as unused, but a probe may ask for it.
                let address = bit(instruction.memory_base()) | bit(instruction.memory_index());
                info.info(instruction).used_registers().iter().fold(address, |set, used| set | bit(used.register()))
            })
            .chain([0])
            .collect();
        for &(index, probe) in probes {
            uses[index] |= probed(probe);
        }
        uses.reverse();
        Self { uses, borrowed: 0, cursor: None }
    }

    pub fn borrowed(&self) -> GprSet {
        self.borrowed
    }

    /// Moves on to the next instruction, and gives back what it needs.
    pub fn advance(&mut self, code: &mut Assembler) {
        self.uses.pop();
        self.give_back(code, self.uses.last().copied().unwrap_or(0));
    }

    /// Gives back what `probe` needs, and leaves it alone until the next probe.
    pub fn focus(&mut self, code: &mut Assembler, probe: Probe) {
        self.uses.push(probed(probe));
        self.give_back(code, probed(probe));
    }

    pub fn give_back(&mut self, code: &mut Assembler, registers: GprSet) {
        code.restore(self.borrowed & registers);
        self.borrowed &= !registers;
        self.cursor = self.cursor.filter(|cursor| cursor.bit() & registers == 0);
    }

    /// One of the `allowed` registers, to be overwritten. It is not the cursor.
    pub fn temporary(&mut self, code: &mut Assembler, allowed: GprSet) -> Gpr {
        let allowed = allowed & !self.cursor.map_or(0, Gpr::bit);
        if let Some(register) = Gpr::each(self.borrowed & allowed).next() {
            return register;
        }
        let mut candidates = allowed & !bit(Register::RSP);
        for used in self.uses.iter().rev() {
            if candidates & !used == 0 {
                break;
            }
            candidates &= !used;
        }
        let register = PREFERENCE.into_iter().map(Gpr).find(|register| candidates & register.bit() != 0);
        let register = register.expect("no instruction uses every register");
        code.spill(register.bit());
        self.borrowed |= register.bit();
        register
    }

    /// A register that holds the address of the record.
    pub fn cursor(&mut self, code: &mut Assembler) -> Gpr {
        let cursor = self.cursor.unwrap_or_else(|| {
            let register = self.temporary(code, !0);
            code.load_slot(register, Slot::CURSOR);
            register
        });
        *self.cursor.insert(cursor)
    }

    /// Makes the record count, by moving the cursor past it.
    pub fn commit(&mut self, code: &mut Assembler, bytes: i32) {
        let cursor = self.cursor(code);
        code.add_constant(cursor, bytes);
        code.store_slot(Slot::CURSOR, cursor);
        self.cursor = None;
    }
}
