// Rust's `for` is a call of `next`, and its subscripts are checked.
use std::hint::black_box;

#[inline(never)]
fn scale(values: &mut [f64]) {
    for value in values.iter_mut() { // expect: parallel
        *value *= 1.5;
    }
}

#[inline(never)]
fn add(y: &mut [f64], x: &[f64]) {
    for i in 0..y.len() { // expect: parallel
        y[i] += x[i];
    }
}

#[inline(never)]
fn dot(x: &[f64], y: &[f64]) -> f64 {
    let mut sum = 0.0;
    for (a, b) in x.iter().zip(y) { // expect: reduction
        sum += a * b;
    }
    sum
}

#[inline(never)]
fn counted_by_hand(values: &mut [u32]) {
    let mut i = 0;
    while i < values.len() { // expect: parallel
        values[i] ^= 0x55;
        i += 1;
    }
}

#[inline(never)]
fn prefix_sums(values: &mut [u32]) {
    for i in 1..values.len() { // expect: serial
        values[i] = values[i].wrapping_add(values[i - 1]);
    }
}

#[inline(never)]
fn hash(values: &[u32]) -> u32 {
    let mut state = 17u32;
    for &value in values { // expect: serial
        state = state.rotate_left(5) ^ value;
    }
    state
}

#[inline(never)]
fn odd_ones(values: &[u32]) -> Vec<u32> {
    let mut kept = Vec::new();
    for &value in values { // expect: serial
        if value % 2 == 1 {
            kept.push(value);
        }
    }
    kept
}

#[inline(never)]
fn clear_until(values: &mut [u32], marker: u32) {
    for value in values { // expect: serial
        if *value == marker {
            break;
        }
        *value /= 2;
    }
}

fn main() {
    let n = black_box(700);
    let x: Vec<f64> = (0..n).map(|i| f64::from(i % 13)).collect();
    let mut y = x.clone();
    scale(black_box(&mut y));
    add(black_box(&mut y), black_box(&x));
    let mut words: Vec<u32> = (0..n).map(|i| i * 7 % 101).collect();
    counted_by_hand(black_box(&mut words));
    prefix_sums(black_box(&mut words));
    let marker = words[500];
    clear_until(black_box(&mut words), marker);
    println!("{} {}", dot(black_box(&x), black_box(&y)), hash(&odd_ones(black_box(&words))));
}
