//! Maps memory into a program, by making one of its stopped threads run a few system calls.

use std::fs::File;
use std::io;

use fold_x86::Memory;
use nix::libc;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{Signal, kill};

use super::{Registers, RemoteMemory, Stop, Tid};
use crate::Error;
use crate::region::{BYTES, CODE, Region};

/// Far from the heap, the libraries and the shadow memory of sanitizers. The kernel picks another place if need be.
const PREFERRED_BASE: u64 = 0x6800_0000_0000;
pub const SYSCALL: [u8; 2] = [0x0f, 0x05];
const NAME: &[u8] = b"fold\0";
const RED_ZONE_BYTES: u64 = 128;
const EXECUTABLE: u64 = (libc::PROT_READ | libc::PROT_EXEC) as u64;

/// `thread` must be on its way out of `execve`, with these registers, which the caller has to set again afterwards.
pub fn share_region(thread: Tid, registers: Registers, memory: &RemoteMemory) -> Result<Region, Error> {
    at_start(thread, registers, memory, |caller| {
        let (base, file) = caller.share(PREFERRED_BASE, BYTES as u64, memory)?;
        let region = Region::map(&file, base)?;
        caller.call(libc::SYS_mprotect, &[region.code().start, CODE.len() as u64, EXECUTABLE])?;
        caller.call(libc::SYS_madvise, &[base, BYTES as u64, libc::MADV_DONTDUMP as u64])?;
        Ok(region)
    })
}

/// Gives the address of new memory that the program can only read and run. The conditions of [`share_region`] hold.
pub fn map_code(thread: Tid, registers: Registers, memory: &RemoteMemory, bytes: u64) -> Result<u64, Error> {
    let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64;
    at_start(thread, registers, memory, |caller| {
        caller.call(libc::SYS_mmap, &[PREFERRED_BASE, bytes, EXECUTABLE, flags, u64::MAX])
    })
}

/// Borrows the program's first instruction, which no other thread can run yet.
fn at_start<T>(
    thread: Tid,
    registers: Registers,
    memory: &RemoteMemory,
    calls: impl FnOnce(&mut Caller) -> io::Result<T>,
) -> Result<T, Error> {
    let failed = |error| Error::system("share memory with the program", error);
    let mut original = SYSCALL;
    memory.read(registers.rip, &mut original);
    memory.write(registers.rip, &SYSCALL).map_err(failed)?;
    let result = Caller::borrow(thread, registers, calls).map_err(failed)?;
    memory.write(registers.rip, &original).map_err(failed)?;
    Ok(result)
}

pub struct Caller {
    thread: Tid,
    registers: Registers,
    /// `SIGSTOP` cannot be blocked, so it is dropped and sent again.
    stop_requested: bool,
}

impl Caller {
    /// `registers` must point at a `syscall` instruction. The thread's own have to be set again afterwards.
    pub fn borrow<T>(
        thread: Tid,
        registers: Registers,
        calls: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        let mask = thread.signal_mask().map_err(io::Error::other)?;
        thread.set_signal_mask(!0).map_err(io::Error::other)?;
        let mut caller = Self { thread, registers, stop_requested: false };
        let result = calls(&mut caller);
        thread.set_signal_mask(mask).map_err(io::Error::other)?;
        if caller.stop_requested {
            kill(thread.pid(), Signal::SIGSTOP)?;
        }
        result
    }

    /// Maps a new file of zeros, and gives its address and our handle to it. The program is left with no new
    /// descriptor, and its children do not inherit the mapping.
    pub fn share(&mut self, preferred: u64, bytes: u64, memory: &RemoteMemory) -> io::Result<(u64, File)> {
        // Growing a file past this limit raises a fatal signal.
        if getrlimit(Resource::RLIMIT_FSIZE)?.0 < bytes {
            return Err(io::Error::other(format!("`ulimit -f` must allow files of {} MiB", bytes.div_ceil(1 << 20))));
        }
        let name = self.registers.rsp - RED_ZONE_BYTES - NAME.len() as u64;
        memory.write(name, NAME)?;
        let descriptor = self.call(libc::SYS_memfd_create, &[name, libc::MFD_CLOEXEC.into()])?;
        let shared = self.map_file(descriptor, preferred, bytes);
        self.call(libc::SYS_close, &[descriptor])?;
        shared
    }

    fn map_file(&mut self, descriptor: u64, preferred: u64, bytes: u64) -> io::Result<(u64, File)> {
        let file = File::options().read(true).write(true).open(format!("/proc/{}/fd/{descriptor}", self.thread.0))?;
        file.set_len(bytes)?;
        let data = (libc::PROT_READ | libc::PROT_WRITE) as u64;
        let address = self.call(libc::SYS_mmap, &[preferred, bytes, data, libc::MAP_SHARED as u64, descriptor])?;
        self.call(libc::SYS_madvise, &[address, bytes, libc::MADV_DONTFORK as u64])?;
        Ok((address, file))
    }

    pub fn call(&mut self, number: i64, arguments: &[u64]) -> io::Result<u64> {
        let [rdi, rsi, rdx, r10, r8, r9] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        let registers = Registers { rax: number as u64, rdi, rsi, rdx, r10, r8, r9, ..self.registers };
        match self.run(registers).map_err(io::Error::other)? as i64 {
            errno @ -4095..0 => Err(io::Error::from_raw_os_error(-errno as i32)),
            result => Ok(result as u64),
        }
    }

    fn run(&mut self, registers: Registers) -> Result<u64, Error> {
        self.thread.set_registers(registers)?;
        let mut stops = 0;
        while stops < 2 {
            self.thread.resume(0)?;
            match self.thread.wait_while_alive()? {
                Stop::Syscall => stops += 1,
                Stop::Signal(libc::SIGSTOP) => self.stop_requested = true,
                Stop::Woken | Stop::Suspended => {}
                _ => return Err(Error::system("control the program", io::ErrorKind::Interrupted)),
            }
        }
        Ok(self.thread.registers()?.rax)
    }
}
