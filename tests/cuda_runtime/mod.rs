//! The CUDA runtime as programs see it. They check their own results against CUDA's documentation and headers.

use std::path::{Path, PathBuf};
use std::process::Output;

use crate::support::{Build, Scratch, in_repository, stderr, stdout, succeeded};

fn source(name: &str) -> PathBuf {
    in_repository("tests/cuda_runtime").join(name)
}

/// The line of failures.cuh that ends in a comment.
fn place(comment: &str) -> String {
    let index = include_str!("failures.cuh").lines().position(|line| line.ends_with(comment)).unwrap();
    format!("failures.cuh:{}", index + 1)
}

fn kernels_named(scratch: &Scratch, name: &str) -> usize {
    let report = scratch.report();
    report["kernels"].as_array().unwrap().iter().filter(|it| it["name"].as_str().unwrap().ends_with(name)).count()
}

#[track_caller]
fn assert_prints(output: &Output, text: &str) {
    assert!(
        output.status.success() && stdout(output) == text,
        "{}\n{}{}",
        output.status,
        stdout(output),
        stderr(output)
    );
}

#[track_caller]
fn assert_says(output: &Output, phrases: &[&str]) {
    let said = stderr(output).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(phrases.iter().all(|phrase| said.contains(phrase)), "{phrases:?} in {}", stderr(output));
}

#[track_caller]
fn assert_refuses(output: &Output, phrases: &[&str]) {
    assert_eq!(output.status.code(), Some(125), "{}", stderr(output));
    assert_says(output, phrases);
}

#[test]
fn calls_give_the_results_and_errors_that_cuda_documents() {
    let scratch = Scratch::new();
    let program = scratch.compile_cuda(&source("calls.cu"), "-std=c++17");
    let run = |side: &str, part: &str| scratch.fold(&["run", "--only", side, "./calls", part]);
    for part in ["device", "memory", "launches", "streams", "graphs"] {
        assert_prints(&run("gpu", part), "0 wrong\n");
        assert_prints(&run("cpu", part), "0 wrong\n");
    }
    assert_says(&run("gpu", "launches"), &["launches::count", "no block has 64×32×1 threads"]);

    let printing = run("gpu", "printing");
    assert_prints(&printing, "before the wait\nkernel 1\nafter the wait\nkernel 2\nafter the copy\n0 wrong\n");
    assert_says(&printing, &["cudaDeviceSynchronize"]);

    let faults = run("gpu", "faults");
    assert_prints(&faults, "0 wrong\n");
    assert_says(&faults, &["Assertion `number == 1` failed", "out of bounds", &place("// the store")]);
    assert_eq!(kernels_named(&scratch, "store"), 1, "a reset loads the same kernel again");

    assert_refuses(&run("gpu", "texture"), &["cudaCreateTextureObject"]);
    assert_refuses(&run("gpu", "cluster"), &["clusters"]);
    assert_refuses(&run("gpu", "instruction"), &["failures::sample", "tex.1d", &place("// the instruction")]);
    assert_each_call_is_known(&scratch, &program);
}

/// A call that fold does not know would reach NVIDIA's code, which has no device.
fn assert_each_call_is_known(scratch: &Scratch, program: &Path) {
    let symbols = stdout(&succeeded(scratch.command("nm").arg("-j").arg(program).output().unwrap()));
    let (known, unknown): (Vec<&str>, _) =
        symbols.lines().filter(|name| name.starts_with("cuda")).partition(|name| fold_gpu_trace::intercepts(name));
    assert!(known.len() > 300);
    assert_eq!(unknown, ["cudaInit"]);
}

#[test]
fn kernels_run_from_linked_units_and_from_a_library_with_its_own_runtime() {
    let scratch = Scratch::new();
    scratch.run_nvcc(|nvcc| nvcc.args(["-shared", "-Xcompiler", "-fPIC", "-o", "plugin.so"]).arg(source("plugin.cu")));
    scratch.run_nvcc(|nvcc| {
        nvcc.args(["-rdc=true", "--default-stream", "per-thread", "-o", "caller"])
            .args([source("caller.cu"), source("callee.cu")])
    });
    assert_prints(&scratch.fold(&["run", "./caller"]), "0 wrong\n");
    assert_eq!([kernels_named(&scratch, "sum"), kernels_named(&scratch, "add")], [2, 1]);
    assert_refuses(&scratch.fold(&["run", "./caller", "nested"]), &["dynamic parallelism"]);
}

#[test]
fn cub_scans() {
    let scratch = Scratch::new();
    scratch.compile_cuda(&source("libraries.cu"), "-arch=sm_90");
    assert_prints(&scratch.fold(&["run", "--only", "gpu", "./libraries"]), "0 wrong\n");
}

#[test]
fn device_code_that_fold_cannot_read_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    scratch.compile_cuda(&source("plugin.cu"), "-gencode arch=compute_80,code=sm_80");
    assert_refuses(&scratch.fold(&["run", "./plugin"]), &["no PTX for add", "-arch=sm_90"]);

    let mut program = scratch.read("plugin");
    let header = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
    for start in 0..program.len() - 24 {
        if program[start..].starts_with(&header) {
            program[start + 20..start + 24].fill(0);
        }
    }
    scratch.write("plugin", program);
    assert_refuses(&scratch.fold(&["run", "./plugin"]), &["device code of add", "malformed at offset 0x14"]);
}

#[test]
fn the_driver_and_closed_libraries_are_refused_and_a_programs_own_functions_run() {
    let scratch = Scratch::new();
    Build::GCC_O0.compile(&scratch, &source("stand_ins.c"));
    assert_eq!(scratch.fold(&["run", "./stand_ins"]).status.code(), Some(7));
    assert_refuses(&scratch.fold(&["run", "./stand_ins", "driver"]), &["cuInit", "driver API"]);
    assert_refuses(&scratch.fold(&["run", "./stand_ins", "library"]), &["cuBLAS"]);
}
