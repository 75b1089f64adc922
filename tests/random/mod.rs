//! Random loop programs, on which the fast path, `--reference` and a brute-force oracle must agree.
//!
//! `FOLD_TEST_SEED` and `FOLD_TEST_KERNELS` choose other and longer runs. With `FOLD_TEST_KEEP=DIRECTORY`, the C files
//! are also written there.

mod generate;
mod kernel;
mod oracle;
mod print;

use std::path::Path;
use std::{env, fs};

use fastrand::Rng;

use self::kernel::{Kernel, Tables};
use self::oracle::Truth;
use self::print::Listing;
use crate::support::{Build, Loops, Scratch, Tally, Verdict};

const KERNELS_PER_FILE: usize = 40;

#[test]
fn gcc_o0_equals_the_oracle() {
    check(Build::GCC_O0, 1.0);
}

#[test]
fn gcc_o2_is_as_cautious_as_the_oracle() {
    check(Build::GCC_O2, 0.85);
}

#[test]
fn gcc_o3_is_as_cautious_as_the_oracle() {
    check(Build::GCC_O3, 0.8);
}

#[test]
fn clang_o2_is_as_cautious_as_the_oracle() {
    check(Build::CLANG_O2, 0.85);
}

#[test]
fn clang_o3_is_as_cautious_as_the_oracle() {
    check(Build::CLANG_O3, 0.8);
}

#[test]
fn every_verdict_is_common() {
    let batch = Batch::draw(0, 300, Build::GCC_O2);
    let verdicts: Vec<_> = batch.kernels.iter().flat_map(|(_, truth)| &truth.loops).map(|item| item.verdict).collect();
    for wanted in [Verdict::Parallel, Verdict::Reduction, Verdict::Serial] {
        let count = verdicts.iter().filter(|&&verdict| verdict == wanted).count();
        assert!(count * 6 > verdicts.len(), "only {count} of {} loops are {wanted:?}", verdicts.len());
    }
}

/// The kernels of one file.
struct Batch {
    tables: Tables,
    kernels: Vec<(Kernel, Truth)>,
}

impl Batch {
    fn draw(seed: u64, count: usize, build: Build) -> Self {
        let mut rng = Rng::with_seed(seed);
        let tables = generate::tables(&mut rng);
        let mut kernels = Vec::new();
        while kernels.len() < count {
            let kernel = generate::kernel(&mut rng);
            let truth = oracle::interpret(&kernel, &tables);
            if !truth.has_rare_statement && (build == Build::GCC_O0 || !truth.has_dead_store) {
                kernels.push((kernel, truth));
            }
        }
        Self { tables, kernels }
    }
}

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn check(build: Build, floor: f64) {
    let (first_seed, count) = (setting("FOLD_TEST_SEED", 1), setting("FOLD_TEST_KERNELS", 2 * KERNELS_PER_FILE));
    let mut tally = Tally::default();
    for (seed, done) in (first_seed..).zip((0..count).step_by(KERNELS_PER_FILE)) {
        let batch = Batch::draw(seed as u64, KERNELS_PER_FILE.min(count - done), build);
        let sized: Vec<_> = batch.kernels.iter().map(|(kernel, truth)| (kernel, truth.array_length.max(4))).collect();
        let (lines, listings) = print::program(&batch.tables, &sized);

        let scratch = Scratch::new();
        let name = format!("seed{seed}{}.c", if build == Build::GCC_O0 { "-unoptimised" } else { "" });
        let source = scratch.write(&name, lines.join("\n") + "\n");
        if let Some(directory) = env::var_os("FOLD_TEST_KEEP") {
            fs::copy(&source, Path::new(&directory).join(&name)).unwrap();
        }
        println!("profiling {name}");
        let program = build.compile(&scratch, &source);
        let (fast, reference) = (scratch.profile(&[], &program), scratch.profile(&["--reference"], &program));
        let run = Run { build, source: &source, lines: &lines, fast, reference };
        for ((_, truth), listing) in batch.kernels.iter().zip(&listings) {
            run.compare(truth, listing, &mut tally);
        }
    }
    tally.conclude(&format!("random loops, {build}"), floor);
}

/// What fold said of one file.
struct Run<'a> {
    build: Build,
    source: &'a Path,
    lines: &'a [String],
    fast: Loops,
    reference: Loops,
}

impl Run<'_> {
    fn compare(&self, truth: &Truth, listing: &Listing, tally: &mut Tally) {
        for (expected, lines) in truth.loops.iter().zip(&listing.loops) {
            let header = *lines.start();
            // A loop reported at a line of the body is a claim about this loop too.
            let is_nested = |line| listing.loops.iter().any(|inner| *inner.start() > header && inner.contains(&line));
            let [fast, reference] = [&self.fast, &self.reference].map(|loops| {
                let own_lines = lines.clone().filter(|&line| !is_nested(line));
                own_lines.flat_map(|line| loops.at(self.source, line)).collect::<Vec<_>>()
            });
            let describe = |problem: &str| {
                let name = self.source.file_name().unwrap().display();
                let oracle = format!("{:?}, {} iterations", expected.verdict, expected.iterations);
                let text: String = listing.lines.clone().map(|n| format!("{n:5} {}\n", self.lines[n - 1])).collect();
                format!(
                    "{name}:{header} {problem}\n  oracle: {oracle}\n  fast: {fast:?}\n  reference: {reference:?}\n{text}"
                )
            };
            let [said, said_by_reference] =
                [&fast, &reference].map(|found| found.iter().map(|item| (item.line, item.verdict)).collect::<Vec<_>>());
            if said.iter().chain(&said_by_reference).any(|(_, verdict)| verdict.is_unsafe_for(expected.verdict)) {
                tally.fault(describe("has an unsafe verdict"));
            } else if said != said_by_reference {
                tally.fault(describe("differs between the fast path and the reference"));
            } else if said != [(header, expected.verdict)] {
                tally.miss(describe("differs from the oracle"));
            } else if self.build == Build::GCC_O0 && fast[0].iterations != expected.iterations {
                tally.fault(describe(&format!("is said to have {} iterations", fast[0].iterations)));
            } else {
                tally.right();
            }
        }
    }
}
