//! The answers that a [`Binary`](super::Binary) gives.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use fold_profile::{DependenceKind, Operator};
use iced_x86::Register;

/// A link-time virtual address.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileAddress(pub u64);

impl FileAddress {
    /// The `bytes` addresses from this one on, cut at the end of the address space.
    pub(super) fn span(self, bytes: u64) -> Range<FileAddress> {
        self..FileAddress(self.0.saturating_add(bytes))
    }
}

impl fmt::Debug for FileAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

/// One contiguous piece of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    pub range: Range<FileAddress>,
    /// A part that the compiler moved out of its function. It is entered by jumps, with the frame already set up.
    pub is_fragment: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The full path, joined with the directory of the compilation.
    pub file: Arc<str>,
    /// 0 where the code belongs to no line.
    pub line: u32,
    /// In bytes from 1, or 0 where the compiler gave none.
    pub column: u32,
}

/// A real or inlined function that an instruction belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Unique within the binary for each function and each inlined call.
    pub scope: u64,
    /// Qualified and demangled.
    pub function: Arc<str>,
    /// In the innermost frame the instruction's line, in the others the line of the inlined call.
    pub position: Position,
}

#[derive(Clone, Debug)]
pub struct FunctionInfo {
    /// Some variable has a location list or lives in a register, or the compiler recorded `-O1` or more.
    pub optimised: bool,
    pub returns: Returns,
    /// The variables and parameters of the function, its lexical blocks and its inlined callees.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Nothing,
    /// In `rax`.
    Integer,
    /// In `xmm0`.
    Float,
    /// Anything else, or unknown because the debug information has no types.
    Other,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Arc<str>,
    /// The [`Frame::scope`] of its real or inlined function.
    pub scope: u64,
    pub declared: Option<Position>,
    /// The code of its innermost lexical block or function.
    pub block: Vec<Range<FileAddress>>,
    pub bytes: Option<u64>,
    pub kind: VariableKind,
    /// Made up by the compiler, like `this` or the iterators of a range-based `for`.
    pub artificial: bool,
    /// Where it is while the code in each range runs, with one entry for each piece.
    ///
    /// An empty range is a location that holds between two statements at one address. Static storage and values
    /// that involve no register, such as constants, have no entry.
    pub locations: Vec<(Range<FileAddress>, Location)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// A pointer, a reference or a Fortran dummy array.
    Pointer,
    Scalar,
    Aggregate,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// A 64-bit general register or an XMM register.
    Register(Register),
    /// The variable lives there.
    Memory { base: Base, offset: i64 },
    /// Its address is stored there, as for Fortran dummies, allocatable arrays and variable-length arrays.
    Behind { base: Base, offset: i64 },
    /// Some other expression over these registers, of which there is at least one.
    Computed(Vec<Register>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// The stack pointer before the call that entered the function.
    Cfa,
    Register(Register),
}

/// A loop as written. Places are a line and a byte column, both counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLoop {
    /// Its `for`, `while`, `do` or `loop` keyword.
    pub start: (u32, u32),
    /// The OpenMP directives just before it.
    pub directive: Option<Directive>,
    /// The closing parenthesis, the end of Fortran's `do` statement, Rust's opening brace, or C's `do` itself.
    pub header_end: (u32, u32),
    /// The `while` of a C `do`, or Fortran's `end do` or labelled `continue`.
    pub trailer: Option<(u32, u32)>,
    /// The last character of the body or trailer.
    pub end: (u32, u32),
    /// The index of the loop around it.
    pub parent: Option<usize>,
    /// The variable that a `for` or `do` header steps. Fortran's is in lower case, as in the debug information.
    pub counter: Option<String>,
    pub evident: Vec<Evident>,
    /// The scalars that each iteration sets before it names them in any other way.
    pub temporaries: Vec<String>,
    /// The scalars that have no value when it starts, and that it only sets, in one place and under a condition.
    pub unset: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    /// The first. gcc gives these lines to the code that makes the loop go round.
    pub line: u32,
    /// The counters of the loops that a `collapse` clause makes one.
    pub collapsed: Vec<String>,
}

/// What the text of a loop shows it to carry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evident {
    pub variable: String,
    pub kind: EvidentKind,
    /// The statement in the earlier iteration.
    pub source_line: u32,
    pub sink_line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvidentKind {
    Reduction(Operator),
    Carried {
        kind: DependenceKind,
        distance: u64,
    },
    /// Carried, unless a condition or the ranges of the inner loops keep the iterations apart.
    Likely,
}
