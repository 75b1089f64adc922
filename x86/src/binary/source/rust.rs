//! The loops of Rust.
//!
//! A body always has braces. The work is in telling a loop's `for` from those of `impl` and `for<'a>`, and the body's
//! brace from others in the header, as in `while let Item { key } = match next() { ... } { ... }`.

use super::tokens::{Tokens, is_word_byte, skip_past, skip_past_unescaped, skip_while, token};
use super::{Span, Unscannable};

pub(super) fn loops(text: &[u8]) -> Result<Vec<Span>, Unscannable> {
    let tokens = tokenise(text);
    Ok(tokens.indices().filter_map(|keyword| loop_at(&tokens, keyword)).collect())
}

fn loop_at(tokens: &Tokens<'_>, keyword: usize) -> Option<Span> {
    let mut counter = None;
    let body = match tokens.get(keyword) {
        b"loop" => keyword + 1,
        b"while" => body_start(tokens, keyword + 1)?,
        b"for" => {
            let pattern_end = find_in_header(tokens, keyword + 1, b"in")?;
            counter = (keyword + 1..pattern_end).find_map(|index| binding(tokens, index));
            body_start(tokens, pattern_end + 1)?
        }
        _ => return None,
    };
    Some(Span {
        reading: Default::default(),
        unset: Vec::new(),
        start: tokens.offset(keyword),
        end: tokens.offset(tokens.closer(body, b"{")?),
        header_end: tokens.offset(body),
        trailer: None,
        counter: counter.map(String::from),
    })
}

/// The tokens that may belong to the same loop header as `start`.
fn header(tokens: &Tokens<'_>, start: usize) -> impl Iterator<Item = usize> {
    tokens.siblings(start).take_while(|&index| !matches!(tokens.get(index), b";" | b"for" | b"while" | b"impl" | b"fn"))
}

fn find_in_header(tokens: &Tokens<'_>, start: usize, spelling: &[u8]) -> Option<usize> {
    header(tokens, start).find(|&index| tokens.get(index) == spelling)
}

/// The variable that a token of a pattern binds. In `(index, item)` the first one is taken as the counter.
fn binding<'a>(tokens: &Tokens<'a>, index: usize) -> Option<&'a str> {
    let is_path_or_field = matches!(tokens.get(index + 1), b"(" | b"{" | b":");
    tokens.word(index).filter(|word| !is_path_or_field && !matches!(*word, "_" | "mut" | "ref"))
}

/// The brace that opens the body, after the expression at `start`.
fn body_start(tokens: &Tokens<'_>, start: usize) -> Option<usize> {
    let mut blocks_owed = 0;
    let mut in_pattern = false;
    for index in header(tokens, start) {
        match tokens.get(index) {
            b"let" => in_pattern = true,
            b"=" => in_pattern = false,
            _ if in_pattern => {}
            b"if" | b"match" => blocks_owed += 1,
            b"{" if index == start || takes_operand(tokens.get(index - 1)) => {}
            b"{" if blocks_owed > 0 => blocks_owed -= 1,
            b"{" => return Some(index),
            _ => {}
        }
    }
    None
}

/// Whether a brace after this token is part of an expression.
fn takes_operand(spelling: &[u8]) -> bool {
    matches!(spelling, b"unsafe" | b"const" | b"async" | b"move" | b"else" | b"loop" | b"..=")
        || matches!(spelling, [b'=' | b'!' | b'&' | b'|' | b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'<'])
}

fn tokenise(text: &[u8]) -> Tokens<'_> {
    let mut tokens = Vec::new();
    let mut offset = 0;
    while offset < text.len() {
        offset = match text[offset..] {
            [..=b' ', ..] => offset + 1,
            [b'/', b'/', ..] => skip_past(text, offset, b"\n"),
            [b'/', b'*', ..] => comment_end(text, offset),
            _ => {
                let end = token_end(text, offset);
                tokens.push(token(offset, end));
                end
            }
        };
    }
    Tokens::new(text, tokens)
}

/// Block comments nest.
fn comment_end(text: &[u8], start: usize) -> usize {
    let (mut offset, mut depth) = (start + 2, 1usize);
    while depth > 0 && offset < text.len() {
        (offset, depth) = match text[offset..] {
            [b'/', b'*', ..] => (offset + 2, depth + 1),
            [b'*', b'/', ..] => (offset + 2, depth - 1),
            _ => (offset + 1, depth),
        };
    }
    offset
}

fn token_end(text: &[u8], start: usize) -> usize {
    match text[start..] {
        [b'"', ..] => skip_past_unescaped(text, start + 1, b"\""),
        [b'\'', first, ..] if is_word_byte(first) => {
            // A character, or without the second apostrophe a lifetime or a label.
            let end = skip_while(text, start + 1, is_word_byte);
            end + usize::from(text.get(end) == Some(&b'\''))
        }
        [b'\'', ..] => skip_past_unescaped(text, start + 1, b"'\n"),
        [first, ..] if is_word_byte(first) => {
            let end = skip_while(text, start, is_word_byte);
            if matches!(&text[start..end], b"r" | b"br" | b"cr") { raw_end(text, end) } else { end }
        }
        [b'.', b'.', b'=', ..] => start + 3,
        _ => start + 1,
    }
}

/// The end of a raw string or raw identifier whose `r` ends at `start`.
fn raw_end(text: &[u8], start: usize) -> usize {
    const MAX_HASHES: usize = 255;
    let quote = skip_while(text, start, |byte| byte == b'#');
    match text.get(quote) {
        Some(b'"') if quote - start <= MAX_HASHES => skip_past(text, quote + 1, &[b"\"", &text[start..quote]].concat()),
        _ => skip_while(text, quote, is_word_byte),
    }
}
