//! The loops of C, C++ and CUDA.
//!
//! Every `for`, `while` and `do` token starts a loop, wherever it is, so lambdas and statement expressions need no
//! care. The work is in finding where an unbraced body ends, as in `for (...) if (a) x(); else do y(); while (b);`.

use rustc_hash::FxHashSet;

use super::c_tokens::tokenise;
use super::tokens::Tokens;
use super::{MAX_NESTING, Span, Unscannable, bodies};

/// How many tokens before a loop are searched for a declaration.
const DECLARATION_SEARCH: usize = 400;

pub(super) fn loops(text: &[u8]) -> Result<Vec<Span>, Unscannable> {
    let tokens = tokenise(text)?;
    let mut loops = Vec::new();
    let mut trailers = FxHashSet::default();
    let mut enclosing_ends: Vec<usize> = Vec::new();
    for keyword in tokens.indices() {
        let header_end = match tokens.get(keyword) {
            b"do" => Some(keyword),
            b"for" | b"while" if !trailers.contains(&keyword) => header_end(&tokens, keyword),
            _ => None,
        };
        let Some(header_end) = header_end else { continue };
        let Some(mut end) = statement_end(&tokens, header_end + 1)? else { continue };
        let counter = (tokens.get(keyword) == b"for").then(|| counter(&tokens, keyword + 2)).flatten();
        let reading = bodies::in_c(&tokens, keyword..=header_end, header_end + 1..=end, counter);
        let unset = reading.picked.iter().filter(|name| is_unset(&tokens, name, keyword)).cloned().collect();
        let mut trailer = None;
        if tokens.get(keyword) == b"do" {
            let Some(last) = trailer_end(&tokens, end + 1) else { continue };
            trailers.insert(end + 1);
            // `do { ... } while (0)` only groups statements.
            if matches!(tokens.get(end + 3), b"0" | b"false") && tokens.get(end + 4) == b")" {
                continue;
            }
            (trailer, end) = (Some(tokens.offset(end + 1)), last);
        }
        // Each loop around a statement scans it again, so the limit is enforced as soon as it is passed.
        while enclosing_ends.pop_if(|outer| *outer < keyword).is_some() {}
        enclosing_ends.push(end);
        if enclosing_ends.len() > MAX_NESTING {
            return Err(Unscannable);
        }
        loops.push(Span {
            start: tokens.offset(keyword),
            header_end: tokens.offset(header_end),
            trailer,
            end: tokens.last_offset(end),
            counter: counter.map(String::from),
            reading,
            unset,
        });
    }
    Ok(loops)
}

/// Whether the last mention of `name` before `keyword` declares it without a value, and not as `static`.
fn is_unset(tokens: &Tokens<'_>, name: &str, keyword: usize) -> bool {
    let mut before = (keyword.saturating_sub(DECLARATION_SEARCH)..keyword).rev();
    let Some(mention) = before.find(|&index| tokens.word(index) == Some(name)) else { return false };
    let start = before.find(|&index| matches!(tokens.get(index), b";" | b"{" | b"}")).map_or(0, |end| end + 1);
    let is_type = |word: &str| !matches!(word, "static" | "extern" | "thread_local" | "return" | "else" | "do");
    let is_declaration = tokens.word(start + 1).is_some()
        && tokens.word(start).is_some()
        && (start..mention).filter_map(|index| tokens.word(index)).all(is_type);
    is_declaration
        && (tokens.word(mention - 1).is_some() || tokens.get(mention - 1) == b",")
        && matches!(tokens.get(mention + 1), b";" | b",")
        && tokens.siblings(start).take_while(|&index| index <= mention).last() == Some(mention)
}

/// The parenthesis that closes the condition after `keyword`.
fn header_end(tokens: &Tokens<'_>, keyword: usize) -> Option<usize> {
    let has_modifier = matches!(tokens.get(keyword + 1), b"constexpr" | b"co_await");
    tokens.closer(keyword + 1 + usize::from(has_modifier), b"(")
}

/// The last token of `while (...);`.
fn trailer_end(tokens: &Tokens<'_>, keyword: usize) -> Option<usize> {
    let closer = tokens.closer(keyword + 1, b"(").filter(|_| tokens.get(keyword) == b"while")?;
    Some(closer + usize::from(tokens.get(closer + 1) == b";"))
}

/// A statement that goes on after the statement inside it.
enum Open {
    If,
    Do,
    Try,
}

