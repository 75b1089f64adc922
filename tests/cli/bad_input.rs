//! Bad input gets one line that names the cause, and the previous profile survives it.

use std::fs;

use super::{assert_contains, assert_refused, source, with_profile};
use crate::support::{Build, FOLD, Scratch, stderr};

/// Checks a refusal, and that it changed no file.
#[track_caller]
fn assert_harmless(scratch: &Scratch, command: &[&str], status: i32, cause: &str) {
    let state = || (scratch.read("fold.profile"), fs::read_dir(scratch.path(".")).unwrap().count());
    let before = state();
    assert_refused(&scratch.command(command[0]).args(&command[1..]).output().unwrap(), status, cause);
    assert!(state() == before, "{command:?} changed the profile, or left a file");
}

#[test]
fn programs_that_cannot_start() {
    let scratch = with_profile();
    scratch.shell(
        r"cp three_loops unexecutable; chmod -x unexecutable
          cp three_loops for_arm; printf '\267' | dd of=for_arm bs=1 seek=18 conv=notrunc
          printf '\0\1\2\3' >noise; printf '#!/no/such/shell\n' >script; head -c 3000 three_loops >cut
          chmod +x noise script cut; mkdir folder",
    );
    for (program, status, cause) in [
        ("./missing", 127, "'./missing': no such program"),
        ("not-on-the-path", 127, "no such program"),
        ("three_loops", 127, "./three_loops"),
        ("line\nbreak", 127, r"line\nbreak"),
        ("./unexecutable", 126, "not executable"),
        ("./folder", 126, "directory"),
        ("./for_arm", 126, "AArch64"),
        ("./noise", 126, "format"),
        ("./cut", 126, "truncated"),
        ("./script", 126, "interpreter"),
    ] {
        assert_harmless(&scratch, &[FOLD, "run", program], status, cause);
    }
}

#[test]
fn forbidden_ptrace_says_how_to_allow_it() {
    let scratch = with_profile();
    Build::GCC_O2.compile(&scratch, &source("deny.c"));
    assert_harmless(&scratch, &["./deny", "ptrace", FOLD, "run", "./three_loops"], 125, "kernel.yama.ptrace_scope");
}

#[test]
fn a_limit_on_file_sizes() {
    assert_harmless(&with_profile(), &["sh", "-c", r#"ulimit -f 100; "$0" run true"#, FOLD], 125, "ulimit -f");
}

#[test]
fn a_full_disk() {
    let scratch = with_profile();
    Build::GCC_O2.compile(&scratch, &source("deny.c"));
    assert_harmless(&scratch, &["./deny", "sync", FOLD, "run", "true"], 125, "fold.profile: the disk is full");
    assert_harmless(&scratch, &[FOLD, "run", "-o", "/dev/full", "true"], 125, "the disk is full");
    assert_harmless(&scratch, &[FOLD, "report", "-o", "/dev/full"], 125, "the disk is full");
    assert_harmless(&scratch, &["sh", "-c", r#""$0" report --format json >/dev/full"#, FOLD], 125, "the disk is full");
}

#[test]
fn an_impossible_output_is_refused_before_the_program_runs() {
    let scratch = with_profile();
    for (option, path, cause) in [
        ("-o", "missing/fold.profile", "its directory does not exist"),
        ("-o", ".", "it is a directory"),
        ("-o", "three_loops", "it is the program itself"),
        ("--json", "missing/report.json", "its directory does not exist"),
        ("--json", "./fold.profile", "it is the profile itself"),
    ] {
        assert_harmless(&scratch, &[FOLD, "run", option, path, "./three_loops"], 125, cause);
    }
    assert_harmless(&scratch, &[FOLD, "report", "-o", "fold.profile"], 125, "it is the profile itself");
}

#[test]
fn damaged_profiles() {
    let scratch = with_profile();
    let whole = scratch.read("fold.profile");
    let flipped = |index: usize| [&whole[..index], &[!whole[index]], &whole[index + 1..]].concat();
    for (content, cause) in [
        (Vec::new(), "truncated"),
        (whole[..whole.len() / 2].to_vec(), "truncated"),
        (flipped(whole.len() / 2), "corrupt"),
        (flipped(9), "newer version"),
        (b"{\"loops\": []}".to_vec(), "not a fold profile"),
    ] {
        scratch.write("damaged", content);
        assert_refused(&scratch.fold(&["report", "damaged"]), 125, cause);
        assert_refused(&scratch.fold(&["explain", "three_loops.c:7", "--profile", "damaged"]), 125, cause);
    }
    assert_refused(&Scratch::new().fold(&["report"]), 125, "`fold run PROGRAM` makes one");
    assert_refused(&scratch.fold(&["report", "."]), 125, "directory");
}

#[test]
fn positions_that_name_no_loop() {
    let scratch = with_profile();
    assert_refused(&scratch.fold(&["explain", "other.c:7"]), 125, "three_loops.c");
    assert_refused(&scratch.fold(&["explain", "three_loops.c:1"]), 125, "three_loops.c:7");
}

#[test]
fn mistakes_in_the_arguments() {
    let scratch = Scratch::new();
    for (arguments, hint) in [
        (&["run"][..], "PROGRAM"),
        (&["run", "--referenc", "true"], "--reference"),
        (&["report", "--format", "xml"], "json"),
        (&["explain", "main.c"], "FILE:LINE"),
    ] {
        let output = scratch.fold(arguments);
        assert_eq!(output.status.code(), Some(125));
        assert_contains(&stderr(&output), &[hint]);
    }
}
