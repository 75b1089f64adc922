//! Splits C, C++ and CUDA into tokens, without comments and preprocessor lines.

use super::Unscannable;
use super::conditionals::Conditionals;
use super::tokens::{Token, Tokens, is_word_byte, skip_past, skip_past_unescaped, skip_while, spelling, token};

/// The longest delimiter that C++ allows in a raw string.
const MAX_DELIMITER_BYTES: usize = 16;

pub(super) fn tokenise(text: &[u8]) -> Result<Tokens<'_>, Unscannable> {
    let mut tokens = Vec::new();
    let mut conditionals = Conditionals::default();
    let mut offset = 0;
    while offset < text.len() {
        if let Some(end) = blank_end(text, offset) {
            offset = end;
        } else if text[offset] == b'#' {
            let end = directive_end(text, offset);
            conditionals.directive(&text[offset + 1..end], &mut tokens, |branch| is_whole(text, branch))?;
            offset = end;
        } else {
            let end = token_end(text, offset);
            tokens.push(token(offset, end));
            offset = end;
        }
    }
    Ok(Tokens::new(text, tokens))
}

/// The end of the white space or comment at `offset`, if there is one. The newline after a comment is not part of it.
fn blank_end(text: &[u8], offset: usize) -> Option<usize> {
    match text[offset..] {
        [b'/', b'*', ..] => Some(skip_past(text, offset + 2, b"*/")),
        [b'/', b'/', ..] => {
            (offset..=text.len()).find(|&end| end == text.len() || (text[end] == b'\n' && text[end - 1] != b'\\'))
        }
        [b'\\', ..] => {
            let end = skip_while(text, offset + 1, |byte| matches!(byte, b' ' | b'\t'));
            (text.get(end) == Some(&b'\n')).then_some(end + 1)
        }
        [..=b' ', ..] => Some(offset + 1),
        _ => None,
    }
}

fn directive_end(text: &[u8], mut offset: usize) -> usize {
    while text.get(offset).is_some_and(|&byte| byte != b'\n') {
        offset = blank_end(text, offset).unwrap_or_else(|| token_end(text, offset));
    }
    offset
}

fn token_end(text: &[u8], start: usize) -> usize {
    match text[start..] {
        // A lone apostrophe, as in the prose of an `#error`, reaches only to the end of its line.
        [quote @ (b'"' | b'\''), ..] => {
            let end = skip_past_unescaped(text, start + 1, &[quote, b'\n']);
            end - usize::from(text[end - 1] == b'\n')
        }
        // An apostrophe in a number separates digits.
        [b'0'..=b'9', ..] => skip_while(text, start, |byte| is_word_byte(byte) || matches!(byte, b'.' | b'\'')),
        [first, ..] if is_word_byte(first) => {
            let end = skip_while(text, start, is_word_byte);
            let is_raw_prefix = matches!(&text[start..end], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            if is_raw_prefix { raw_string_end(text, end).unwrap_or(end) } else { end }
        }
        [b':', b':', ..] | [b'+', b'+', ..] | [b'-', b'-' | b'>', ..] => start + 2,
        _ => start + 1,
    }
}

fn raw_string_end(text: &[u8], quote: usize) -> Option<usize> {
    let rest = text[quote..].strip_prefix(b"\"")?;
    let length = rest.iter().take(MAX_DELIMITER_BYTES + 1).position(|&byte| byte == b'(')?;
    Some(skip_past(text, quote + length + 2, &[b")", &rest[..length], b"\""].concat()))
}

/// Whether the branch closes as many brackets as it opens, and does not end in a loop header that lacks its body.
fn is_whole(text: &[u8], branch: &[Token]) -> bool {
    let mut depth = 0isize;
    let mut ends_in_header = false;
    for token in branch {
        match spelling(text, token) {
            b"{" if depth == 0 => (depth, ends_in_header) = (1, false),
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth -= 1,
            keyword if depth == 0 => ends_in_header = matches!(keyword, b"for" | b"while"),
            _ => {}
        }
    }
    depth == 0 && !ends_in_header
}
