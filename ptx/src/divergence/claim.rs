//! What the analysis says of a branch and of a register.

use std::fmt::{self, Display, Formatter};

use super::threads::{LANES, low_bits, thread_id};
use crate::Site;

/// Why lanes may differ. Where several hold, the last is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Uninitialised,
    ThreadId,
    /// The lanes took different ways at this branch or guard, and have met again.
    Paths(Site),
    Call,
    /// A shuffle, a clock, or an instruction that the analysis does not know.
    Instruction,
    LocalMemory,
    /// Lanes that have waited for a lock may see memory at different times.
    Waiting,
    Load,
    Atomic,
    TooLarge,
}

impl Reason {
    /// Its name in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Reason::Uninitialised => "uninitialised",
            Reason::ThreadId => "thread_id",
            Reason::Paths(_) => "earlier_branch",
            Reason::Call => "call",
            Reason::Instruction => "instruction",
            Reason::LocalMemory => "local_memory",
            Reason::Waiting => "waiting",
            Reason::Load => "load",
            Reason::Atomic => "atomic",
            Reason::TooLarge => "too_large",
        }
    }
}

/// Completes a sentence that starts with the branch or the register.
impl Display for Reason {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Reason::Uninitialised => "depends on a register that may not be set",
            Reason::ThreadId => "depends on the thread id",
            Reason::Paths(_) => "depends on the way taken at an earlier divergent branch",
            Reason::Call => "depends on a value that passes through a call",
            Reason::Instruction => "depends on an instruction that gives each thread its own result",
            Reason::LocalMemory => "depends on the thread's local memory",
            Reason::Waiting => {
                "depends on what threads see at different times, since some may wait for others in a loop"
            }
            Reason::Load => "depends on data that each thread loads from its own address",
            Reason::Atomic => "depends on the result of an atomic",
            Reason::TooLarge => "lies in a kernel that is too large to analyse",
        })
    }
}

/// Whether the lanes that reach a branch together can take different ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Uniform,
    Divergent(Reason),
}

impl Verdict {
    pub fn is_uniform(self) -> bool {
        self == Verdict::Uniform
    }
}

/// How a register differs among the lanes that write it together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Uniform,
    /// Its low `bits` are those of a uniform value plus the thread id times these strides in x, y and z.
    /// They are fewer than the register's if a value that may have wrapped around was widened.
    Affine {
        strides: [i64; 3],
        bits: u32,
    },
    Divergent(Reason),
}

impl Claim {
    /// Tests the claim against the `lanes` of a warp that have just written the register.
    pub fn holds(&self, lanes: u32, values: &[u64; LANES], warp: u32, block: [u32; 3]) -> bool {
        let (strides, bits) = match *self {
            Claim::Uniform => ([0; 3], 64),
            Claim::Affine { strides, bits } => (strides, bits),
            Claim::Divergent(_) => return true,
        };
        let mut rests = (0..LANES).filter(|lane| lanes >> lane & 1 == 1).map(|lane| {
            let id = thread_id(warp as usize * LANES + lane, block);
            let subtract = |rest: u64, axis: usize| rest.wrapping_sub(id[axis].wrapping_mul(strides[axis] as u64));
            (0..3).fold(values[lane], subtract) & low_bits(bits)
        });
        let first = rests.next();
        rests.all(|rest| Some(rest) == first)
    }

    /// What holds in two calls of a function.
    pub(super) fn or(self, other: Claim) -> Claim {
        match (self, other) {
            _ if self == other => self,
            (Claim::Divergent(first), Claim::Divergent(second)) => Claim::Divergent(first.max(second)),
            (Claim::Divergent(reason), _) | (_, Claim::Divergent(reason)) => Claim::Divergent(reason),
            _ => Claim::Divergent(Reason::Call),
        }
    }
}

/// Such as `4*tid.x - tid.y + uniform`.
impl Display for Claim {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let strides = match self {
            Claim::Uniform => return out.write_str("uniform"),
            Claim::Divergent(_) => return out.write_str("divergent"),
            Claim::Affine { strides, .. } => strides,
        };
        for (term, (stride, axis)) in strides.iter().zip(["x", "y", "z"]).filter(|(it, _)| **it != 0).enumerate() {
            out.write_str(match (term, stride) {
                (0, 0..) => "",
                (0, _) => "-",
                (_, 0..) => " + ",
                _ => " - ",
            })?;
            match stride.unsigned_abs() {
                1 => write!(out, "tid.{axis}")?,
                size => write!(out, "{size}*tid.{axis}")?,
            }
        }
        out.write_str(" + uniform")
    }
}
