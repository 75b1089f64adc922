//! How code reaches other modules: the slots of the GOT and the stubs of the PLT.

use std::ffi::CStr;
use std::ops::Range;

use object::read::elf::{Dyn, Rela, Sym};
use object::{LittleEndian as LE, Pod, elf};
use rustc_hash::FxHashMap;

use super::FileAddress;
use super::elf::Elf;

/// The symbol that each GOT slot is bound to. It is read from the dynamic segment, as the loader does.
pub(super) fn imports(file: &Elf) -> Option<FxHashMap<FileAddress, Box<str>>> {
    let dynamic: &[elf::Dyn64<LE>] = table(file.bytes_in(&file.segment(elf::PT_DYNAMIC)?.range)?);
    let value = |tag| {
        let mut entries = dynamic.iter().take_while(|entry| entry.d_tag(LE) != elf::DT_NULL);
        entries.find(|entry| entry.d_tag(LE) == tag).map(|entry| entry.d_val(LE))
    };
    let symbols: &[elf::Sym64<LE>] = table(file.bytes_from(FileAddress(value(elf::DT_SYMTAB)?))?);
    let strings = file.bytes_from(FileAddress(value(elf::DT_STRTAB)?))?;
    let imports = [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)]
        .into_iter()
        .filter_map(|(start, size)| file.bytes_in(&FileAddress(value(start)?).span(value(size)?)))
        .flat_map(table::<elf::Rela64<LE>>)
        .filter(|relocation| [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT].contains(&relocation.r_type(LE, false)))
        .filter_map(|relocation| {
            let symbol = symbols.get(relocation.r_sym(LE, false) as usize)?;
            let name = CStr::from_bytes_until_nul(strings.get(symbol.st_name(LE) as usize..)?).ok()?;
            Some((FileAddress(relocation.r_offset(LE)), name.to_str().ok()?.into()))
        });
    Some(imports.collect())
}

/// As many whole entries as the bytes hold.
fn table<T: Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(entries, _)| entries)
}

/// The PLT stub that contains `address`.
pub(super) fn stub_at(file: &Elf, address: FileAddress) -> Option<Range<FileAddress>> {
    let section = file.sections.iter().find(|section| {
        section.range.contains(&address) && matches!(&*section.name, ".plt" | ".plt.sec" | ".plt.got" | ".iplt")
    })?;
    const PUSH: u8 = 0x68;
    let stub_bytes = match (file.bytes_from(section.range.start)?, section.entry_bytes) {
        // A bare `jmp *slot(%rip)` and padding. Static executables do not record this size.
        ([0xff, 0x25, _, _, _, _, next, ..], _) if *next != PUSH && section.entry_bytes != 16 => 8,
        (_, 8) => 8,
        _ => 16,
    };
    let stub = FileAddress(address.0 - (address.0 - section.range.start.0) % stub_bytes).span(stub_bytes);
    Some(stub.start..stub.end.min(section.range.end))
}
