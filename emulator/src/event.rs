//! What an observer of a launch sees.

use fold_ptx::{RegisterId, Site, Space};

use crate::LANES;

/// Takes the events of a launch, block by block.
///
/// Blocks run on several threads, and a block may be run again, so each has an observer of its own. Those that count
/// come back in the order of the blocks, x fastest.
pub trait Observer: Sync {
    type Block: BlockObserver + Send;

    fn begin(&self, block: [u32; 3]) -> Self::Block;
    fn end(&mut self, block: Self::Block);
}

/// The events of one block. Warps take turns between barriers, and the sides of a split warp do too.
pub trait BlockObserver {
    /// A load, store or atomic outside the parameter space. `visit.lanes` are the enabled ones.
    fn access(&mut self, _visit: &Visit, _request: &Request) {}
    /// A `bra` with a guard.
    fn branch(&mut self, _visit: &Visit, _taken: u32) {}
    /// An instruction wrote a register, whose bits are given. Only with [`crate::Options::reports_values`].
    fn value(&mut self, _visit: &Visit, _register: RegisterId, _values: &[u64; LANES]) {}
}

/// Some lanes of a warp at an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Visit<'a> {
    pub site: Site,
    /// Numbers the instructions of the kernel and its callees from 0, the same in each launch.
    pub index: usize,
    /// Lane `l` is the thread `32 * warp + l` of the block, counted with x fastest.
    pub warp: u32,
    /// A bit per lane. Never 0.
    pub lanes: u32,
    /// The iteration of each of [`fold_ptx::Flow::loops_around`], from 0. Outside the kernel's own body, the number of
    /// the warp's earlier calls of the function comes first.
    pub iterations: &'a [u32],
}

/// Lanes of a generic access that reach different spaces make one request per space.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Constant variables are allocations, as global ones are.
    pub space: Space,
    /// Within `space`.
    pub addresses: &'a [u64; LANES],
    pub bytes: u32,
}

/// Ignores all events.
#[derive(Clone, Copy, Debug)]
pub struct Unobserved;

impl BlockObserver for Unobserved {}

impl Observer for Unobserved {
    type Block = Unobserved;

    fn begin(&self, _block: [u32; 3]) -> Unobserved {
        Unobserved
    }

    fn end(&mut self, _block: Unobserved) {}
}