/// The last token of the statement that starts at `start`, or `None` if it is malformed.
pub(super) fn statement_end(tokens: &Tokens<'_>, mut start: usize) -> Result<Option<usize>, Unscannable> {
    let mut open = Vec::new();
    'statement: loop {
        let mut prefixes = 0;
        while let Some((next, statement)) = prefix(tokens, start) {
            open.extend(statement);
            (start, prefixes) = (next, prefixes + 1);
            if prefixes.max(open.len()) > MAX_NESTING {
                return Err(Unscannable);
            }
        }
        let Some(mut end) = plain_statement_end(tokens, start) else { return Ok(None) };
        while let Some(statement) = open.pop() {
            match (statement, tokens.get(end + 1)) {
                (Open::If, b"else") => {
                    start = end + 2;
                    continue 'statement;
                }
                (Open::Try, b"catch") => {
                    start = end + 1;
                    continue 'statement;
                }
                (Open::Do, _) => {
                    let Some(last) = trailer_end(tokens, end + 1) else { return Ok(None) };
                    end = last;
                }
                (Open::If | Open::Try, _) => {}
            }
        }
        return Ok(Some(end));
    }
}

/// If what is at `start` is followed by a statement of its own, the start of that, and what may come after it.
fn prefix(tokens: &Tokens<'_>, start: usize) -> Option<(usize, Option<Open>)> {
    let after_header = || Some(header_end(tokens, start)? + 1);
    match tokens.get(start) {
        b"for" | b"while" | b"switch" | b"_Pragma" => Some((after_header()?, None)),
        b"if" => {
            let consteval = (start + 1..=start + 2).find(|&index| tokens.get(index) == b"consteval");
            Some((after_header().or(consteval.map(|keyword| keyword + 1))?, Some(Open::If)))
        }
        b"do" => Some((start + 1, Some(Open::Do))),
        b"try" => Some((start + 1, Some(Open::Try))),
        b"catch" => Some((after_header()?, Some(Open::Try))),
        b"case" => Some((tokens.siblings(start).find(|&index| tokens.get(index) == b":")? + 1, None)),
        b"[" if tokens.get(start + 1) == b"[" => Some((tokens.closer(start, b"[")? + 1, None)),
        b"return" | b"throw" | b"co_return" | b"co_yield" => None,
        _ => {
            tokens.word(start)?;
            if tokens.get(start + 1) == b":" {
                return Some((start + 2, None));
            }
            // A macro that stands for a pragma or a loop header: `UNROLL for (...)` or `EACH(item) { ... }`.
            let arguments_end = tokens.closer(start + 1, b"(");
            let next = arguments_end.unwrap_or(start) + 1;
            let starts_statement =
                matches!(tokens.get(next), b"for" | b"while" | b"do" | b"if" | b"switch" | b"_Pragma")
                    || (arguments_end.is_some() && tokens.get(next) == b"{");
            starts_statement.then_some((next, None))
        }
    }
}

/// The end of a block, or of an expression or declaration. One that a macro ends may lack its semicolon.
fn plain_statement_end(tokens: &Tokens<'_>, start: usize) -> Option<usize> {
    if tokens.get(start) == b"{" {
        return tokens.closer(start, b"{");
    }
    let mut end = None;
    for index in tokens.siblings(start) {
        match tokens.get(index) {
            b";" => return Some(index),
            b"else" | b"for" | b"while" | b"do" => break,
            _ => end = Some(tokens.group_end(index)),
        }
    }
    end
}

/// The variable of the `for` whose clauses begin at `start`. Of several, the one that the condition tests.
fn counter<'a>(tokens: &Tokens<'a>, start: usize) -> Option<&'a str> {
    let header: Vec<usize> = tokens.siblings(start).collect();
    let clauses: Vec<&[usize]> = header.split(|&index| tokens.get(index) == b";").collect();
    let &[_, condition, steps] = &clauses[..] else {
        let colon = clauses.last()?.iter().rfind(|&&index| tokens.get(index) == b":")?;
        return tokens.word(colon - 1);
    };
    let stepped = || steps.split(|&index| tokens.get(index) == b",").filter_map(|step| assigned(tokens, step));
    let tested: FxHashSet<&str> = match condition {
        [] => FxHashSet::default(),
        [first, ..] => (*first..=tokens.group_end(*condition.last()?)).filter_map(|index| tokens.word(index)).collect(),
    };
    stepped().find(|name| tested.contains(name)).or_else(|| stepped().next())
}

/// The plain variable that an expression such as `++i`, `i += 2` or `p = p->next` changes.
fn assigned<'a>(tokens: &Tokens<'a>, expression: &[usize]) -> Option<&'a str> {
    let spellings: Vec<&[u8]> = expression.iter().take(4).map(|&index| tokens.get(index)).collect();
    match spellings[..] {
        [b"++" | b"--", _] => tokens.word(expression[1]),
        [_, b"++" | b"--"]
        | [_, b"=", ..]
        | [_, b"+" | b"-" | b"*" | b"/" | b"%" | b"&" | b"|" | b"^", b"=", ..]
        | [_, b"<", b"<", b"="]
        | [_, b">", b">", b"="] => tokens.word(expression[0]),
        _ => None,
    }
}
