//! Shared, immutable bytes: a mapped file or a decompressed section.
//!
//! Readers own a share of their bytes, so that parsed units can be cached next to the file they came from.

#![allow(unsafe_code)]

use std::fmt;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::rc::Rc;

use memmap2::Mmap;

pub(super) type Reader = gimli::EndianReader<gimli::LittleEndian, Bytes>;

#[derive(Clone)]
pub(super) enum Bytes {
    Mapped(Rc<Mmap>),
    Owned(Rc<Vec<u8>>),
}

impl Bytes {
    pub fn map(file: &File) -> io::Result<Bytes> {
        // SAFETY: the mapping is read-only, and it is of code that is running or of its debug file. Linkers and
        // package managers replace such files instead of rewriting them, which the dynamic loader relies on too.
        let mapping = unsafe { Mmap::map(file) }?;
        Ok(Bytes::Mapped(Rc::new(mapping)))
    }

    pub fn owned(bytes: Vec<u8>) -> Bytes {
        Bytes::Owned(Rc::new(bytes))
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.clone(), gimli::LittleEndian)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Mapped(mapping) => mapping,
            Bytes::Owned(bytes) => bytes,
        }
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes", self.len())
    }
}

// SAFETY: the bytes are behind an `Rc` and never change, so moving the handle does not move them.
unsafe impl gimli::StableDeref for Bytes {}
// SAFETY: a clone shares the same `Rc`.
unsafe impl gimli::CloneStableDeref for Bytes {}
