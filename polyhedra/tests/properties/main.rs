//! Seeded property tests against brute force, and tables in the text notation.

mod dependences;
mod examples;
mod expand;
mod folding;
mod isl;
mod patterns;
mod relations;
mod streams;

/// How many seeds a property tries. `FOLD_TEST_SCALE=100` tries a hundred times as many.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("FOLD_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"))
}
