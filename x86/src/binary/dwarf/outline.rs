//! One quick pass over a unit: where its functions are, and what encloses them.

use std::cell::OnceCell;
use std::ops::Range;

use gimli::{DebuggingInformationEntry, DwTag, UnitOffset, UnitRef};

use super::code_ranges;
use super::function::Function;
use crate::binary::FileAddress;
use crate::binary::bytes::Reader;
use crate::binary::range_map::RangeMap;

/// A function's inlined calls, read on first use.
pub(super) type LazyFunction = OnceCell<Option<Box<Function>>>;

pub(super) struct Outline {
    /// Indices into `functions`.
    code: RangeMap<usize>,
    functions: Vec<(UnitOffset, LazyFunction)>,
    /// Each entry that is part of qualified names and the nearest such entry around it, in order of offset.
    parents: Vec<(UnitOffset, UnitOffset)>,
    /// False for `-g1` and `-gline-tables-only`, where a function without a type may well return something.
    pub has_types: bool,
}

impl Outline {
    pub fn read(unit: UnitRef<'_, Reader>) -> Outline {
        let mut outline =
            Outline { code: RangeMap::new(Vec::new()), functions: Vec::new(), parents: Vec::new(), has_types: false };
        let mut code = Vec::new();
        // What was read before a malformed entry is still good.
        let _ = outline.scan(unit, &mut code);
        Outline { code: RangeMap::new(code), ..outline }
    }

    fn scan(&mut self, unit: UnitRef<'_, Reader>, code: &mut Vec<(Range<FileAddress>, usize)>) -> gimli::Result<()> {
        let mut enclosing: Vec<(isize, UnitOffset)> = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            let has = |name| abbreviation.attributes().iter().any(|attribute| attribute.name() == name);
            self.has_types = self.has_types || has(gimli::DW_AT_type);
            while enclosing.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            if qualifies_names(abbreviation.tag()) {
                self.parents.extend(enclosing.last().map(|&(_, parent)| (offset, parent)));
                enclosing.push((depth, offset));
            }
            if abbreviation.tag() == gimli::DW_TAG_subprogram && (has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges))
            {
                let entry: DebuggingInformationEntry<Reader> = unit.entry(offset)?;
                code.extend(
                    code_ranges(unit.die_ranges(&entry)).into_iter().map(|range| (range, self.functions.len())),
                );
                self.functions.push((offset, OnceCell::new()));
            }
        }
        Ok(())
    }

    pub fn function_at(&self, address: FileAddress) -> Option<(UnitOffset, &LazyFunction)> {
        let (offset, function) = &self.functions[*self.code.get(address)?];
        Some((*offset, function))
    }

    /// The namespace, module, type or function that directly encloses another of these.
    pub fn parent(&self, offset: UnitOffset) -> Option<UnitOffset> {
        let index = self.parents.binary_search_by_key(&offset, |&(child, _)| child).ok()?;
        Some(self.parents[index].1)
    }
}

fn qualifies_names(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_subprogram
            | gimli::DW_TAG_namespace
            | gimli::DW_TAG_module
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
    )
}
