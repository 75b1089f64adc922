//! A line that is called complete must compile, and keep the program's result with three threads.

use std::collections::BTreeMap;
use std::fs;

use fold_advisor::{Wish, pragma};
use fold_profile::Profile;
use fold_source::Files;

use super::{labels, program};
use crate::support::{Build, Scratch, stdout, succeeded};

const THREADS: Wish = Wish { threads: true, simd: false, collapse: 2, chunk: None, safe_length: None };
const SIMD: Wish = Wish { threads: false, simd: true, collapse: 1, ..THREADS };

fn check(name: &str, build: Build) {
    let (scratch, path) = (Scratch::new(), program(name));
    let source = fs::read_to_string(&path).unwrap();
    let binary = build.compile(&scratch, &path);
    let expected = stdout(&succeeded(scratch.fold(&["run", binary.to_str().unwrap()])));
    let (profile, files) = (Profile::load(&scratch.path("fold.profile")).unwrap(), Files::default());
    let line_for = |number: u32, wish| {
        let is_there = |id: &fold_profile::LoopId| {
            profile[*id].place.source.as_ref().is_some_and(|at| at.line == number && at.file.ends_with(name))
        };
        let id = profile.loop_ids().find(is_there).unwrap_or_else(|| panic!("{build}: no loop at {name}:{number}"));
        pragma(&profile, &files, id, wish)
    };

    let mut lines = BTreeMap::new();
    for (key, wish) in [("threads:", THREADS), ("simd:", SIMD)] {
        for (number, clauses) in labels(&source, key) {
            let line = line_for(number, wish);
            // An array that the compiler keeps in registers is copied in as well, since the trace cannot vouch for it.
            let is_right = line.text.replace(" &\n!$omp&", "").replace("firstprivate", "private").ends_with(clauses);
            assert!(line.is_complete && is_right, "{build}: {name}:{number} wants {clauses}, not {line:?}");
            lines.insert(number, line.text);
        }
    }
    for (number, note) in labels(&source, "note:") {
        let line = line_for(number, THREADS);
        let is_noted = line.notes.iter().any(|it| it.contains(note));
        assert!(!line.is_complete && is_noted, "{build}: {name}:{number} wants a note with {note}, not {line:?}");
    }

    let annotated = (1..)
        .zip(source.lines())
        .flat_map(|(number, text)| lines.get(&number).map(String::as_str).into_iter().chain([text]));
    let annotated = scratch.write(&format!("annotated/{name}"), annotated.collect::<Vec<_>>().join("\n") + "\n");
    let threaded = Build::gcc("-O2 -fopenmp").compile(&scratch, &annotated);
    assert_eq!(stdout(&succeeded(scratch.command(threaded).env("OMP_NUM_THREADS", "3").output().unwrap())), expected);
    if let Some(clang) = Build::CLANG_O2.compiler(&annotated) {
        succeeded(scratch.command(clang).args(["-fopenmp", "-fsyntax-only"]).arg(&annotated).output().unwrap());
    }
}

#[test]
fn complete_lines_keep_the_result_in_c() {
    [Build::GCC_O0, Build::GCC_O2, Build::CLANG_O2].into_iter().for_each(|build| check("clauses.c", build));
}

#[test]
fn complete_lines_keep_the_result_in_cpp() {
    [Build::GCC_O0, Build::GCC_O2].into_iter().for_each(|build| check("clauses.cpp", build));
}

#[test]
fn complete_lines_keep_the_result_in_fortran() {
    [Build::GCC_O0, Build::GCC_O2].into_iter().for_each(|build| check("clauses.f90", build));
}

#[test]
fn a_line_is_incomplete_without_the_source() {
    let scratch = Scratch::new();
    let source = scratch.write("clauses.c", fs::read(program("clauses.c")).unwrap());
    succeeded(scratch.fold(&["run", Build::GCC_O2.compile(&scratch, &source).to_str().unwrap()]));
    fs::remove_file(source).unwrap();
    let profile = Profile::load(&scratch.path("fold.profile")).unwrap();
    assert!(profile.loop_ids().all(|id| !pragma(&profile, &Files::default(), id, THREADS).is_complete));
}
