//! The text report: the hot loop nests on one screen.

mod tree;

use std::collections::HashSet;

use fold_profile::{Loop, LoopId, Profile, Verdict};

use self::tree::{Row, Tree};
use crate::names::{self, Names};
use crate::page::{BOLD, DIM, Page, WARNING, clipped, escaped, styled, verdict_style};
use crate::sources::Sources;
use crate::{View, words};

/// With about three lines a loop, these fill a screen.
const MOST_LOOPS: usize = 12;
const MOST_BLOCKERS: usize = 1;
const MOST_REDUCTIONS: usize = 3;
/// A loop is hot if it has one part in this many of the work.
const HOT_ONE_IN: u64 = 100;
/// Deeper levels are cut from the left of the tree's lines.
const MOST_LEVELS: usize = 16;

const COLUMNS: &str = " work  verdict    loop";
/// As wide as the first two columns.
const MARGIN: &str = "                  ";

/// The hot loop nests by their share of the work, each loop with its verdict and the reason for it.
pub fn text(profile: &Profile, view: &View) -> String {
    let tree = Tree::of(profile);
    let rows = if view.all {
        tree.hottest(usize::MAX, 0)
    } else {
        tree.hottest(MOST_LOOPS, profile.run.instructions / HOT_ONE_IN)
    };
    let mut summary = Summary {
        profile,
        view,
        names: Names::new(profile, &view.directory),
        sources: Sources::default(),
        page: Page::new(view.width),
        shown: HashSet::new(),
    };
    summary.header();
    rows.iter().for_each(|row| summary.row(row));
    summary.footer(&rows);
    summary.page.finish()
}

struct Summary<'a> {
    profile: &'a Profile,
    view: &'a View,
    names: Names<'a>,
    sources: Sources,
    page: Page,
    shown: HashSet<LoopId>,
}

