//! The programs of `bench-suites/` at their small size: clean builds, and right results in every version.

use std::num::NonZeroUsize;
use std::path::Path;

use fold_bench::{Build, Job, Program, Size, advice_rows, table_row};

use crate::support::{FOLD, Scratch};

#[test]
fn every_program_and_advised_version_gives_its_result() {
    let (programs, fold, mut advised) = (Program::named(&[]).unwrap(), Path::new(FOLD), 0);
    for program in &programs {
        let check = || {
            let build = Build::new(program)?;
            table_row(&build.job(Size::Small)?, fold)?;
            advice_rows(&build, Size::Small, NonZeroUsize::MIN, fold)
        };
        advised += check().unwrap_or_else(|error| panic!("{}: {error:#}", program.name)).len();
    }
    assert!(programs.len() >= 12 && advised >= 8, "{} programs, {advised} advised versions", programs.len());
}

#[test]
fn other_programs_come_from_a_list() {
    let scratch = Scratch::new();
    scratch.write("data/words", "some words\n");
    let jobs =
        Job::listed_in(&scratch.write("list", "# A comment\n\nreads data cat words\nfails . cat words\n")).unwrap();
    let rows: Vec<_> = jobs.iter().map(|job| table_row(job, Path::new(FOLD))).collect();
    assert!(matches!(&rows[..], [Ok(row), Err(_)] if row.starts_with("| reads | as native |")), "{rows:?}");
    assert!(Job::listed_in(&scratch.write("list", "name data\n")).is_err());
}
