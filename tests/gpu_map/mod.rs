//! The divergence map: forms, advice, and how they are shown.

mod advice;
mod text;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::{Scratch, in_repository, succeeded};

/// A program after a run.
struct Sample {
    scratch: Scratch,
    program: PathBuf,
    source: String,
    report: Value,
}

fn sample() -> Sample {
    static PROGRAM: LazyLock<(String, Vec<u8>)> = LazyLock::new(|| {
        let (scratch, source) = (Scratch::new(), in_repository("tests/gpu_map/forms.cu"));
        (fs::read_to_string(&source).unwrap(), fs::read(scratch.compile_cuda(&source, "")).unwrap())
    });
    let scratch = Scratch::new();
    let program = scratch.write("forms.bin", &PROGRAM.1);
    scratch.shell("cp forms.bin forms && chmod +x forms && $FOLD run --only gpu ./forms");
    Sample { report: scratch.report(), program: program.with_extension(""), source: PROGRAM.0.clone(), scratch }
}

fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value[key].as_array().unwrap().iter()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(flat.contains(part), "no `{part}` in\n{text}"));
}

impl Sample {
    fn kernel(&self, name: &str) -> &Value {
        items(&self.report, "kernels").find(|kernel| kernel["name"] == name).unwrap()
    }

    fn line_of(&self, text: &str) -> usize {
        self.source.lines().position(|line| line.contains(text)).unwrap() + 1
    }

    fn sites(&self, key: &str, line: usize) -> Vec<&Value> {
        items(&self.report, "kernels").flat_map(|kernel| items(kernel, key)).filter(|it| it["line"] == line).collect()
    }

    fn check_labels(&self) {
        let mut misses = Vec::new();
        for (text, line) in self.source.lines().zip(1..) {
            let comment = text.split_once("  // ").map_or("", |parts| parts.1);
            let label =
                |key: &str| comment.split("; ").find_map(|it| Some(it.strip_prefix(key)?.strip_prefix(':')?.trim()));
            let mut expect = |wanted: &str, found: Vec<&Value>| {
                let found: BTreeSet<_> = found.iter().map(|it| it.as_str().unwrap()).collect();
                if found != wanted.split(", ").filter(|it| !it.is_empty()).collect() {
                    misses.push(format!("line {line}: `{wanted}`, but found {found:?}"));
                }
            };
            for (key, list, forms) in [("form", "accesses", "forms"), ("when", "branches", "conditions")] {
                let (Some(wanted), sites) = (label(key), self.sites(list, line)) else { continue };
                expect(wanted, sites.iter().flat_map(|site| items(site, forms)).collect());
                expect(label("cause").unwrap_or("position"), sites.iter().map(|site| &site["depends_on"]).collect());
            }
            if let Some(wanted) = label("kind") {
                expect(wanted, self.sites("branches", line).iter().map(|site| &site["kind"]).collect());
            }
            let advice = items(&self.report, "kernel_advice").filter(|it| it["line"] == line);
            expect(label("advice").unwrap_or_default(), advice.map(|it| &it["kind"]).collect());
        }
        assert!(misses.is_empty(), "{}", misses.join("\n"));
    }
}

#[test]
fn lines_have_their_labelled_forms_and_advice() {
    sample().check_labels();
}

#[test]
fn counts_cover_all_copies_and_launches() {
    let sample = sample();
    // 16 warps make 30 iterations, of which the compiler moves two into a remainder.
    let [unrolled] = sample.sites("accesses", sample.line_of("in[row * width + k]"))[..] else { panic!() };
    assert_eq!([&unrolled["requests"], &unrolled["ideal_sectors"]], [480, 1920]);
    let [guard] = sample.sites("branches", sample.line_of("if (i >= n)"))[..] else { panic!() };
    assert_eq!([&guard["visits"], &guard["divergent"], &guard["taken"]], [16, 1, 12]);
    // CUDA's header holds the atomic itself.
    let [atomic] = sample.sites("accesses", sample.line_of("atomicAdd"))[..] else { panic!() };
    assert_eq!(atomic["kind"], "atomic");

    // The launches repeat after 31.
    let repeated = sample.kernel("eliminate");
    assert_eq!(repeated["launch_count"], 600);
    assert_eq!(items(repeated, "launches").count(), 31);
    assert_eq!(sample.kernel("partial")["warp_efficiency"], 40.0 / 64.0);
}

#[test]
fn one_core_and_the_reference_method_find_the_same() {
    let sample = sample();
    let mut pinned = sample.scratch.command("sh");
    let script = r#"exec taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" "$@""#;
    pinned.args(["-c", script, "sh", env!("CARGO_BIN_EXE_fold"), "run", "--only", "gpu", "--reference"]);
    succeeded(pinned.arg(&sample.program).output().unwrap());
    let mut reference = sample.scratch.report();
    for kernel in reference["kernels"].as_array_mut().unwrap() {
        assert!(kernel["static_analysis"]["claims_checked"].as_u64().unwrap() > 0);
        kernel["static_analysis"]["claims_checked"] = 0.into();
    }
    assert_eq!(reference["kernels"], sample.report["kernels"]);
}

#[test]
fn merged_runs_add_up() {
    let sample = sample();
    sample.scratch.shell("mv fold.profile one && cp one two && $FOLD merge one two");
    let merged = sample.scratch.report();
    assert_eq!(items(&merged, "kernels").count(), items(&sample.report, "kernels").count());
    for (twice, once) in items(&merged, "kernels").zip(items(&sample.report, "kernels")) {
        assert_eq!(twice["warp_instructions"], 2 * once["warp_instructions"].as_u64().unwrap());
        assert!(items(twice, "accesses").map(|it| &it["forms"]).eq(items(once, "accesses").map(|it| &it["forms"])));
    }
}
