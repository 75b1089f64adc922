//! The programs of `bench-suites/` at their small size: clean builds, and right results in every version.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Result, ensure};
use fold_bench::{Build, GpuBuild, GpuProgram, Job, Program, Size, Version, advice_rows, table_row};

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

#[test]
fn every_cuda_program_gives_its_result_and_its_twin_mends_the_costliest_line() {
    let programs = GpuProgram::named(&[]).unwrap();
    let fault = |program: &GpuProgram| Some(format!("{}: {:#}", program.name, check_cuda(program).err()?));
    let faults: Vec<_> = programs.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let twins = programs.iter().filter(|program| program.weakness().unwrap().is_some()).count();
    assert!(programs.len() >= 12 && twins >= 8, "{} programs, {twins} twins", programs.len());
}

/// The original runs with its host code traced too, and everything else with the kernels alone.
fn check_cuda(program: &GpuProgram) -> Result<()> {
    let build = GpuBuild::new(program)?;
    let run = |version, options: &[&str]| build.map(version, Size::Small, Path::new(FOLD), options);
    let reference = |version| {
        let map = run(version, &["--only", "gpu", "--reference"])?;
        ensure!(map.checked_claims() > 0 && map.contradicted_claims().is_empty(), "{:?}", map.contradicted_claims());
        Ok(map)
    };
    let original = run(Version::Original, &[])?;
    ensure!(original.has_counts_of(&reference(Version::Original)?), "--reference has other counts");

    if let Some((cost, line)) = program.weakness()? {
        let found = original.costliest_line(cost);
        ensure!(found == Some(line), "the map points to line {found:?} instead of {line}");
        let (before, after) = (original.waste(cost), reference(Version::Twin)?.waste(cost));
        ensure!(2 * after < before, "the twin wastes {after} {cost:?}, and the original {before}");
    }
    Ok(())
}
