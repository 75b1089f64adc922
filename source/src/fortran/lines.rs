//! Joins the lines of Fortran into statements, in free and in fixed form.

/// The columns of fixed form that hold a label, and the one after them that marks a continuation.
const LABEL_COLUMNS: usize = 5;
/// Fixed form ends at this column, and punched cards had a sequence number from there to their end.
const LAST_COLUMN: usize = 72;
const CARD_COLUMNS: usize = 80;

/// A statement with its label, in lower case and without blanks, comments or the contents of strings.
#[derive(Default)]
pub struct Statement {
    pub text: Vec<u8>,
    /// Where each byte of `text` is in the file.
    pub offsets: Vec<usize>,
}

pub trait Consumer {
    type Error;

    fn statement(&mut self, statement: &Statement);
    /// A preprocessor line, from after its `#`.
    fn directive(&mut self, directive: &[u8]) -> Result<(), Self::Error>;
}

struct Joiner<'a, C> {
    consumer: &'a mut C,
    statement: Statement,
    /// The quote that ends the current string.
    quote: Option<u8>,
}

impl<'a, C: Consumer> Joiner<'a, C> {
    fn new(consumer: &'a mut C) -> Self {
        Joiner { consumer, statement: Statement::default(), quote: None }
    }

    fn finish(&mut self) {
        if !self.statement.text.is_empty() {
            self.consumer.statement(&self.statement);
        }
        self.statement.text.clear();
        self.statement.offsets.clear();
        self.quote = None;
    }

    /// Adds the part of a line that starts at `start` in the file. Returns whether it ends in an ampersand.
    fn add(&mut self, code: &[u8], start: usize) -> bool {
        let mut last = b' ';
        for (offset, &byte) in (start..).zip(code) {
            match (self.quote, byte) {
                (_, ..=b' ') => continue,
                (Some(quote), _) if byte != quote => {}
                (None, b'!') => break,
                (None, b';') => self.finish(),
                (None, b'&') => {}
                (quote, _) => {
                    self.quote = (quote.is_none() && matches!(byte, b'\'' | b'"')).then_some(byte);
                    self.statement.text.push(byte.to_ascii_lowercase());
                    self.statement.offsets.push(offset);
                }
            }
            last = byte;
        }
        last == b'&'
    }
}

/// Each line with its offset.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.split(|&byte| byte == b'\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len() + 1);
        Some((start, line.trim_ascii_end()))
    })
}

pub fn free_form<C: Consumer>(text: &[u8], consumer: &mut C) -> Result<(), C::Error> {
    let mut joiner = Joiner::new(consumer);
    let mut in_macro = false;
    for (start, line) in lines(text) {
        match line.trim_ascii_start() {
            _ if in_macro => in_macro = line.ends_with(b"\\"),
            [] | [b'!', ..] => {}
            [b'#', directive @ ..] => {
                joiner.consumer.directive(directive)?;
                in_macro = line.ends_with(b"\\");
            }
            _ if joiner.add(line, start) => {}
            _ => joiner.finish(),
        }
    }
    joiner.finish();
    Ok(())
}

pub fn fixed_form<C: Consumer>(text: &[u8], consumer: &mut C) -> Result<(), C::Error> {
    let mut joiner = Joiner::new(consumer);
    let mut in_macro = false;
    for (start, line) in lines(text) {
        let line = without_sequence_number(line);
        let mark = continuation_mark(line);
        match line {
            _ if in_macro => in_macro = line.ends_with(b"\\"),
            [] | [b'c' | b'C' | b'd' | b'D' | b'*', ..] => {}
            [b'#', directive @ ..] => {
                joiner.finish();
                joiner.consumer.directive(directive)?;
                in_macro = line.ends_with(b"\\");
            }
            _ => match mark {
                Some(mark) if line[mark] != b'0' => _ = joiner.add(&line[mark + 1..], start + mark + 1),
                // A zero there is the same as a blank.
                Some(mark) => {
                    joiner.finish();
                    joiner.add(&line[..mark], start);
                    joiner.add(&line[mark + 1..], start + mark + 1);
                }
                None if line.trim_ascii_start().starts_with(b"!") => {}
                None => {
                    joiner.finish();
                    joiner.add(line, start);
                }
            },
        }
    }
    joiner.finish();
    Ok(())
}

/// The index of a character in column 6, or of a digit after the tab that stands for the first columns.
fn continuation_mark(line: &[u8]) -> Option<usize> {
    let label_end = line.iter().take(LABEL_COLUMNS).take_while(|byte| matches!(byte, b' ' | b'0'..=b'9')).count();
    match line[label_end..] {
        [b'\t', b'1'..=b'9', ..] => Some(label_end + 1),
        [b'!'..=u8::MAX, ..] if label_end == LABEL_COLUMNS => Some(label_end),
        _ => None,
    }
}

/// Code is often compiled with longer lines, so only what looks like a sequence number is cut.
fn without_sequence_number(line: &[u8]) -> &[u8] {
    let is_number = |tail: &[u8]| tail.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b' ');
    match line.split_at_checked(LAST_COLUMN) {
        Some((code, tail)) if line.len() <= CARD_COLUMNS && is_number(tail) => code.trim_ascii_end(),
        _ => line,
    }
}
