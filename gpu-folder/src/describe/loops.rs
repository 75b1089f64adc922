//! Rolls up the copies that the compiler made of a statement in a loop.
//!
//! Unrolled by 4, `a[k]` becomes `a[4*n]` to `a[4*n + 3]` in one loop of the PTX, and `a[trips + m]` in a second for
//! the remainder. With `k = 4*n` the first is `a[k]` again, the next three are its values at `k + 1` to `k + 3`, and
//! the last differs from it by whole steps of `k`. A loop that is unrolled in full leaves a progression of constants.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fold_ptx::{Site, Type};
use fold_source::{Kind, Statement};

use super::Describer;
use super::counters::counter;
use crate::formula::{Atom, Formula, Operator, SourceLoop, gcd};
use crate::guess::{Role, staying_side};
use crate::record::Probe;

/// Fewer constants than this are no sign of a loop.
const LEAST_PROGRESSION: usize = 3;
/// A statement with more copies that differ gets no form, since each is compared with all before it.
const MOST_KEPT: usize = 512;

/// A loop of the PTX.
#[derive(Clone)]
pub struct Rolled {
    pub counter: Atom,
    /// The source's iterations in one of its own.
    pub factor: i64,
    /// The branch that ends it.
    pub latch: Site,
    /// Its test and the copies in it agree on the factor.
    is_sure: bool,
}

/// By function and loop.
pub type Loops = BTreeMap<(usize, usize), Rolled>;

/// A form that stands for several copies.
struct Kept {
    formula: Formula,
    /// The function and the innermost loop of its first copy.
    home: (usize, Option<usize>),
    counter: Option<Atom>,
    /// The copies in the same loop that have not come yet.
    awaited: Vec<Formula>,
}

impl Describer<'_> {
    pub(super) fn find_loops(&self) -> Loops {
        let mut loops = Loops::new();
        for &function in self.starts.keys() {
            let flow = self.record.flow(function);
            let mut members = vec![Vec::new(); flow.loops().len()];
            for block in flow.blocks() {
                if let Some(&innermost) = flow.loops_around(block.start).last() {
                    members[innermost].extend(block.map(|instruction| Site { function, instruction }));
                }
            }
            for (looped, members) in members.iter().enumerate() {
                loops.insert((function, looped), self.rolled(looped, members));
            }
        }
        let doubtful: BTreeSet<_> = loops.values().filter(|it| !it.is_sure).map(|it| it.counter.clone()).collect();
        for rolled in loops.values_mut().filter(|it| doubtful.contains(&it.counter)) {
            if let Atom::Counter(looped) = &mut rolled.counter {
                Arc::make_mut(looped).named = None;
            }
        }
        loops
    }

    /// Takes the instructions of the loop that are in no inner one.
    fn rolled(&self, looped: usize, members: &[Site]) -> Rolled {
        let exits: Vec<_> = members.iter().copied().filter(|&site| self.staying_side(site).is_some()).collect();
        let in_header = exits.iter().rev().find_map(|&site| Some((site, counter(self.spot(site)?.own_loop()?))));
        let (latch, counter) = in_header.unwrap_or_else(|| {
            let latch = *exits.last().unwrap_or(&members[members.len() - 1]);
            let line = self.place_of(latch).shown_line().map(|at| (at.line, at.column));
            let position = line.unwrap_or((self.record.instruction(latch).line, 0));
            (latch, Atom::Counter(Arc::new(SourceLoop { position, named: None })))
        });
        let condition = self.record.layout.probe(latch).map(|index| &self.record.probes[index].guess.formula);
        let step = condition.and_then(|it| it.as_applied()?.1[0].slope(&Atom::Iteration(looped)));
        let step = step.map(|step| step.content()).filter(|&step| step > 0);
        let factor = step.map_or(1, |step| gcd(step, self.repetitions(members).max(1)));
        Rolled { counter, factor, latch, is_sure: step.is_none_or(|step| step == factor) }
    }

    /// How many copies there are of each instruction that a compiler cannot share between iterations.
    fn repetitions(&self, members: &[Site]) -> i64 {
        let count = |is_telling: fn(&fold_ptx::Instruction) -> bool| {
            let mut counts = BTreeMap::<_, i64>::new();
            let telling = members.iter().map(|&site| self.record.instruction(site)).filter(|it| is_telling(it));
            telling.for_each(|it| *counts.entry((it.location, &it.opcode)).or_default() += 1);
            counts.into_values().reduce(gcd)
        };
        let arithmetic =
            || count(|it| it.opcode == "fma" && it.types().any(|kind| matches!(kind, Type::F32 | Type::F64)));
        let effects = count(|it| matches!(&*it.opcode, "st" | "atom" | "red" | "bar" | "call"));
        effects.into_iter().chain(arithmetic()).reduce(gcd).or_else(|| count(|it| it.opcode == "ld")).unwrap_or(1)
    }

    /// Whether a branch that may leave its innermost loop stays in it by jumping.
    pub(super) fn staying_side(&self, site: Site) -> Option<bool> {
        Some(staying_side(self.record.body(site.function), self.record.flow(site.function), site.instruction)?.1)
    }

    pub(super) fn innermost(&self, probe: &Probe) -> Option<&Rolled> {
        self.loops.get(&(probe.site.function, (*probe.loops.last()?)?))
    }

    /// The fewest forms, in the counters of the source, that cover the copies of one statement. The statement
    /// holds `written` such expressions.
    pub(super) fn rolled_up(&self, copies: &[(&Probe, Formula)], written: usize) -> Vec<Formula> {
        let mut kept: Vec<Kept> = Vec::new();
        for (probe, formula) in copies {
            let formula = self.in_counters(probe, formula);
            let (home, rolled) = ((probe.site.function, probe.loops.last().copied().flatten()), self.innermost(probe));
            let counter = rolled.map(|it| it.counter.clone());
            let is_address = matches!(probe.guess.role, Role::Access(_));
            if kept.iter_mut().any(|it| it.absorbs(&formula, home, counter.as_ref(), is_address)) {
                continue;
            }
            let later = |it: &Rolled, by| formula.with(&it.counter, &(&Formula::from(it.counter.clone()) + by));
            let awaited = rolled.into_iter().flat_map(|it| (1..it.factor).map(move |by| later(it, by))).collect();
            if kept.len() == MOST_KEPT {
                return Vec::new();
            }
            kept.push(Kept { formula, home, counter, awaited });
        }
        let mut forms: Vec<_> = kept.into_iter().map(|it| it.formula).collect();
        let spot = copies.first().and_then(|(probe, _)| self.spot(probe.site));
        let path = spot.as_ref().map(|spot| spot.path()).unwrap_or_default();
        for (depth, statement) in path.iter().enumerate().rev() {
            let Some(looped) = statement.as_loop() else { continue };
            let around = &path[depth..path.len() - 1];
            let is_conditional =
                looped.iteration.jumps || around.iter().any(|it| matches!(it.kind, Kind::Branching(_)));
            let counter = counter(statement);
            if forms.len() > written && forms.iter().all(|form| !form.has(&counter)) {
                forms = progressions(&forms, statement, is_conditional).unwrap_or(forms);
            }
        }
        forms
    }

    fn in_counters(&self, probe: &Probe, formula: &Formula) -> Formula {
        let unmoved = formula.replaced(&mut |atom| matches!(atom, Atom::Trips(_)).then(Formula::default));
        probe.loops.iter().flatten().fold(unmoved, |formula, &looped| {
            let Rolled { counter, factor, .. } = &self.loops[&(probe.site.function, looped)];
            let (iteration, counter) = (Atom::Iteration(looped), Formula::from(counter.clone()));
            rescaled(&formula, &iteration, *factor).map_or_else(
                || formula.with(&iteration, &Operator::Quotient.of_two(&counter, &(*factor).into())),
                |rescaled| rescaled.with(&iteration, &counter),
            )
        })
    }
}

