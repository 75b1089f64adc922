//! The fixed point of one function, for given arguments.

use std::collections::{BTreeMap, BTreeSet};

use super::cells::Cell;
use super::claim::{Reason, Verdict};
use super::layout::Layout;
use super::program::{Entry, Passed, Program, receive};
use super::step::Step;
use super::threads::Threads;
use super::value::{Group, Value};
use super::{Findings, TooLarge};
use crate::Site;

/// At the start of a block.
struct State {
    threads: Threads,
    /// Those of [`Layout::live`].
    values: Vec<Value>,
}

pub(super) struct Solver<'s, 'a> {
    program: &'s mut Program<'a>,
    layout: &'s Layout<'a>,
    function: usize,
    states: Vec<Option<State>>,
    /// Blocks, by their rank.
    pending: BTreeSet<usize>,
    /// The blocks that end in a divergent branch.
    splits: BTreeSet<usize>,
    /// For each block where split lanes meet: the cells that they set apart, and the branch that split them.
    meetings: BTreeMap<usize, BTreeMap<Cell, Site>>,
    /// Of every cell, in the block at hand. Those that are not live hold leftovers.
    values: Vec<Value>,
    /// A later visit of a block overwrites what an earlier one found.
    findings: Findings,
}

impl<'s, 'a> Solver<'s, 'a> {
    /// Returns the findings and the function's results.
    pub fn solve(
        program: &'s mut Program<'a>,
        layout: &'s Layout<'a>,
        function: usize,
        entry: &Entry,
    ) -> Result<(Findings, Vec<Passed>), TooLarge> {
        program.budget.spend(layout.cells.widths.len() + layout.blocks.len())?;
        let mut values = vec![Value::from(Reason::Uninitialised); layout.cells.widths.len()];
        for (index, parameter) in layout.function.parameters.iter().enumerate() {
            for (piece, cell) in layout.cells.of_parameter(parameter) {
                values[cell] = receive(entry.arguments.get(index), piece);
            }
        }
        let states = layout.blocks.iter().map(|_| None).collect();
        let (pending, splits, meetings, findings) = Default::default();
        let mut solver = Solver { program, layout, function, states, pending, splits, meetings, values, findings };
        solver.flow_to(0, entry.threads)?;
        while let Some(rank) = solver.pending.pop_first() {
            solver.visit(layout.order[rank])?;
        }
        let results = solver.results();
        Ok((solver.findings, results))
    }

    fn results(&mut self) -> Vec<Passed> {
        if self.enter(self.layout.end()).is_none() {
            return Vec::new();
        }
        let pieces = self.layout.function.results.iter().map(|result| self.layout.cells.of_parameter(result));
        pieces.map(|it| it.into_iter().map(|(piece, cell)| (piece, self.values[cell].clone())).collect()).collect()
    }

    /// Loads the block's state, and returns the threads that reach it.
    fn enter(&mut self, block: usize) -> Option<Threads> {
        let state = self.states[block].as_ref()?;
        for (&cell, value) in self.layout.live[block].iter().zip(&state.values) {
            self.values[cell] = value.clone();
        }
        let Some(set_apart) = self.meetings.get(&block) else { return Some(state.threads) };
        for (&cell, &branch) in set_apart {
            self.values[cell] = self.values[cell].mixed(Reason::Paths(branch));
        }
        Some(state.threads.in_any_company())
    }

    fn visit(&mut self, block: usize) -> Result<(), TooLarge> {
        let (layout, function) = (self.layout, self.function);
        let (Some(threads), Some(last)) = (self.enter(block), layout.blocks[block].clone().last()) else {
            return Ok(());
        };
        for instruction in layout.blocks[block].clone() {
            let (site, group) = (Site { function, instruction }, Group { block: self.program.block, threads });
            let (values, findings) = (&mut self.values, &mut self.findings);
            Step { layout, site, instruction: &layout.body.instructions[instruction], group, values }
                .execute(self.program, findings)?;
        }
        let site = Site { function, instruction: last };
        let is_divergent = matches!(self.findings.branches.get(&site), Some(Verdict::Divergent(_)));
        if is_divergent && layout.flow.successors[block].len() > 1 && self.splits.insert(block) {
            self.split(block, site)?;
        }
        self.leave(block, threads)
    }

    fn split(&mut self, block: usize, branch: Site) -> Result<(), TooLarge> {
        for (meeting, cells) in self.layout.meetings(block, self.program.budget)? {
            let set_apart = self.meetings.entry(meeting).or_default();
            for cell in cells {
                set_apart.entry(cell).or_insert(branch);
            }
            if self.states[meeting].is_some() {
                self.pending.insert(self.layout.rank[meeting]);
            }
        }
        Ok(())
    }

    fn leave(&mut self, block: usize, threads: Threads) -> Result<(), TooLarge> {
        let (layout, successors) = (self.layout, &self.layout.flow.successors[block]);
        let last = &layout.body.instructions[layout.blocks[block].end - 1];
        let Some(guard) = last.guard.filter(|_| last.opcode != "brx" && successors.len() == 2) else {
            return successors.iter().try_for_each(|&next| self.flow_to(next, threads));
        };
        let sides = self.program.block.sides_of(&self.values[guard.predicate.0 as Cell]);
        for &next in successors {
            let is_taken = next != block + 1;
            self.flow_to(next, threads & sides[usize::from(is_taken != guard.is_negated)])?;
        }
        Ok(())
    }

    fn flow_to(&mut self, block: usize, threads: Threads) -> Result<(), TooLarge> {
        let live = &self.layout.live[block];
        self.program.budget.spend(1 + live.len())?;
        let mut has_changed = true;
        match &mut self.states[block] {
            _ if threads.is_empty() => return Ok(()),
            None => {
                let values = live.iter().map(|&cell| self.values[cell].clone()).collect();
                self.states[block] = Some(State { threads, values });
            }
            Some(state) => {
                let threads = state.threads.or_else(threads);
                has_changed = std::mem::replace(&mut state.threads, threads) != threads;
                for (&cell, old) in
                    live.iter().zip(&mut state.values).filter(|(cell, old)| self.values[**cell] != **old)
                {
                    let new = self.program.block.either(old, &self.values[cell], self.layout.cells.widths[cell]);
                    has_changed |= new != *old;
                    *old = new;
                }
            }
        }
        if has_changed {
            self.pending.insert(self.layout.rank[block]);
        }
        Ok(())
    }
}
