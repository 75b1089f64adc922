//! Function boundaries and landing pads from `.eh_frame`, which survives `strip`.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DwEhPe, EhFrame, EhFrameHdr, EhFrameOffset, EndianSlice, LittleEndian, Pointer,
    Reader, UnwindContext, UnwindSection, X86_64,
};

use super::elf::Elf;
use super::range_map::RangeMap;
use super::{Extent, FileAddress};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Description<'a> = gimli::FrameDescriptionEntry<Slice<'a>>;

pub(super) struct Unwind {
    bases: BaseAddresses,
    header: Option<Range<FileAddress>>,
    start: FileAddress,
    /// Unknown without section headers.
    section: Option<Range<FileAddress>>,
    /// Built only where the linker made no search table, as in static executables.
    index: OnceCell<RangeMap<EhFrameOffset>>,
    context: RefCell<UnwindContext<usize>>,
}

impl Unwind {
    pub fn locate(file: &Elf) -> Option<Unwind> {
        let header = file.segment(object::elf::PT_GNU_EH_FRAME).map(|segment| segment.range.clone());
        let section = file.section(".eh_frame").map(|section| section.range.clone());
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.as_ref().map_or(0, |header| header.start.0));
        let start = match &section {
            Some(section) => section.start,
            None => {
                let header = EhFrameHdr::new(file.bytes_in(header.as_ref()?)?, LittleEndian).parse(&bases, 8).ok()?;
                FileAddress(header.eh_frame_ptr().direct().ok()?)
            }
        };
        let bases = bases.set_eh_frame(start.0);
        Some(Unwind { bases, header, start, section, index: OnceCell::new(), context: RefCell::default() })
    }

    pub fn function_at(&self, file: &Elf, address: FileAddress) -> Option<Extent> {
        let (frames, description) = self.description(file, address)?;
        let start = description.initial_address();
        let mut context = self.context.borrow_mut();
        let first_row = description.unwind_info_for_address(&frames, &self.bases, &mut context, start);
        let at_entry = CfaRule::RegisterAndOffset { register: X86_64::RSP, offset: 8 };
        let is_fragment = first_row.is_ok_and(|row| *row.cfa() != at_entry);
        Some(Extent { range: FileAddress(start).span(description.len()), is_fragment })
    }

    pub fn landing_pads(&self, file: &Elf, start: FileAddress) -> Option<Vec<(Range<FileAddress>, FileAddress)>> {
        let (_, description) = self.description(file, start)?;
        let Pointer::Direct(table) = description.lsda()? else { return None };
        let bytes = file.bytes_from(FileAddress(table)).filter(|_| table != 0)?;
        call_sites(Slice::new(bytes, LittleEndian), table, description.initial_address())
    }

    fn description<'a>(&self, file: &'a Elf, address: FileAddress) -> Option<(EhFrame<Slice<'a>>, Description<'a>)> {
        let bytes = match &self.section {
            Some(section) => file.bytes_in(section)?,
            None => file.bytes_from(self.start)?,
        };
        let frames = EhFrame::new(bytes, LittleEndian);
        let header = self.header.as_ref().and_then(|header| file.bytes_in(header));
        let header = header.and_then(|bytes| EhFrameHdr::new(bytes, LittleEndian).parse(&self.bases, 8).ok());
        let description = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => table.fde_for_address(&frames, &self.bases, address.0, EhFrame::cie_from_offset),
            None => {
                let offset = *self.index.get_or_init(|| self.scan(&frames)).get(address)?;
                frames.fde_from_offset(&self.bases, offset, EhFrame::cie_from_offset)
            }
        };
        Some((frames, description.ok()?))
    }

    fn scan(&self, frames: &EhFrame<Slice<'_>>) -> RangeMap<EhFrameOffset> {
        let mut functions = Vec::new();
        let mut entries = frames.entries(&self.bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(EhFrame::cie_from_offset)
            {
                functions.push((FileAddress(entry.initial_address()).span(entry.len()), EhFrameOffset(entry.offset())));
            }
        }
        RangeMap::new(functions)
    }
}

/// Reads the call-site table of the language-specific data area at `address`, which all compilers lay out like gcc.
fn call_sites(mut input: Slice<'_>, address: u64, function: u64) -> Option<Vec<(Range<FileAddress>, FileAddress)>> {
    let pad_base = match DwEhPe(input.read_u8().ok()?) {
        gimli::DW_EH_PE_omit => function,
        encoding => match encoding.application() {
            gimli::DW_EH_PE_absptr => value(&mut input, encoding)?,
            gimli::DW_EH_PE_pcrel => value(&mut input, encoding)?.wrapping_add(address).wrapping_add(1),
            _ => return None,
        },
    };
    if DwEhPe(input.read_u8().ok()?) != gimli::DW_EH_PE_omit {
        let _type_table_offset = input.read_uleb128().ok()?;
    }
    let encoding = DwEhPe(input.read_u8().ok()?);
    let table_bytes = usize::try_from(input.read_uleb128().ok()?).ok()?;
    let mut table = input.split(table_bytes).ok()?;
    let mut sites = Vec::new();
    while !table.is_empty() {
        let start = FileAddress(function.checked_add(value(&mut table, encoding)?)?);
        let bytes = value(&mut table, encoding)?;
        let pad = value(&mut table, encoding)?;
        let _action = table.read_uleb128().ok()?;
        if pad != 0 {
            sites.push((start.span(bytes), FileAddress(pad_base.wrapping_add(pad))));
        }
    }
    Some(sites)
}

fn value(input: &mut Slice<'_>, encoding: DwEhPe) -> Option<u64> {
    let value = match encoding.format() {
        gimli::DW_EH_PE_uleb128 => input.read_uleb128(),
        gimli::DW_EH_PE_udata2 => input.read_u16().map(u64::from),
        gimli::DW_EH_PE_udata4 => input.read_u32().map(u64::from),
        gimli::DW_EH_PE_absptr | gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => input.read_u64(),
        gimli::DW_EH_PE_sleb128 => input.read_sleb128().map(i64::cast_unsigned),
        gimli::DW_EH_PE_sdata2 => input.read_i16().map(|value| i64::from(value).cast_unsigned()),
        gimli::DW_EH_PE_sdata4 => input.read_i32().map(|value| i64::from(value).cast_unsigned()),
        _ => return None,
    };
    value.ok()
}
