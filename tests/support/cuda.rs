//! Compiles CUDA programs with the nvcc that `NVCC` names.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Scratch, succeeded};

impl Scratch {
    /// Builds a program named after its source, with `-lineinfo` and `flags`, which spaces separate.
    pub fn compile_cuda(&self, source: &Path, flags: &str) -> PathBuf {
        let program = self.path(source.file_stem().unwrap());
        self.run_nvcc(|nvcc| nvcc.arg("-lineinfo").arg(source).args(flags.split_whitespace()).arg("-o").arg(&program));
        program
    }

    /// Runs nvcc, which must succeed, with the arguments that `describe` gives it.
    pub fn run_nvcc(&self, describe: impl FnOnce(&mut Command) -> &mut Command) {
        let nvcc = env::var_os("NVCC").unwrap_or("nvcc".into());
        let output = describe(&mut self.command(&nvcc)).output();
        succeeded(output.unwrap_or_else(|error| panic!("{}: {error}; scripts/test installs nvcc", nvcc.display())));
    }
}
