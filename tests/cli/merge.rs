//! `fold merge`.

use std::fs;

use fold_profile::Profile;
use serde_json::{Value, json};

use super::{assert_contains, assert_refused, source, with_program};
use crate::support::{Scratch, stderr, stdout, succeeded};

/// The lines of the loops in `programs/by_input.c`.
const SHIFT: u32 = 8;
const GATHER: u32 = 13;
const CLEAR: u32 = 27;

/// Profiles `by_input` with each list of arguments, and merges the profiles into the default one.
fn merged(scratch: &Scratch, inputs: &[&str]) -> Value {
    let names: Vec<_> = inputs.iter().map(|input| input.replace(' ', "-")).collect();
    for (input, name) in inputs.iter().zip(&names).filter(|(_, name)| !scratch.path(name).exists()) {
        scratch.fold(&[vec!["run", "-o", name, "./by_input"], input.split(' ').collect()].concat());
    }
    succeeded(scratch.fold(&["merge"].into_iter().chain(names.iter().map(String::as_str)).collect::<Vec<_>>()));
    scratch.report()
}

fn loop_at(report: &Value, line: u32) -> &Value {
    let found: Vec<_> = report["loops"].as_array().unwrap().iter().filter(|it| it["line"] == line).collect();
    assert_eq!(found.len(), 1, "loops at line {line}");
    found[0]
}

#[test]
fn a_verdict_holds_in_every_run() {
    let scratch = with_program("by_input");
    let cases: [(&[&str], u32, &str); 10] = [
        (&["100 0 0", "200 0 0"], SHIFT, "parallel"),
        (&["100 0 0", "100 3 0"], SHIFT, "serial"),
        (&["100 3 0", "200 0 0", "100 0 0"], SHIFT, "serial"),
        (&["1 0 0", "100 0 0"], SHIFT, "parallel"),
        (&["1 0 0", "1 0 1"], SHIFT, "unknown"),
        (&["100 0 3", "100 0 1"], GATHER, "reduction"),
        (&["1 0 2", "100 0 1"], GATHER, "reduction"),
        (&["100 0 1", "100 0 2"], GATHER, "serial"),
        (&["100 0 0", "100 0 1"], GATHER, "serial"),
        (&["100 0 0", "100 0 3"], CLEAR, "parallel"),
    ];
    for (inputs, line, verdict) in cases {
        assert_eq!(loop_at(&merged(&scratch, inputs), line)["parallel"]["verdict"], verdict, "{inputs:?}");
    }
    let private = merged(&scratch, &["100 0 3", "100 0 0"]);
    assert_eq!(loop_at(&private, GATHER)["parallel"]["private"], json!(["cell"]));
    let mixed = merged(&scratch, &["100 0 1", "100 0 0"]);
    let blocker = &loop_at(&mixed, GATHER)["parallel"]["blockers"][0];
    assert_eq!([&blocker["source"]["line"], &blocker["sink"]["line"]], [15, 18]);
}

#[test]
fn counts_add_up_and_each_run_keeps_its_accesses() {
    let scratch = with_program("by_input");
    let report = merged(&scratch, &["100 0 0", "200 3 3"]);
    assert_eq!([&loop_at(&report, SHIFT)["executions"], &loop_at(&report, SHIFT)["iterations"]], [2, 300]);

    let [one, other, both] = ["100-0-0", "200-3-3", "fold.profile"].map(|it| Profile::load(&scratch.path(it)).unwrap());
    assert_eq!(both.run.instructions, one.run.instructions + other.run.instructions);
    let dependences = |profile: &Profile| -> Vec<_> {
        let end = |id| {
            let access: &fold_profile::Access = &profile[id];
            let around = profile.innermost_loop(access.context).map(|id| profile[id].place.source.clone());
            (access.place.clone(), access.count, around)
        };
        profile.dependences.iter().map(|it| (end(it.source), end(it.sink), it.relation.clone())).collect()
    };
    assert!(!other.dependences.is_empty());
    assert_eq!(dependences(&both), [dependences(&one), dependences(&other)].concat());

    let gather = both.loops.iter().find(|item| item.place.function == "gather").unwrap();
    let untaken: Vec<_> = gather.untaken.iter().map(|place| place.source.as_ref().unwrap().line).collect();
    assert!(untaken.contains(&18) && untaken.contains(&20) && !untaken.contains(&15), "{untaken:?}");
    assert_contains(&stdout(&succeeded(scratch.fold(&["explain", "by_input.c:8"]))), &["Context 2 of 2"]);
}

