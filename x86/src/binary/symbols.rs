//! The function and object symbols of one ELF file, from `.symtab` and `.dynsym` together.

use std::cmp::Reverse;
use std::ops::Range;

use object::read::elf::Sym;
use object::{LittleEndian as LE, elf};

use super::bytes::Bytes;
use super::elf::Elf;
use super::range_map::RangeMap;
use super::{FileAddress, demangle};

struct Symbol {
    /// Where its name lies in the file.
    name: Range<usize>,
    is_function: bool,
    is_local: bool,
    /// Assembly often gives no size. The symbol then stands for everything up to the next one.
    has_size: bool,
}

pub(super) struct Symbols {
    file: Bytes,
    symbols: RangeMap<Symbol>,
}

impl Symbols {
    pub fn read(file: &Elf) -> Symbols {
        let mut symbols = Vec::new();
        let object = file.object();
        for table in object.iter().flat_map(|object| [object.elf_symbol_table(), object.elf_dynamic_symbol_table()]) {
            symbols.extend(table.enumerate().filter_map(|(index, symbol)| {
                let is_function = [elf::STT_FUNC, elf::STT_GNU_IFUNC].contains(&symbol.st_type());
                if !is_function && symbol.st_type() != elf::STT_OBJECT {
                    return None;
                }
                let section = file.sections.get(table.symbol_section(LE, symbol, index).ok()??.0)?;
                let name = file.offsets_of(table.symbol_name(LE, symbol).ok().filter(|name| !name.is_empty())?)?;
                let (start, bytes) = (FileAddress(symbol.st_value(LE)), symbol.st_size(LE));
                let range = if bytes == 0 && is_function { start..section.range.end } else { start.span(bytes) };
                Some((range, Symbol { name, is_function, is_local: symbol.is_local(), has_size: bytes != 0 }))
            }));
        }
        symbols.sort_by_key(|(range, _)| range.start);
        for index in 0..symbols.len() {
            let (range, symbol) = &symbols[index];
            if !symbol.has_size {
                let next = symbols.partition_point(|(other, _)| other.start <= range.start);
                symbols[index].0.end = symbols.get(next).map_or(range.end, |(next, _)| next.start.min(range.end));
            }
        }
        Symbols { file: file.bytes.clone(), symbols: RangeMap::new(symbols) }
    }

    /// The name without its version, which `.symtab` appends as in `stdout@GLIBC_2.2.5`.
    fn name(&self, symbol: &Symbol) -> &str {
        let name = str::from_utf8(&self.file[symbol.name.clone()]).unwrap_or("?");
        name.split('@').next().unwrap_or(name)
    }

    /// Orders aliases with the public name first: `malloc` before `__libc_malloc`.
    fn preference(&self, symbol: &Symbol) -> (bool, usize, usize, &str) {
        let name = self.name(symbol);
        (symbol.is_local, name.bytes().take_while(|&byte| byte == b'_').count(), name.len(), name)
    }

    /// The raw name and the start of the innermost symbol that covers `address`.
    pub fn at(&self, address: FileAddress) -> Option<(&str, FileAddress)> {
        let covering = self.symbols.covering(address);
        let (range, symbol) = covering.min_by_key(|(range, symbol)| (Reverse(range.start), self.preference(symbol)))?;
        Some((self.name(symbol), range.start))
    }

    pub fn functions_starting_at(&self, address: FileAddress) -> Vec<&str> {
        let here = self.symbols.covering(address).take_while(|(range, _)| range.start == address);
        let mut names: Vec<_> =
            here.filter(|(_, symbol)| symbol.is_function).map(|(_, symbol)| self.name(symbol)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn function_range(&self, address: FileAddress) -> Option<Range<FileAddress>> {
        let (range, _) = self.symbols.covering(address).find(|(_, symbol)| symbol.is_function && symbol.has_size)?;
        Some(range.clone())
    }

    /// The objects whose start is accepted, in address order, with one name for each start.
    pub fn objects(&self, accept: impl Fn(FileAddress) -> bool) -> Vec<(Range<FileAddress>, String)> {
        let mut objects: Vec<_> =
            self.symbols.iter().filter(|(range, symbol)| !symbol.is_function && accept(range.start)).collect();
        objects.sort_by_key(|(range, symbol)| (range.start, Reverse(range.end), self.preference(symbol)));
        objects.dedup_by_key(|(range, _)| range.start);
        objects.iter().map(|(range, symbol)| (range.clone(), demangle::variable(self.name(symbol)))).collect()
    }
}
