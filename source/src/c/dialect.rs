//! Respells what the grammar cannot parse. Every byte keeps its offset.

use crate::Language;
use crate::text::Span;

/// How far a closing bracket is looked for.
const MAX_BYTES: usize = 1000;
const ATTRIBUTES: [&[u8]; 3] = [b"__attribute__", b"__launch_bounds__", b"__align__"];
const CUDA_QUALIFIERS: [&[u8]; 9] = [
    b"__global__",
    b"__device__",
    b"__host__",
    b"__shared__",
    b"__constant__",
    b"__managed__",
    b"__grid_constant__",
    b"__forceinline__",
    b"__noinline__",
];

/// The text in ASCII, without GNU attributes and CUDA's extensions, and with a plain return type for each function in
/// the old style.
pub(super) fn respell(text: &[u8], language: Language) -> Vec<u8> {
    let mut text: Vec<u8> = text.iter().map(|&byte| if byte.is_ascii() { byte } else { b'_' }).collect();
    let mut depth = 0_usize;
    // The name of the latest function whose parameter list was followed by a declaration or a body.
    let mut heading = None;
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let word = at..skip(&text, at, is_word);
        at = word.end.max(at + 1);
        match byte {
            b'"' | b'\'' => at = after_literal(&text, at, byte),
            b'{' => {
                depth += 1;
                heading.take().into_iter().for_each(|name| give_plain_type(&mut text, name));
            }
            b'}' => depth = depth.saturating_sub(1),
            _ if ATTRIBUTES.contains(&&text[word.clone()]) => {
                at = after_parentheses(&text, at).unwrap_or(at);
                text[word.start..at].fill(b' ');
            }
            _ if CUDA_QUALIFIERS.contains(&&text[word.clone()]) => text[word].fill(b' '),
            b'<' if text[at..].starts_with(b"<<") => at = blank_launch(&mut text, at - 1).unwrap_or(at),
            _ if depth == 0 && language == Language::C && !word.is_empty() => {
                let Some(end) = after_parentheses(&text, at) else { continue };
                let next = text.get(skip(&text, end, |it| it.is_ascii_whitespace()));
                if next.is_some_and(|&it| is_word(it) || it == b'{') {
                    heading = Some(word);
                }
            }
            _ => {}
        }
    }
    text
}

/// Turns `kernel<<<grid, block>>>(a)` into `kernel(  grid, block  )(a)`, which reads the same variables.
fn blank_launch(text: &mut [u8], start: usize) -> Option<usize> {
    let statement = text[start..text.len().min(start + MAX_BYTES)].split(|&byte| byte == b';').next()?;
    let end = start + statement.windows(3).rposition(|it| it == b">>>")?;
    text[start..start + 3].copy_from_slice(b"(  ");
    text[end..end + 3].copy_from_slice(b"  )");
    Some(start + 3)
}

/// Drops the stars before a function's name, or puts a type there if it has none.
fn give_plain_type(text: &mut [u8], name: Span) {
    let gap = text[..name.start].iter().rev().take_while(|it| it.is_ascii_whitespace() || **it == b'*').count();
    let start = name.start - gap;
    match text[..start].last() {
        None | Some(b';' | b'}') if gap >= 2 => text[name.start - 2..name.start].copy_from_slice(b"T "),
        _ => text[start..name.start].fill(b' '),
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn skip(text: &[u8], start: usize, accept: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| accept(byte)).count()
}

fn after_literal(text: &[u8], inside: usize, quote: u8) -> usize {
    inside + super::preprocessor::unescaped(&text[inside..], &[quote, b'\n']) + 1
}

/// The end of the parentheses that come next, if they close soon.
fn after_parentheses(text: &[u8], start: usize) -> Option<usize> {
    let open = Some(skip(text, start, |it| it.is_ascii_whitespace())).filter(|&it| text.get(it) == Some(&b'('))?;
    let mut depth = 0;
    let length = text[open..].iter().take(MAX_BYTES).position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    Some(open + length + 1)
}
