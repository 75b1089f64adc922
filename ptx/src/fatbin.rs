//! The container in which nvcc embeds device code.
//!
//! A fatbin is a header of 16 bytes and then entries, each a header and a payload for one architecture. All numbers
//! are little-endian.
//!
//! | Offset | Fatbin | Entry |
//! |---|---|---|
//! | 0 | magic, 4 bytes | kind, 2 bytes |
//! | 4 | version and header size, 2 bytes each | header size, 4 bytes |
//! | 8 | size of the entries, 8 bytes | padded payload size, 8 bytes |
//! | 16 | | compressed size, 4 bytes |
//! | 28 | | architecture, 4 bytes |
//! | 40 | | flags, 8 bytes |
//! | 56 | | decompressed size, 8 bytes |

use object::{Object, ObjectSection};
use ruzstd::decoding::FrameDecoder;

use crate::MAX_TEXT_BYTES;

/// What [`length`] needs.
pub const HEADER_BYTES: usize = 16;
const MAGIC: u64 = 0xba55_ed50;
const MAX_FATBIN_BYTES: u64 = 4 << 30;
const ENTRY_HEADER_BYTES: u64 = 64;
const KIND_PTX: u64 = 1;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the fatbin is malformed at offset {offset:#x}: {reason}")]
    Malformed { offset: usize, reason: String },
    #[error("the PTX at offset {offset:#x} has {bytes} bytes, more than the limit of {} MiB", MAX_TEXT_BYTES >> 20)]
    TooLarge { offset: usize, bytes: u64 },
    #[error("the ELF file is malformed: {0}")]
    Elf(#[from] object::Error),
}

type Result<T> = std::result::Result<T, Error>;

/// A fatbin in an ELF file.
#[derive(Clone, Copy, Debug)]
pub struct Embedded<'a> {
    pub bytes: &'a [u8],
    /// In the file.
    pub offset: usize,
    /// It was built with `-rdc`, and its PTX is to be linked with that of the other such fatbins.
    pub is_relocatable: bool,
}

fn malformed(offset: usize, reason: impl ToString) -> Error {
    Error::Malformed { offset, reason: reason.to_string() }
}

fn number(bytes: &[u8], offset: usize, width: usize) -> Result<u64> {
    let field = bytes.get(offset..offset + width).ok_or_else(|| malformed(bytes.len(), "it ends inside a header"))?;
    Ok(field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// Whether the bytes start as a fatbin does.
pub fn is_fatbin(bytes: &[u8]) -> bool {
    number(bytes, 0, 4) == Ok(MAGIC)
}

/// The bytes of a whole fatbin, from its first [`HEADER_BYTES`].
pub fn length(header: &[u8]) -> Result<u64> {
    if !is_fatbin(header) {
        return Err(malformed(0, "it does not start with the magic number"));
    }
    if number(header, 6, 2)? < HEADER_BYTES as u64 {
        return Err(malformed(6, "its header is too short"));
    }
    match number(header, 8, 8)?.saturating_add(number(header, 6, 2)?) {
        length @ ..=MAX_FATBIN_BYTES => Ok(length),
        _ => Err(malformed(8, "its size is past the limit of 4 GiB")),
    }
}

/// The fatbin at the start of `bytes`.
fn whole(bytes: &[u8]) -> Result<&[u8]> {
    let length = length(bytes)?;
    bytes.get(..length as usize).ok_or_else(|| malformed(8, format!("it has {} of its {length} bytes", bytes.len())))
}

/// The PTX that a driver would compile for a GPU of that architecture, such as 86 for `sm_86`: the newest that is not
/// newer than the GPU. If all of it is newer, the oldest. `None` if the fatbin holds no PTX.
pub fn ptx_of(fatbin: &[u8], architecture: u32) -> Result<Option<Vec<u8>>> {
    let distance = |entry: &&Entry| (entry.architecture > architecture, entry.architecture.abs_diff(architecture));
    let entries = entries(whole(fatbin)?)?;
    entries.iter().filter(|entry| entry.kind == KIND_PTX).min_by_key(distance).map(Entry::text).transpose()
}

/// The fatbins of an executable, a shared library or an object file. Offsets in errors are those of the file.
pub fn in_elf(file: &[u8]) -> Result<Vec<Embedded<'_>>> {
    let mut found = Vec::new();
    for section in object::File::parse(file)?.sections() {
        let is_relocatable = match section.name_bytes()? {
            b".nv_fatbin" => false,
            b"__nv_relfatbin" => true,
            _ => continue,
        };
        let (data, (start, _)) = (section.data()?, section.file_range().unwrap_or_default());
        let mut at = 0;
        while let Some(padding) = data[at..].iter().position(|&byte| byte != 0) {
            at += padding;
            let offset = start as usize + at;
            let bytes = whole(&data[at..]).map_err(|error| error.after(offset))?;
            found.push(Embedded { bytes, offset, is_relocatable });
            at += bytes.len();
        }
    }
    Ok(found)
}

impl Error {
    /// The same error in a fatbin that lies at `start`.
    pub fn after(mut self, start: usize) -> Error {
        if let Error::Malformed { offset, .. } | Error::TooLarge { offset, .. } = &mut self {
            *offset += start;
        }
        self
    }
}

struct Entry<'a> {
    offset: usize,
    kind: u64,
    architecture: u32,
    header: &'a [u8],
    payload: &'a [u8],
}

