//! `fold ptx divergence`, and the parser and printer against nvcc and ptxas.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, in_repository, stderr, stdout, succeeded};

const SMALL: &str = ".version 8.0
.target sm_75
.address_size 64
.visible .entry half(.param .u32 n) {
  .reg .pred %p; .reg .b32 %r<2>;
  .loc 1 1 1
  mov.u32 %r0, %tid.x;
  shl.b32 %r1, %r0, 2;
  .loc 1 2 1
  setp.lt.u32 %p, %r1, 256;
  @%p ret;
  ret;
}
.file 1 \"my kernel.cu\"
";

fn analysed(scratch: &Scratch, arguments: &[&str]) -> Value {
    let output = succeeded(scratch.fold(&[&["ptx", "divergence", "--format", "json"], arguments].concat()));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_linked_library_gets_the_verdicts_that_its_source_states() {
    let (scratch, sources) =
        (Scratch::new(), ["kernels.cu", "squared.cu"].map(|it| in_repository("tests/ptx").join(it)));
    let flags = ["-lineinfo", "-rdc=true", "-shared", "-Xcompiler=-fPIC", "-o", "library.so"];
    scratch.run_nvcc(|nvcc| nvcc.args(flags).args(&sources));
    let source = fs::read_to_string(&sources[0]).unwrap();
    for (column, arguments) in [&["library.so"][..], &["library.so", "--block", "32,4"]].into_iter().enumerate() {
        let marks = source.lines().zip(1..).filter_map(|(text, line)| Some((line, text.split_once(")  // ")?.1)));
        let expected: Vec<_> = marks.map(|(line, mark)| json!([line, mark.split(' ').nth(column)])).collect();
        let report = analysed(&scratch, arguments);
        let kernel = report["kernels"].as_array().unwrap().iter().find(|it| it["name"] == "branches").unwrap();
        let found = kernel["branches"].as_array().unwrap().iter().map(|it| json!([it["line"], it["static"]]));
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn ptxas_takes_what_the_printer_writes() {
    let scratch = Scratch::new();
    let source = in_repository("tests/ptx/kernels.cu");
    scratch.run_nvcc(|nvcc| nvcc.args(["-G", "-rdc=true", "-ptx", "-o", "debug.ptx"]).arg(source));
    for text in [scratch.read("debug.ptx"), fs::read(in_repository("ptx/tests/all/sample.ptx")).unwrap()] {
        let printed = fold_ptx::parse(&text).unwrap().to_string();
        assert_eq!(fold_ptx::parse(printed.as_bytes()).unwrap().to_string(), printed);
        scratch.write("printed.ptx", printed);
        scratch.run_nvcc(|nvcc| nvcc.args(["-rdc=true", "-cubin", "printed.ptx"]));
    }
}

#[test]
fn the_text_quotes_the_source_and_says_why() {
    let scratch = Scratch::new();
    scratch.write("my kernel.ptx", format!("\u{feff}{}", SMALL.replace('\n', "\r\n")));
    scratch.write("my kernel.cu", "int offset = 4 * threadIdx.x;\r\n  if (offset < 256) return; // \x1b[2J\r\n");
    let text = stdout(&succeeded(scratch.fold(&["ptx", "divergence", "my kernel.ptx", "--all"])));
    for expected in [
        "  divergent  my kernel.cu:2  if (offset < 256) return; // \\u{1b}[2J\n             depends on the thread id\n",
        "%r1      4*tid.x + uniform         shl.b32 %r1, %r0, 2\n",
        "1 kernel, 1 branch, which is divergent.\n",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    let kernel = &analysed(&scratch, &["my kernel.ptx", "--block", "128", "--all"])["kernels"][0];
    let branch = json!({"file": "my kernel.cu", "line": 2, "ptx_line": 11, "static": "uniform", "reason": null});
    assert_eq!(kernel["branches"], json!([branch]));
    assert_eq!(kernel["writes"], json!({"uniform": 1, "affine": 2, "divergent": 0}));
    assert_eq!(kernel["registers"][1]["strides"], json!([4, 0, 0]));
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.write("typo.ptx", SMALL.replace("%r1, 256", "%r7, 256"));
    scratch.write("cut.fatbin", b"\x50\xed\x55\xba\x01\x00\x10\x00\x40\0\0\0\0\0\0\0");
    scratch.write("cut.so", b"\x7fELF\x02\x01\x01");
    scratch.write("empty.cu", "__global__ void empty() {}");
    scratch.run_nvcc(|nvcc| nvcc.args(["-fatbin", "-gencode=arch=compute_75,code=sm_75", "empty.cu"]));
    for (arguments, cause) in [
        (&["typo.ptx"][..], "line 10, column 19: `%r7` is not declared"),
        (&["empty.cu"], "neither a binary nor valid PTX: line 1, column 1: expected `.version`"),
        (&["cut.fatbin"], "at offset 0x8: it has 16 of its 80 bytes"),
        (&["cut.so"], "the ELF file is malformed"),
        (&["empty.fatbin"], "machine code but no PTX"),
        (&["/bin/sh"], "it holds no CUDA code"),
        (&["missing"], "cannot read missing: No such file"),
        (&["typo.ptx", "--block", "64,64"], "a block has 1 to 1024 threads"),
    ] {
        let output = scratch.fold(&[&["ptx", "divergence"], arguments].concat());
        assert_eq!(output.status.code(), Some(125));
        assert!(stderr(&output).contains(cause), "{}", stderr(&output));
    }
}
