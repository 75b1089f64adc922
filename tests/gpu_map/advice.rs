//! The advice for the usual mistakes, however the program is built and its runs are put together.

use super::{Sample, assert_has, items};
use crate::support::{Scratch, in_repository, stdout, succeeded};

#[test]
fn advice_holds_in_merged_runs_and_without_lines() {
    let (scratch, path) = (Scratch::new(), in_repository("tests/gpu_map/advice.cu"));
    let program = scratch.compile_cuda(&path, "");
    scratch.shell("$FOLD run --only gpu ./advice");
    let mut sample = Sample { report: scratch.report(), source: include_str!("advice.cu").into(), program, scratch };
    sample.check_labels();
    let text = stdout(&succeeded(sample.scratch.fold(&["report", "--all"])));
    assert_has(&text, &["the column with `%`", "of about 32 addresses", "a thread, not a block", "set_flag<7>"]);

    sample.scratch.shell("mv fold.profile one && $FOLD run --only gpu -o two ./advice wider && $FOLD merge one two");
    sample.report = sample.scratch.report();
    sample.check_labels();

    let kinds = |sample: &Sample| {
        let advice = items(&sample.report, "kernel_advice");
        let mut kinds: Vec<_> = advice.map(|it| (it["kernel"].as_u64(), it["kind"].to_string())).collect();
        kinds.sort();
        kinds.dedup();
        kinds
    };
    let with_lines = kinds(&sample);
    sample.scratch.run_nvcc(|nvcc| nvcc.arg(&path).args(["-o", "bare"]));
    sample.scratch.shell("$FOLD run --only gpu ./bare");
    sample.report = sample.scratch.report();
    assert_eq!(kinds(&sample), with_lines);
}
