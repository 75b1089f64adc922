//! A loop program, small enough to interpret exactly.
//!
//! Subscripts and conditions depend only on counters and on tables that nothing writes. So the accesses follow from
//! the syntax, and the oracle needs no values.

/// Entries in each of the [`Tables`], and in a scratch array.
pub const TABLE_LENGTH: usize = 512;
pub const GLOBAL_ARRAYS: usize = 4;
pub const SCALARS: usize = 2;

/// Read-only data that all the kernels of a file share.
pub struct Tables {
    /// A permutation.
    pub shuffle: Vec<usize>,
    /// Few values, each many times.
    pub bucket: Vec<usize>,
    /// Zeros and ones.
    pub coin: Vec<usize>,
}

pub struct Kernel {
    pub element: Element,
    /// No counter reaches it. The compiler does not know it.
    pub size: i64,
    /// Whether the length of a row is a variable, or a constant that the compiler can see.
    pub hidden_row: bool,
    /// The global array and the offset in it that each pointer argument is given. The compiler does not know them.
    pub pointers: [(usize, i64); 2],
    pub body: Vec<Statement>,
    pub loops: usize,
    pub temporaries: usize,
}

impl Kernel {
    pub fn row(&self) -> i64 {
        self.size + 2
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Unsigned,
    UnsignedLong,
    Double,
}

pub enum Statement {
    Assign(Place, Value),
    Accumulate(Place, Operator, Value),
    Loop(Loop),
    /// Runs when the coin at the sum of all open counters is one.
    If(Vec<Statement>),
    /// The statements, moved into a function of their own. They use no local variable.
    Call {
        inline: bool,
        body: Vec<Statement>,
    },
}

/// Its counter is named after its depth, and takes every `step`th value of `lower..upper`.
pub struct Loop {
    pub id: usize,
    pub range: Range,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub lower: Bound,
    pub upper: Bound,
    pub step: i64,
    pub downwards: bool,
}

/// `Outer` is the counter of the loop around.
#[derive(Clone, Copy)]
pub enum Bound {
    Constant(i64),
    Size,
    Outer,
    PastOuter,
    SizeLessOuter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Multiply,
    Min,
    Max,
    Or,
    Xor,
}

/// `3 * first + 5 * second + ... + 1`. No factor is 1 and the constant is not 0, so an assignment is never a reduction
/// in disguise, and no operand can cancel another.
pub struct Value(pub Vec<Place>);

#[derive(Clone)]
pub enum Place {
    Element(Array, Subscript),
    /// A local variable whose last value is printed.
    Scalar(usize),
    /// A local variable that dies unread.
    Temporary(usize),
}

#[derive(Clone, Copy)]
pub enum Array {
    Global(usize),
    Pointer(usize),
    /// Scratch space that is printed at the end.
    Static,
    /// Scratch space that dies with the kernel's frame.
    Stack,
    /// Scratch space that the kernel allocates and frees.
    Heap,
}

/// `table[sum of terms] + offset`, or the same without a table.
#[derive(Clone)]
pub struct Subscript {
    /// Each with the depth of its counter.
    pub terms: Vec<(Factor, usize)>,
    pub table: Option<Table>,
    pub offset: i64,
}

#[derive(Clone, Copy)]
pub enum Factor {
    Constant(i64),
    Row,
    Plane,
}

#[derive(Clone, Copy)]
pub enum Table {
    Shuffle,
    Bucket,
}
