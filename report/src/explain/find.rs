//! From `FILE:LINE` to loops.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use fold_profile::{LoopId, Profile, SourceLine};

use crate::names::Names;
use crate::words;

/// How many loops or files an error suggests.
const MOST_SUGGESTIONS: usize = 4;

/// A line of a source file, as the user typed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: PathBuf,
    pub line: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected FILE:LINE, such as main.c:12")]
pub struct PositionError;

impl FromStr for Position {
    type Err = PositionError;

    /// Also takes `FILE:LINE:COLUMN`, as compilers print it.
    fn from_str(text: &str) -> Result<Self, PositionError> {
        fn split(text: &str) -> Option<(&str, u32)> {
            let (file, number) = text.rsplit_once(':')?;
            Some((file, number.parse().ok()?))
        }
        match split(text).map(|(front, last)| split(front).unwrap_or((front, last))) {
            Some((file, line @ 1..)) if !file.is_empty() => Ok(Self { file: file.into(), line }),
            _ => Err(PositionError),
        }
    }
}

/// Why a position names no loop. The lists are ready to be shown.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoSuchLoop {
    #[error("no loop in the profile has a source line; build the program with -g and run it under fold again")]
    NoLines,
    #[error("no loop ran in {}; the files with the hottest loops are: {}", file.display(), hottest.join(", "))]
    NoFile { file: PathBuf, hottest: Vec<String> },
    #[error("{} could be {}; give more of the path", file.display(), files.join(" or "))]
    Ambiguous { file: PathBuf, files: Vec<String> },
    #[error("no loop ran at {at}; the nearest: {}", words::listed(nearest))]
    NoLine { at: String, nearest: Vec<String> },
}

type Located<'a> = (LoopId, &'a SourceLine);

/// The loops that begin on the line, or else the innermost around it. There are several if a template or a macro made
/// them, or if they share the line. The hottest comes first.
pub fn loops_at(profile: &Profile, position: &Position, names: &Names) -> Result<Vec<LoopId>, NoSuchLoop> {
    let mut loops: Vec<Located> =
        profile.loop_ids().filter_map(|id| Some((id, profile[id].place.source.as_ref()?))).collect();
    loops.sort_by_key(|&(id, _)| Reverse(profile[id].instructions));
    let file = file_named(&position.file, &loops, names)?;
    loops.retain(|(_, at)| at.file == file);

    let around =
        loops.iter().filter(|(id, at)| (at.line..=at.line.max(profile[*id].last_line)).contains(&position.line));
    if let Some(line) = around.map(|(_, at)| at.line).max() {
        return Ok(loops.iter().filter(|(_, at)| at.line == line).map(|&(id, _)| id).collect());
    }
    let by_distance: BTreeSet<_> = loops.iter().map(|(_, at)| (at.line.abs_diff(position.line), at.line)).collect();
    let nearest: BTreeSet<u32> = by_distance.iter().take(MOST_SUGGESTIONS).map(|&(_, line)| line).collect();
    let name = |line| format!("{}:{line}", names.file(file));
    Err(NoSuchLoop::NoLine { at: name(position.line), nearest: nearest.into_iter().map(name).collect() })
}

/// The file that `typed` leads to from here, or else the only one whose path ends that way.
fn file_named<'a>(typed: &Path, loops: &[Located<'a>], names: &Names) -> Result<&'a str, NoSuchLoop> {
    let mut seen = BTreeSet::new();
    let files: Vec<&str> = loops.iter().map(|(_, at)| at.file.as_str()).filter(|&file| seen.insert(file)).collect();
    if let Ok(real) = typed.canonicalize()
        && let Some(file) = files.iter().find(|file| Path::new(file).canonicalize().is_ok_and(|other| other == real))
    {
        return Ok(file);
    }
    let end: PathBuf =
        typed.components().skip_while(|part| matches!(part, Component::CurDir | Component::ParentDir)).collect();
    let matching: Vec<&str> = files.iter().copied().filter(|file| Path::new(file).ends_with(&end)).collect();
    let shown = |files: &[&str]| files.iter().take(MOST_SUGGESTIONS).map(|file| names.file(file)).collect();
    match matching[..] {
        [file] => Ok(file),
        [] if files.is_empty() => Err(NoSuchLoop::NoLines),
        [] => Err(NoSuchLoop::NoFile { file: typed.to_owned(), hottest: shown(&files) }),
        _ => Err(NoSuchLoop::Ambiguous { file: typed.to_owned(), files: shown(&matching) }),
    }
}
