//! Source lines with labels, as a compiler shows its diagnostics.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::Style;
use fold_profile::{Blocker, BlockerClass, Place, SourceLine};

use crate::names::{Names, line_near};
use crate::page::Page;
use crate::sources::Sources;
use crate::words;

/// The columns of a line's number and its bar, and the blank before a label.
const GUTTER: usize = 8;
const LEAST_UNDERLINE: usize = 3;

/// A place to underline.
pub struct Mark<'a> {
    pub place: &'a Place,
    /// Narrows the underline from the whole line, where it can be found.
    pub variable: &'a str,
    pub label: String,
}

pub struct Quoter<'a> {
    pub names: &'a Names<'a>,
    pub sources: &'a mut Sources,
}

impl Quoter<'_> {
    /// Shows the loop at `home` under a label, and the marks in a style. Says whether it had the source.
    pub fn show(&mut self, page: &mut Page, (home, label): (&Place, &str), marks: &[Mark], style: Style) -> bool {
        let header = Mark { place: home, variable: "", label: label.to_owned() };
        let context = marks
            .iter()
            .all(|mark| mark.place != home || !label.is_empty())
            .then_some((AnnotationKind::Context, &header));
        let kinds = marks.iter().map(|mark| (AnnotationKind::Primary, mark)).chain(context);
        let mut located: Vec<_> =
            kinds.filter_map(|(kind, mark)| Some((line_near(mark.place, home)?, kind, mark))).collect();
        located.retain(|(at, ..)| self.sources.line(&at.file, at.line).is_some_and(|text| !text.is_empty()));
        located.sort_by_key(|(at, ..)| (home.source.as_ref().is_some_and(|home| home.file != at.file), &at.file));
        let files = located.chunk_by(|one, other| one.0.file == other.0.file);
        let snippets: Vec<_> = files.map(|marks| self.snippet(marks, page.room_after(""))).collect();
        let has_source = !snippets.is_empty();
        if has_source {
            let renderer = Renderer::styled().term_width(page.room_after("")).error(style);
            page.line(&renderer.render(&[Group::with_level(Level::ERROR).elements(snippets)]));
        }
        has_source
    }

    /// Takes the marks of one file, of which there must be some.
    fn snippet(&mut self, marks: &[(&SourceLine, AnnotationKind, &Mark)], width: usize) -> Excerpt {
        let start = marks[0].0;
        let (first, last) =
            marks.iter().fold((start.line, start.line), |(low, high), (at, ..)| (low.min(at.line), high.max(at.line)));
        let mut text = String::new();
        let mut annotations = Vec::new();
        for number in first..=last {
            let line = self.sources.line(&start.file, number).unwrap_or_default();
            for (at, kind, mark) in marks.iter().filter(|(at, ..)| at.line == number) {
                let mut span = underline(&line, mark.variable, self.sources.offset(at));
                // A label follows its underline, which gives way so that both fit.
                let room = width.saturating_sub(GUTTER + mark.label.chars().count()).max(span.start + LEAST_UNDERLINE);
                span.end = line.floor_char_boundary(span.end.min(room));
                let label = Some(mark.label.clone()).filter(|label| !label.is_empty());
                annotations.push(kind.span(text.len() + span.start..text.len() + span.end).label(label));
            }
            text += &line;
            text.push('\n');
        }
        Snippet::source(text).path(self.names.file(&start.file)).line_start(first as usize).annotations(annotations)
    }
}

type Excerpt = Snippet<'static, annotate_snippets::Annotation<'static>>;

pub fn ends(blocker: &Blocker) -> Vec<Mark<'_>> {
    let mark = |place, label| Mark { place, variable: &blocker.variable, label };
    if blocker.class == BlockerClass::EarlyExit {
        return vec![mark(&blocker.source, "the loop can end here".to_owned())];
    }
    let (first, second) = words::verbs(blocker);
    vec![
        mark(&blocker.source, format!("{first} here")),
        mark(&blocker.sink, format!("{second} here {}", words::later(blocker.distance))),
    ]
}

/// The use of `variable`, with its subscripts, that `column` points at, or its only use; or else the whole line.
/// A compiler's column is at the name, at a bracket, or for a store at the assignment that follows.
fn underline(line: &str, variable: &str, column: Option<usize>) -> Range<usize> {
    let in_name = |character: char| character.is_alphanumeric() || character == '_';
    let is_whole =
        |start: usize| !line[..start].ends_with(in_name) && !line[start + variable.len()..].starts_with(in_name);
    let starts = line.match_indices(variable).map(|(start, _)| start).filter(|&start| is_whole(start));
    let uses: Vec<_> = starts
        .filter(|_| !variable.is_empty())
        .map(|start| start..past_subscripts(line, start + variable.len()))
        .collect();
    let is_pointed_at = |span: &Range<usize>, column: usize| {
        let is_assigned = line.get(span.end..column).is_some_and(|between| between.trim().is_empty())
            && line[column..].trim_start_matches(['+', '-', '*', '&', '|', '^']).starts_with('=');
        span.contains(&column) || is_assigned
    };
    let found = column.and_then(|column| uses.iter().find(|span| is_pointed_at(span, column)));
    let code = line.split("//").next().unwrap_or_default().trim_end();
    found
        .or(uses.first().filter(|_| uses.len() == 1))
        .cloned()
        .unwrap_or(code.len() - code.trim_start().len()..code.len())
}

fn past_subscripts(line: &str, start: usize) -> usize {
    let mut depth = 0;
    for (index, character) in line[start..].char_indices() {
        match character {
            '[' | '(' => depth += 1,
            _ if depth == 0 => return start + index,
            ']' | ')' => depth -= 1,
            _ => {}
        }
    }
    line.len()
}

#[cfg(test)]
mod tests {
    use super::underline;

    #[test]
    fn underlines_the_use_at_the_column_or_else_the_line() {
        let line = "  a[i][b[j]] += 3 * a[i - 1][j] + area;";
        let at = |text| &line[underline(line, "a", line.find(text))];
        assert_eq!(at("+="), "a[i][b[j]]");
        assert_eq!(at("[i - 1]"), "a[i - 1][j]");
        assert_eq!(at("*"), line.trim());
        assert_eq!(at("area"), line.trim());
        assert_eq!(at("no column"), line.trim());
    }
}
