//! Finds the loops of a source file without parsing its language.
//!
//! The line table says which line an instruction is from, but not where a loop ends or which loop is inside which.
//! That takes only tokens and matching brackets. Loops that come out of a macro are not seen.

mod bodies;
mod c;
mod c_tokens;
mod conditionals;
mod directives;
mod evident;
mod fortran;
mod polynomial;
mod references;
mod rust;
#[cfg(test)]
mod tests;
mod tokens;

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::{Evident, SourceLoop};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// How deep loops, unbraced statements and preprocessor conditionals may nest. It keeps scanning linear in time.
const MAX_NESTING: usize = 256;

/// The file nests deeper than [`MAX_NESTING`], or its loops do not pair up.
#[derive(Debug)]
struct Unscannable;

/// A [`SourceLoop`] in byte offsets.
struct Span {
    start: usize,
    header_end: usize,
    trailer: Option<usize>,
    end: usize,
    counter: Option<String>,
    reading: evident::Reading,
    unset: Vec<String>,
}

/// Gives the loops of a text in order of their start.
type Scanner = fn(&[u8]) -> Result<Vec<Span>, Unscannable>;

/// The loops in `path`, unless it has changed since the binary was `built`.
pub(super) fn read_loops(path: &Path, built: Option<SystemTime>) -> Option<Vec<SourceLoop>> {
    let scanner = scanner_for(path)?;
    let metadata = fs::metadata(path).ok()?;
    let is_newer = metadata.modified().ok().zip(built).is_some_and(|(edited, built)| edited > built);
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES || is_newer {
        return None;
    }
    scan(scanner, &fs::read(path).ok()?)
}

fn scanner_for(path: &Path) -> Option<Scanner> {
    Some(match &*path.extension().unwrap_or_default().to_str()?.to_ascii_lowercase() {
        "" | "c" | "h" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "cppm" | "hh" | "hp" | "hpp" | "hxx" | "h++" => c::loops,
        "cu" | "cuh" | "def" | "icc" | "inc" | "inl" | "ipp" | "ixx" | "tcc" | "tpp" | "txx" => c::loops,
        "rs" => rust::loops,
        "f" | "f77" | "for" | "fpp" | "ftn" => fortran::fixed_form_loops,
        "f90" | "f95" | "f03" | "f08" | "f18" => fortran::free_form_loops,
        _ => return None,
    })
}

fn scan(scanner: Scanner, contents: &[u8]) -> Option<Vec<SourceLoop>> {
    let text = fold_source::plain_text(contents);
    let after_newlines = text.iter().enumerate().filter(|&(_, &byte)| byte == b'\n').map(|(offset, _)| offset + 1);
    let line_starts: Vec<usize> = std::iter::once(0).chain(after_newlines).collect();
    let place = |offset| {
        let line = line_starts.partition_point(|&start| start <= offset);
        (line as u32, (offset - line_starts[line - 1] + 1) as u32)
    };
    let line = |offset: u32| place(offset as usize).0;
    let mut loops: Vec<SourceLoop> = Vec::new();
    let mut enclosing: Vec<usize> = Vec::new();
    for span in scanner(&text).ok()? {
        let start = place(span.start);
        while enclosing.pop_if(|outer| loops[*outer].end < start).is_some() {}
        if enclosing.len() == MAX_NESTING {
            return None;
        }
        loops.push(SourceLoop {
            start,
            directive: None,
            header_end: place(span.header_end),
            trailer: span.trailer.map(place),
            end: place(span.end),
            parent: enclosing.last().copied(),
            counter: span.counter,
            temporaries: span.reading.temporaries,
            unset: span.unset,
            evident: span
                .reading
                .evident
                .into_iter()
                .map(|it| Evident { source_line: line(it.source_line), sink_line: line(it.sink_line), ..it })
                .collect(),
        });
        enclosing.push(loops.len() - 1);
    }
    directives::attach(&mut loops, &text.split(|&byte| byte == b'\n').collect::<Vec<_>>());
    Some(loops)
}
