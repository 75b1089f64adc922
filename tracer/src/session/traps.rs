//! Answers the traps of translated code.

use super::Session;
use crate::Error;
use crate::process::{Registers, Tid};
use crate::region::{Region, Slot};
use crate::translate::{Gpr, GprSet, Site, SiteKind, TRAP_REGISTERS, Trap};

/// Gives the program back the registers that are in their slots.
pub fn unspill(registers: &mut Registers, spilled: GprSet, region: &Region) {
    let Registers { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, .. } = registers;
    let by_number = [rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15];
    for Gpr(number) in Gpr::each(spilled) {
        *by_number[usize::from(number)] = region.get(Slot::spill(number));
    }
}

impl Session {
    /// The thread is on its way out of the trap's system call.
    pub(super) fn on_trap(&mut self, tid: Tid, trap: Trap, mut registers: Registers) -> Result<(), Error> {
        let address = self.image.region.get(Slot::ARGUMENT);
        unspill(&mut registers, TRAP_REGISTERS, &self.image.region);
        // Otherwise the kernel could take the program's `rax` for a request to restart the call.
        registers.orig_rax = u64::MAX;
        registers.rip = match trap {
            Trap::Poll => address,
            Trap::Miss => self.enter(tid, address)?,
            Trap::Stale => {
                self.image.rewritten(address, &mut self.program)?;
                self.enter(tid, address)?
            }
            Trap::Refused => return Err(self.image.cache.refusal(address)),
            Trap::Undecodable if self.image.is_executable(address) => {
                self.notes.insert(format!("The bytes at {address:#x} are no known instruction, and raised SIGILL."));
                // The stub ends in `ud2`.
                let site = Site { cache: registers.rip, native: address, kind: SiteKind::Inside { borrowed: 0 } };
                self.threads.running().signals.expected_fault = Some(site);
                registers.rip
            }
            Trap::Undecodable => self.enter(tid, address)?,
        };
        tid.set_registers(registers)?;
        if trap == Trap::Poll { self.proceed_last(tid) } else { self.proceed(tid) }
    }
}
