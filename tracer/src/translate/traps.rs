//! The ways from translated code back to the tracer.
//!
//! A trap is a harmless system call at a known address. A breakpoint would not do: if the program blocks or ignores
//! `SIGTRAP`, the kernel resets that signal's action to raise it.

use nix::libc;

use super::assembler::{Assembler, Gpr, GprSet};
use crate::region::Slot;

/// Each comes with an address in [`Slot::ARGUMENT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// Control goes to this native address, and no translation is linked to it.
    Miss,
    /// The cursor has reached its limit. The block at this cache address comes next.
    Poll,
    /// The code at this native address has changed since it was translated.
    Stale,
    /// The instruction at this native address cannot be run.
    Refused,
    /// The bytes at this native address are no instruction that we know.
    Undecodable,
    /// The hooked function at this native address has been called, and its entry is on record.
    Hook,
}

const ALL: [Trap; 6] = [Trap::Miss, Trap::Poll, Trap::Stale, Trap::Refused, Trap::Undecodable, Trap::Hook];
const STUB_BYTES: u64 = 64;

/// Must be in their slots on the way to a trap, a lookup entry or a failed lookup, with the address in `rax`.
pub const LOOKUP_REGISTERS: GprSet = Gpr::RAX.bit() | Gpr::RCX.bit();
/// Are in their slots during a trap.
pub const TRAP_REGISTERS: GprSet = LOOKUP_REGISTERS | Gpr::R11.bit();

/// The stubs at the start of the cache.
#[derive(Clone, Copy)]
pub struct Traps {
    origin: u64,
}

impl Traps {
    pub fn emit(code: &mut Assembler) -> Self {
        let origin = code.here();
        for _ in ALL {
            code.store_slot(Slot::ARGUMENT, Gpr::RAX);
            code.spill(Gpr::R11.bit());
            code.constant(Gpr::RAX, libc::SYS_getpid as u64);
            code.bytes(&[0x0f, 0x05, 0x0f, 0x0b]); // syscall; ud2
            code.align(STUB_BYTES);
        }
        Self { origin }
    }

    pub fn address(self, trap: Trap) -> u64 {
        self.origin + trap as u64 * STUB_BYTES
    }

    /// The trap whose stub holds this address.
    pub fn at(self, address: u64) -> Option<Trap> {
        ALL.get((address.checked_sub(self.origin)? / STUB_BYTES) as usize).copied()
    }

    /// Emits a trap, at a point where the `spilled` registers are in their slots.
    pub fn raise(self, code: &mut Assembler, trap: Trap, argument: u64, spilled: GprSet) {
        code.restore(spilled & !LOOKUP_REGISTERS);
        code.spill(LOOKUP_REGISTERS & !spilled);
        code.constant(Gpr::RAX, argument);
        code.jump_to(self.address(trap));
    }
}
