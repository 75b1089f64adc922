//! The text of a `printf`. As on a GPU, the host's C library formats each value.

#![allow(unsafe_code)]

use std::ffi::CString;

/// A conversion that would be longer is cut.
const MAX_FIELD_BYTES: usize = 1 << 16;
const MAX_WIDTH: i32 = 4096;

/// `argument` gives the next one of so many bytes, and `text` the string at an address.
pub fn format(mut format: &[u8], argument: &mut dyn FnMut(u64) -> u64, text: &dyn Fn(u64) -> Vec<u8>) -> Vec<u8> {
    let mut output = Vec::new();
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        output.extend(&format[..percent]);
        format = &format[percent..];
        let Some(end) = format[1..].iter().position(|byte| !b"-+ #0123456789.*hlzjt".contains(byte)) else { break };
        let (conversion, rest) = format.split_at(end + 2);
        output.extend(convert(conversion, argument, text).unwrap_or_else(|| conversion.to_vec()));
        format = rest;
    }
    output.extend(format);
    output
}

fn convert(conversion: &[u8], argument: &mut dyn FnMut(u64) -> u64, text: &dyn Fn(u64) -> Vec<u8>) -> Option<Vec<u8>> {
    let (&letter, options) = conversion.split_last()?;
    let is_long = options.iter().any(|byte| b"lzjt".contains(byte));
    // The C library gets no `*`, and no size but those chosen below.
    let mut pattern = Vec::new();
    for &byte in options.iter().filter(|byte| !b"hlzjt".contains(byte)) {
        match byte {
            b'*' => pattern.extend((argument(4) as i32).clamp(-MAX_WIDTH, MAX_WIDTH).to_string().bytes()),
            _ => pattern.push(byte),
        }
    }
    let mut field = vec![0_u8; MAX_FIELD_BYTES];
    macro_rules! print_as {
        ($size:expr, $value:expr) => {{
            let (pattern, value) = (CString::new([&pattern[..], $size, &[letter]].concat()).ok()?, $value);
            // SAFETY: the pattern has one conversion, which takes the type of `value`, and the length is the field's.
            unsafe { libc::snprintf(field.as_mut_ptr().cast(), field.len(), pattern.as_ptr(), value) }
        }};
    }
    let shorts = options.iter().filter(|&&byte| byte == b'h').count().min(2);
    let length = match letter {
        b'%' => return Some(vec![b'%']),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if is_long => print_as!(b"l", argument(8)),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => print_as!(&b"hh"[..shorts], argument(4) as u32),
        b'c' => print_as!(b"", argument(4) as u32),
        b'p' => print_as!(b"", std::ptr::without_provenance::<u8>(argument(8) as usize)),
        b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => print_as!(b"", f64::from_bits(argument(8))),
        b's' => {
            let address = argument(8);
            let text = CString::new(if address == 0 { b"(null)".into() } else { text(address) }).ok()?;
            print_as!(b"", text.as_ptr())
        }
        _ => return None,
    };
    field.truncate(usize::try_from(length).ok()?.min(MAX_FIELD_BYTES - 1));
    Some(field)
}
