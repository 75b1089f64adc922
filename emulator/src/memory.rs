//! The device's global memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use memmap2::MmapMut;

use crate::cells::{PAGE_BYTES, Pages};
use crate::heap::{DEFAULT_HEAP_BYTES, Heap};

/// Device addresses start above those of any process, so the two never mix.
const FIRST_ADDRESS: u64 = 1 << 47;
/// The unused addresses around each allocation.
const GAP_BYTES: u64 = 2 << 20;
/// So many of the latest are named in the message of a use after free.
const REMEMBERED_FREES: usize = 1024;

#[derive(Debug)]
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    /// The mangled name, if it is a variable of a module.
    pub symbol: Option<String>,
    pub(crate) pages: Pages,
}

#[derive(Debug, Default)]
pub struct Memory {
    pub(crate) allocations: BTreeMap<u64, Allocation>,
    used_bytes: u64,
    freed: VecDeque<Range<u64>>,
    /// What kernels take from with `malloc`, once one does.
    pub(crate) heap: Option<Heap>,
    heap_bytes: Option<u64>,
}

impl Memory {
    /// Zeroed memory at an address that has never been used, unless the system has none.
    pub fn allocate(&mut self, bytes: u64) -> Option<u64> {
        let mapping = MmapMut::map_anon(usize::try_from(bytes.max(1)).ok()?).ok()?;
        let address = FIRST_ADDRESS + GAP_BYTES + self.used_bytes;
        self.used_bytes += (bytes + GAP_BYTES).next_multiple_of(GAP_BYTES);
        self.attach(address, bytes, mapping);
        Some(address)
    }

    /// Puts memory that the host can reach too at the host's address. Its bytes start at `address % 4096` in `mapping`.
    ///
    /// # Panics
    ///
    /// If the mapping is too short.
    pub fn attach(&mut self, address: u64, bytes: u64, mapping: MmapMut) {
        assert!(address % PAGE_BYTES + bytes <= mapping.len() as u64);
        self.allocations.insert(address, Allocation { address, bytes, symbol: None, pages: Pages::new(mapping) });
    }

    /// Removes the allocation that starts at `address`.
    pub fn free(&mut self, address: u64) -> Option<Allocation> {
        let allocation = self.allocations.remove(&address)?;
        if self.freed.len() == REMEMBERED_FREES {
            self.freed.pop_front();
        }
        self.freed.push_back(address..address + allocation.bytes);
        Some(allocation)
    }

    /// Drops the heap of kernels, and sets the size of the next one.
    pub fn set_heap_bytes(&mut self, bytes: u64) {
        self.heap.take().inspect(|heap| _ = self.free(heap.address));
        self.heap_bytes = Some(bytes);
    }

    pub(crate) fn prepare_heap(&mut self) {
        if self.heap.as_ref().is_none_or(|heap| self.find(heap.address).is_none()) {
            let bytes = self.heap_bytes.unwrap_or(DEFAULT_HEAP_BYTES);
            self.heap = self.allocate(bytes).map(|address| Heap::at(address, bytes));
        }
    }

    pub(crate) fn was_freed(&self, address: u64) -> bool {
        self.freed.iter().any(|addresses| addresses.contains(&address))
    }

    pub(crate) fn is_host_address(address: u64) -> bool {
        address < FIRST_ADDRESS
    }

    /// The allocation that holds `address`, or ends just before it.
    pub fn find(&self, address: u64) -> Option<&Allocation> {
        let (_, allocation) = self.allocations.range(..=address).next_back()?;
        (address - allocation.address <= allocation.bytes).then_some(allocation)
    }

    /// The allocation that is closest to `address`, and how far it is.
    pub(crate) fn nearest(&self, address: u64) -> Option<(&Allocation, u64)> {
        let below = self.allocations.range(..=address).next_back();
        let below = below.map(|(start, it)| (it, address.saturating_sub(start + it.bytes)));
        let above = self.allocations.range(address..).next().map(|(start, it)| (it, start - address));
        below.into_iter().chain(above).min_by_key(|&(_, distance)| distance)
    }

    /// In the order of their addresses.
    pub fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        self.allocations.values()
    }

    /// The bytes, if they lie in one allocation.
    pub fn bytes(&self, address: u64, count: u64) -> Option<&[u8]> {
        let allocation = self.find(address)?;
        Some(&allocation.pages.bytes()[allocation.span(address, count)?])
    }

    pub fn bytes_mut(&mut self, address: u64, count: u64) -> Option<&mut [u8]> {
        let (_, allocation) = self.allocations.range_mut(..=address).next_back()?;
        let span = allocation.span(address, count)?;
        Some(&mut allocation.pages.bytes_mut()[span])
    }
}

impl Allocation {
    /// Where the bytes lie in the mapping.
    pub(crate) fn span(&self, address: u64, count: u64) -> Option<Range<usize>> {
        let offset = address.checked_sub(self.address)?;
        let start = (self.address % PAGE_BYTES + offset) as usize;
        (offset.checked_add(count)? <= self.bytes).then(|| start..start + count as usize)
    }
}
