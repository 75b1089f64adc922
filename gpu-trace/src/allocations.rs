//! The memory that CUDA knows of, and how it comes and goes.

use std::collections::BTreeMap;

use memmap2::MmapMut;

use crate::Error;
use crate::call::Call;
use crate::status::{Answer, Code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Only the device can reach it.
    Device,
    /// One mapping that the program and the device share.
    Managed,
    /// The same, with the flags of `cudaHostAlloc`.
    Pinned(u32),
    /// The program's own memory, which cannot be shared. Once kernels may know its address, the device has a mirror of
    /// it, which is brought up to date around each launch.
    Registered { flags: u32, is_mirrored: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Program,
    Pool(u64),
    /// Each launch of the graph uses it again.
    Graph,
    /// It is a variable of the binary with this handle.
    Binary(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    pub kind: Kind,
    pub owner: Owner,
}

/// They are not empty, and do not overlap.
#[derive(Default)]
pub struct Allocations {
    on_device: BTreeMap<u64, Allocation>,
    /// Apart from the others, since each launch goes through these.
    on_host: BTreeMap<u64, Allocation>,
    used_bytes: u64,
}

impl Allocation {
    pub fn end(&self) -> u64 {
        self.address + self.bytes
    }

    /// Whether that many bytes from an address inside it lie in it.
    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        bytes <= self.end() - address
    }

    /// What it takes of the device's memory.
    fn cost(&self) -> u64 {
        if matches!(self.kind, Kind::Device | Kind::Managed) { self.bytes } else { 0 }
    }
}

impl Allocations {
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.overlapping(address, address)
    }

    /// One that holds any of the addresses from `first` to `last`.
    pub fn overlapping(&self, first: u64, last: u64) -> Option<Allocation> {
        let before = [&self.on_device, &self.on_host].into_iter().filter_map(|map| map.range(..=last).next_back());
        before.map(|(_, allocation)| *allocation).find(|allocation| first < allocation.end())
    }

    pub fn starting_at(&self, address: u64) -> Option<Allocation> {
        self.find(address).filter(|allocation| allocation.address == address)
    }

    pub fn on_host(&self) -> Vec<Allocation> {
        self.on_host.values().copied().collect()
    }

    pub fn all(&self) -> Vec<Allocation> {
        self.on_device.values().chain(self.on_host.values()).copied().collect()
    }

    pub fn used_bytes(&self) -> u64 {
        self.used_bytes
    }

    /// Replaces one at the same address.
    pub fn insert(&mut self, allocation: Allocation) {
        self.remove(allocation.address);
        self.used_bytes += allocation.cost();
        let map = if allocation.kind == Kind::Device { &mut self.on_device } else { &mut self.on_host };
        map.insert(allocation.address, allocation);
    }

    fn remove(&mut self, address: u64) {
        let removed = self.on_device.remove(&address).or_else(|| self.on_host.remove(&address));
        self.used_bytes -= removed.map_or(0, |allocation| allocation.cost());
    }
}

impl Call<'_> {
    pub fn free_bytes(&self) -> u64 {
        self.state.device.memory_bytes().saturating_sub(self.state.context.allocations.used_bytes())
    }

    /// The address of new memory, which is null for no bytes.
    pub fn allocate(&mut self, bytes: u64, kind: Kind, owner: Owner) -> Answer<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        Code::MemoryAllocation.unless(bytes <= self.free_bytes())?;
        let address = if kind == Kind::Device {
            self.state.device.allocate(bytes).ok_or(Code::MemoryAllocation)?
        } else {
            let (address, mapping) = self.host.share(bytes).map_err(|_| Code::MemoryAllocation)?;
            self.state.device.attach(address, bytes, mapping)?;
            address
        };
        self.state.context.allocations.insert(Allocation { address, bytes, kind, owner });
        Ok(address)
    }

    pub fn release_memory(&mut self, allocation: Allocation) -> Result<(), Error> {
        let Allocation { address, bytes, kind, owner } = allocation;
        let context = &mut self.state.context;
        context.allocations.remove(address);
        if let Owner::Pool(pool) = owner {
            context.pools.entry(pool).and_modify(|pool| pool.used_bytes -= bytes);
        }
        match (kind, owner) {
            (Kind::Device, Owner::Binary(_)) | (Kind::Registered { is_mirrored: false, .. }, _) => {}
            (Kind::Device | Kind::Registered { .. }, _) => self.state.device.free(address),
            (Kind::Managed | Kind::Pinned(_), _) => {
                self.state.device.free(address);
                self.host.unshare(address, bytes).map_err(Error::Host)?;
            }
        }
        Ok(())
    }

    /// Says that kernels may come to know an address. Programs mostly register memory only to copy it, so it gets no
    /// mirror before that.
    pub fn expose(&mut self, address: u64) -> Answer {
        let Some(allocation) = self.state.context.allocations.find(address) else { return Ok(()) };
        let Kind::Registered { flags, is_mirrored: false } = allocation.kind else { return Ok(()) };
        let length = allocation.address % 4096 + allocation.bytes;
        let mirror = MmapMut::map_anon(length as usize).map_err(|_| Code::MemoryAllocation)?;
        self.state.device.attach(allocation.address, allocation.bytes, mirror)?;
        let kind = Kind::Registered { flags, is_mirrored: true };
        self.state.context.allocations.insert(Allocation { kind, ..allocation });
        Ok(())
    }
}
