//! The host's side of a CUDA program: its verdicts, its endings, and the choice of a side.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::saved;
use crate::support::{FOLD, Scratch, in_repository, stderr, stdout};

const SOURCE: &str = include_str!("host.cu");

fn build(scratch: &Scratch, flags: &str) -> PathBuf {
    scratch.compile_cuda(&in_repository("tests/gpu_modes/host.cu"), flags)
}

fn line(mark: &str) -> usize {
    1 + SOURCE.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap()
}

fn run(scratch: &Scratch, arguments: &[&str]) {
    let output = scratch.fold(&[&["run"], arguments].concat());
    assert_eq!((output.status.code(), &*stdout(&output)), (Some(5), "1184 4\n"), "{}", stderr(&output));
}

fn check_verdicts(scratch: &Scratch) {
    let report = scratch.report();
    let of = |mark: &str| {
        let mut loops = report["loops"].as_array().unwrap().iter();
        let is_marked = |it: &&Value| it["line"] == line(mark) && it["file"].as_str().unwrap().ends_with("host.cu");
        loops.find(is_marked).unwrap()["parallel"].clone()
    };
    let verdicts = ["fill", "launches", "apart", "through", "callback"].map(|mark| of(mark)["verdict"].clone());
    assert_eq!(json!(verdicts), json!(["parallel", "serial", "parallel", "serial", "serial"]));
    let block = format!("the block allocated at host.cu:{}", line("allocation"));
    assert_eq!(of("private")["private"], json!([block]));
    // Unless it is inlined, the stub that makes the launch has the kernel's line.
    let writer = &of("managed")["blockers"][0]["source"];
    assert!(writer["file"].as_str().unwrap().ends_with("host.cu"), "{writer}");
    let blockers = of("launches")["blockers"].as_array().unwrap().clone();
    assert_eq!(json!(blockers.iter().map(|it| &it["variable"]).collect::<Vec<_>>()), json!(["a CUDA stream"]));
    assert_eq!(
        json!([&blockers[0]["source"]["line"], &blockers[0]["sink"]["line"]]),
        json!([line("launch"); 2].to_vec())
    );
}

fn interrupt_a_kernel(scratch: &Scratch, options: &[&str]) {
    // A test suite that runs in the background inherits an ignored SIGINT.
    let mut command = scratch.command("env");
    command.args(["--default-signal=INT", FOLD, "run"]).args(options).args(["./host", "endless"]);
    let mut fold = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(fold.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "started");
    kill(Pid::from_raw(fold.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(fold.wait().unwrap().signal(), Some(Signal::SIGINT as i32));
    assert_eq!(scratch.report()["run"]["complete"], false);
    assert_eq!(saved(scratch).kernels[0].name, "twice");
}

#[test]
fn either_side_can_be_profiled_alone_and_interrupted() {
    let scratch = Scratch::new();
    build(&scratch, "-g -O2");
    for (options, has_loops, kernels) in
        [(&[][..], true, 1), (&["--only", "cpu"], true, 0), (&["--only", "gpu"], false, 1)]
    {
        run(&scratch, &[options, &["env", "./host"]].concat());
        let profile = saved(&scratch);
        assert_eq!((!profile.loops.is_empty(), profile.kernels.len()), (has_loops, kernels), "{options:?}");
        if has_loops {
            check_verdicts(&scratch);
        }
        if kernels > 0 {
            interrupt_a_kernel(&scratch, options);
        }
    }

    scratch.shell("strip host");
    for options in [&["run", "./host"][..], &["run", "--only", "gpu", "./host"]] {
        let refused = scratch.fold(options);
        assert_eq!(refused.status.code(), Some(125));
        assert!(stderr(&refused).contains("its symbols are stripped") && stderr(&refused).contains("-cudart shared"));
    }
}

#[test]
fn an_unoptimised_build_has_the_same_verdicts() {
    let scratch = Scratch::new();
    build(&scratch, "-g");
    run(&scratch, &["./host"]);
    check_verdicts(&scratch);
}