fn entries(fatbin: &[u8]) -> Result<Vec<Entry<'_>>> {
    let (mut entries, mut offset) = (Vec::new(), number(fatbin, 6, 2)? as usize);
    while offset < fatbin.len() {
        let (header_bytes, payload_bytes) = (number(fatbin, offset + 4, 4)?, number(fatbin, offset + 8, 8)?);
        if header_bytes < ENTRY_HEADER_BYTES {
            return Err(malformed(offset + 4, "an entry's header is too short"));
        }
        let entry = fatbin[offset..].get(..header_bytes.saturating_add(payload_bytes) as usize);
        let entry = entry.ok_or_else(|| malformed(offset, "an entry goes past the end"))?;
        let (header, payload) = entry.split_at(header_bytes as usize);
        let (kind, architecture) = (number(header, 0, 2)?, number(header, 28, 4)? as u32);
        entries.push(Entry { offset, kind, architecture, header, payload });
        offset += entry.len();
    }
    Ok(entries)
}

impl Entry<'_> {
    fn text(&self) -> Result<Vec<u8>> {
        let compression = number(self.header, 40, 8)? & (FLAG_LZ4 | FLAG_ZSTD);
        let bytes = if compression == 0 { self.payload.len() as u64 } else { number(self.header, 56, 8)? };
        if bytes > MAX_TEXT_BYTES as u64 {
            return Err(Error::TooLarge { offset: self.offset, bytes });
        }
        let mut text = if compression == 0 { self.payload.to_vec() } else { self.decompress(compression, bytes)? };
        text.truncate(text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        Ok(text)
    }

    fn decompress(&self, compression: u64, bytes: u64) -> Result<Vec<u8>> {
        let packed = self.payload.get(..number(self.header, 16, 4)? as usize);
        let packed = packed.ok_or_else(|| malformed(self.offset + 16, "the compressed data goes past its entry"))?;
        let mut text = vec![0; bytes as usize];
        let written = match compression {
            FLAG_LZ4 => lz4_flex::block::decompress_into(packed, &mut text).map_err(|error| error.to_string()),
            _ => FrameDecoder::new().decode_all(packed, &mut text).map_err(|error| error.to_string()),
        };
        let start = self.offset + self.header.len();
        match written.map_err(|error| malformed(start, format!("the PTX does not decompress: {error}")))? {
            written if written == text.len() => Ok(text),
            written => Err(malformed(start, format!("the PTX has {written} bytes, and its header says {bytes}"))),
        }
    }
}
