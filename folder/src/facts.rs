//! What a front end knows about code before it runs.

/// The first word of a record. Ids count up from 0, in the order in which functions and their blocks are described.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub u32);

/// A variable at a fixed address.
#[derive(Clone, Debug)]
pub struct Static {
    pub addresses: std::ops::Range<u64>,
    pub name: String,
}

#[derive(Debug)]
pub struct Function {}
