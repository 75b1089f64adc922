//! Cuts the body of a C or Fortran loop into statements, and tells which of them every iteration runs.

use std::ops::RangeInclusive;

use super::Span;
use super::c::statement_end;
use super::evident::{MAX_WORDS, Reading, read};
use super::polynomial::Polynomial;
use super::references::{Language, Statement, outermost, push_word};
use super::tokens::{Tokens, is_word_byte};

/// `header` and `body` are indices of tokens.
pub(super) fn in_c(
    tokens: &Tokens,
    header: RangeInclusive<usize>,
    body: RangeInclusive<usize>,
    counter: Option<&str>,
) -> Reading {
    let mut statements = Vec::new();
    if body.clone().count() > MAX_WORDS || cut_c(tokens, body, true, false, &mut statements).is_none() {
        return Reading::default();
    }
    after_jumps(&mut statements, &["break", "continue", "goto", "return"]);
    let offset = tokens.offset(*header.start());
    let header = words(tokens, header);
    if let [_, _, increment] = header.split(|word| word == ";").collect::<Vec<_>>()[..] {
        statements.push(Statement {
            words: increment.to_vec(),
            offset,
            is_sure: false,
            is_reached: false,
            is_in_inner_loop: false,
            is_head: false,
            arms: Vec::new(),
        });
    }
    let step = match header
        .rsplit(|word| word == ";")
        .next()
        .map(|it| it.iter().map(|word| &**word).collect::<Vec<_>>())
        .as_deref()
    {
        Some(["++", _, ")"] | [_, "++", ")"]) => Some(1),
        Some(["--", _, ")"] | [_, "--", ")"]) => Some(-1),
        Some([_, "+=", step, ")"]) => step.parse().ok(),
        Some([_, "-=", step, ")"]) => format!("-{step}").parse().ok(),
        _ => None,
    };
    read(&statements, Language::C, counter, step)
}

fn words(tokens: &Tokens, range: RangeInclusive<usize>) -> Vec<String> {
    let mut words = Vec::new();
    for index in range {
        let touches_last = index > 0 && tokens.last_offset(index - 1) + 1 == tokens.offset(index);
        push_word(&mut words, &String::from_utf8_lossy(tokens.get(index)), touches_last);
    }
    words
}

fn cut_c(
    tokens: &Tokens,
    range: RangeInclusive<usize>,
    is_sure: bool,
    is_inner: bool,
    into: &mut Vec<Statement>,
) -> Option<()> {
    let mut pending = vec![(range, is_sure, is_inner)];
    while let Some((range, is_sure, is_in_inner_loop)) = pending.pop() {
        let (start, last) = (*range.start(), *range.end());
        if start > last {
            continue;
        }
        let end = statement_end(tokens, start).ok()??.min(last);
        pending.push((end + 1..=last, is_sure, is_in_inner_loop));
        let head_end = tokens.closer(start + 1, b"(");
        match (tokens.get(start), head_end) {
            (b"{", _) => pending.push((start + 1..=end - 1, is_sure, is_in_inner_loop)),
            (b"for", Some(head_end)) => {
                pending.push((head_end + 1..=end, is_sure, true));
                let head = words(tokens, start + 2..=head_end - 1);
                let clause = |words: &[String]| Statement {
                    words: words.to_vec(),
                    offset: tokens.offset(start),
                    is_sure: false,
                    is_reached: false,
                    is_in_inner_loop: true,
                    is_head: true,
                    arms: Vec::new(),
                };
                into.extend(head.split(|word| word == ";").filter(|words| !words.is_empty()).map(clause));
            }
            _ => {
                let is_plain = !words(tokens, start..=end)
                    .iter()
                    .any(|word| matches!(&**word, "if" | "while" | "do" | "switch" | "?" | "&&" | "||" | "{"));
                let (indices, choices) = (Vec::from_iter(start..=end), choices(tokens, start..=end));
                for part in indices.split(|&index| matches!(tokens.get(index), b";" | b"{" | b"}")) {
                    let (Some(&first), Some(&last)) = (part.first(), part.last()) else { continue };
                    let arm = |both: &[RangeInclusive<usize>; 2]| {
                        Some((*both[0].start(), both.iter().position(|arm| arm.contains(&last))? as u32))
                    };
                    into.push(Statement {
                        words: words(tokens, first..=last),
                        offset: tokens.offset(start),
                        is_sure: is_sure && is_plain,
                        is_reached: is_sure && first == start && tokens.get(start + 1) == b"=",
                        is_in_inner_loop,
                        is_head: false,
                        arms: choices.iter().filter_map(arm).collect(),
                    });
                }
            }
        }
    }
    Some(())
}

