//! The dependences that the text of a loop makes evident.
//!
//! A compiler can remove a dependence from the machine code: `t = -t` vanishes when the loop is unrolled twice, and
//! `a[i + 1] = a[i]` becomes a fill. The text is a second witness. It is sure only of statements that every iteration
//! runs, and only ever makes a verdict more cautious.

use fold_profile::{DependenceKind, Operator};

use super::polynomial::Polynomial;
use super::references::{Language, Reference, Statement, Use, is_name, references};
use super::tokens::is_word_byte;
use crate::binary::{Evident, EvidentKind};

/// A longer body is not read.
pub(super) const MAX_WORDS: usize = 4000;
/// No compiler keeps values for more iterations than this.
const MAX_DISTANCE: i64 = 8;

struct Body<'a> {
    statements: &'a [Statement],
    all: Vec<Reference>,
    counter: Option<&'a str>,
}

/// What the statements of a body tell.
#[derive(Default)]
pub(super) struct Reading {
    /// Its lines are still offsets.
    pub evident: Vec<Evident>,
    pub temporaries: Vec<String>,
    /// The scalars that one statement sets, and only under a condition.
    pub picked: Vec<String>,
}

/// `step` is that of the counter, if it is a constant.
pub(super) fn read(statements: &[Statement], language: Language, counter: Option<&str>, step: Option<i64>) -> Reading {
    let body = Body { statements, all: references(statements, language), counter };
    let mut found: Vec<Evident> = Vec::new();
    let is_sure = |write: &&Reference| statements[write.statement].is_sure;
    let (sure, unsure): (Vec<_>, Vec<_>) =
        body.all.iter().filter(|it| is_write(it) && Some(&*it.name) != counter).partition(is_sure);
    for write in sure.into_iter().chain(unsure) {
        if found.iter().all(|known| known.variable != write.name) {
            found.extend(match (write.is_scalar, is_sure(&write)) {
                (true, true) => body.scalar(write),
                (true, false) => body.conditional(write),
                (false, true) => body.element(write, step),
                (false, false) => body.conditional_element(write),
            });
        }
    }
    let scalars = |holds: &dyn Fn(&Reference) -> bool| {
        let written = body.all.iter().filter(|it| it.is_scalar && it.used == Use::Write);
        written.filter(|it| holds(it)).map(|it| it.name.clone()).collect()
    };
    Reading {
        evident: found,
        temporaries: scalars(&|write| body.is_set_first(write)),
        picked: scalars(&|write| !is_sure(&write) && body.named(&write.name).count() == 1),
    }
}

fn is_write(reference: &Reference) -> bool {
    matches!(reference.used, Use::Write | Use::Update { .. })
}

