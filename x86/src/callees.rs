//! What a caller's analysis needs to know about the functions that it calls, from one sweep over each.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic};
use rustc_hash::FxHashMap;

use crate::image::Image;
use crate::program::Memory;
use crate::registers::{self, ARGUMENTS, CALLER_SAVED};
use crate::roles;

/// A longer function is taken to return and to use every register.
const LONGEST_SWEEP: u64 = 32 << 10;
/// How many calls deep a sweep follows.
const DEEPEST_SWEEP: u32 = 4;

#[derive(Clone, Debug)]
pub(crate) struct Callee {
    /// Mangled.
    pub name: Option<Rc<str>>,
    pub returns: bool,
    /// The locations that it may change. gcc keeps values in the others, whatever the calling convention says.
    pub changes: u64,
    /// The locations that it may read.
    pub reads: u64,
}

impl Default for Callee {
    fn default() -> Self {
        Callee { name: None, returns: true, changes: CALLER_SAVED, reads: u64::MAX }
    }
}

pub(crate) type Cache = RefCell<FxHashMap<u64, Callee>>;

/// The code around one function.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub image: Option<&'a Image>,
    pub memory: &'a dyn Memory,
    pub cache: &'a Cache,
}

impl Surroundings<'_> {
    pub fn bytes(&self, addresses: &Range<u64>) -> Vec<u8> {
        let mut bytes = vec![0; addresses.end.saturating_sub(addresses.start) as usize];
        let length = self.memory.read(addresses.start, &mut bytes);
        bytes.truncate(length);
        bytes
    }

    /// The name that the function at `address` is bound to, if it is a stub that jumps through the GOT.
    pub fn import(&self, address: u64) -> Option<&str> {
        let bytes = self.bytes(&(address..address + 16));
        let mut instructions = Decoder::with_ip(64, &bytes, address, DecoderOptions::NONE).into_iter();
        let jump = instructions.find(|instruction| instruction.mnemonic() != Mnemonic::Endbr64)?;
        self.slot(&jump).filter(|_| jump.is_jmp_near_indirect())
    }

    /// The function that a call or a jump out of a function goes to.
    pub fn callee(&self, instruction: &Instruction) -> Callee {
        self.target(instruction, 0)
    }

    fn slot(&self, instruction: &Instruction) -> Option<&str> {
        let image = self.image.filter(|_| instruction.is_ip_rel_memory_operand())?;
        image.binary.import_at(image.in_file(instruction.ip_rel_memory_address()))
    }

    fn target(&self, instruction: &Instruction, depth: u32) -> Callee {
        if let Some(name) = self.slot(instruction) {
            return named(name);
        }
        let address = match instruction.near_branch_target() {
            0 => self.through_constant(instruction),
            direct => Some(direct),
        };
        let Some(address) = address else { return Callee::default() };
        if let Some(known) = self.cache.borrow().get(&address) {
            return known.clone();
        }
        if depth > DEEPEST_SWEEP {
            return Callee::default();
        }
        self.cache.borrow_mut().insert(address, Callee::default());
        let callee = self.import(address).map(named).or_else(|| self.sweep(address, depth)).unwrap_or_default();
        self.cache.borrow_mut().insert(address, callee.clone());
        callee
    }

    fn through_constant(&self, instruction: &Instruction) -> Option<u64> {
        let slot = instruction.ip_rel_memory_address();
        self.image.filter(|image| instruction.is_ip_rel_memory_operand() && image.is_constant(slot))?;
        Some(u64::from_le_bytes(self.bytes(&(slot..slot + 8)).try_into().ok()?))
    }

    fn sweep(&self, address: u64, depth: u32) -> Option<Callee> {
        let image = self.image.filter(|image| image.addresses.contains(&address))?;
        let (range, _) = image.function_at(address).filter(|(range, _)| range.start == address)?;
        let names = image.binary.raw_symbols_at(image.in_file(address));
        let is_telling = |name: &&str| roles::never_returns(name) || roles::known(name).is_some();
        if let Some(name) = names.into_iter().find(is_telling) {
            return Some(named(name));
        }
        let bytes = (range.end - address <= LONGEST_SWEEP).then(|| self.bytes(&range))?;
        let mut callee = Callee { name: None, returns: false, changes: 0, reads: 0 };
        let (mut factory, mut overwritten, mut is_straight) = (InstructionInfoFactory::new(), 0, true);
        for instruction in Decoder::with_ip(64, &bytes, address, DecoderOptions::NONE) {
            let (mut read, mut written) = registers::used(&instruction, factory.info(&instruction));
            let flow = instruction.flow_control();
            let is_jump = matches!(flow, FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch);
            let leaves =
                flow == FlowControl::IndirectBranch || (is_jump && !range.contains(&instruction.near_branch_target()));
            let is_recursive = instruction.near_branch_target() == address;
            if (leaves || matches!(flow, FlowControl::Call | FlowControl::IndirectCall)) && !is_recursive {
                let next = if image.role == fold_folder::facts::Role::User {
                    self.target(&instruction, depth + 1)
                } else {
                    Callee::default()
                };
                (read, written) = (read | next.reads, written | next.changes);
            }
            callee.returns |= leaves || flow == FlowControl::Return || instruction.is_invalid();
            callee.reads |= read & !overwritten;
            callee.changes |= written & CALLER_SAVED;
            overwritten |= if is_straight { written } else { 0 };
            is_straight &= !is_jump && !leaves;
        }
        callee.changes |= CALLER_SAVED & !0 << registers::FLAGS;
        Some(callee)
    }
}

fn named(name: &str) -> Callee {
    let reads = roles::arity(name).map_or(u64::MAX, |(integers, floats)| {
        ARGUMENTS[..integers].iter().chain(&ARGUMENTS[6..6 + floats]).fold(0, |set, location| set | 1 << location)
    });
    Callee { name: Some(name.into()), returns: !roles::never_returns(name), reads, ..Callee::default() }
}