impl Summary<'_> {
    fn header(&mut self) {
        let run = &self.profile.run;
        let command = run.command.iter().map(|word| words::quoted(word)).collect::<Vec<_>>().join(" ");
        let facts = format!(
            ": {}, {}{}",
            words::counted(run.instructions, "instruction"),
            words::counted(self.profile.loops.len() as u64, "loop"),
            if run.reference { ", by the reference method" } else { "" }
        );
        self.page.line(&(styled(BOLD, clipped(&command, self.page.room_after(&facts))) + &facts));
        if let Some(cause) = words::incomplete(run.ending) {
            self.page.wrapped("", "", &format!("{} {cause}.", styled(WARNING, "incomplete:")));
        }
    }

    fn row(&mut self, row: &Row) {
        if row.siblings_follow.is_empty() {
            self.page.gap();
        }
        if self.shown.is_empty() {
            self.page.line(&styled(DIM, COLUMNS));
        }
        let item = &self.profile[row.id];
        let (branch, trunk) = tree_lines(row);
        let verdict = item.parallel.verdict;
        let head = format!(
            "{:>5}  {}  {}{}  ",
            words::share(row.instructions, self.profile.run.instructions),
            styled(verdict_style(verdict), format_args!("{:9}", words::verdict(verdict))),
            styled(DIM, branch),
            styled(BOLD, self.names.place(&item.place)),
        );
        let code = item.place.source.as_ref().and_then(|at| self.sources.line(&at.file, at.line)).unwrap_or_default();
        self.page.line(&format!("{head}{}", clipped(code.trim(), self.page.room_after(&head))));

        let margin = format!("{MARGIN}{}", styled(DIM, trunk));
        let is_new = self.shown.insert(row.id);
        let facts =
            self.function(item).into_iter().chain([if is_new { words::trips(item) } else { "as above".into() }]);
        let facts = facts.collect::<Vec<_>>().join(", ");
        self.page.line(&format!("{margin}{}", styled(DIM, facts)));
        if is_new {
            for reason in self.reasons(item) {
                self.page.wrapped(&margin, &format!("{margin}  "), &reason);
            }
        }
    }

    /// Without a source line, the function is already in the name of the place.
    fn function(&self, item: &Loop) -> Option<String> {
        let at = item.place.source.as_ref()?;
        let function = names::function(&item.place.function);
        // A loop of a library's header means little without the line that uses it.
        Some(match item.place.inlined_into.last().filter(|(_, call)| call.file != at.file) {
            Some((_, call)) => format!("in {function}, inlined at {}", self.names.line(call)),
            None => format!("in {function}"),
        })
    }

    fn reasons(&self, item: &Loop) -> Vec<String> {
        let (parallel, home, names) = (&item.parallel, &item.place, &self.names);
        let limit = |most| if self.view.all { usize::MAX } else { most };
        match parallel.verdict {
            Verdict::Serial => first(
                parallel.blockers.iter().map(|it| words::blocker(it, home, names)),
                limit(MOST_BLOCKERS),
                "blocker",
            ),
            Verdict::Unknown => parallel.doubts.iter().map(|&doubt| words::doubt(doubt).phrase.to_owned()).collect(),
            Verdict::Parallel | Verdict::Reduction => {
                let reductions = parallel.reductions.iter().map(|it| words::reduction(it, home, names));
                let mut reasons = first(reductions, limit(MOST_REDUCTIONS), "reduction");
                reasons.extend((!parallel.private.is_empty()).then(|| words::private(&parallel.private)));
                reasons
            }
        }
    }

    fn footer(&mut self, rows: &[Row]) {
        let Self { profile, view, names, page, .. } = self;
        page.gap();
        if rows.is_empty() {
            page.line(if profile.loops.is_empty() { "No loop ran." } else { "No loop has 1% of the work." });
            page.gap();
        }
        for note in &profile.run.notes {
            page.note(&escaped(note));
        }
        if rows.iter().any(|row| profile[row.id].place.source.is_none()) {
            page.note("loops shown as symbol+offset have no debug information; building with -g would give lines");
        }
        for file in self.sources.changed_since(view.saved) {
            page.note(&words::changed(&names.file(file)));
        }
        if !profile.loops.is_empty() {
            page.wrapped("", "", words::CAVEAT);
        }

        let path = view.profile_path.as_ref().map(|path| words::quoted(&path.to_string_lossy()));
        let left_out = (profile.loops.len() - self.shown.len()) as u64;
        if left_out > 0 {
            let command =
                format!("fold report {}--all", path.as_ref().map_or(String::new(), |path| format!("{path} ")));
            page.line(&format!("{} left out: {}", words::counted(left_out, "colder loop"), styled(BOLD, command)));
        }
        let innermost = rows.iter().filter(|row| !row.has_children);
        if let Some(at) = innermost.chain(rows).find_map(|row| profile[row.id].place.source.as_ref()) {
            let option = path.map_or(String::new(), |path| format!(" --profile {path}"));
            let command = format!("fold explain {}{option}", words::quoted(&names.line(at)));
            page.line(&format!("One loop in depth: {}", styled(BOLD, command)));
        }
    }
}

/// What draws the tree in front of a row's first line, and in front of its other lines.
fn tree_lines(row: &Row) -> (String, String) {
    let stem = |continues: &bool| if *continues { "│ " } else { "  " };
    let levels = &row.siblings_follow[row.siblings_follow.len().saturating_sub(MOST_LEVELS)..];
    let branch = levels.split_last().map_or(String::new(), |(&continues, above)| {
        above.iter().map(stem).chain([if continues { "├ " } else { "└ " }]).collect()
    });
    (branch, levels.iter().chain([&row.has_children]).map(stem).collect())
}

/// The first `most` sentences, of which the last says how many more there are.
fn first(sentences: impl ExactSizeIterator<Item = String>, most: usize, noun: &str) -> Vec<String> {
    let more = sentences.len().saturating_sub(most);
    let mut kept: Vec<String> = sentences.take(most).collect();
    if let (Some(last), 1..) = (kept.last_mut(), more) {
        *last += &format!(", and {}", words::counted(more as u64, &format!("more {noun}")));
    }
    kept
}