impl Body<'_> {
    fn named(&self, name: &str) -> impl Iterator<Item = &Reference> + Clone {
        self.all.iter().filter(move |other| other.name == name)
    }

    fn changes(&self, name: &str) -> bool {
        Some(name) == self.counter || self.named(name).any(|other| other.used != Use::Read)
    }

    /// Whether each iteration runs `write` before anything else names its variable.
    fn is_set_first(&self, write: &Reference) -> bool {
        let (statement, mut uses) = (&self.statements[write.statement], self.named(&write.name));
        (statement.is_sure || (statement.is_reached && statement.words[0] == write.name))
            && !statement.is_in_inner_loop
            && uses.next().is_some_and(|first| std::ptr::eq(first, write))
            && uses.all(|other| other.used != Use::Unknown)
    }

    fn claim(&self, source: &Reference, sink: &Reference, kind: EvidentKind) -> Evident {
        let offset = |reference: &Reference| self.statements[reference.statement].offset as u32;
        Evident { variable: source.name.clone(), kind, source_line: offset(source), sink_line: offset(sink) }
    }

    /// The one operator with which all of `uses` update their variable.
    fn only_updates<'r>(&self, mut uses: impl Iterator<Item = &'r Reference>) -> Option<Operator> {
        let operator = |it: &Reference| if let Use::Update { operator, .. } = it.used { operator } else { None };
        operator(uses.next()?).filter(|&first| uses.all(|other| operator(other) == Some(first)))
    }

    /// Whether it adds what may well be the same in each iteration.
    fn is_step(&self, reference: &Reference) -> bool {
        let Use::Update { operator: Some(Operator::Add), operand } = &reference.used else { return false };
        !operand.iter().any(|word| is_name(word) && self.changes(word))
    }

    fn scalar(&self, write: &Reference) -> Option<Evident> {
        let uses = self.named(&write.name);
        let first = uses.clone().next().filter(|first| matches!(first.used, Use::Read | Use::Update { .. }))?;
        // A member of something that changes is another variable each time.
        let owner = write.name.split(['.', '-', '%']).next().filter(|owner| *owner != write.name);
        if owner.is_some_and(|owner| self.changes(owner)) {
            return None;
        }
        let recurrence = EvidentKind::Carried { kind: DependenceKind::Flow, distance: 1 };
        if uses.clone().filter(|it| it.used != Use::Read).all(|it| self.is_step(it)) {
            // A step in each iteration of an inner loop is no constant if that loop's range is none.
            let statement = &self.statements[write.statement];
            let is_triangular = self.named(self.counter?).any(|it| self.statements[it.statement].is_head);
            let is_used = uses.clone().any(|it| it.used == Use::Read) || statement.words.iter().any(|word| word == "[");
            return (statement.is_in_inner_loop && is_triangular && is_used)
                .then(|| self.claim(write, first, recurrence));
        }
        if let Some(operator) = self.only_updates(uses.clone()) {
            return Some(self.claim(write, first, EvidentKind::Reduction(operator)));
        }
        let is_own = |read: &Reference| uses.clone().any(|other| other.statement == read.statement && is_write(other));
        let read = uses.clone().find(|it| it.used == Use::Read && !is_own(it))?;
        let is_plain = !self.statements[write.statement].is_in_inner_loop;
        is_plain.then(|| self.claim(write, read, recurrence))
    }

    /// A scalar that only some iterations set, and that others read.
    fn conditional(&self, write: &Reference) -> Option<Evident> {
        let (uses, statement) = (self.named(&write.name), |it: &Reference| &self.statements[it.statement]);
        let writes = uses.clone().filter(|it| it.used != Use::Read);
        let is_update = |it: &Reference| matches!(it.used, Use::Update { .. });
        if writes.clone().all(is_update)
            && !writes.clone().all(|it| self.is_step(it))
            && write.name.bytes().all(is_word_byte)
        {
            // A compiler may split the loop where the condition changes, so that each part has only one of the uses.
            return self.only_updates(uses).is_none().then(|| self.claim(write, write, EvidentKind::Likely));
        }
        let is_plain =
            |it: &Reference| it.used == Use::Write && !statement(it).is_sure && !statement(it).is_in_inner_loop;
        (writes.clone().all(is_plain) && write.name.bytes().all(is_word_byte)).then_some(())?;
        let reads = || uses.clone().filter(|it| it.used == Use::Read);
        // A comparison with what is then assigned makes a minimum or a maximum.
        let is_compared = |it: &Reference| {
            statement(it)
                .words
                .iter()
                .any(|word| matches!(&**word, "<" | ">" | "<=" | ">=" | "lt" | "gt" | "le" | "ge"))
        };
        let is_own = |read: &Reference| {
            writes
                .clone()
                .any(|other| other.statement == read.statement && !statement(read).words.contains(&"if".into()))
        };
        let may_follow_write = |read: &Reference| {
            let mut before = uses.clone().take_while(|it| !std::ptr::eq(*it, read));
            before.any(|it| it.used != Use::Read && !statement(it).excludes(statement(read)))
        };
        let is_extremum = uses.clone().next().is_some_and(|it| it.used == Use::Read && (is_compared(it) || is_own(it)));
        let exposed = reads().find(|it| !is_extremum && !is_compared(it) && !is_own(it) && !may_follow_write(it));
        let is_branching = |it: &Reference| {
            statement(it).words.iter().any(|word| matches!(&**word, "?" | "&&" | "||"))
                && statement(it).words[0] != "if"
        };
        let is_only = !is_branching(write) && writes.clone().count() == 1;
        let read = exposed.or_else(|| reads().find(|it| is_only && statement(it).is_sure))?;
        Some(self.claim(write, read, EvidentKind::Likely))
    }

    /// A fixed element that some iterations set, and all read.
    fn conditional_element(&self, write: &Reference) -> Option<Evident> {
        let is_fixed = write.subscripts.as_ref()?.iter().all(|subscript| subscript.as_constant().is_some());
        let same = || self.named(&write.name).filter(|other| other.subscripts == write.subscripts);
        let read = same().find(|it| it.used == Use::Read && self.statements[it.statement].is_sure)?;
        let is_only =
            same().filter(|it| it.used != Use::Read).count() == 1 && !self.statements[write.statement].is_in_inner_loop;
        (is_fixed && is_only && write.used == Use::Write).then(|| self.claim(write, read, EvidentKind::Likely))
    }

    fn element(&self, write: &Reference, step: Option<i64>) -> Option<Evident> {
        if write.used == Use::Write && write.folds.is_some() && write.folds.as_deref() == self.counter {
            return Some(self.claim(write, write, EvidentKind::Likely));
        }
        let (subscripts, counter) = (write.subscripts.as_ref()?, self.counter?);
        let array = write.name.split(['.', '-', '%']).next()?;
        let is_moved = self.named(array).any(|it| it.is_scalar && it.used != Use::Read)
            || self.named(&write.name).any(|it| it.used == Use::Unknown);
        let changing: Vec<_> =
            subscripts.iter().flat_map(Polynomial::names).filter(|name| self.changes(name)).collect();
        let same = || self.named(&write.name).filter(|other| other.subscripts == write.subscripts);
        if is_moved || changing.is_empty() {
            let is_plain = !is_moved && write.used == Use::Write && !self.statements[write.statement].is_in_inner_loop;
            if let Some(read) =
                same().next().filter(|it| is_plain && it.used == Use::Read && it.statement != write.statement)
            {
                return Some(self.claim(write, read, EvidentKind::Likely));
            }
            let operator = self.only_updates(same()).filter(|_| !is_moved && !same().all(|it| self.is_step(it)))?;
            return Some(self.claim(write, write, EvidentKind::Reduction(operator)));
        }
        let is_inner_counter = |name: &str| {
            self.named(name).all(|it| self.statements[it.statement].is_in_inner_loop || it.used == Use::Unknown)
        };
        changing.iter().all(|name| *name == counter || is_inner_counter(name)).then_some(())?;
        let is_nested = changing.iter().any(|name| *name != counter);
        // Inner ranges that move with the counter, as in a red-black sweep, are meant to keep iterations apart.
        (!is_nested || !self.named(counter).any(|it| self.statements[it.statement].is_head)).then_some(())?;
        self.named(&write.name).filter(|other| self.statements[other.statement].is_sure).find_map(|other| {
            let lag = lag(subscripts, other.subscripts.as_ref()?, counter, step?)?;
            let is_covered = other.used == Use::Read
                && self
                    .all
                    .iter()
                    .take_while(|it| !std::ptr::eq(*it, other))
                    .any(|it| it.name == other.name && it.subscripts == other.subscripts && it.used == Use::Write);
            (self.only_updates([write, other].into_iter()).is_none() && !is_covered).then_some(())?;
            let (source, sink) = if lag > 0 { (write, other) } else { (other, write) };
            let kind = match (&source.used, &sink.used) {
                (Use::Read, _) => DependenceKind::Anti,
                (_, Use::Write) => DependenceKind::Output,
                _ => DependenceKind::Flow,
            };
            let carried = EvidentKind::Carried { kind, distance: lag.unsigned_abs() };
            Some(self.claim(source, sink, if is_nested { EvidentKind::Likely } else { carried }))
        })
    }
}

/// How many iterations after `one` the other subscripts name the same element.
fn lag(one: &[Polynomial], other: &[Polynomial], counter: &str, step: i64) -> Option<i64> {
    let meets = |lag: i64| {
        let gap = |(one, other): (&Polynomial, &Polynomial)| {
            other.plus(lag.checked_mul(step)?, &other.slope(counter)?)?.plus(-1, one)
        };
        one.iter().zip(other).all(|pair| gap(pair).and_then(|gap| gap.as_constant()) == Some(0))
    };
    (one.len() == other.len() && one != other).then_some(())?;
    (1..=MAX_DISTANCE).flat_map(|lag| [lag, -lag]).find(|&lag| meets(lag))
}

#[cfg(test)]
mod tests;
