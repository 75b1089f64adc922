//! The table of what fold finds in each program, and what that costs.

use std::path::Path;

use anyhow::Result;

use crate::job::{Job, Run};
use crate::report::Share;

pub const TABLE_HEADER: &str = "\
| Program | Result | Affine accesses | Affine dependences | Parallel | Vectorizable | Tilable | Tile depth | Slowdown | Profile |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|";

/// Runs a job once under fold, between native runs whose median time is the base of the slowdown.
pub fn table_row(job: &Job, fold: &Path) -> Result<String> {
    let before = [job.native()?, job.native()?];
    let traced = job.traced(fold)?;
    let mut native: Vec<_> = before.into_iter().chain([job.native()?]).collect();
    native.sort_by_key(|run| run.time);

    let result = match job.expected {
        Some(_) => "checked",
        None if is_like(&traced.run, &native) => "as native",
        None => "**differs**",
    };
    let report = &traced.report;
    let shares = [
        report.affine_accesses(),
        report.affine_dependences(),
        report.parallel_work(),
        report.vectorizable_work(),
        report.tilable_work(),
    ];
    Ok(format!(
        "| {} | {result} | {} | {} | {:.1}× | {} kB |",
        job.name,
        shares.map(percent).join(" | "),
        report.tile_depth(),
        traced.run.time.div_duration_f64(native[native.len() / 2].time),
        traced.profile_bytes.div_ceil(1000),
    ))
}

/// A line that varies between native runs, as one with a time does, may be anything.
fn is_like(traced: &Run, native: &[Run]) -> bool {
    let native: Vec<Vec<_>> = native.iter().map(|run| run.output.lines().collect()).collect();
    let is_right = |(index, line)| {
        let first = native[0].get(index);
        first == Some(&line) || native.iter().any(|lines| lines.get(index) != first)
    };
    native.iter().any(|lines| lines.len() == traced.output.lines().count())
        && traced.output.lines().enumerate().all(is_right)
}

/// Rounds down, so that 100% means all.
fn percent(share: Share) -> String {
    match share {
        Some(1.0) => "100%".to_owned(),
        Some(share) => format!("{:.1}%", (share * 1000.0).floor() / 10.0),
        None => "–".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_lines_that_vary_natively_may_differ() {
        let run = |output: &str| Run { output: output.into(), time: Duration::ZERO };
        let native = [run("sum 7\n12 ms\n"), run("sum 7\n13 ms\n")];
        let outputs = ["sum 7\n90 ms\n", "sum 8\n12 ms\n", "sum 7\n", "sum 7\n12 ms\nmore\n"];
        assert_eq!(outputs.map(|output| is_like(&run(output), &native)), [true, false, false, false]);
    }
}
