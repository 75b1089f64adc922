//! A binary as one process has mapped it. Addresses here are run-time addresses.

use std::ops::Range;
use std::rc::Rc;

use fold_folder::facts::{Role, Static};
use fold_profile::{Place, SourceLine};

use crate::binary::{Binary, Extent, FileAddress, Frame, Position};

pub(crate) struct Image {
    /// Its executable mapping.
    pub addresses: Range<u64>,
    pub binary: Rc<Binary>,
    /// What the loader added to its addresses.
    pub bias: u64,
    /// That of its functions, unless their names tell otherwise.
    pub role: Role,
    /// In order of address.
    pub statics: Vec<Static>,
}

impl Image {
    pub fn in_file(&self, address: u64) -> FileAddress {
        FileAddress(address.wrapping_sub(self.bias))
    }

    pub fn in_memory(&self, range: &Range<FileAddress>) -> Range<u64> {
        range.start.0.wrapping_add(self.bias)..range.end.0.wrapping_add(self.bias)
    }

    pub fn function_at(&self, address: u64) -> Option<(Range<u64>, Extent)> {
        let extent = self.binary.function_at(self.in_file(address))?;
        Some((self.in_memory(&extent.range), extent))
    }

    pub fn static_at(&self, address: u64) -> Option<String> {
        let later = self.statics.partition_point(|item| item.addresses.start <= address);
        self.statics[..later].last().filter(|item| item.addresses.contains(&address)).map(|item| item.name.clone())
    }

    pub fn is_constant(&self, address: u64) -> bool {
        self.binary.is_constant(self.in_file(address))
    }

    /// Outermost first. A library has none, since reading its debug information would cost more than it tells.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        if self.role == Role::User { self.binary.frames(self.in_file(address)) } else { Vec::new() }
    }

    /// The place of `address`, as the last of `frames` sees it.
    pub fn place(&self, address: u64, frames: &[Frame]) -> Place {
        let in_file = self.in_file(address);
        let (symbol, offset) = self.binary.symbol_at(in_file).unwrap_or_else(|| (self.binary.name().into(), in_file.0));
        let Some((last, callers)) = frames.split_last() else {
            return Place { function: symbol, offset, ..Place::default() };
        };
        let inlined_into = callers.iter().rev().map(|frame| (frame.function.to_string(), line(&frame.position)));
        Place {
            function: last.function.to_string(),
            source: (last.position.line != 0).then(|| line(&last.position)),
            offset,
            inlined_into: inlined_into.collect(),
        }
    }
}

fn line(position: &Position) -> SourceLine {
    SourceLine { file: position.file.to_string(), line: position.line, column: position.column }
}
