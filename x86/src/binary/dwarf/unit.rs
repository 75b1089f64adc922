//! Compilation units, parsed on demand.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, DwAt, Reader as _, SectionId, UnitHeader, UnitOffset, UnitRef};

use super::lines::{Files, Lines};
use super::outline::Outline;
use super::{code_range, code_ranges};
use crate::binary::bytes::{Bytes, Reader};
use crate::binary::elf::Elf;
use crate::binary::range_map::RangeMap;
use crate::binary::{FileAddress, Position};

type Dwarf = gimli::Dwarf<Reader>;

/// An entry's id is its offset in `.debug_info`, plus one of these if that is not the main file's section.
pub(super) const SUPPLEMENTARY_IDS: u64 = 1 << 61;
const SPLIT_IDS: u64 = 1 << 62;

/// Loads the sections that this module reads, and so spares decompressing macros and indices.
pub(super) fn sections(file: &Elf, name: impl Fn(SectionId) -> Option<&'static str>) -> Option<Dwarf> {
    let dwarf = Dwarf::load(|section| {
        let unused = [SectionId::DebugMacinfo, SectionId::DebugMacro, SectionId::DebugNames, SectionId::DebugTypes];
        let contents = name(section).filter(|_| !unused.contains(&section)).and_then(|name| file.debug_section(name));
        Ok::<_, gimli::Error>(contents.unwrap_or_else(|| Bytes::owned(Vec::new()).reader()))
    });
    dwarf.ok()
}

/// The units of one file.
pub(super) struct Units {
    dwarf: Arc<Dwarf>,
    first_id: u64,
    headers: Vec<UnitHeader<Reader>>,
    parsed: Vec<OnceCell<Option<Box<Unit>>>>,
}

impl Units {
    pub fn new(dwarf: Arc<Dwarf>, first_id: u64) -> Units {
        let headers: Vec<_> = dwarf.units().map_while(Result::ok).collect();
        Units { parsed: headers.iter().map(|_| OnceCell::new()).collect(), dwarf, first_id, headers }
    }

    pub fn get(&self, index: usize) -> Option<&Unit> {
        let parse = || {
            let raw = self.dwarf.unit(self.headers[index].clone()).ok()?;
            Some(Box::new(Unit::new(self.dwarf.clone(), raw, self.first_id)))
        };
        self.parsed.get(index)?.get_or_init(parse).as_deref()
    }

    fn index_of(&self, offset: DebugInfoOffset) -> Option<usize> {
        self.headers.partition_point(|header| header.offset().0 <= offset.0).checked_sub(1)
    }

    pub fn resolve(&self, offset: DebugInfoOffset) -> Option<(&Unit, UnitOffset)> {
        let unit = self.get(self.index_of(offset)?)?;
        Some((unit, offset.to_unit_offset(&unit.raw.header)?))
    }

    /// The index of the unit for each range of code, according to `.debug_aranges`.
    pub fn listed_code(&self) -> RangeMap<usize> {
        let mut code = Vec::new();
        let mut headers = self.dwarf.debug_aranges.headers();
        while let Ok(Some(header)) = headers.next() {
            let Some(index) = self.index_of(header.debug_info_offset()) else { continue };
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                code.extend(code_range(entry.range()).map(|range| (range, index)));
            }
        }
        RangeMap::new(code)
    }

    /// The index of the unit for each range of code, according to the chosen units themselves.
    pub fn described_code(&self, chosen: impl Fn(usize) -> bool) -> RangeMap<usize> {
        let mut code = Vec::new();
        for (index, header) in self.headers.iter().enumerate().filter(|&(index, _)| chosen(index)) {
            let ranges = self.dwarf.unit(header.clone()).and_then(|unit| self.dwarf.unit_ranges(&unit));
            code.extend(code_ranges(ranges).into_iter().map(|range| (range, index)));
        }
        RangeMap::new(code)
    }
}

