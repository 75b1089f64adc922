//! Moves one of the program's instructions into the cache.

use iced_x86::{Code, Instruction, MemoryOperand, Mnemonic, OpKind, Register};

use super::assembler::{Gpr, GprSet};
use super::probes::{fixed_address, operand};
use super::scratch::Scratch;
use super::traps::LOOKUP_REGISTERS;
use super::{SiteKind, Translator};
use crate::region::Slot;

/// The registers that can appear beside `ah`, `bh`, `ch` or `dh`.
const WITHOUT_PREFIX: GprSet = 0xff;

/// Why an instruction cannot run in the cache.
fn objection(instruction: &Instruction) -> Option<&'static str> {
    match instruction.mnemonic() {
        Mnemonic::Nop | Mnemonic::Lea => None,
        Mnemonic::Wrgsbase | Mnemonic::Rdgsbase | Mnemonic::Lgs => Some("it uses the gs segment, which fold needs"),
        _ if instruction.segment_prefix() == Register::GS || instruction.op0_register() == Register::GS => {
            Some("it uses the gs segment, which fold needs")
        }
        Mnemonic::Sysenter => Some("it makes a 32-bit system call"),
        Mnemonic::Int if instruction.immediate8() == 0x80 => Some("it makes a 32-bit system call"),
        _ => None,
    }
}

impl Translator<'_> {
    /// An instruction after which control goes on to the next, if anywhere.
    pub(super) fn copy(&mut self, scratch: &mut Scratch, instruction: &Instruction) {
        if let Some(reason) = objection(instruction) {
            return self.refuse(reason.into());
        }
        match instruction.mnemonic() {
            Mnemonic::Syscall => {
                scratch.give_back(&mut self.code, !0);
                self.code.bytes(&[0x0f, 0x05]);
                self.site(instruction.next_ip(), SiteKind::AfterSyscall);
                self.code.constant(Gpr::RCX, instruction.next_ip());
            }
            Mnemonic::Int3 | Mnemonic::Int1 | Mnemonic::Int => {
                scratch.give_back(&mut self.code, !0);
                self.relocate(scratch, *instruction);
                // A breakpoint is reported at the address after it.
                self.site(instruction.next_ip(), SiteKind::Inside { borrowed: 0 });
                self.code.bytes(&[0x90]);
            }
            Mnemonic::Pause => {
                let limit = scratch.temporary(&mut self.code, !0);
                self.code.load_slot(limit, Slot::PAUSE_LIMIT);
                self.code.store_slot(Slot::LIMIT, limit);
            }
            Mnemonic::Wrfsbase => {
                self.relocate(scratch, *instruction);
                let base = scratch.temporary(&mut self.code, !0);
                self.own(Instruction::with1(Code::Rdfsbase_r64, base.wide()));
                self.code.store_slot(Slot::FS_BASE, base);
            }
            _ => self.relocate(scratch, *instruction),
        }
    }

    /// The cache is too far from the program for an operand that is relative to `rip`, so it gets a base register.
    fn relocate(&mut self, scratch: &mut Scratch, mut instruction: Instruction) {
        if instruction.is_ip_rel_memory_operand() {
            let address = instruction.ip_rel_memory_address();
            if let (Code::Lea_r64_m, Some(to)) = (instruction.code(), Gpr::containing(instruction.op0_register())) {
                return self.code.constant(to, address);
            }
            if i32::try_from(address).is_ok() {
                instruction.set_memory_base(Register::None);
                instruction.set_memory_displ_size(8);
            } else {
                let high_byte = (0..instruction.op_count())
                    .any(|index| (Register::AH..=Register::BH).contains(&instruction.op_register(index)));
                let base = scratch.temporary(&mut self.code, if high_byte { WITHOUT_PREFIX } else { !0 });
                self.code.constant(base, address);
                instruction.set_memory_base(base.wide());
                instruction.set_memory_displacement64(0);
                instruction.set_memory_displ_size(0);
            }
        }
        self.mark(scratch.borrowed());
        self.own(Ok(instruction));
    }

    /// Pushes the native return address, so that unwinders and `longjmp` see the stack that they expect.
    pub(super) fn call(&mut self, instruction: &Instruction) {
        let direct = instruction.is_call_near();
        if !direct {
            self.load_target(instruction);
        }
        self.mark(if direct { 0 } else { LOOKUP_REGISTERS });
        self.code.bytes(&[0xff, 0x35]); // push qword [rip + ...]
        let literal = self.code.displacement();
        if direct {
            self.leave(instruction.near_branch_target());
        } else {
            self.look_up();
        }
        self.literals.push((literal, instruction.next_ip()));
    }

    /// A return or an indirect jump.
    pub(super) fn jump_indirect(&mut self, instruction: &Instruction) {
        self.load_target(instruction);
        self.look_up();
    }

    /// Spills the lookup registers, and puts where the instruction goes into `rax`.
    fn load_target(&mut self, instruction: &Instruction) {
        if let Some(reason) = objection(instruction) {
            return self.refuse(reason.into());
        }
        self.code.spill(LOOKUP_REGISTERS);
        match (instruction.code(), instruction.op0_kind()) {
            (Code::Retnq | Code::Retnq_imm16, _) => {
                self.mark(LOOKUP_REGISTERS);
                self.code.bytes(&[0x58]); // pop rax
                if instruction.code() == Code::Retnq_imm16 {
                    self.code.add_constant(Gpr::RSP, instruction.immediate16().into());
                }
            }
            (Code::Call_rm64 | Code::Jmp_rm64, OpKind::Register) => {
                self.own(Instruction::with2(Code::Mov_r64_rm64, Register::RAX, instruction.op0_register()));
            }
            (Code::Call_rm64 | Code::Jmp_rm64, _) => {
                let mut from = operand(instruction);
                if let Some(address) = fixed_address(instruction) {
                    self.code.constant(Gpr::RAX, address);
                    from = MemoryOperand::with_base(Register::RAX);
                }
                if instruction.segment_prefix() == Register::FS {
                    from.segment_prefix = Register::FS;
                }
                self.mark(LOOKUP_REGISTERS);
                self.own(Instruction::with2(Code::Mov_r64_rm64, Register::RAX, from));
            }
            _ => self.refuse("it transfers control to another segment".into()),
        }
    }

    /// Jumps to the first lookup entry for the low 16 bits of `rax`. Each site has a jump of its own, which the
    /// processor predicts by itself.
    fn look_up(&mut self) {
        self.code.bytes(&[0x0f, 0xb7, 0xc8]); // movzx ecx, ax
        self.code.bytes(&[0x65, 0xff, 0x24, 0xcd]); // jmp gs:[8 * rcx + ...]
        self.code.bytes(&Slot::bucket(0).0.to_le_bytes());
    }
}
