//! The text report: the hot loop nests on one screen.

mod outside;
mod tree;

use std::collections::HashSet;

use fold_profile::{Loop, LoopId, Profile, Verdict};

use self::tree::{Row, Tree};
use crate::library::{is_users, users_call};
use crate::names::{self, Names};
use crate::page::{BOLD, DIM, Page, WARNING, clipped, escaped, styled, verdict_style};
use crate::sources::Sources;
use crate::{View, words};

const MOST_LOOPS: usize = 16;
/// However low the window, this many loops are shown.
const LEAST_LOOPS: usize = 3;
/// Of a loop's reductions, and of its private variables.
const MOST_VARIABLES: usize = 3;
/// Of a merged profile.
const MOST_COMMANDS: usize = 3;
/// A loop is hot if it has one part in this many of the work.
const HOT_ONE_IN: u64 = 100;
/// Deeper levels are cut from the left of the tree's lines.
const MOST_LEVELS: usize = 16;
/// A loop's source is cut to this length before its counts move to a line of their own.
const LEAST_CODE: usize = 32;

const COLUMNS: &str = " work  verdict    loop";
/// As wide as the first two columns.
const MARGIN: &str = "                  ";

/// The hot loop nests by their share of the work, each loop with its verdict and the reason for it.
pub fn text(profile: &Profile, view: &View) -> String {
    let (names, outside) = (Names::new(profile, &view.directory), outside::note(profile));
    let mut sources = Sources::default();
    let mut render = |rows: &[Row]| {
        let (page, shown) = (Page::new(view.width), HashSet::new());
        let mut summary = Summary { profile, view, names: &names, sources: &mut sources, page, shown };
        summary.header();
        rows.iter().for_each(|row| summary.row(row));
        summary.notes(rows, outside.as_deref());
        summary.next_steps(rows);
        summary.page.finish()
    };
    if view.all {
        return render(&Tree::whole(profile).hottest(usize::MAX, 0));
    }
    let tree = Tree::telling(profile);
    let mut hottest = |most| render(&tree.hottest(most, profile.run.instructions / HOT_ONE_IN));
    let fitting = (LEAST_LOOPS..=MOST_LOOPS).rev().map(&mut hottest).find(|text| text.lines().count() <= view.height);
    fitting.unwrap_or_else(|| hottest(LEAST_LOOPS))
}

struct Summary<'a> {
    profile: &'a Profile,
    view: &'a View,
    names: &'a Names<'a>,
    sources: &'a mut Sources,
    page: Page,
    shown: HashSet<LoopId>,
}

