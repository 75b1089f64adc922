//! What C and Rust have in common: words, punctuation, opaque literals and brackets that pair up.

use std::ops::Range;

/// A token, as the offsets of its bytes.
pub(super) type Token = Range<u32>;

pub(super) fn token(start: usize, end: usize) -> Token {
    start as u32..end as u32
}

pub(super) fn spelling<'a>(text: &'a [u8], token: &Token) -> &'a [u8] {
    &text[token.start as usize..token.end as usize]
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The first offset from `start` on whose byte is not accepted, or the end of the text.
pub(super) fn skip_while(text: &[u8], start: usize, accept: impl Fn(u8) -> bool) -> usize {
    (start..text.len()).find(|&offset| !accept(text[offset])).unwrap_or(text.len())
}

/// The offset after the first `needle` from `start` on, or the end of the text.
pub(super) fn skip_past(text: &[u8], start: usize, needle: &[u8]) -> usize {
    let found = text.get(start..).and_then(|rest| rest.windows(needle.len()).position(|window| window == needle));
    found.map_or(text.len(), |offset| start + offset + needle.len())
}

/// The offset after the first byte from `start` on that is in `stops` and not escaped by a backslash.
pub(super) fn skip_past_unescaped(text: &[u8], start: usize, stops: &[u8]) -> usize {
    let mut offset = start;
    while let Some(byte) = text.get(offset) {
        if stops.contains(byte) {
            return offset + 1;
        }
        offset += if *byte == b'\\' { 2 } else { 1 };
    }
    text.len()
}

pub(super) struct Tokens<'a> {
    text: &'a [u8],
    tokens: Vec<Token>,
    /// For an opening bracket that is closed, the index of the closing one. Otherwise 0.
    closers: Vec<u32>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8], tokens: Vec<Token>) -> Self {
        let mut closers = vec![0; tokens.len()];
        let mut open: Vec<(usize, &[u8])> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            match spelling(text, token) {
                b"(" => open.push((index, b")")),
                b"[" => open.push((index, b"]")),
                b"{" => open.push((index, b"}")),
                closer @ (b")" | b"]" | b"}") => {
                    // A macro can leave a parenthesis open. The damage stops at the end of the block.
                    while open.pop_if(|(_, expected)| closer == b"}" && *expected != closer).is_some() {}
                    if let Some((opener, _)) = open.pop_if(|(_, expected)| *expected == closer) {
                        closers[opener] = index as u32;
                    }
                }
                _ => {}
            }
        }
        Tokens { text, tokens, closers }
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// The spelling of a token, which is empty past the end.
    pub fn get(&self, index: usize) -> &'a [u8] {
        self.tokens.get(index).map_or(&[], |token| spelling(self.text, token))
    }

    pub fn offset(&self, index: usize) -> usize {
        self.tokens[index].start as usize
    }

    pub fn last_offset(&self, index: usize) -> usize {
        self.tokens[index].end as usize - 1
    }

    /// The token if it is an identifier or a keyword.
    pub fn word(&self, index: usize) -> Option<&'a str> {
        let spelling = self.get(index);
        let is_word = !spelling.first()?.is_ascii_digit() && spelling.iter().all(|&byte| is_word_byte(byte));
        str::from_utf8(spelling).ok().filter(|_| is_word)
    }

    /// The bracket that closes the token at `index`, provided that this is `opener`.
    pub fn closer(&self, index: usize, opener: &[u8]) -> Option<usize> {
        (self.get(index) == opener && self.closers[index] != 0).then(|| self.closers[index] as usize)
    }

    /// The last token of what starts at `index`: the token itself, or the bracket that closes it.
    pub fn group_end(&self, index: usize) -> usize {
        self.closers.get(index).map_or(index, |&closer| index.max(closer as usize))
    }

    /// The tokens from `start` to the end of the brackets around it. A bracketed group counts as its opener.
    pub fn siblings(&self, start: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |&index| Some(self.group_end(index) + 1))
            .take_while(|&index| !matches!(self.get(index), b"" | b")" | b"]" | b"}"))
    }
}
