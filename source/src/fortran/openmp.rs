//! OpenMP directives, which are comments to the rest of the reader.

use crate::text::Text;
use crate::{Construct, Statement};

const SENTINEL: &str = "!$omp";

/// Pairs of words that may be written without a blank.
const JOINED: [(&str, &str); 5] =
    [("parallel", "do"), ("parallel", "sections"), ("parallel", "workshare"), ("do", "simd"), ("end", "")];

pub(super) fn constructs(text: &Text, is_fixed_form: bool) -> Vec<Construct> {
    let mut directives: Vec<(u32, String)> = Vec::new();
    let mut is_open = false;
    for (number, span) in (1..).map_while(|number| Some((number, text.line(number)?))) {
        let line = text.bytes[span].trim_ascii_start();
        let is_marked = |mark: &u8| *mark == b'!' || is_fixed_form && b"cC*".contains(mark);
        if !line.first().is_some_and(is_marked) || !line.get(1..5).is_some_and(|it| it.eq_ignore_ascii_case(b"$omp")) {
            continue;
        }
        let rest = String::from_utf8_lossy(&line[SENTINEL.len()..]).to_ascii_lowercase();
        let code = rest.split('!').next().unwrap_or_default().trim_end();
        let marked = code.strip_prefix(|it| !matches!(it, ' ' | '\t' | '0')).filter(|_| is_fixed_form);
        let words = marked.unwrap_or(code).replace('&', " ");
        match directives.last_mut().filter(|_| is_open || marked.is_some()) {
            Some((_, directive)) => directive.push_str(&format!(" {words}")),
            None => directives.push((number, words)),
        }
        is_open = code.ends_with('&');
    }
    let parse = |(line, words): (u32, String)| {
        let mut spaced = format!(" {words}");
        for (first, second) in JOINED.iter().rev() {
            let (name, clauses) = spaced.split_at(spaced.find('(').unwrap_or(spaced.len()));
            spaced = name.replace(&format!(" {first}{second}"), &format!(" {first} {second}")) + clauses;
        }
        Construct::parse(line, &format!("{SENTINEL} {words}"), &spaced)
    };
    directives.into_iter().map(parse).collect()
}

/// Gives each directive the next statement, or all up to its `end`, and drops the ends.
pub(super) fn with_extents(mut constructs: Vec<Construct>, body: &[Statement]) -> Vec<Construct> {
    let statements: Vec<&Statement> = body.iter().flat_map(Statement::walk).collect();
    let mut open: Vec<usize> = Vec::new();
    for index in 0..constructs.len() {
        let construct = &constructs[index];
        let line = construct.line;
        if construct.name() == "end" {
            let name = construct.clauses.get(1).map_or("", |it| &it.name);
            let is_for_loop = ["do", "simd", "loop", "taskloop", "distribute"].iter().any(|it| construct.has(it));
            let Some(depth) = open.iter().rposition(|&it| constructs[it].name() == name && !is_for_loop) else {
                continue;
            };
            let opening = &mut constructs[open[depth]];
            opening.extent = opening.extent.take().map(|it| *it.start()..=(line, 1));
            open.truncate(depth);
        } else if !construct.stands_alone() {
            open.extend((!construct.is_for_loop()).then_some(index));
            let next = statements.get(statements.partition_point(|it| it.start.0 < line));
            constructs[index].extent = next.map(|it| it.start..=it.end);
        }
    }
    constructs.retain(|it| it.name() != "end");
    constructs
}
