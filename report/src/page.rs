//! Styled, wrapped and aligned text.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use fold_profile::Verdict;
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ADVICE: Style = AnsiColor::Magenta.on_default().bold();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// However narrow the terminal or deep the indentation, a sentence gets this many columns.
const LEAST_ROOM: usize = 40;

pub fn verdict_style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Parallel => AnsiColor::Green,
        Verdict::Reduction => AnsiColor::Cyan,
        Verdict::Unknown => AnsiColor::Yellow,
        Verdict::Serial => AnsiColor::Red,
    };
    colour.on_default().bold()
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// `text` with everything spelled out that a terminal would obey instead of show.
pub fn escaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}

/// `text`, which has no styles, cut to `most` characters.
pub fn clipped(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        text.to_owned()
    } else {
        text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

pub struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self { text: String::new(), width }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// The columns that are left after `prefix`.
    pub fn room_after(&self, prefix: &str) -> usize {
        self.width.saturating_sub(display_width(prefix)).max(LEAST_ROOM)
    }

    /// Writes `right` against the right edge, after `left`.
    pub fn justified(&mut self, left: &str, right: &str) {
        let padding = self.width.saturating_sub(display_width(left) + display_width(right)).max(1);
        self.line(&format!("{left}{:padding$}{right}", ""));
    }

    /// The columns that `parts` leave free on one line.
    pub fn spare(&self, parts: &[&str]) -> usize {
        self.width.saturating_sub(parts.iter().copied().map(display_width).sum())
    }

    pub fn line(&mut self, line: &str) {
        self.text += line.trim_end();
        self.text.push('\n');
    }

    /// Leaves one empty line, however often it is called.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.line(&styled(BOLD, title));
    }

    /// Wraps between words, so that names and paths stay whole. `first` and `rest` begin the lines.
    pub fn wrapped(&mut self, first: &str, rest: &str, sentence: &str) {
        let options = Options::new(display_width(rest) + self.room_after(rest));
        let options = options.initial_indent(first).subsequent_indent(rest);
        for line in textwrap::wrap(sentence, options.break_words(false).word_splitter(WordSplitter::NoHyphenation)) {
            self.line(&line);
        }
    }

    /// Adds the text of another page, after a gap.
    pub fn section(&mut self, text: &str) {
        self.gap();
        self.text += text;
    }

    pub fn note(&mut self, sentence: &str) {
        self.wrapped(&format!("{} ", styled(BOLD, "note:")), "      ", sentence);
    }

    /// An indented table. Each row has one cell per column.
    pub fn table(&mut self, columns: &[(&str, Align)], rows: Vec<Vec<String>>) {
        let titles = columns.iter().map(|(title, _)| styled(DIM, title)).collect();
        let rows: Vec<Vec<String>> = [titles].into_iter().chain(rows).collect();
        let widest = |column: usize| rows.iter().map(|row| display_width(&row[column])).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns.len()).map(widest).collect();
        for row in &rows {
            let cells = row.iter().zip(&widths).zip(columns).map(|((cell, width), (_, align))| {
                let padding = " ".repeat(width - display_width(cell));
                match align {
                    Align::Left => format!("  {cell}{padding}"),
                    Align::Right => format!("  {padding}{cell}"),
                }
            });
            self.line(&cells.collect::<String>());
        }
    }
}
