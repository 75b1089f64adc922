//! What a hook can do with the thread that it has stopped.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use fold_folder::event::{Channel, Event};
use memmap2::MmapMut;
use nix::libc;

use super::Binaries;
use crate::process::{Caller, Registers, RemoteMemory, Tid};

/// The most that the [`Argument::Bytes`] of one callback may hold together. They go on the thread's stack.
pub const MAX_ARGUMENT_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub enum Argument {
    Word(u64),
    /// The function gets the address of a copy, which lasts until it returns.
    Bytes(Vec<u8>),
}

impl Argument {
    fn bytes(&self) -> usize {
        if let Self::Bytes(bytes) = self { bytes.len() } else { 0 }
    }
}

pub(super) struct Callback {
    pub function: u64,
    pub arguments: Vec<Argument>,
}

/// A thread at the first instruction of a hooked function. In a trace, all that is done here is the call's doing.
pub struct Call<'a> {
    pub(super) thread: Tid,
    pub(super) registers: Registers,
    /// The address of a `syscall` instruction.
    pub(super) syscall: u64,
    pub(super) memory: &'a RemoteMemory,
    pub(super) binaries: &'a mut Binaries,
    pub(super) emit: &'a mut dyn FnMut(Event<'static>),
    pub(super) callbacks: VecDeque<Callback>,
}

impl Call<'_> {
    /// The kernel's id of the thread.
    pub fn thread(&self) -> u64 {
        self.thread.0 as u64
    }

    /// The integer argument registers.
    pub fn arguments(&self) -> [u64; 6] {
        let Registers { rdi, rsi, rdx, rcx, r8, r9, .. } = self.registers;
        [rdi, rsi, rdx, rcx, r8, r9]
    }

    /// The address of the first argument on the stack.
    pub fn stack(&self) -> u64 {
        self.registers.rsp + 8
    }

    /// The address of a global function or variable of the program or its libraries.
    pub fn symbol(&mut self, name: &str) -> Option<u64> {
        self.binaries.symbol(name)
    }

    /// Whether the binary of the called function also defines this hooked one.
    pub fn has_sibling(&self, function: &str) -> bool {
        self.binaries.has_hooked(self.registers.rip, function)
    }

    pub fn read(&mut self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.thread.read(address, into)?;
        (self.emit)(Event::KernelRead(address..address + into.len() as u64));
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.thread.write(address, bytes)?;
        (self.emit)(Event::KernelWrote(address..address + bytes.len() as u64));
        Ok(())
    }

    /// Reports that the hook may have read and written this memory, through its own view of it.
    pub fn touches(&mut self, addresses: Range<u64>) {
        (self.emit)(Event::KernelRead(addresses.clone()));
        (self.emit)(Event::KernelWrote(addresses));
    }

    /// Reports that the call is input or output. Calls with the same `resource` must keep their order.
    pub fn uses(&mut self, resource: &'static str) {
        (self.emit)(Event::Io(Channel::Outside(resource)));
    }

    /// Maps zeroed memory into both processes, and gives its address in the program. It is a heap block to the trace.
    #[expect(unsafe_code)]
    pub fn share(&mut self, bytes: u64) -> io::Result<(u64, MmapMut)> {
        let memory = self.memory;
        let (address, file) = self.in_kernel(|caller| caller.share(0, bytes, memory))?;
        // SAFETY: nothing can shrink the file, since the program keeps no descriptor of it. It is plain bytes, which
        // the program changes under a running hook only if it has a data race with that hook.
        let view = unsafe { MmapMut::map_mut(&file) }.or_else(|error| self.unshare(address, bytes).and(Err(error)))?;
        (self.emit)(Event::Allocated(address..address + bytes));
        Ok((address, view))
    }

    /// Takes memory from [`Self::share`] away from the program.
    pub fn unshare(&mut self, address: u64, bytes: u64) -> io::Result<()> {
        self.in_kernel(|caller| caller.call(libc::SYS_munmap, &[address, bytes]))?;
        (self.emit)(Event::Freed(address));
        Ok(())
    }

    /// Has the thread call `function` after the hook has answered and before that answer takes effect, in the order
    /// of these requests. The function may call hooked ones. Floating-point arguments of the hooked call are lost.
    pub fn call_back(&mut self, function: u64, arguments: Vec<Argument>) {
        assert!(arguments.len() <= 6 && arguments.iter().map(Argument::bytes).sum::<usize>() <= MAX_ARGUMENT_BYTES);
        self.callbacks.push_back(Callback { function, arguments });
    }

    fn in_kernel<T>(&self, calls: impl FnOnce(&mut Caller) -> io::Result<T>) -> io::Result<T> {
        Caller::borrow(self.thread, Registers { rip: self.syscall, ..self.registers }, calls)
    }
}
