//! The operations that the emulator runs. An instruction becomes one or more of them.

use fold_ptx::{RegisterId, Site, Space, Type};

use crate::compute::{Action, Update};
use crate::rows::{RowId, Slot};

pub struct Op {
    pub kind: Kind,
    /// A predicate, and all ones if it is negated.
    pub guard: Option<(RowId, u32)>,
    pub site: Site,
    /// The last operation of each instruction stands for it in the counts.
    pub is_counted: bool,
    /// The rows that hold [`crate::Visit::iterations`].
    pub counters: Box<[RowId]>,
    /// The registers that the instruction writes, and their types.
    pub written: Box<[(RegisterId, Slot, Type)]>,
}

/// Positions are indices of operations.
pub enum Kind {
    Compute(Action),
    Special(Special, Slot),
    /// Reads a parameter of the kernel.
    Parameter {
        offset: u64,
        kind: Type,
        target: Slot,
    },
    Access(Box<Access>),
    Branch {
        target: usize,
        join: Meeting,
        is_observed: bool,
    },
    Switch {
        index: Slot,
        targets: Box<[usize]>,
        join: Meeting,
    },
    Call(Box<Call>),
    /// Follows the last instruction of a function. `ret` jumps here.
    End,
    Exit,
    Trap,
    /// A fence or a sleep: a hint that the thread may be waiting for another.
    Pause,
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
    Nothing,
    /// With the text of the instruction.
    Unsupported(String),
}

/// Where the sides of a branch meet again.
#[derive(Clone, Copy, Debug)]
pub struct Meeting {
    pub position: usize,
    /// It lies outside the loop that holds the branch.
    pub is_after_loop: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(usize),
    Block(usize),
    BlockSize(usize),
    GridSize(usize),
    Warp,
    Processor,
    ActiveLanes,
    Clock {
        shift: u32,
    },
    DynamicSharedBytes,
    SharedBytes,
    /// Where the shared memory lies that the driver keeps for cooperative groups.
    ReservedShared,
    /// The local address of the frame, plus an offset.
    Frame(u64),
    /// The address of the counter with which cooperative groups synchronise a grid.
    Workspace {
        shift: u32,
    },
}

pub struct Access {
    /// Absent for a generic address.
    pub space: Option<Space>,
    pub base: Slot,
    pub offset: u64,
    /// Whether the offset counts from the function's frame.
    pub is_in_frame: bool,
    pub element: Type,
    /// What each element is loaded to or stored from.
    pub elements: Box<[Slot]>,
    pub transfer: Transfer,
    /// Lanes in which this is zero do nothing.
    pub only_if: Option<RowId>,
    /// Whether it is counted and observed.
    pub is_visible: bool,
    pub poll: Option<Poll>,
}

pub enum Transfer {
    Load,
    Store,
    /// With two operands per element.
    Update(Update, Box<[[Slot; 2]]>),
}

/// What a thread that repeats an access may be waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poll {
    Flag,
    Lock,
}

/// Where an argument, parameter or result lies.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Register(Slot),
    Frame { offset: u64, bytes: u64 },
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Box<[Place]>,
    pub results: Box<[Place]>,
    /// The routine that makes the call.
    pub caller: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Routine(usize),
    Pointer(Slot),
    Builtin(Builtin),
}

/// The functions that the driver provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Print,
    Assert,
    Malloc,
    Free,
}

pub struct Barrier {
    pub number: Slot,
    /// Absent if all threads take part.
    pub threads: Option<Slot>,
    pub waits: bool,
    /// The predicate that each thread brings, and where the result goes.
    pub vote: Option<(Vote, Slot, Slot)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Vote {
    All,
    Any,
    Same,
    Count,
    Ballot,
}

/// An exchange between the lanes of a warp.
pub struct Collective {
    pub exchange: Exchange,
    /// The lanes that take part. Absent in the old forms, which take those that are there.
    pub members: Option<Slot>,
    pub value: Slot,
    pub target: Slot,
    pub predicate: Slot,
}

pub enum Exchange {
    Meet,
    Shuffle { mode: Shuffle, lane: Slot, bounds: Slot },
    Vote(Vote),
    Match { is_all: bool },
    Reduce(Update),
    Elect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

impl Access {
    #[inline(always)]
    pub fn bytes(&self) -> u64 {
        self.element.bytes() * self.elements.len() as u64
    }

    #[inline(always)]
    pub fn writes(&self) -> bool {
        !matches!(self.transfer, Transfer::Load)
    }
}