/// The two arms of each `if` in `range` that has an `else`.
fn choices(tokens: &Tokens, range: RangeInclusive<usize>) -> Vec<[RangeInclusive<usize>; 2]> {
    let arms = |keyword: usize| {
        let first = tokens.closer(keyword + 1, b"(")? + 1;
        let last = statement_end(tokens, first).ok()?.filter(|last| tokens.get(last + 1) == b"else")?;
        Some([first..=last, last + 1..=statement_end(tokens, last + 2).ok()??])
    };
    range.filter(|&index| tokens.get(index) == b"if").filter_map(arms).collect()
}

fn after_jumps(statements: &mut [Statement], jumps: &[&str]) {
    let has_jump =
        |statement: &Statement| statement.words.iter().any(|word| jumps.iter().any(|jump| word.starts_with(jump)));
    let first = statements.iter().position(has_jump).unwrap_or(statements.len());
    statements[first..].iter_mut().for_each(|statement| statement.is_sure = false);
}

/// Statements of Fortran, each as the offset of its start and its words.
#[derive(Default)]
pub(super) struct Fortran(Vec<(usize, Vec<String>)>);

impl Fortran {
    pub fn push(&mut self, statement: &fold_source::fortran_lines::Statement, text: &[u8]) {
        let mut words = Vec::new();
        for word in text.chunk_by(|&one, &next| is_word_byte(one) && is_word_byte(next)) {
            let word = String::from_utf8_lossy(word);
            let is_comparison =
                word == "=" && words.last().is_some_and(|last: &String| matches!(&**last, "=" | "<" | ">" | "/"));
            push_word(&mut words, &word, is_comparison);
        }
        self.0.extend(statement.offsets.get(statement.text.len() - text.len()).map(|&offset| (offset, words)));
    }

    /// `all` are the loops of the file.
    pub fn read(&self, own: &Span, all: &[Span]) -> Reading {
        let first = self.0.partition_point(|(offset, _)| *offset < own.start);
        let Some(((_, header), later)) = self.0[first..].split_first() else { return Reading::default() };
        let body = || later.iter().take_while(|(offset, _)| *offset <= own.end);
        if body().take(MAX_WORDS).map(|(_, words)| words.len()).sum::<usize>() > MAX_WORDS {
            return Reading::default();
        }
        let inner = &all
            [all.partition_point(|span| span.start <= own.start)..all.partition_point(|span| span.start <= own.end)];
        let (mut statements, mut arms) = (Vec::new(), Vec::new());
        for (offset, words) in body().filter(|(_, words)| !words.is_empty()) {
            let (first, last) = (&*words[0], &*words[words.len() - 1]);
            let opens = (first == "if" && last == "then")
                || first.starts_with("select")
                || (matches!(first, "where" | "forall") && last == ")");
            let closes = ["endif", "endselect", "endwhere", "endforall"].iter().any(|end| first.starts_with(end));
            if opens {
                arms.push((*offset, 0));
            } else if closes {
                arms.pop();
            } else if let Some((_, arm)) = arms.last_mut().filter(|_| matches!(first, "else" | "elseif" | "case")) {
                *arm += 1;
            }
            let started = inner.iter().find(|span| span.start == *offset);
            let words = match started.and_then(|span| span.counter.clone()) {
                Some(counter) => [&[counter], &words[1..]].concat(),
                None => words.clone(),
            };
            let is_in_inner_loop = inner.iter().any(|span| (span.start..=span.end).contains(offset));
            let is_sure = arms.is_empty() && !matches!(first, "if" | "where" | "forall") && started.is_none();
            statements.push(Statement {
                words,
                offset: *offset,
                is_sure,
                is_reached: is_sure,
                is_in_inner_loop,
                is_head: started.is_some(),
                arms: arms.clone(),
            });
        }
        after_jumps(&mut statements, &["cycle", "exit", "goto", "return"]);
        let step = match outermost(header).filter(|&index| header[index] == ",").nth(1) {
            Some(comma) => Polynomial::parse(&header[comma + 1..]).and_then(|step| step.as_constant()),
            None => Some(1),
        };
        read(&statements, Language::Fortran, own.counter.as_deref(), step)
    }
}