impl Kept {
    fn absorbs(
        &mut self,
        copy: &Formula,
        home: (usize, Option<usize>),
        counter: Option<&Atom>,
        is_address: bool,
    ) -> bool {
        if home == self.home {
            let awaited = self.awaited.iter().position(|it| it == copy);
            return awaited.map(|index| self.awaited.remove(index)).is_some() || *copy == self.formula;
        }
        // The loop that only one of the two is in, or else the one that was split.
        let counters = [self.counter.as_ref(), counter].into_iter().flatten();
        let counters = counters.filter(|it| self.formula.has(it) || copy.has(it));
        let Some(counter) = counters.min_by_key(|it| self.formula.has(it) && copy.has(it)).cloned() else {
            return *copy == self.formula;
        };
        is_later(copy, &self.formula, &counter) || (is_address && self.absorbs_address(copy, &counter))
    }

    fn absorbs_address(&mut self, copy: &Formula, counter: &Atom) -> bool {
        let moving = if self.formula.has(counter) { &self.formula } else { copy };
        let Some(step) = moving.slope(counter) else { return false };
        let [ours, theirs] = [&self.formula, copy].map(|it| it.with(counter, &0.into()));
        let is_same_step =
            [&self.formula, copy].iter().all(|it| !it.has(counter) || it.slope(counter).as_ref() == Some(&step));
        if !is_same_step || !is_multiple(&(&theirs - &ours), &step) {
            return false;
        }
        // The copy that comes first has the first iteration, even if it was peeled off the loop.
        self.formula = &ours + &(&step * &counter.clone().into());
        self.counter = Some(counter.clone());
        true
    }
}

/// Whether `copy` is `first` some iterations later, or at one of them.
fn is_later(copy: &Formula, first: &Formula, counter: &Atom) -> bool {
    const MOST_UNROLLED: i64 = 16;
    let own = if copy.has(counter) { counter.clone().into() } else { Formula::default() };
    distance(copy, first, counter)
        .into_iter()
        .chain(0..MOST_UNROLLED)
        .any(|by| first.with(counter, &(&own + by)) == *copy)
}

