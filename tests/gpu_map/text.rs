//! What the user reads.

use serde_json::{Value, json};

use super::{assert_has, items, sample};
use crate::support::{Scratch, stderr, stdout, succeeded};

#[test]
fn the_first_screen_fits_and_all_shows_the_rest() {
    let sample = sample();
    let show = |arguments: &[&str]| stdout(&succeeded(sample.scratch.fold(arguments)));
    let screen = show(&["report"]);
    assert!(screen.lines().count() <= 40 && screen.lines().all(|line| line.chars().count() <= 100), "{screen}");
    assert_has(&screen, &["`in[3840*blockIdx.x + 30*tid.x + k]`", "from 32 to 33", "PTX-level", "fold report --all"]);
    assert!(!screen.contains("loop ran"), "{screen}");
    assert_has(&show(&["report", "--all"]), &["taken when `blockIdx.x % 2 == 1`", "a block of 40 threads"]);

    let explain = |text| show(&["explain", &format!("forms.cu:{}", sample.line_of(text))]);
    assert_has(&explain("threadIdx.x % 2 == 0"), &["in conditions<<<4, 128>>>", "|█·█·█·█·", "static: divergent"]);
    assert_has(&explain("tile[x][y]"), &["|00000000000000000000000000000000|", "32 wavefronts, where 1 would do"]);
    let missing = sample.scratch.fold(&["explain", "forms.cu:1"]);
    assert!(!missing.status.success());
    assert_has(&stderr(&missing), &["no kernel or loop ran at forms.cu:1"]);
}

/// With a byte order mark, a Latin-1 comment, and each kind of line end.
const FAULTY: &[u8] = b"\xef\xbb\xbf// caf\xe9\r\n\
    __global__ void shift(int *cells, int by) {\r\
    \tcells[threadIdx.x + by] = 1;\r\n\
    }\n\
    int main() {\n\
    int *a; cudaMalloc(&a, 128);\n\
    shift<<<2, 32>>>(a, 0); shift<<<2, 32>>>(a, 1 << 28);\n\
    return cudaDeviceSynchronize() == cudaSuccess;\n\
    }\n";

#[test]
fn a_fault_leads_the_report_with_or_without_lines() {
    let scratch = Scratch::new();
    let source = scratch.write("my shift.cu", FAULTY);
    let program = scratch.compile_cuda(&source, "");
    let text = stderr(&succeeded(scratch.fold(&["run", program.to_str().unwrap()])));
    assert!(text.find("error:") < text.find("warp eff"), "{text}");
    let line = "my shift.cu:3 cells[threadIdx.x + by] = 1;";
    assert_has(&text, &["in launch 2 of shift, thread 0 of block 0 writes 4 bytes out of bounds", line]);
    assert_eq!(scratch.report()["kernels"][0]["faults"][0]["fatal"], true);
    assert_eq!(scratch.report()["kernels"][0]["accesses"][0]["name"], "cells");

    scratch.run_nvcc(|nvcc| nvcc.arg(&source).args(["-o", "bare"]));
    assert_has(&stderr(&succeeded(scratch.fold(&["run", "./bare"]))), &["-lineinfo", "st.global"]);
    let line = &scratch.report()["kernels"][0]["faults"][0]["ptx_line"];
    assert_has(&stdout(&succeeded(scratch.fold(&["explain", &format!("ptx:{line}")]))), &["st.global", "error:"]);
}

/// The third launch runs first into the allocation's padding, and then past it.
const OVERRUN: &str = "__global__ void fill(int *cells) { cells[blockIdx.x * 128 + threadIdx.x] = 1; }
int main() {
  int *a; cudaMalloc(&a, 400);
  volatile int sum = 0;
  for (int i = 0; i < 1000000; i++) sum += i;
  fill<<<1, 32>>>(a); cudaDeviceReset(); cudaMalloc(&a, 400);
  fill<<<1, 128>>>(a); fill<<<2, 128>>>(a);
  return cudaDeviceSynchronize() == cudaSuccess;
}";

#[test]
fn a_launch_counts_once_for_each_fault() {
    let scratch = Scratch::new();
    scratch.compile_cuda(&scratch.write("overrun.cu", OVERRUN), "");
    let text = stderr(&succeeded(scratch.fold(&["run", "./overrun"])));
    assert_has(&text, &["That happened in 2 of 3 launches. A GPU would go on", "nvcc needs -g as well as -lineinfo"]);
    let faults = |report: Value| {
        let fault = |it: &Value| json!([it["launch"], it["thread"][0], it["fatal"], it["count"]]);
        json!(items(&report, "kernels").flat_map(|kernel| items(kernel, "faults")).map(fault).collect::<Vec<_>>())
    };
    assert_eq!(faults(scratch.report()), json!([[2, 100, false, 2], [3, 0, true, 1]]));
}
