//! Executes a launch. From the outside in: `grid`, `block`, `warp`, and the operations of `step`.

mod access;
mod barrier;
mod block;
mod builtin;
mod call;
mod collective;
mod grid;
mod journal;
mod paths;
mod printf;
mod step;
mod stray;
mod warp;
mod waves;

use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;

use self::access::AccessCache;
pub use self::grid::launch;
use self::journal::Journal;
use crate::cells::Buffer;
use crate::decode::Kernel;
use crate::lanes::per_lane;
use crate::rows::Row;
use crate::{Counts, Fault, LANES, Launch, Memory, Options};

/// The multiprocessors of an H100.
pub const PROCESSORS: u32 = 132;
/// What the headers of cooperative groups count on. It follows the block's own shared memory.
const RESERVED_SHARED_BYTES: u64 = 288;

/// What all blocks of a launch share.
struct Context<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    memory: &'a Memory,
    options: &'a Options,
    parameters: Buffer,
    parameter_bytes: u64,
    shared_bytes: u64,
    /// Per warp and axis, the index of each thread.
    threads: Vec<[Row; 3]>,
    workspace: u64,
}

impl<'a> Context<'a> {
    fn new(kernel: &'a Kernel, launch: &'a Launch, memory: &'a Memory, options: &'a Options, workspace: u64) -> Self {
        let (mut parameters, parameter_bytes) = (Buffer::default(), kernel.parameters.last().map_or(0, |it| it.end));
        parameters.grow_to(parameter_bytes);
        for (place, argument) in kernel.parameters.iter().zip(launch.arguments) {
            place.clone().zip(argument).for_each(|(offset, &byte)| parameters.cells().store(offset, 1, byte.into()));
        }
        let along =
            |warp, axis: usize| Row(per_lane(|lane| position((warp * LANES + lane) as u64, launch.block)[axis]));
        let warps = 0..volume(launch.block).div_ceil(LANES as u64) as usize;
        let threads = warps.map(|warp| [0, 1, 2].map(|axis| along(warp, axis))).collect();
        let own = kernel.resources.shared_bytes + u64::from(launch.dynamic_shared_bytes);
        let shared_bytes =
            if kernel.uses_reserved_shared { own.next_multiple_of(16) + RESERVED_SHARED_BYTES } else { own };
        Context { kernel, launch, memory, options, parameters, parameter_bytes, shared_bytes, threads, workspace }
    }

    #[inline(always)]
    fn check_cancel(&self) -> Result<(), Stop> {
        if self.options.cancel.is_some_and(|it| it.load(Ordering::Relaxed)) { Err(Stop::Cancelled) } else { Ok(()) }
    }
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

fn position(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|it| it as u32)
}

/// What a thread of fold keeps from one block to the next.
struct Worker<'a> {
    /// Per operation.
    counts: Vec<Counts>,
    caches: Vec<Option<Box<AccessCache<'a>>>>,
    /// The addresses of the allocations that the launch is known to write.
    written: FxHashSet<u64>,
    /// Present while other threads run blocks too.
    journal: Option<Journal<'a>>,
    /// Room for [`crate::Visit::iterations`].
    iterations: Vec<u32>,
}

impl Worker<'_> {
    fn new(kernel: &Kernel) -> Self {
        let (counts, caches) = (vec![Counts::default(); kernel.ops.len()], kernel.ops.iter().map(|_| None).collect());
        Worker { counts, caches, written: FxHashSet::default(), journal: None, iterations: Vec::new() }
    }
}

/// What a block leaves behind, besides its counts and events.
#[derive(Debug, Default)]
struct Output {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    strays: Vec<Fault>,
}

/// Why a block does not go on.
#[derive(Debug)]
enum Stop {
    Fault(Box<Fault>),
    Cancelled,
    /// Another block has written an allocation whose reads its journal has left out.
    Unwatched,
    /// It does something that blocks must do in order.
    NeedsOrder,
}
