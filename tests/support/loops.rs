//! The loops of a JSON report.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// Ordered by caution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Parallel,
    Reduction,
    Unknown,
    Serial,
}

impl Verdict {
    pub fn named(name: &str) -> Self {
        match name {
            "parallel" => Self::Parallel,
            "reduction" => Self::Reduction,
            "unknown" => Self::Unknown,
            "serial" => Self::Serial,
            _ => panic!("{name} is no verdict"),
        }
    }

    /// Whether a user who trusts it would run the loop in parallel.
    pub fn invites_threads(self) -> bool {
        self < Self::Unknown
    }

    /// Whether acting on it would break a loop whose verdict is really `truth`.
    pub fn is_unsafe_for(self, truth: Self) -> bool {
        self.invites_threads() && self < truth
    }
}

pub struct Loop {
    pub file: PathBuf,
    pub line: usize,
    pub iterations: u64,
    pub verdict: Verdict,
    pub private: Vec<String>,
    /// Blockers, doubts and reductions, for the message of a failure.
    reasons: String,
}

pub struct Loops(Vec<Loop>);

impl Loops {
    /// The loops that have a source line.
    pub fn of(report: &Value) -> Self {
        let read = |entry: &Value| {
            let parallel = &entry["parallel"];
            let listed = |key: &str| parallel[key].as_array().unwrap().iter();
            let reasons = ["blockers", "doubts", "reductions"].into_iter().flat_map(listed);
            Some(Loop {
                file: entry["file"].as_str()?.into(),
                line: entry["line"].as_u64()? as usize,
                iterations: entry["iterations"].as_u64().unwrap(),
                verdict: Verdict::named(parallel["verdict"].as_str().unwrap()),
                private: listed("private").map(|name| name.as_str().unwrap().to_owned()).collect(),
                reasons: reasons.take(2).map(|reason| format!("; {}", reason["message"].as_str().unwrap())).collect(),
            })
        };
        Self(report["loops"].as_array().unwrap().iter().filter_map(read).collect())
    }

    pub fn in_file<'a>(&'a self, source: &'a Path) -> impl Iterator<Item = &'a Loop> {
        self.0.iter().filter(move |item| item.file.file_name() == source.file_name())
    }

    pub fn at<'a>(&'a self, source: &'a Path, line: usize) -> Vec<&'a Loop> {
        self.in_file(source).filter(|item| item.line == line).collect()
    }
}

impl fmt::Debug for Loop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} at line {}, private {:?}{}", self.verdict, self.line, self.private, self.reasons)
    }
}
