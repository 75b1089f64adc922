//! What a block checks before it starts: that the thread may go on, and that its code is still the same.

use fold_x86::Block;
use iced_x86::{Instruction, Mnemonic, RflagsBits};

use super::assembler::Gpr;
use super::scratch::Scratch;
use super::traps::{LOOKUP_REGISTERS, Trap};
use super::{Detour, Translator};
use crate::region::Slot;

const ABOVE_OR_EQUAL: u8 = 3;

/// Whether these instructions overwrite every arithmetic flag before they read it.
fn flags_are_dead(instructions: &[Instruction]) -> bool {
    use Mnemonic::{Add, And, Cmp, Neg, Or, Sub, Test, Xor};
    const ARITHMETIC: u32 =
        RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::CF | RflagsBits::PF;
    instructions
        .iter()
        .find_map(|instruction| match instruction.mnemonic() {
            Add | And | Cmp | Neg | Or | Sub | Test | Xor => Some(true),
            _ => (instruction.rflags_read() & ARITHMETIC != 0).then_some(false),
        })
        .unwrap_or(false)
}

impl Translator<'_> {
    /// Traps if the cursor has reached its limit, and then starts again at `start`. Nothing may be borrowed yet.
    pub(super) fn poll(&mut self, scratch: &mut Scratch, start: u64, next: &[Instruction]) {
        if flags_are_dead(next) {
            let cursor = scratch.cursor(&mut self.code);
            self.code.compare_slot(cursor, Slot::LIMIT);
            let jump = self.code.jump_if(ABOVE_OR_EQUAL);
            self.detours.push((jump, Detour::Trap(Trap::Poll, start, scratch.borrowed())));
            return;
        }
        // The top byte of `limit - cursor - 1` is zero while there is room.
        self.code.spill(LOOKUP_REGISTERS);
        self.code.load_slot(Gpr::RAX, Slot::LIMIT);
        self.code.load_slot(Gpr::RCX, Slot::CURSOR);
        self.code.bytes(&[0x48, 0xf7, 0xd1]); // not rcx
        self.code.add(Gpr::RCX, Gpr::RAX);
        self.code.bytes(&[0x48, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9]); // bswap rcx; movzx ecx, cl
        let room = self.code.skip_if_rcx_is_zero();
        let jump = self.code.jump();
        self.detours.push((jump, Detour::Trap(Trap::Poll, start, LOOKUP_REGISTERS)));
        self.code.land(room);
        self.code.restore(LOOKUP_REGISTERS);
    }

    /// If `block` lies in memory that can change unseen, compares its bytes with those that we translate.
    pub(super) fn verify(&mut self, block: &Block) {
        let (Some(first), Some(last)) = (block.instructions.first(), block.instructions.last()) else { return };
        if !self.target.is_volatile(first.ip()) && !self.target.is_volatile(last.next_ip() - 1) {
            return;
        }
        let mut bytes = vec![0; last.next_ip().saturating_sub(first.ip()) as usize];
        self.target.read(first.ip(), &mut bytes);
        self.code.spill(LOOKUP_REGISTERS);
        let (mut address, mut rest) = (first.ip(), &bytes[..]);
        while !rest.is_empty() {
            let (width, load): (usize, &[u8]) = match rest.len() {
                8.. => (8, &[0x48, 0x8b, 0x00]), // mov rax, [rax]
                4.. => (4, &[0x8b, 0x00]),       // mov eax, [rax]
                _ => (1, &[0x0f, 0xb6, 0x00]),   // movzx eax, byte [rax]
            };
            let mut expected = [0; 8];
            expected[..width].copy_from_slice(&rest[..width]);
            self.code.constant(Gpr::RAX, address);
            self.mark(LOOKUP_REGISTERS);
            self.code.bytes(load);
            let same = self.code.skip_if_rax_is(u64::from_le_bytes(expected));
            let jump = self.code.jump();
            self.detours.push((jump, Detour::Trap(Trap::Stale, self.native, LOOKUP_REGISTERS)));
            self.code.land(same);
            (address, rest) = (address + width as u64, &rest[width..]);
        }
        self.code.restore(LOOKUP_REGISTERS);
    }
}