#[test]
fn the_reports_name_every_run() {
    let scratch = with_program("by_input");
    let report = merged(&scratch, &["100 0 0", "200 0 0"]);
    assert_eq!(report["run"]["complete"], true);
    assert_eq!(report["run"]["commands"], json!([["./by_input", "100", "0", "0"], ["./by_input", "200", "0", "0"]]));

    scratch.fold(&["run", "-o", "killed", "./by_input", "50", "0", "4"]);
    let summary = stderr(&succeeded(scratch.fold(&["merge", "fold.profile", "killed", "-o", "all"])));
    assert_contains(&summary, &["3 runs", "./by_input 100 0 0", "./by_input 50 0 4", "incomplete", "these runs"]);
    assert_eq!(summary.trim_start(), stdout(&succeeded(scratch.fold(&["report", "all"]))));
}

#[test]
fn builds_of_one_source_merge() {
    let scratch = Scratch::new();
    fs::copy(source("by_input.c"), scratch.path("app.c")).unwrap();
    scratch.shell(
        r#"gcc -g -O0 app.c -o slow; "$FOLD" run -o one ./slow 100 3 0
           gcc -g -O2 app.c -o fast; "$FOLD" run -o other ./fast 100 0 0
           "$FOLD" merge one other"#,
    );
    assert_eq!(loop_at(&scratch.report(), SHIFT)["iterations"], 200);
}

#[test]
fn other_programs_and_changed_sources_are_refused() {
    let scratch = with_program("three_loops");
    fs::copy(source("by_input.c"), scratch.path("app.c")).unwrap();
    scratch.shell(
        r#"profile() { "$FOLD" run -o "$1" "./${2:-app}" 100 0 0; }
           profile another three_loops
           gcc -O2 app.c -o app; profile bare; cp app copy; profile copied copy
           gcc -O1 app.c -o app; profile rebuilt; cp app renamed; profile named renamed
           gcc -g -O2 app.c -o app; profile first; cp app stale
           sed -i 's/% 101/% 103/' app.c; gcc -g -O2 app.c -o app; profile edited
           sed -i '1i //' app.c; gcc -g -O2 app.c -o app; profile moved; profile old stale
           "$FOLD" merge bare copied -o fine; "$FOLD" merge first old -o fine"#,
    );
    for (one, other, cause) in [
        ("first", "another", "different programs"),
        ("bare", "named", "different programs, app and renamed"),
        ("first", "bare", "only one of the two builds has debug information"),
        ("bare", "rebuilt", "build with -g"),
        ("first", "edited", "app.c changed"),
        ("old", "moved", "app.c changed"),
    ] {
        let output = scratch.fold(&["merge", one, other]);
        assert_refused(&output, 125, &format!("cannot merge {one} and {other}: "));
        assert_refused(&output, 125, cause);
    }
    assert!(!scratch.path("fold.profile").exists());
}

#[test]
fn no_input_is_lost() {
    let scratch = with_program("three_loops");
    scratch.shell(r#""$FOLD" run ./three_loops; "$FOLD" run -o other ./three_loops; ln -s other link"#);
    let contents = || ["fold.profile", "other"].map(|name| scratch.read(name));
    let before = contents();
    assert_refused(&scratch.fold(&["merge", "fold.profile", "other"]), 125, "fold.profile: it is an input");
    assert_refused(&scratch.fold(&["merge", "fold.profile", "other", "-o", "link"]), 125, "link: it is an input");
    assert_refused(&scratch.fold(&["merge", "other", "link"]), 125, "with itself");
    assert_refused(&scratch.fold(&["merge", "other", "missing"]), 125, "cannot read missing");
    assert_refused(&scratch.fold(&["merge", "other", "three_loops"]), 125, "not a fold profile");
    assert_eq!(scratch.fold(&["merge", "other"]).status.code(), Some(125));
    assert!(before == contents());
}
