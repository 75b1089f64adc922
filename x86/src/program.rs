//! The binaries of one process, and the analysis of their functions on demand.

use std::ops::Range;
use std::path::Path;

use fold_folder::facts::{BlockId, Function, Static};
use iced_x86::{Decoder, DecoderOptions, FlowControl, OpKind};

use crate::{Block, Exit, Probe, Routine};

/// The memory of the traced program.
pub trait Memory {
    /// Fills as much of `into` as is mapped at `address`, and says how much that was.
    fn read(&self, address: u64, into: &mut [u8]) -> usize;
}

/// The code of one process.
pub struct Program {
    next_block: u32,
}

impl Program {
    /// With `summarise` off, every access of every loop is logged.
    pub fn new(summarise: bool) -> Self {
        let _ = summarise;
        Self { next_block: 0 }
    }

    /// Notes that the file at `path` is mapped executable at `addresses`, from `file_offset` on. Gives its variables.
    /// Code that no readable ELF file backs needs no such call, and goes without names.
    pub fn map(&mut self, path: &Path, addresses: Range<u64>, file_offset: u64) -> Vec<Static> {
        let _ = (path, addresses, file_offset);
        Vec::new()
    }

    /// Forgets the code at `addresses`.
    pub fn unmap(&mut self, addresses: Range<u64>) {
        let _ = addresses;
    }

    /// Analyses the code that control has reached at `address`, where no enterable block is known.
    pub fn routine_at(&mut self, address: u64, memory: &dyn Memory) -> (Routine, Function) {
        let mut bytes = [0; 512];
        let length = memory.read(address, &mut bytes);
        let mut decoder = Decoder::with_ip(64, &bytes[..length], address, DecoderOptions::NONE);
        let mut block = |address, enterable, instructions, probes, exit| {
            self.next_block += 1;
            Block { address, enterable, instructions, id: Some(BlockId(self.next_block - 1)), probes, exit, summary: None }
        };
        let (mut instructions, mut probes, mut more) = (Vec::new(), Vec::new(), Vec::new());
        let exit = loop {
            let instruction = decoder.decode();
            if instruction.is_invalid() {
                break Exit::Trap;
            }
            if instruction.op_kinds().any(|kind| kind == OpKind::Memory) {
                probes.push((instructions.len(), Probe::Address));
            }
            instructions.push(instruction);
            match instruction.flow_control() {
                _ if instruction.mnemonic() == iced_x86::Mnemonic::Syscall => {
                    more.push(instruction.next_ip());
                    break Exit::Next(1);
                }
                FlowControl::ConditionalBranch => {
                    more.extend([instruction.near_branch_target(), instruction.next_ip()]);
                    break Exit::Branch { taken: 1, not_taken: 2 };
                }
                FlowControl::UnconditionalBranch => break Exit::Leave(instruction.near_branch_target()),
                FlowControl::Call | FlowControl::IndirectCall => break Exit::Call,
                FlowControl::Return | FlowControl::IndirectBranch => break Exit::Indirect,
                FlowControl::Exception => break Exit::Trap,
                _ if instructions.len() == 30 => break Exit::Leave(instruction.next_ip()),
                _ => {}
            }
        };
        let mut blocks = vec![block(address, true, instructions, probes, exit)];
        blocks.extend(more.into_iter().map(|to| block(to, false, Vec::new(), Vec::new(), Exit::Leave(to))));
        (Routine { blocks, summaries: Vec::new() }, Function::default())
    }
}