/// The iterations between two formulas of one shape, by their constants.
fn distance(copy: &Formula, first: &Formula, counter: &Atom) -> Option<i64> {
    match (copy.as_applied(), first.as_applied()) {
        (Some((_, ours)), Some((_, theirs))) => ours.iter().zip(theirs).find_map(|it| distance(it.0, it.1, counter)),
        _ => copy.constant().checked_sub(first.constant())?.checked_div(first.slope(counter)?.as_constant()?),
    }
}

/// The formula of the iteration before, in terms of this one.
pub fn one_back(formula: &Formula, counter: &Atom) -> Option<Formula> {
    let own = Formula::from(counter.clone());
    let (power, stand_in) = (Atom::Apply(Operator::Power, [own.clone()].into()), Atom::Unknown(0));
    let halved = rescaled(&formula.with(&power, &stand_in.clone().into()), &stand_in, 2)?;
    Some(halved.with(counter, &(&own + -1)).with(&stand_in, &power.into()))
}

/// Whether `gap` is some number of steps that no position in the grid enters as a plain term.
fn is_multiple(gap: &Formula, step: &Formula) -> bool {
    let is_position = |term: (&[Atom], i64)| matches!(term.0, [Atom::Thread(_) | Atom::Block(_) | Atom::Counter(_)]);
    match (step.as_constant(), step.terms().next()) {
        (Some(step), _) => !gap.terms().any(is_position) && gap.exactly_over(step).is_some(),
        (None, Some((product, factor))) => step * (gap.coefficient(product) / factor) == *gap,
        (None, None) => false,
    }
}

/// The formula at `atom / factor`, if no fraction is left.
fn rescaled(formula: &Formula, atom: &Atom, factor: i64) -> Option<Formula> {
    let mut sum = Formula::default();
    for (product, coefficient) in formula.terms() {
        let mut term = Formula::from(coefficient);
        for part in product {
            term = match part {
                Atom::Apply(operator, operands) => {
                    &term * &operator.of(operands.iter().map(|it| rescaled(it, atom, factor)).collect::<Option<_>>()?)
                }
                _ if part == atom => &term.exactly_over(factor)? * &part.clone().into(),
                _ => &term * &part.clone().into(),
            };
        }
        sum = &sum + &term;
    }
    Some(sum)
}

/// One form for each chain of forms that go up in equal steps, if the chains are all as long.
fn progressions(forms: &[Formula], statement: &Statement, is_conditional: bool) -> Option<Vec<Formula>> {
    const MOST_STEPS: usize = 32;
    // A comparison moves by its operand.
    let test = forms[0].as_applied().filter(|it| it.0.is_condition() && it.1.len() == 1).map(|it| it.0);
    let inside = |form: &Formula| match test {
        Some(test) => form.as_applied().filter(|it| it.0 == test).map(|it| it.1[0].clone()),
        None => Some(form.clone()),
    };
    let values: Vec<_> = forms.iter().map(inside).collect::<Option<_>>()?;
    let known: BTreeSet<_> = values.iter().collect();
    let chains = |second: &Formula| {
        let step = second - &values[0];
        let heads: Vec<_> = values.iter().filter(|&value| !known.contains(&(value - &step))).collect();
        let length = values.len().checked_div(heads.len()).filter(|&it| it >= LEAST_PROGRESSION)?;
        let is_whole = |head: &&Formula| (1..length as i64).all(|by| known.contains(&(*head + &(&step * by))));
        let is_plain = length * heads.len() == values.len() && !step.any(&|atom| matches!(atom, Atom::Apply(..)));
        (is_plain && heads.iter().all(is_whole)).then_some((heads, step, length))
    };
    let candidates = values[1..].iter().take(MOST_STEPS).filter_map(chains);
    let (heads, step, length) = candidates.min_by_key(|(heads, ..)| heads.len())?;
    // A copy is known to be that of an iteration only if the compiler has neither dropped nor moved any.
    let range = statement.as_loop().and_then(|it| it.range.as_ref()).filter(|it| it.first.terms == it.last.terms);
    let trips = range.and_then(|it| it.first.constant.abs_diff(it.last.constant).checked_div(it.step?.unsigned_abs()));
    let is_complete = trips.map_or(!is_conditional, |steps| steps == length as u64 - 1);
    let position = |head: &Formula, by: usize| values.iter().position(|it| *it == head + &(&step * by as i64));
    let is_in_order = heads.iter().all(|head| (0..length).map(|by| position(head, by)).is_sorted());
    let (counter, heads, step) = match is_complete && is_in_order {
        true => (counter(statement), heads.into_iter().cloned().collect(), step),
        false => {
            let is_second = values[0].any(&|atom| matches!(atom, Atom::Name(_)));
            let name = if is_second { format!("copy@{}", statement.start.0) } else { "copy".to_owned() };
            let (back, step) = if step.terms().all(|it| it.1 < 0) { (length as i64 - 1, -&step) } else { (0, step) };
            (Atom::Name(name.into()), heads.into_iter().map(|head| head - &(&step * back)).collect::<Vec<_>>(), step)
        }
    };
    let moved = |head: &Formula| head + &(&step * &counter.clone().into());
    Some(heads.iter().map(moved).map(|value| test.map_or(value.clone(), |test| test.of(vec![value]))).collect())
}
