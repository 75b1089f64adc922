//! Maps the shared region into a program that has just been loaded, by making it run a few system calls.

use std::fs::File;
use std::io;

use fold_x86::Memory;
use nix::libc;
use nix::sys::signal::{Signal, kill};

use super::{Registers, RemoteMemory, Stop, Tid};
use crate::Error;
use crate::region::{BYTES, CODE, Region};

/// Far from the heap, the libraries and the shadow memory of sanitizers. The kernel picks another place if need be.
const PREFERRED_BASE: u64 = 0x6800_0000_0000;
const SYSCALL: [u8; 2] = [0x0f, 0x05];
const NAME: &[u8] = b"fold\0";

/// `thread` must be on its way out of `execve`, with these registers, which the caller has to set again afterwards.
/// The program is left with no new descriptor.
pub fn share_region(thread: Tid, registers: Registers, memory: &RemoteMemory) -> Result<Region, Error> {
    let mask = thread.signal_mask()?;
    thread.set_signal_mask(!0)?;
    let mut original = [0; SYSCALL.len() + NAME.len()];
    memory.read(registers.rip, &mut original);
    memory.write(registers.rip, &[&SYSCALL, NAME].concat()).map_err(failed)?;
    let mut caller = Caller { thread, registers, stop_requested: false };

    let name = registers.rip + SYSCALL.len() as u64;
    let descriptor = caller.call(libc::SYS_memfd_create, &[name, libc::MFD_CLOEXEC.into()])?;
    let file = File::options().read(true).write(true).open(format!("/proc/{}/fd/{descriptor}", thread.0));
    let data = (libc::PROT_READ | libc::PROT_WRITE) as u64;
    let base =
        caller.call(libc::SYS_mmap, &[PREFERRED_BASE, BYTES as u64, data, libc::MAP_SHARED as u64, descriptor])?;
    let region = Region::map(&file.map_err(failed)?, base).map_err(failed)?;
    let code = (libc::PROT_READ | libc::PROT_EXEC) as u64;
    caller.call(libc::SYS_mprotect, &[region.code().start, CODE.len() as u64, code])?;
    for advice in [libc::MADV_DONTFORK, libc::MADV_DONTDUMP] {
        caller.call(libc::SYS_madvise, &[base, BYTES as u64, advice as u64])?;
    }
    caller.call(libc::SYS_close, &[descriptor])?;

    memory.write(registers.rip, &original).map_err(failed)?;
    thread.set_signal_mask(mask)?;
    if caller.stop_requested {
        kill(thread.pid(), Signal::SIGSTOP).map_err(|errno| failed(errno.into()))?;
    }
    Ok(region)
}

fn failed(error: io::Error) -> Error {
    Error::system("share memory with the program", error)
}

struct Caller {
    thread: Tid,
    registers: Registers,
    /// `SIGSTOP` cannot be blocked, so it is dropped and sent again.
    stop_requested: bool,
}

impl Caller {
    fn call(&mut self, number: i64, arguments: &[u64]) -> Result<u64, Error> {
        let [rdi, rsi, rdx, r10, r8, r9] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        self.thread.set_registers(Registers { rax: number as u64, rdi, rsi, rdx, r10, r8, r9, ..self.registers })?;
        let mut stops = 0;
        while stops < 2 {
            self.thread.resume(0)?;
            match self.thread.wait()? {
                Stop::Syscall => stops += 1,
                Stop::Signal(libc::SIGSTOP) => self.stop_requested = true,
                Stop::Woken | Stop::Suspended => {}
                _ => return Err(failed(io::ErrorKind::Interrupted.into())),
            }
        }
        match self.thread.registers()?.rax as i64 {
            errno @ -4095..0 => Err(failed(io::Error::from_raw_os_error(-errno as i32))),
            result => Ok(result as u64),
        }
    }
}
