//! What the accesses of compiled programs fold to, and how `fold explain` shows them.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Build, Scratch, in_repository, stdout, succeeded};

const BUILDS: [Build; 2] = [Build::GCC_O0, Build::GCC_O2];

struct Traced {
    scratch: Scratch,
    file: String,
    text: String,
    report: Value,
}

impl Traced {
    fn new(file: &str, build: Build) -> Traced {
        let (scratch, source) = (Scratch::new(), in_repository("tests/folding").join(file));
        scratch.profile(&[], &build.compile(&scratch, &source));
        Traced { report: scratch.report(), scratch, file: file.to_owned(), text: fs::read_to_string(source).unwrap() }
    }

    fn kernels(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(|line| Some(line.strip_prefix("KERNEL ")?.split_once('(')?.0))
    }

    /// The entries of a list of the report that lie in `kernel`.
    fn entries(&self, list: &str, kernel: &str) -> Vec<&Value> {
        self.report[list].as_array().unwrap().iter().filter(|entry| entry["function"] == kernel).collect()
    }

    /// `fold explain` for the outermost loop of `kernel`.
    fn explained(&self, kernel: &str) -> String {
        let line = self.entries("loops", kernel).iter().filter_map(|item| item["line"].as_u64()).min().unwrap();
        stdout(&succeeded(self.scratch.fold(&["explain", &format!("{}:{line}", self.file)])))
    }

    #[track_caller]
    fn assert_shown(&self, build: Build, table: &[(&str, &str)]) {
        for (kernel, expected) in table {
            let text = self.explained(kernel);
            assert!(text.contains(expected), "{build}: no `{expected}` in\n{text}");
        }
    }
}

#[test]
fn periodic_linearised_and_packed_accesses_fold_exactly() {
    for build in BUILDS {
        let traced = Traced::new("patterns.c", build);
        for kernel in traced.kernels() {
            let accesses = traced.entries("accesses", kernel);
            assert!(!accesses.is_empty(), "{build}: {kernel} has no accesses");
            accesses.iter().for_each(|access| assert_eq!(access["exact"], true, "{build}: {access}"));
        }
        traced.assert_shown(
            build,
            &[
                ("swapped_pointers", "t: 0 per 2, i: 8\n"),
                ("every_third", "i: 24 per 3\n"),
                ("linearised_transpose", "k: 560 and 8 per 70\n"),
                ("packed_rows", "i: quadratic, j: 8\n"),
            ],
        );
    }
}

/// At `-O2` gcc keeps a second copy of a time loop, for the case that the sweep inside it is empty.
#[test]
fn an_iteration_that_changes_copies_counts_once() {
    let [plain, optimised] = BUILDS.map(|build| Traced::new("patterns.c", build));
    for kernel in ["buffers_in_turn", "swapped_pointers", "red_black_by_guard", "red_black_by_twos"] {
        let iterations = |traced: &Traced| -> BTreeSet<_> {
            traced.entries("loops", kernel).iter().map(|it| (it["line"].as_u64(), it["iterations"].as_u64())).collect()
        };
        assert_eq!(iterations(&optimised), iterations(&plain), "{kernel}");
    }
}

#[test]
fn dependences_between_buffers_in_turn_are_exact() {
    let traced = Traced::new("patterns.c", Build::GCC_O2);
    let ids: Vec<_> = traced.entries("accesses", "swapped_pointers").iter().map(|access| &access["id"]).collect();
    let all = traced.report["dependences"].as_array().unwrap();
    let flows: Vec<_> = all.iter().filter(|it| ids.contains(&&it["sink"]) && it["kind"] == "flow").collect();
    assert!(flows.iter().all(|flow| flow["exact"] == true), "{flows:?}");
    let distances: BTreeSet<_> = flows.iter().map(|flow| flow["distances"].to_string()).collect();
    assert_eq!(Vec::from_iter(distances), ["[[1,89],[-1,-1]]", "[[1,89],[1,1]]"]);
}

#[test]
fn an_indirect_access_names_the_load_that_it_goes_through() {
    for build in BUILDS {
        let traced = Traced::new("indirect.c", build);
        for (kernel, expected) in [
            ("sparse", &["col through start", "values through start", "x through col"][..]),
            ("scatter", &["order through col", "y through order"]),
            ("by_rows", &["rows through rows"]),
            ("list", &["at through at"]),
            ("by_fields", &[]),
        ] {
            let link = |access: &Value| {
                let supplier = &traced.report["accesses"][access["through"].as_u64()? as usize];
                Some(format!("{} through {}", access["name"].as_str()?, supplier["name"].as_str()?))
            };
            let links: BTreeSet<_> = traced.entries("accesses", kernel).into_iter().filter_map(link).collect();
            assert_eq!(Vec::from_iter(links), expected, "{build}: {kernel}");
        }
        traced.assert_shown(
            build,
            &[
                ("sparse", " x[col[k]] "),
                ("sparse", " values[start[i] + k] "),
                ("scatter", " y[order[col[i]]] "),
                ("by_rows", " rows[i][j] "),
            ],
        );
    }
}
