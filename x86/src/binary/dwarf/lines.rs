//! A unit's line table and the paths of its files.

use std::cell::OnceCell;
use std::fs;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gimli::{ColumnType, IncompleteLineProgram, LineProgramHeader};

use super::code_range;
use super::unit::{Unit, text};
use crate::binary::bytes::Reader;
use crate::binary::range_map::RangeMap;
use crate::binary::{FileAddress, Position};

pub(super) struct Files {
    dwarf: Arc<gimli::Dwarf<Reader>>,
    header: Option<LineProgramHeader<Reader>>,
    compilation_directory: Option<Reader>,
    paths: Vec<OnceCell<Arc<str>>>,
}

impl Files {
    pub fn new(dwarf: Arc<gimli::Dwarf<Reader>>, unit: &gimli::Unit<Reader>) -> Files {
        let header = unit.line_program.as_ref().map(|program| program.header().clone());
        // DWARF 4 counts files from 1 and DWARF 5 from 0.
        let count = header.as_ref().map_or(0, |header| header.file_names().len() + 1);
        Files { dwarf, header, compilation_directory: unit.comp_dir.clone(), paths: vec![OnceCell::new(); count] }
    }

    pub fn position(&self, file: u64, line: u32, column: u32) -> Position {
        let path = usize::try_from(file).ok().and_then(|index| self.paths.get(index));
        let file = path.map(|path| path.get_or_init(|| self.path(file).unwrap_or_default()).clone());
        Position { file: file.unwrap_or_default(), line, column }
    }

    fn path(&self, index: u64) -> Option<Arc<str>> {
        let header = self.header.as_ref()?;
        let file = header.file(index)?;
        let string = |value| text(&self.dwarf.attr_line_string(value).ok()?);
        let mut path = PathBuf::from(self.compilation_directory.as_ref().and_then(text).unwrap_or_default());
        // Directory 0 repeats the compilation directory, which must not be joined twice if it is relative.
        if file.directory_index() != 0 || path.as_os_str().is_empty() {
            path.extend(file.directory(header).and_then(string));
        }
        path.push(string(file.path_name())?);
        Some(normalise(&path).to_string_lossy().into())
    }
}

/// Removes `.` and `..`, so that a header has one name however it was included.
fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => {
                if normal.is_symlink() {
                    normal = fs::canonicalize(&normal).unwrap_or(normal);
                }
                normal.pop();
            }
            _ => normal.push(component),
        }
    }
    normal
}

struct Row {
    address: FileAddress,
    file: u64,
    line: u32,
    column: u32,
}

impl Row {
    fn position(&self, files: &Files) -> Position {
        files.position(self.file, self.line, self.column)
    }
}

pub(super) struct Lines {
    sequences: RangeMap<Vec<Row>>,
}

impl Lines {
    pub fn read(program: Option<IncompleteLineProgram<Reader>>) -> Lines {
        let mut sequences = Vec::new();
        let mut sequence: Vec<Row> = Vec::new();
        let mut rows = program.map(IncompleteLineProgram::rows);
        while let Some(Ok(Some((_, row)))) = rows.as_mut().map(|rows| rows.next_row()) {
            if row.end_sequence() {
                let rows = std::mem::take(&mut sequence);
                let begin = rows.first().map_or(0, |first| first.address.0);
                sequences.extend(code_range(gimli::Range { begin, end: row.address() }).map(|code| (code, rows)));
                continue;
            }
            let line = row.line().and_then(|line| u32::try_from(line.get()).ok()).unwrap_or(0);
            let column = match row.column() {
                ColumnType::Column(column) => u32::try_from(column.get()).unwrap_or(0),
                ColumnType::LeftEdge => 0,
            };
            sequence.push(Row { address: FileAddress(row.address()), file: row.file_index(), line, column });
        }
        Lines { sequences: RangeMap::new(sequences) }
    }

    /// Of several rows at one address, the last describes the instruction. The others mark statements without code.
    pub fn position(&self, address: FileAddress, files: &Files) -> Option<Position> {
        let rows = self.sequences.get(address)?;
        Some(rows[..rows.partition_point(|row| row.address <= address)].last()?.position(files))
    }
}

/// The rows in `range`. Where units describe the same code, the earliest counts.
pub(super) fn statements<'a>(
    units: impl Iterator<Item = &'a Unit>,
    range: &Range<FileAddress>,
) -> Vec<(FileAddress, Position)> {
    let mut sequences = Vec::new();
    for unit in units {
        sequences.extend(unit.lines().sequences.overlapping(range.clone()).map(|(code, rows)| (code, rows, unit)));
    }
    sequences.sort_by_key(|(code, ..)| code.start);
    let mut statements = Vec::new();
    let mut next = range.start;
    for (code, rows, unit) in sequences {
        let end = code.end.min(range.end);
        let rows = rows[rows.partition_point(|row| row.address < next)..].iter().take_while(|row| row.address < end);
        statements.extend(rows.map(|row| (row.address, row.position(&unit.files))));
        next = next.max(end);
    }
    statements
}