pub(super) struct Unit {
    dwarf: Arc<Dwarf>,
    raw: gimli::Unit<Reader>,
    /// The id of an entry at offset 0 of the unit.
    first_id: u64,
    pub is_fortran: bool,
    pub files: Files,
    lines: OnceCell<Lines>,
    outline: OnceCell<Outline>,
    split: OnceCell<Option<Box<Unit>>>,
}

impl Unit {
    fn new(dwarf: Arc<Dwarf>, raw: gimli::Unit<Reader>, section_id: u64) -> Unit {
        let language = root_attribute(&raw, gimli::DW_AT_language);
        let is_fortran = matches!(language, Some(AttributeValue::Language(language))
            if language.static_string().is_some_and(|name| name.contains("Fortran")));
        Unit {
            first_id: section_id + raw.header.offset().0 as u64,
            is_fortran,
            files: Files::new(dwarf.clone(), &raw),
            dwarf,
            raw,
            lines: OnceCell::new(),
            outline: OnceCell::new(),
            split: OnceCell::new(),
        }
    }

    pub fn raw(&self) -> UnitRef<'_, Reader> {
        self.raw.unit_ref(&self.dwarf)
    }

    pub fn id(&self, offset: UnitOffset) -> u64 {
        self.first_id + offset.0 as u64
    }

    pub fn is_supplementary(&self) -> bool {
        self.first_id & (SUPPLEMENTARY_IDS | SPLIT_IDS) == SUPPLEMENTARY_IDS
    }

    pub fn is_split(&self) -> bool {
        self.first_id & SPLIT_IDS != 0
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::read(self.raw.line_program.clone()))
    }

    pub fn position(&self, address: FileAddress) -> Option<Position> {
        self.lines().position(address, &self.files)
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::read(self.raw()))
    }

    /// The unit that holds this one's entries: itself, or after `-gsplit-dwarf` the one in its `.dwo` file.
    pub fn entries(&self) -> &Unit {
        self.split.get_or_init(|| self.load_split().map(Box::new)).as_deref().unwrap_or(self)
    }

    fn load_split(&self) -> Option<Unit> {
        let id = self.raw.dwo_id?;
        let name = self.string(self.raw.dwo_name().ok()??)?;
        let directory = self.raw.comp_dir.as_ref().and_then(text).unwrap_or_default();
        let mut dwarf = sections(&Elf::open(&Path::new(&directory).join(name)).ok()?, SectionId::dwo_name)?;
        dwarf.make_dwo(&self.dwarf);
        let mut units = dwarf.units().map_while(Result::ok).filter_map(|header| dwarf.unit(header).ok());
        let mut raw = units.find(|unit| unit.dwo_id == Some(id))?;
        raw.copy_relocated_attributes(&self.raw);
        // The skeleton's offset tells the split units apart, and the line table stays with the skeleton.
        let mut unit = Unit::new(dwarf.into(), raw, SPLIT_IDS | ((self.first_id & u64::from(u32::MAX)) << 28));
        unit.files = Files::new(self.dwarf.clone(), &self.raw);
        Some(unit)
    }

    pub fn string(&self, value: AttributeValue<Reader>) -> Option<String> {
        text(&self.raw().attr_string(value).ok()?)
    }

    /// Whether the last `-O` among the options that the compiler recorded turns optimisation on.
    pub fn was_optimised(&self) -> bool {
        let producer = root_attribute(&self.raw, gimli::DW_AT_producer).and_then(|value| self.string(value));
        producer.is_some_and(|producer| {
            producer.split(' ').rfind(|option| option.starts_with("-O")).is_some_and(|level| level != "-O0")
        })
    }
}

fn root_attribute(unit: &gimli::Unit<Reader>, name: DwAt) -> Option<AttributeValue<Reader>> {
    unit.entry(unit.header.root_offset()).ok()?.attr_value(name)
}

pub(super) fn text(string: &Reader) -> Option<String> {
    Some(string.to_string_lossy().ok()?.into_owned())
}
