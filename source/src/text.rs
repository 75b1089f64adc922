//! The bytes of a file, and the way from offsets to lines and columns.

use std::ops::Range;

use crate::{Extent, Position};

/// Offsets into a [`Text`].
pub(crate) type Span = Range<usize>;

pub(crate) struct Text {
    /// With LF for each line end. A reader overwrites comments with blanks.
    pub bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(contents: &[u8]) -> Text {
        let bytes = plain_text(contents);
        let after_newlines = bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\n').map(|(at, _)| at + 1);
        Text { line_starts: std::iter::once(0).chain(after_newlines).collect(), bytes }
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        (line as u32, (offset - self.line_starts[line - 1] + 1) as u32)
    }

    pub fn extent(&self, span: &Span) -> Extent {
        self.position(span.start)..=self.position(span.end.saturating_sub(1).max(span.start))
    }

    /// A line without its end.
    pub fn line(&self, line: u32) -> Option<Span> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)?;
        Some(start..self.line_starts.get(line as usize).map_or(self.bytes.len(), |next| next - 1))
    }

    pub fn slice(&self, span: Span) -> String {
        String::from_utf8_lossy(&self.bytes[span]).into_owned()
    }

    pub fn one_line(&self, span: Span) -> String {
        one_line(&self.slice(span))
    }

    /// Without empty lines, and without the indentation of the first line.
    pub fn excerpt(&self, span: Span) -> String {
        let first = self.line_starts[self.position(span.start).0 as usize - 1];
        let margin = indentation(&self.slice(first..span.start));
        let text = self.slice(span);
        let mut lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        let mut excerpt = lines.next().unwrap_or_default().to_owned();
        for line in lines {
            excerpt.push('\n');
            excerpt.push_str(&" ".repeat(indentation(line).saturating_sub(margin)));
            excerpt.push_str(line.trim_start());
        }
        excerpt
    }

    pub fn blank(&mut self, span: Span) {
        self.bytes[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
}

/// Drops a byte order mark and turns CRLF and CR into LF, which changes no line or column.
pub fn plain_text(contents: &[u8]) -> Vec<u8> {
    let contents = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
    let plain = contents.iter().enumerate().filter_map(|(offset, &byte)| match byte {
        b'\r' => (contents.get(offset + 1) != Some(&b'\n')).then_some(b'\n'),
        _ => Some(byte),
    });
    plain.collect()
}

fn indentation(line: &str) -> usize {
    const TAB: usize = 4;
    let blanks = line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t'));
    blanks.fold(0, |width, byte| if byte == b'\t' { (width / TAB + 1) * TAB } else { width + 1 })
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The identifiers and keywords of a text.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_word(it)).filter(|word| word.starts_with(|it: char| !it.is_ascii_digit()))
}

/// The offsets of `separator` outside all brackets.
fn outside_brackets(text: &str, separator: char) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    text.char_indices().filter_map(move |(offset, character)| {
        depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
        (character == separator && depth == 0).then_some(offset)
    })
}

pub(crate) fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut start = 0;
    let ends = outside_brackets(text, separator).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// `(inside)rest` as its two parts.
pub(crate) fn parenthesised(text: &str) -> Option<(&str, &str)> {
    let close = text.starts_with('(').then(|| outside_brackets(text, ')').next())??;
    Some((&text[1..close], &text[close + 1..]))
}
