//! The OpenMP directives that stand before a loop.

use std::iter::successors;

use crate::binary::{Directive, SourceLoop};

/// How many lines may lie between a directive and its loop.
const MAX_LINES: u32 = 24;

/// Gives each of `loops` its directive. `lines` are those of their file.
pub(super) fn attach(loops: &mut [SourceLoop], lines: &[&[u8]]) {
    for index in 0..loops.len() {
        let Some((line, text)) = before(lines, loops[index].start) else { continue };
        let count = text.split_once("collapse(").and_then(|(_, rest)| rest.split(')').next()?.parse().ok());
        let nest = successors(Some(index), |&outer| {
            Some(outer + 1).filter(|&it| loops.get(it).is_some_and(|it| it.parent == Some(outer)))
        });
        let collapsed = nest.take(count.unwrap_or(0)).filter_map(|it| loops[it].counter.clone()).collect();
        loops[index].directive = Some(Directive { line, collapsed });
    }
}

/// The first line of the directives before the keyword at `start`, and their text in lower case without blanks.
fn before(lines: &[&[u8]], start: (u32, u32)) -> Option<(u32, String)> {
    let squeezed = |line: u32| {
        let text = line.checked_sub(1).map_or(&[][..], |index| lines[index as usize]);
        String::from_utf8_lossy(text).split_whitespace().collect::<String>().to_ascii_lowercase()
    };
    // Only a label of Fortran may stand before the keyword.
    let lead = &lines[start.0 as usize - 1][..start.1 as usize - 1];
    (!lead.iter().any(|byte| b";{})".contains(byte))).then_some(())?;
    let starts = |text: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    let mut first = None;
    for line in (start.0.saturating_sub(MAX_LINES).max(1)..start.0).rev() {
        let text = squeezed(line);
        let is_comment = starts(&text, &["//", "/*", "!"]) || (text.starts_with('*') && !text.ends_with(';'));
        if starts(&text, &["!$ompend", "c$ompend", "*$ompend"]) {
            break;
        } else if starts(&text, &["#pragmaomp", "!$omp", "c$omp", "*$omp", "_pragma(\"omp"]) {
            first = Some(line);
        } else if !(text.is_empty() || text.starts_with('#') || is_comment || squeezed(line - 1).ends_with('\\')) {
            break;
        }
    }
    first.map(|first| (first, (first..start.0).map(squeezed).collect()))
}
