//! Real programs give their native output and exit status under fold.

use std::fs::File;
use std::path::Path;

use crate::support::{Build, FOLD, Loops, Scratch, Verdict, in_repository, stderr, succeeded};

/// Runs `command` natively and under fold, each time with the file `input` on stdin. Gives its output.
fn compare(scratch: &Scratch, command: &[&str], status: i32) -> Vec<u8> {
    let run = |words: &[&str]| {
        let input = File::open(scratch.path("input")).unwrap();
        // The first python3 on PATH may be a version manager's script, which starts dozens of processes.
        let mut command = scratch.command(words[0]);
        command.args(&words[1..]).env("PATH", "/usr/bin:/bin").stdin(input).output().unwrap()
    };
    let (native, traced) = (run(command), run(&[&[FOLD, "run"], command].concat()));
    assert_eq!(native.status.code(), Some(status), "{}", stderr(&native));
    assert_eq!(traced.status, native.status, "{}", stderr(&traced));
    assert!(traced.stdout == native.stdout, "the output of {command:?} changed under fold");
    assert!(traced.stderr.starts_with(&native.stderr), "{}", stderr(&traced));

    let report = succeeded(scratch.fold(&["report"])).stdout;
    let report = String::from_utf8(report).unwrap();
    assert!(report.lines().count() <= 40 && !report.contains("incomplete"), "{report}");
    traced.stdout
}

/// A directory whose `input` has lines of a number and a word.
fn with_input() -> Scratch {
    let mut random = fastrand::Rng::with_seed(1);
    let words = ["loop", "nest", "affine", "hull", "stride", "tile"];
    let line = |_| format!("{} {}\n", random.u32(..100_000), words[random.usize(..words.len())]);
    let scratch = Scratch::new();
    scratch.write("input", (0..3000).map(line).collect::<String>());
    scratch
}

fn round_trip(compress: &[&str], expand: &[&str]) {
    let scratch = with_input();
    let (original, packed) = (scratch.read("input"), compare(&scratch, compress, 0));
    scratch.write("input", &packed);
    assert!(compare(&scratch, expand, 0) == original);
    scratch.write("input", &packed[..packed.len() / 2]);
    compare(&scratch, expand, 1);
}

/// Builds and compares a program of this folder, and gives the verdict of its loop at `line`.
fn verdict_in(name: &str, build: Build, status: i32, line: usize) -> Verdict {
    let (scratch, source) = (with_input(), in_repository("tests/real_programs").join(name));
    compare(&scratch, &[build.compile(&scratch, &source).to_str().unwrap()], status);
    let loops = Loops::of(&scratch.report());
    let found = loops.at(Path::new(name), line);
    found.first().unwrap_or_else(|| panic!("{name} has no loop at line {line}")).verdict
}

#[test]
fn gzip() {
    round_trip(&["gzip", "-9n"], &["gzip", "-d"]);
}

#[test]
fn xz_with_threads() {
    round_trip(&["xz", "-2", "-T2", "--block-size=16KiB"], &["xz", "-d"]);
}

#[test]
fn sort() {
    let scratch = with_input();
    compare(&scratch, &["sort", "-k2,2", "-k1,1n"], 0);
    compare(&scratch, &["sort", "--check"], 1);
}

#[test]
fn perl() {
    let script = r#"
        while (<STDIN>) { $total{$2} += $1 if /^(\d+) (\w+)$/ }
        printf "%s %d\n", $_, $total{$_} for sort keys %total;
        eval { die "caught\n" }; print $@; warn "done\n"; exit 7"#;
    compare(&with_input(), &["perl", "-e", script], 7);
}

#[test]
fn python3() {
    let script = "
import sys
totals = {}
for number, word in map(str.split, sys.stdin):
    totals[word] = totals.get(word, 0) + int(number)
print(sorted(totals.items()), 7 ** 200)
raise ValueError('the end')";
    compare(&with_input(), &["python3", "-S", "-c", script], 1);
}

#[test]
fn cpp_that_throws() {
    assert_eq!(verdict_in("throws.cpp", Build::GCC_O2, 4, 26), Verdict::Serial);
}

#[test]
fn openmp() {
    assert_eq!(verdict_in("openmp.c", Build::gcc("-g -O2 -fopenmp"), 0, 23), Verdict::Serial);
}

#[test]
fn threads_that_add_to_the_same_elements() {
    assert_eq!(verdict_in("joint_sums.c", Build::gcc("-g -O2 -fopenmp"), 0, 9), Verdict::Reduction);
}

#[test]
fn rust_that_panics() {
    assert_eq!(verdict_in("words.rs", Build::RUSTC_RELEASE, 101, 9), Verdict::Serial);
}
