//! The segments and sections of one ELF file.
//!
//! Only the program headers must be sound, as for the kernel. Damaged or missing section headers mean no sections.

use std::borrow::Cow;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, elf};

use super::bytes::{Bytes, Reader};
use super::{Error, FileAddress};

const PAGE_BYTES: u64 = 4096;
/// No real section shrinks further, so a header that claims more is corrupt and must not size an allocation.
const MAX_COMPRESSION_RATIO: u64 = 4096;

pub(super) struct Segment {
    pub kind: elf::ProgramType,
    pub range: Range<FileAddress>,
    file_offset: u64,
    file_bytes: u64,
    writable: bool,
    executable: bool,
}

pub(super) struct Section {
    pub name: String,
    pub range: Range<FileAddress>,
    pub entry_bytes: u64,
}

pub(super) struct Elf {
    pub path: PathBuf,
    pub modified: Option<SystemTime>,
    pub bytes: Bytes,
    segments: Vec<Segment>,
    /// In the order of the section headers.
    pub sections: Vec<Section>,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Elf, Error> {
        let unreadable = |source| Error::Unreadable { path: path.into(), source };
        let not_elf = || Error::NotElf { path: path.into() };
        // Checked before opening, because opening a pipe would block.
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(not_elf());
        }
        let bytes = File::open(path).and_then(|file| Bytes::map(&file)).map_err(unreadable)?;
        let data = &*bytes;
        if !data.starts_with(&elf::ELFMAG) {
            return Err(not_elf());
        }
        let malformed = |reason: object::Error| Error::Malformed { path: path.into(), reason: reason.to_string() };
        let other_architecture = || Error::OtherArchitecture { path: path.into() };
        // The class and the byte order follow the magic number: 2 is 64-bit and 1 is little-endian.
        if data.get(4..6).is_some_and(|format| format != [2, 1]) {
            return Err(other_architecture());
        }
        let header = elf::FileHeader64::<LE>::parse(data).map_err(malformed)?;
        if header.e_machine(LE) != elf::EM_X86_64 {
            return Err(other_architecture());
        }
        let segments = header.program_headers(LE, data).map_err(malformed)?.iter().map(|segment| Segment {
            kind: segment.p_type(LE),
            range: FileAddress(segment.p_vaddr(LE)).span(segment.p_memsz(LE)),
            file_offset: segment.p_offset(LE),
            file_bytes: segment.p_filesz(LE),
            writable: segment.p_flags(LE).contains(elf::PF_W),
            executable: segment.p_flags(LE).contains(elf::PF_X),
        });
        let table = header.sections(LE, data).unwrap_or_default();
        let sections = table.iter().map(|section| Section {
            name: String::from_utf8_lossy(table.section_name(LE, section).unwrap_or_default()).into_owned(),
            range: FileAddress(section.sh_addr(LE)).span(section.sh_size(LE)),
            entry_bytes: section.sh_entsize(LE),
        });
        let (segments, sections) = (segments.collect(), sections.collect());
        Ok(Elf { path: path.into(), modified: metadata.modified().ok(), bytes, segments, sections })
    }

    /// A view for the tables that are read only once. Making it reads nothing but headers.
    pub fn object(&self) -> Option<ElfFile64<'_, LE>> {
        ElfFile64::parse(&*self.bytes).ok()
    }

    pub fn segment(&self, kind: elf::ProgramType) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    fn loads(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD)
    }

    pub fn address_of_offset(&self, file_offset: u64) -> Option<FileAddress> {
        // Two segments can share a page of the file, and then the executable one is meant.
        let segment = self
            .loads()
            .filter(|segment| {
                let first_page = segment.file_offset / PAGE_BYTES * PAGE_BYTES;
                (first_page..segment.file_offset.saturating_add(segment.file_bytes)).contains(&file_offset)
            })
            .min_by_key(|segment| !segment.executable)?;
        Some(FileAddress(segment.range.start.0.checked_add(file_offset)?.checked_sub(segment.file_offset)?))
    }

    /// The file's bytes from `address` to the end of its segment.
    pub fn bytes_from(&self, address: FileAddress) -> Option<&[u8]> {
        let segment = self.loads().find(|segment| segment.range.contains(&address))?;
        let start = usize::try_from(segment.file_offset).ok()?;
        let contents = self.bytes.get(start..)?;
        let length = contents.len().min(usize::try_from(segment.file_bytes).ok()?);
        contents.get(usize::try_from(address.0 - segment.range.start.0).ok()?..length)
    }

    pub fn bytes_in(&self, range: &Range<FileAddress>) -> Option<&[u8]> {
        self.bytes_from(range.start)?.get(..usize::try_from(range.end.0 - range.start.0).ok()?)
    }

    pub fn is_writable(&self, address: FileAddress) -> bool {
        self.loads().any(|segment| segment.writable && segment.range.contains(&address))
    }

    pub fn is_constant(&self, address: FileAddress) -> bool {
        let protected = |segment: &Segment| match segment.kind {
            elf::PT_LOAD => !segment.writable,
            kind => kind == elf::PT_GNU_RELRO,
        };
        let is_got = |section: &Section| matches!(&*section.name, ".got" | ".got.plt");
        self.segments.iter().any(|segment| segment.range.contains(&address) && protected(segment))
            || self.sections.iter().any(|section| section.range.contains(&address) && is_got(section))
    }

    /// Whether the file has contents for `.debug_info`, compressed or not.
    pub fn has_dwarf(&self) -> bool {
        [".debug_info", ".zdebug_info"].iter().filter_map(|name| self.section(name)).any(|info| !info.range.is_empty())
    }

    /// The contents of a debug section, decompressed.
    pub fn debug_section(&self, name: &str) -> Option<Reader> {
        let object = self.object()?;
        let compressed = object.section_by_name(name)?.compressed_data().ok()?;
        if compressed.uncompressed_size / MAX_COMPRESSION_RATIO > compressed.data.len() as u64 {
            return None;
        }
        match compressed.decompress().ok()? {
            Cow::Owned(contents) => Some(Bytes::owned(contents).reader()),
            Cow::Borrowed(contents) => Some(self.bytes.reader().range(self.offsets_of(contents)?)),
        }
    }

    /// Where a slice that was borrowed from this file lies in it.
    pub fn offsets_of(&self, part: &[u8]) -> Option<Range<usize>> {
        let start = part.as_ptr().addr().checked_sub(self.bytes.as_ptr().addr())?;
        let end = start.checked_add(part.len())?;
        (end <= self.bytes.len()).then_some(start..end)
    }
}
