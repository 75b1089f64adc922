//! Takes a thread from the entry of a hooked function, through the hook's callbacks, to where it goes on.
//!
//! A callback runs below the hooked call's return address, and returns to an address of the session's. The stack
//! pointer there tells which call it belongs to, so threads, nested hooks and `longjmp` need no bookkeeping.

use std::collections::VecDeque;
use std::ops::Range;

use fold_folder::event::Event;
use rustc_hash::FxHashMap;

use super::call::Callback;
use super::{Answer, Argument, Binaries, Call, Hooks, MAX_ARGUMENT_BYTES};
use crate::Error;
use crate::process::{Mapping, Registers, RemoteMemory, Tid};

/// Addresses in the program that the session provides.
#[derive(Clone, Copy)]
pub struct Aids {
    /// A `syscall` instruction.
    pub syscall: u64,
    /// A return to this leads to [`Dispatcher::come_back`].
    pub comeback: u64,
}

/// The registers hold native addresses.
pub enum Next {
    Jump(Registers),
    /// Into the hooked function's own code, past the hook.
    Original(Registers),
    Abandon,
}

/// A call that has its answer.
struct Answered {
    entry: Registers,
    answer: Answer,
    callbacks: VecDeque<Callback>,
    comeback: u64,
}

impl Answered {
    /// Where the arguments of its callbacks go. It starts at the stack pointer with which they come back.
    fn scratch(&self) -> Range<u64> {
        (self.entry.rsp - MAX_ARGUMENT_BYTES as u64) & !15..self.entry.rsp
    }
}

pub struct Dispatcher<'a> {
    hooks: &'a mut dyn Hooks,
    pub binaries: Binaries,
    /// The calls that are in a callback, by the start of their scratch.
    unfinished: FxHashMap<u64, Answered>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(hooks: &'a mut dyn Hooks) -> Self {
        Self { hooks, binaries: Binaries::default(), unfinished: FxHashMap::default() }
    }

    /// Gives the addresses of the hooked functions in new executable memory.
    pub fn map(&mut self, mapping: &Mapping) -> Result<Vec<u64>, Error> {
        self.binaries.map(mapping, self.hooks).map_err(Error::Hook)
    }

    /// The process has a new program.
    pub fn replace(&mut self) {
        (self.binaries, self.unfinished) = Default::default();
        self.hooks.replaced();
    }

    /// `entry` is the state at the first instruction of a hooked function.
    pub fn call(
        &mut self,
        thread: Tid,
        entry: Registers,
        Aids { syscall, comeback }: Aids,
        memory: &RemoteMemory,
        emit: &mut dyn FnMut(Event<'static>),
    ) -> Result<Next, Error> {
        let Some(function) = self.binaries.hooked(entry.rip).cloned() else { return Ok(Next::Original(entry)) };
        let (binaries, callbacks) = (&mut self.binaries, VecDeque::new());
        let mut call = Call { thread, registers: entry, syscall, memory, binaries, emit, callbacks };
        let answer = self.hooks.call(&function.name, &mut call).map_err(Error::Hook)?;
        let callbacks = if answer == Answer::Abandon { VecDeque::new() } else { call.callbacks };
        self.advance(thread, Answered { entry, answer, callbacks, comeback }, memory)
    }

    /// A callback has returned, with these registers.
    pub fn come_back(
        &mut self,
        thread: Tid,
        registers: &Registers,
        memory: &RemoteMemory,
        emit: &mut dyn FnMut(Event<'static>),
    ) -> Result<Next, Error> {
        let answered = self.unfinished.remove(&registers.rsp);
        let answered = answered.ok_or(Error::Unsupported { what: "returns twice from one callback" })?;
        emit(Event::Fresh(answered.scratch()));
        self.advance(thread, answered, memory)
    }

    fn advance(&mut self, thread: Tid, mut answered: Answered, memory: &RemoteMemory) -> Result<Next, Error> {
        let failed = |error| Error::system("reach the program's stack", error);
        let entry = answered.entry;
        if let Some(callback) = answered.callbacks.pop_front() {
            let (registers, frame) = prepare(&callback, &answered);
            memory.write(registers.rsp, &frame).map_err(failed)?;
            self.unfinished.insert(answered.scratch().start, answered);
            return Ok(Next::Jump(registers));
        }
        Ok(match answered.answer {
            Answer::Return(rax) => Next::Jump(Registers { rax, ..thread.returned(entry).map_err(failed)? }),
            Answer::Original => Next::Original(entry),
            Answer::Again => Next::Jump(entry),
            Answer::Abandon => Next::Abandon,
        })
    }

    /// Prepares a forked child, which has memory of its own, to run without the hooks.
    pub fn part_with(&self, child: Tid) -> Result<(), Error> {
        let mut memory = None;
        for (address, function) in self.binaries.all_hooked() {
            let Some(result) = self.hooks.result_in_child(&function.name) else { continue };
            let code = [&[0xb8][..], &result.to_le_bytes(), &[0xc3]].concat(); // mov eax, result; ret
            if code.len() as u64 <= function.bytes {
                let memory = match &memory {
                    Some(memory) => memory,
                    None => memory.insert(RemoteMemory::open(child)?),
                };
                memory.write(address, &code).map_err(|error| Error::system("unhook a child process", error))?;
            }
        }
        Ok(())
    }
}

/// The registers at the entry of a callback, and what must lie on its stack.
fn prepare(callback: &Callback, answered: &Answered) -> (Registers, Vec<u8>) {
    let (rsp, mut frame) = (answered.scratch().start - 8, answered.comeback.to_le_bytes().to_vec());
    let [rdi, rsi, rdx, rcx, r8, r9] = std::array::from_fn(|index| match callback.arguments.get(index) {
        Some(Argument::Word(word)) => *word,
        Some(Argument::Bytes(bytes)) => {
            frame.extend(bytes);
            rsp + (frame.len() - bytes.len()) as u64
        }
        None => 0,
    });
    // A variadic function takes the number of its vector arguments from `rax`.
    (Registers { rip: callback.function, rsp, rax: 0, rdi, rsi, rdx, rcx, r8, r9, ..answered.entry }, frame)
}