impl Summary<'_> {
    fn header(&mut self) {
        let run = &self.profile.run;
        let command = words::title(run);
        let facts = format!(
            ": {}, {}{}",
            words::counted(run.instructions, "instruction"),
            words::counted(self.profile.loops.len() as u64, "loop"),
            if run.reference { ", by the reference method" } else { "" }
        );
        self.page.line(&(styled(BOLD, clipped(&command, self.page.room_after(&facts))) + &facts));
        for command in words::merged_commands(run, self.view.most(MOST_COMMANDS)) {
            self.page.line(&format!("  {}", clipped(&command, self.page.room_after("  "))));
        }
        if let Some(cause) = words::incomplete(run.ending) {
            self.page.wrapped("", "", &format!("{} {cause}.", styled(WARNING, "incomplete:")));
        }
    }

    fn row(&mut self, row: &Row) {
        if self.shown.is_empty() {
            self.page.gap();
            self.page.line(&styled(DIM, COLUMNS));
        }
        let item = &self.profile[row.node.id];
        let (branch, trunk) = tree_lines(row);
        let verdict = item.parallel.verdict;
        let head = format!(
            "{:>5}  {}  {}{}  ",
            words::share(row.node.instructions, self.profile.run.instructions),
            styled(verdict_style(verdict), format_args!("{:9}", words::verdict(verdict))),
            styled(DIM, branch),
            styled(BOLD, self.names.place(&item.place)),
        );
        let margin = format!("{MARGIN}{}", styled(DIM, trunk));
        let is_new = self.shown.insert(row.node.id);
        let counts = if is_new { words::trips(item) } else { "as above".to_owned() };
        let facts = styled(DIM, self.function(row).into_iter().chain([counts]).collect::<Vec<_>>().join(", "));

        let code = self.code(row);
        let room = self.page.spare(&[&head, "  ", &facts]);
        if room >= code.chars().count().clamp(1, LEAST_CODE) {
            self.page.justified(&format!("{head}{}", clipped(&code, room)), &facts);
        } else {
            self.page.line(&format!("{head}{}", clipped(&code, self.page.spare(&[&head]))));
            self.page.wrapped(&margin, &format!("{margin}  "), &facts);
        }
        for reason in self.reasons(item).iter().filter(|_| is_new) {
            self.page.wrapped(&margin, &format!("{margin}  "), reason);
        }
    }

    /// The loop's own line; but a library's loop means little without the user's line that leads to it.
    fn code(&mut self, row: &Row) -> String {
        let place = &self.profile[row.node.id].place;
        let call = users_call(self.profile, place, row.node.context).filter(|_| !is_users(place));
        let text = call.or(place.source.as_ref()).and_then(|at| self.sources.line(&at.file, at.line));
        let from = call.map(|at| format!("from {}  ", self.names.line(at)));
        format!("{}{}", from.unwrap_or_default(), text.unwrap_or_default().trim()).trim_end().to_owned()
    }

    /// Absent if the loop above is in the same one, or if it is already in the name of the place.
    fn function(&self, row: &Row) -> Option<String> {
        let place = &self.profile[row.node.id].place;
        let is_known = row.outer.is_some_and(|outer| self.profile[outer].place.function == place.function);
        (place.source.is_some() && !is_known).then(|| format!("in {}", names::function(&place.function)))
    }

    fn reasons(&self, item: &Loop) -> Vec<String> {
        let (parallel, home, names) = (&item.parallel, &item.place, self.names);
        let mut blockers = parallel.blockers.iter().map(|blocker| words::blocker(blocker, home, names));
        match parallel.verdict {
            Verdict::Serial if self.view.all || blockers.len() == 1 => blockers.collect(),
            Verdict::Serial => vec![format!("{}, and {} more", blockers.next().unwrap_or_default(), blockers.len())],
            Verdict::Unknown => parallel.doubts.iter().map(|&doubt| words::doubt(doubt).phrase.to_owned()).collect(),
            Verdict::Parallel | Verdict::Reduction => {
                let (reductions, private) = (&parallel.reductions, &parallel.private);
                let most = self.view.most(MOST_VARIABLES);
                let reductions = (!reductions.is_empty()).then(|| words::reductions(reductions, most, home, names));
                reductions.into_iter().chain((!private.is_empty()).then(|| words::private(private, most))).collect()
            }
        }
    }

    fn notes(&mut self, rows: &[Row], outside: Option<&str>) {
        let Self { profile, view, names, page, .. } = self;
        page.gap();
        if rows.is_empty() {
            page.line(if profile.loops.is_empty() { "No loop ran." } else { "No loop is hot." });
        }
        for note in outside.into_iter().chain(profile.run.notes.iter().map(String::as_str)) {
            page.note(&escaped(note));
        }
        if rows.iter().any(|row| profile[row.node.id].place.source.is_none()) {
            page.note("loops shown as symbol+offset have no debug information; building with -g would give lines");
        }
        for file in self.sources.changed_since(view.saved) {
            page.note(&words::changed(&names.file(file)));
        }
        if !profile.loops.is_empty() {
            page.wrapped("", "", words::caveat(&profile.run));
        }
    }

    fn next_steps(&mut self, rows: &[Row]) {
        let Self { profile, view, names, page, .. } = self;
        let path = view.profile_path.as_ref().map(|path| words::quoted(&path.to_string_lossy()));
        let left_out = (profile.loops.len() - self.shown.len()) as u64;
        if left_out > 0 {
            let command = format!("fold report {}--all", path.as_ref().map_or(String::new(), |it| format!("{it} ")));
            page.line(&format!("{}: {}", words::counted(left_out, "more loop"), styled(BOLD, command)));
        }
        let interest = |row: &&Row| (is_users(&profile[row.node.id].place), !row.has_children, row.node.instructions);
        if let Some(row) = rows.iter().max_by_key(interest) {
            let option = path.map_or(String::new(), |path| format!(" --profile {path}"));
            let command = format!("fold explain {}{option}", words::quoted(&names.place(&profile[row.node.id].place)));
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
