//! The audit reports the labelled races and no others, whether or not the build obeyed the directives.

use std::collections::BTreeSet;
use std::fs;

use super::{labels, program};
use crate::support::{Build, Scratch, succeeded};

/// The programs call the runtime library even where the directives are ignored.
const BUILDS: [(&str, &str); 4] = [
    ("-g -O0 -Wl,--no-as-needed -lgomp", "1"),
    ("-g -O2 -Wl,--no-as-needed -lgomp", "1"),
    ("-g -O0 -fopenmp", "1"),
    ("-g -O2 -fopenmp", "3"),
];

fn check(name: &str) {
    let source = fs::read_to_string(program(name)).unwrap();
    let labelled = labels(&source, "race:").into_iter();
    let expected: BTreeSet<_> =
        labelled.flat_map(|(line, names)| names.split(' ').map(move |it| (u64::from(line), it))).collect();
    for (flags, threads) in BUILDS {
        let scratch = Scratch::new();
        let binary = Build::gcc(flags).compile(&scratch, &program(name));
        let mut run = scratch.command(crate::support::FOLD);
        succeeded(run.arg("run").arg(binary).env("OMP_NUM_THREADS", threads).output().unwrap());
        let report = scratch.report();
        let found = report["races"].as_array().unwrap().iter().map(|race| {
            let looped = report["loops"].as_array().unwrap().iter().find(|it| it["id"] == race["loop"]).unwrap();
            assert!(race["directive"].as_str().unwrap().to_lowercase().contains("omp") && race["help"] != "");
            (looped["line"].as_u64().unwrap(), race["witness"]["variable"].as_str().unwrap())
        });
        assert_eq!(found.collect::<BTreeSet<_>>(), expected, "{name} with {flags}");
    }
}

#[test]
fn finds_the_races_in_c() {
    check("races.c");
}

#[test]
fn finds_the_races_in_fortran() {
    check("races.f90");
}
