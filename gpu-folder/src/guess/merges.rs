//! Closed forms for the values that meet at a join or go round a loop.
//!
//! A register that starts as `a` and ends each iteration as `itself + d` is `a + d*n`. One that is doubled or halved
//! is `a << n` or `a >> n`. After the loop, `n` gives way to the loop's trips, so that a value which may have skipped
//! the loop has the same formula by both paths: this is what lets the remainder of an unrolled loop keep its form.

use std::rc::Rc;

use fold_ptx::Flow;

use super::LARGEST_FORMULA;
use crate::formula::{Atom, Formula, Operator};

/// Bounds the stack.
const DEEPEST: usize = 48;

struct Merge {
    position: usize,
    /// What arrives from outside the loop, or by each path of a join.
    inputs: Vec<Rc<Formula>>,
    looped: Option<usize>,
    /// What each path round the loop brings back.
    returns: Vec<Formula>,
    state: State,
}

enum State {
    Waiting,
    Resolving,
    /// It may still name merges that were being resolved.
    Resolved(Formula),
}

pub struct Merges<'a> {
    flow: &'a Flow,
    merges: Vec<Merge>,
    unknowns: usize,
}

impl<'a> Merges<'a> {
    pub fn new(flow: &'a Flow) -> Self {
        Merges { flow, merges: Vec::new(), unknowns: 0 }
    }

    pub fn unknown(&mut self) -> Formula {
        self.unknowns += 1;
        Atom::Unknown(self.unknowns).into()
    }

    pub fn join(&mut self, position: usize, inputs: Vec<Rc<Formula>>) -> Formula {
        self.merges.push(Merge { position, inputs, looped: None, returns: Vec::new(), state: State::Waiting });
        Atom::Merge(self.merges.len() - 1).into()
    }

    pub fn open(&mut self, looped: usize, first: Rc<Formula>) -> (usize, Formula) {
        let (id, formula) = (self.merges.len(), self.join(self.flow.loops()[looped].header, vec![first]));
        self.merges[id].looped = Some(looped);
        (id, formula)
    }

    pub fn close(&mut self, id: usize, next: Formula) {
        self.merges[id].returns.push(next);
    }

    /// `formula` without merges, and in the loops around `position` alone.
    pub fn seen_from(&mut self, position: usize, formula: &Formula) -> Formula {
        self.resolved(position, formula, 0).with_remainders()
    }

    fn resolved(&mut self, position: usize, formula: &Formula, depth: usize) -> Formula {
        let formula = self.without_merges(formula, depth);
        let around = self.flow.loops_around(position);
        formula.replaced(&mut |atom| match atom {
            Atom::Iteration(looped) if !around.contains(looped) => Some(&Formula::from(Atom::Trips(*looped)) + -1),
            _ => None,
        })
    }

    fn without_merges(&mut self, formula: &Formula, depth: usize) -> Formula {
        // A high power of a sum would be multiplied out before its size could be seen.
        let is_small = formula.terms().all(|term| term.0.len() <= 4) && depth < DEEPEST;
        let mut value = |atom: &Atom| match atom {
            Atom::Merge(id) => self.value(*id, depth + 1),
            _ => None,
        };
        let result = is_small.then(|| formula.replaced(&mut value));
        result.filter(|it| it.size() <= LARGEST_FORMULA).unwrap_or_else(|| self.unknown())
    }

    fn value(&mut self, id: usize, depth: usize) -> Option<Formula> {
        let value = match std::mem::replace(&mut self.merges[id].state, State::Resolving) {
            State::Resolving => return None,
            State::Resolved(value) => self.without_merges(&value, depth),
            State::Waiting => {
                let Merge { position, looped, .. } = self.merges[id];
                let inputs = std::mem::take(&mut self.merges[id].inputs);
                let inputs: Vec<_> = inputs.iter().map(|it| self.resolved(position, it, depth)).collect();
                let returns = std::mem::take(&mut self.merges[id].returns);
                let returns: Vec<_> = returns.iter().map(|it| self.resolved(position, it, depth)).collect();
                let first = self.joined(&inputs);
                match looped.filter(|_| !returns.is_empty()) {
                    Some(looped) => {
                        let next = self.joined(&returns);
                        self.evolved(id, looped, &first, &next)
                    }
                    None => first,
                }
            }
        };
        self.merges[id].state = State::Resolved(value.clone());
        Some(value)
    }

    fn joined(&mut self, inputs: &[Formula]) -> Formula {
        let parts: Vec<_> = inputs.iter().map(|it| it.split_by(|atom| matches!(atom, Atom::Trips(_)))).collect();
        if parts.iter().all(|part| part.1 == parts[0].1) {
            let mut terms: Vec<_> = parts.iter().flat_map(|part| part.0.terms()).collect();
            terms.sort();
            terms.dedup_by(|one, other| one.0 == other.0);
            return &parts[0].1 + &Formula::sum(terms.into_iter().map(|term| (term.0.to_vec(), term.1)));
        }
        // What they share often names the array.
        let common = inputs[0].split(|product, factor| inputs.iter().all(|it| it.coefficient(product) == factor)).0;
        &common + &self.unknown()
    }

    fn evolved(&mut self, id: usize, looped: usize, first: &Formula, next: &Formula) -> Formula {
        let (own, iteration) = (Atom::Merge(id), Formula::from(Atom::Iteration(looped)));
        let changes = |atom: &Atom| match atom {
            Atom::Merge(other) => self.merges[*other].looped.is_none_or(|it| it == looped),
            Atom::Iteration(other) => *other == looped,
            _ => matches!(atom, Atom::Trips(_) | Atom::Unknown(_)),
        };
        let scale = |factor: i64| {
            (factor > 1 && factor.count_ones() == 1)
                .then(|| Operator::Power.of(vec![&iteration * i64::from(factor.trailing_zeros())]))
        };
        let (itself, factor) = (Formula::from(own.clone()), next.coefficient(std::slice::from_ref(&own)));
        let step = next - &itself;
        let closed = match next.as_applied() {
            _ if !step.any(&changes) => Some(first + &(&step * &iteration)),
            Some((Operator::Quotient, [value, divisor])) if *value == itself => {
                divisor.as_constant().and_then(scale).map(|scale| Operator::Quotient.of_two(first, &scale))
            }
            _ if *next == &itself * factor => scale(factor).map(|scale| first * &scale),
            // It trails another value by one iteration.
            _ if !next.any(&|it| matches!(it, Atom::Merge(_))) => {
                let trailing = next.with(&Atom::Iteration(looped), &(&iteration + -1));
                Some(trailing).filter(|it| it.with(&Atom::Iteration(looped), &0.into()) == *first)
            }
            _ => None,
        };
        closed.unwrap_or_else(|| if factor == 1 { first + &self.unknown() } else { self.unknown() })
    }
}
