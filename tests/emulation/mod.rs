//! What nvcc makes of real code runs to the host's results.

use crate::support::{Scratch, in_repository, stderr, stdout};

#[test]
fn library_and_language_give_the_hosts_results() {
    let scratch = Scratch::new();
    for flags in ["", "-G -arch=sm_80"] {
        scratch.compile_cuda(&in_repository("tests/emulation/instructions.cu"), &format!("--fmad=false {flags}"));
        let output = scratch.fold(&["run", "--only", "gpu", "./instructions"]);
        assert_eq!(stdout(&output), "0 wrong\n", "{flags}: {}", stderr(&output));
    }
}
