//! The ways in which a test program is compiled.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Scratch, succeeded};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Gcc,
    Clang,
    Rustc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    pub family: Family,
    pub flags: &'static str,
}

impl Build {
    pub const GCC_O0: Self = Self::gcc("-g -O0");
    pub const GCC_O2: Self = Self::gcc("-g -O2");
    pub const GCC_O3: Self = Self::gcc("-g -O3 -march=native");
    pub const CLANG_O2: Self = Self { family: Family::Clang, flags: "-g -O2" };
    pub const CLANG_O3: Self = Self { family: Family::Clang, flags: "-g -O3 -march=native" };
    pub const RUSTC_DEBUG: Self = Self { family: Family::Rustc, flags: "-g --edition 2021" };
    pub const RUSTC_RELEASE: Self = Self { family: Family::Rustc, flags: "-g -O --edition 2021" };

    pub const fn gcc(flags: &'static str) -> Self {
        Self { family: Family::Gcc, flags }
    }

    /// The family's compiler for the language of `source`, if it has one.
    pub fn compiler(self, source: &Path) -> Option<&'static str> {
        match (self.family, source.extension()?.to_str()?) {
            (Family::Gcc, "c") => Some("gcc"),
            (Family::Gcc, "cpp") => Some("g++"),
            (Family::Gcc, "f90") => Some("gfortran"),
            (Family::Clang, "c") => Some("clang-19"),
            (Family::Clang, "cpp") => Some("clang++-19"),
            (Family::Rustc, "rs") => Some("rustc"),
            _ => None,
        }
    }

    /// Builds a program in `scratch`, named after its source.
    pub fn compile(self, scratch: &Scratch, source: &Path) -> PathBuf {
        let compiler = self.compiler(source).expect("this family compiles the language");
        let program = scratch.path(source.file_stem().unwrap());
        let mut command = scratch.command(compiler);
        command.args(self.flags.split(' ')).arg(source).arg("-o").arg(&program).arg("-lm");
        succeeded(command.output().unwrap_or_else(|error| panic!("{compiler}: {error}; scripts/test installs it")));
        program
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", format!("{:?}", self.family).to_lowercase(), self.flags)
    }
}
