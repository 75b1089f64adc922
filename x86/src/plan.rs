//! What a translator must make a function log, so that its records match its facts.

use fold_folder::facts::BlockId;
use iced_x86::{Instruction, Register};

/// A function, cut into blocks. All addresses are run-time addresses.
#[derive(Debug)]
pub struct Routine {
    /// Block 0 is entered at the address that was asked for.
    pub blocks: Vec<Block>,
    pub summaries: Vec<Summary>,
}

/// Straight-line code. Only its last instruction can branch, call or enter the kernel.
#[derive(Debug)]
pub struct Block {
    pub address: u64,
    /// Whether a call, return or indirect jump to `address` may come here. At most one block per address says so.
    pub enterable: bool,
    /// May be empty.
    pub instructions: Vec<Instruction>,
    /// The first word of the block's record. A block of a summarised loop has no record.
    pub id: Option<BlockId>,
    /// The other words, in order, each taken just before the instruction with that index. In an empty block it is 0.
    pub probes: Vec<(usize, Probe)>,
    pub exit: Exit,
    /// The index of the summary whose loop holds this block.
    pub summary: Option<usize>,
}

/// Where control goes after a block. Numbers are indices into [`Routine::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The last instruction does not branch, or is a direct jump to that block. It may be a system call.
    Next(usize),
    /// The last instruction is a conditional jump (`jcc`, `jrcxz`, `loop` or `xbegin`).
    Branch { taken: usize, not_taken: usize },
    /// The last instruction is a call. It returns to the enterable block at the next address, if at all.
    Call,
    /// Control goes on at this address in another routine. The last instruction is a direct jump there, or the
    /// block runs into it.
    Leave(u64),
    /// The last instruction is a return or an indirect jump.
    Indirect,
    /// The last instruction traps (`ud2`, `hlt`), or the bytes after the block are no instruction.
    Trap,
}

/// A value to log. Each takes one word, except a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// A 64-bit general register.
    Register(Register),
    /// The address of the instruction's explicit memory operand, with the base of `fs` if it names that segment.
    /// For a gather or scatter, the address without the vector index.
    Address,
    /// The 4 or 8 bytes at `base + displacement`, zero-extended.
    Slot { base: Register, displacement: i32, bytes: u8 },
    /// An AVX-512 mask register. Bits past `lanes` may hold anything.
    Mask { register: Register, lanes: u8 },
    /// One bit per element of an `xmm` or `ymm` register: its sign. Elements have 1, 4 or 8 bytes.
    Signs { register: Register, element_bytes: u8 },
    /// A whole `xmm`, `ymm` or `zmm` register: 2, 4 or 8 words.
    Vector(Register),
}

/// A counted loop without calls that runs uninstrumented, and logs one record for each execution: `id`, then the
/// `entry` probes as they were on the way in, then the `exit` probe as it is on the way out. Only its header is
/// reached from outside, and none of its blocks is enterable.
#[derive(Debug)]
pub struct Summary {
    pub id: BlockId,
    /// Registers and slots only.
    pub entry: Vec<Probe>,
    pub exit: Probe,
}
