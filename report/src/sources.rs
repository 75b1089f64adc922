//! The user's source files, read to be quoted.

use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

use fold_profile::SourceLine;

use crate::page::escaped;

/// A larger file is not quoted.
const MOST_BYTES: u64 = 64 << 20;

/// Reads each file once. One that cannot be read has no lines.
#[derive(Default)]
pub struct Sources {
    files: BTreeMap<String, File>,
}

#[derive(Default)]
struct File {
    lines: Vec<Vec<u8>>,
    modified: Option<SystemTime>,
}

impl Sources {
    /// A line, counted from 1, fit for a terminal.
    pub fn line(&mut self, file: &str, number: u32) -> Option<String> {
        self.bytes(file, number).map(|bytes| printable(bytes, bytes))
    }

    /// Where the column of `at` is in the text that [`Self::line`] gives.
    pub fn offset(&mut self, at: &SourceLine) -> Option<usize> {
        let line = self.bytes(&at.file, at.line)?;
        Some(printable(line.get(..(at.column as usize).checked_sub(1)?)?, line).len())
    }

    /// The files quoted so far that were modified after `time`.
    pub fn changed_since(&self, time: Option<SystemTime>) -> impl Iterator<Item = &str> {
        self.files.iter().filter(move |(_, file)| time.is_some() && file.modified > time).map(|(path, _)| path.as_str())
    }

    fn bytes(&mut self, file: &str, number: u32) -> Option<&[u8]> {
        let file = self.files.entry(file.to_owned()).or_insert_with(|| read(file).unwrap_or_default());
        file.lines.get((number as usize).checked_sub(1)?).map(Vec::as_slice)
    }
}

fn read(path: &str) -> Option<File> {
    // A program compiled from a pipe or a terminal names it as its source, and reading that would wait for ever.
    let metadata = fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MOST_BYTES)?;
    let bytes = fs::read(path).ok()?;
    let text = fold_source::plain_text(&bytes);
    let lines = text.split(|&byte| byte == b'\n').map(|line| line.trim_ascii_end().to_vec()).collect();
    Some(File { lines, modified: metadata.modified().ok() })
}

/// Decodes `part` of `line` as UTF-8 if the line is that, and otherwise as Latin-1.
fn printable(part: &[u8], line: &[u8]) -> String {
    let text = match str::from_utf8(line) {
        Ok(_) => String::from_utf8_lossy(part).into_owned(),
        Err(_) => part.iter().map(|&byte| char::from(byte)).collect(),
    };
    escaped(&text.replace('\t', "    "))
}
