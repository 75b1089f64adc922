//! The tests of the crate's public interface, in one binary.

mod claims;
mod divergence;
mod fatbin;
mod flow;
mod link;
mod syntax;

use fold_ptx::{Body, Module};

/// Uses every form of syntax, and ptxas takes it.
const SAMPLE: &str = include_str!("sample.ptx");

#[track_caller]
fn module(items: &str) -> Module {
    let text = format!(".version 8.0 .target sm_75 .address_size 64 {items}");
    fold_ptx::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The first function is a kernel with the parameters `n` and `data`, and with registers to spare.
#[track_caller]
fn kernel(statements: &str, other_items: &str) -> Module {
    module(&format!(
        ".entry k(.param .u32 n, .param .u64 data) {{
            .reg .pred p, q, p<32>; .reg .b32 x, y, u, r, s, r<32>; .reg .b64 a, b, a<32>; .reg .f32 f;
            {statements}
        }} {other_items}"
    ))
}

fn body(module: &Module, function: usize) -> &Body {
    module.functions[function].body.as_ref().unwrap()
}

/// Overwrites, removes, repeats or cuts off a few stretches.
fn mutated(original: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..4) {
        let (at, from) = (random.usize(..=bytes.len()), random.usize(..original.len()));
        let end = bytes.len().min(at + random.usize(1..12));
        let other = original[from..].iter().copied().take(random.usize(1..24));
        match random.u8(..16) {
            0 => bytes.truncate(at),
            1..4 => drop(bytes.drain(at..end)),
            4..8 => drop(bytes.splice(at..at, other)),
            8..10 => bytes[at..end].fill(0xff),
            10..13 => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte = random.u8(..)),
            _ => bytes[at..end].iter_mut().filter(|it| it.is_ascii_digit()).for_each(|it| *it = random.u8(b'0'..=b'9')),
        }
    }
    bytes
}
