//! One debugging information entry, with the references that lead from it to others.

use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, DwTag, UnitOffset};

use super::unit::Unit;
use super::{DebugInfo, code_ranges};
use crate::binary::bytes::Reader;
use crate::binary::{FileAddress, Position};

/// The longest chain of references that is followed. Only corrupt input, where they form a cycle, gets there.
pub(super) const MAX_REFERENCES: usize = 64;

#[derive(Clone)]
pub(super) struct Entry<'a> {
    debug_info: &'a DebugInfo,
    pub unit: &'a Unit,
    raw: DebuggingInformationEntry<Reader>,
}

impl<'a> Entry<'a> {
    pub fn at(debug_info: &'a DebugInfo, unit: &'a Unit, offset: UnitOffset) -> Option<Entry<'a>> {
        Some(Entry { debug_info, unit, raw: unit.raw().entry(offset).ok()? })
    }

    pub fn offset(&self) -> UnitOffset {
        self.raw.offset()
    }

    /// Unique within the binary.
    pub fn id(&self) -> u64 {
        self.unit.id(self.offset())
    }

    pub fn tag(&self) -> DwTag {
        self.raw.tag()
    }

    pub fn value(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.raw.attr_value(name)
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.raw.attr(name)?.udata_value()
    }

    pub fn flag(&self, name: DwAt) -> bool {
        self.value(name) == Some(AttributeValue::Flag(true))
    }

    pub fn string(&self, name: DwAt) -> Option<String> {
        self.unit.string(self.value(name)?)
    }

    pub fn code(&self) -> Vec<Range<FileAddress>> {
        code_ranges(self.unit.raw().die_ranges(&self.raw))
    }

    pub fn follow(&self, name: DwAt) -> Option<Entry<'a>> {
        let supplementary = || self.debug_info.supplementary.as_ref();
        let (unit, offset) = match self.value(name)? {
            AttributeValue::UnitRef(offset) => (self.unit, offset),
            AttributeValue::DebugInfoRef(offset) if self.unit.is_split() => {
                (self.unit, offset.to_unit_offset(&self.unit.raw().header)?)
            }
            AttributeValue::DebugInfoRef(offset) if !self.unit.is_supplementary() => {
                self.debug_info.units.resolve(offset)?
            }
            AttributeValue::DebugInfoRef(offset) | AttributeValue::DebugInfoRefSup(offset) => {
                supplementary()?.resolve(offset)?
            }
            _ => return None,
        };
        Entry::at(self.debug_info, unit, offset)
    }

    /// The namespace, module, type or function around an entry of one of those kinds.
    pub fn parent(&self) -> Option<Entry<'a>> {
        Entry::at(self.debug_info, self.unit, self.unit.outline().parent(self.offset())?)
    }

    /// This entry and the ones that it takes its other attributes from.
    pub fn with_origins(&self) -> Origins<'a> {
        let chain = std::iter::successors(Some(self.clone()), |entry| {
            entry.follow(gimli::DW_AT_abstract_origin).or_else(|| entry.follow(gimli::DW_AT_specification))
        });
        Origins(chain.take(MAX_REFERENCES).collect())
    }

    /// Calls `visit` with everything below this entry and its depth, which is 1 for children, in order.
    /// Nested functions are left out with all that they contain.
    pub fn for_each_descendant(&self, mut visit: impl FnMut(isize, &Entry<'a>)) {
        let unit = self.unit.raw().unit;
        let Ok(mut entries) = unit.entries_raw(Some(self.offset())) else { return };
        let mut entry = self.clone();
        if entries.read_entry(&mut entry.raw).is_err() {
            return;
        }
        let mut nested_function = None;
        while entries.next_depth() > 0 {
            let depth = entries.next_depth();
            match entries.read_entry(&mut entry.raw) {
                Err(_) => return,
                Ok(false) => continue,
                Ok(true) if nested_function.is_some_and(|outer| depth > outer) => continue,
                Ok(true) => nested_function = (entry.tag() == gimli::DW_TAG_subprogram).then_some(depth),
            }
            if nested_function.is_none() {
                visit(depth, &entry);
            }
        }
    }

    /// The place of an inlined call.
    pub fn call_position(&self) -> Position {
        let small = |name| self.number(name).and_then(|number| u32::try_from(number).ok()).unwrap_or(0);
        let file = self.number(gimli::DW_AT_call_file).unwrap_or(u64::MAX);
        self.unit.files.position(file, small(gimli::DW_AT_call_line), small(gimli::DW_AT_call_column))
    }
}

/// An entry followed by its abstract origin and its declaration. Each attribute comes from the first that has it.
pub(super) struct Origins<'a>(Vec<Entry<'a>>);

impl<'a> Origins<'a> {
    pub fn holder(&self, name: DwAt) -> Option<&Entry<'a>> {
        self.0.iter().find(|entry| entry.raw.has_attr(name))
    }

    /// The last of the chain, which is the one that sits in its namespace or class.
    pub fn declaration(&self) -> Option<&Entry<'a>> {
        self.0.last()
    }

    pub fn string(&self, name: DwAt) -> Option<String> {
        self.holder(name)?.string(name)
    }

    pub fn flag(&self, name: DwAt) -> bool {
        self.holder(name).is_some_and(|entry| entry.flag(name))
    }

    pub fn follow(&self, name: DwAt) -> Option<Entry<'a>> {
        self.holder(name)?.follow(name)
    }

    pub fn declared(&self) -> Option<Position> {
        let small = |name| u32::try_from(self.holder(name)?.number(name)?).ok();
        let in_file = self.holder(gimli::DW_AT_decl_file)?;
        let (line, column) = (small(gimli::DW_AT_decl_line)?, small(gimli::DW_AT_decl_column).unwrap_or(0));
        Some(in_file.unit.files.position(in_file.number(gimli::DW_AT_decl_file)?, line, column))
    }
}
