//! Adds up the numbers of each word, sorts them on another thread, and panics.

use std::collections::HashMap;
use std::{io, thread};

fn main() {
    let text = io::read_to_string(io::stdin()).unwrap();
    let (mut totals, mut hash) = (HashMap::<&str, u64>::new(), 0_u64);
    for line in text.lines() {
        let (number, word) = line.split_once(' ').unwrap();
        let number: u64 = number.parse().unwrap();
        *totals.entry(word).or_default() += number;
        hash = hash.wrapping_mul(31).wrapping_add(number);
    }
    let mut sorted: Vec<_> = totals.into_iter().collect();
    thread::scope(|scope| scope.spawn(|| sorted.sort()).join().unwrap());
    println!("{sorted:?} {hash}");
    // The usual message names the thread by its id, which differs from run to run.
    std::panic::set_hook(Box::new(|info| eprintln!("{info}")));
    panic!("the end");
}
