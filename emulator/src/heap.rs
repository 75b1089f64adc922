//! `malloc` and `free` inside kernels.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// CUDA's default.
pub const DEFAULT_HEAP_BYTES: u64 = 8 << 20;
const ALIGNMENT: u64 = 16;

#[derive(Debug)]
pub struct Heap {
    pub address: u64,
    blocks: Mutex<Blocks>,
}

/// Sizes by address.
#[derive(Debug, Default)]
struct Blocks {
    free: BTreeMap<u64, u64>,
    taken: BTreeMap<u64, u64>,
}

impl Heap {
    pub fn at(address: u64, bytes: u64) -> Heap {
        Heap { address, blocks: Blocks { free: [(address, bytes)].into(), ..Blocks::default() }.into() }
    }

    pub fn take(&self, bytes: u64) -> Option<u64> {
        let bytes = bytes.max(1).checked_next_multiple_of(ALIGNMENT)?;
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let (&address, &room) = blocks.free.iter().find(|&(_, &room)| room >= bytes)?;
        blocks.free.remove(&address);
        if room > bytes {
            blocks.free.insert(address + bytes, room - bytes);
        }
        blocks.taken.insert(address, bytes);
        Some(address)
    }

    pub fn give_back(&self, address: u64) {
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(bytes) = blocks.taken.remove(&address) else { return };
        let bytes = bytes + blocks.free.remove(&(address + bytes)).unwrap_or(0);
        match blocks.free.range_mut(..address).next_back() {
            Some((start, room)) if start + *room == address => *room += bytes,
            _ => _ = blocks.free.insert(address, bytes),
        }
    }
}
