//! OpenMP lines are inserted and run, and the audit is held to labelled races.

mod lines;
mod races;

use std::path::PathBuf;

use crate::support::in_repository;

fn program(name: &str) -> PathBuf {
    in_repository("tests/openmp").join(name)
}

/// Each line whose trailing comment starts with `key`, with its number and the rest of the comment.
fn labels<'a>(source: &'a str, key: &str) -> Vec<(u32, &'a str)> {
    let label = |line: &'a str| line.split_once(" // ").or(line.split_once(" ! "))?.1.strip_prefix(key);
    (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, label(line)?.trim()))).collect()
}
