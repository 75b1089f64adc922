//! What the analysis needs of a function, whatever its arguments: its blocks, the cells that are live in each, and
//! where the lanes that a branch splits meet again.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{Cell, Cells};
use super::{Budget, TooLarge};
use crate::graph::{Dominators, Search, reversed};
use crate::{Body, Flow, Function, Space};

/// What it costs to hold a value at the start of a block. This bounds the memory.
const COST_OF_LIVE_CELL: usize = 25;
/// What it costs to walk through a block.
const COST_OF_BLOCK: usize = 15;
const MAX_LOOP_DEPTH: usize = 64;

pub(super) struct Layout<'a> {
    pub function: &'a Function,
    pub body: &'a Body,
    pub cells: Cells<'a>,
    pub flow: Flow,
    /// The last one is the virtual end.
    pub blocks: Vec<Range<usize>>,
    /// The blocks in reverse postorder, and the position of each in it.
    pub order: Vec<usize>,
    pub rank: Vec<usize>,
    /// At the start of each block.
    pub live: Vec<Vec<Cell>>,
    /// The function's own variables.
    pub spaces: FxHashMap<&'a str, Space>,
    predecessors: Vec<Vec<usize>>,
    dominators: Vec<Option<usize>>,
    /// The blocks that write each cell.
    writers: Vec<Vec<usize>>,
}

/// A block where lanes meet again, and the live cells that they may have set while they were apart.
pub(super) type Meeting = (usize, Vec<Cell>);

impl<'a> Layout<'a> {
    pub fn of(function: &'a Function, body: &'a Body, budget: &Budget) -> Result<Self, TooLarge> {
        let (flow, cells) = (Flow::of(body), Cells::of(function, body));
        if flow.loops().iter().any(|it| flow.loops_around(it.header).len() > MAX_LOOP_DEPTH) {
            return Err(TooLarge);
        }
        let end = body.instructions.len();
        let blocks: Vec<_> = flow.blocks().chain(std::iter::once(end..end)).collect();
        let predecessors = reversed(&flow.successors);
        let dominators = Dominators::of(0, &flow.successors, &predecessors).immediate;
        let order: Vec<_> = Search::from(0, &flow.successors).postorder.into_iter().rev().collect();
        let mut rank = vec![usize::MAX; blocks.len()];
        order.iter().enumerate().for_each(|(position, &block)| rank[block] = position);
        let own = function.results.iter().chain(&function.parameters).chain(&body.variables);
        let spaces = own.map(|variable| (&*variable.name, variable.space)).collect();
        let (live, writers) = (vec![Vec::new(); blocks.len()], vec![Vec::new(); cells.widths.len()]);
        let mut layout = Layout {
            function,
            body,
            cells,
            flow,
            blocks,
            order,
            rank,
            live,
            spaces,
            predecessors,
            dominators,
            writers,
        };
        layout.find_live_cells(budget)?;
        Ok(layout)
    }

    pub fn end(&self) -> usize {
        self.blocks.len() - 1
    }

    /// Walks back from the reads of each cell to its writes.
    fn find_live_cells(&mut self, budget: &Budget) -> Result<(), TooLarge> {
        let mut readers = vec![Vec::new(); self.writers.len()];
        for (block, range) in self.blocks.iter().enumerate() {
            for instruction in &self.body.instructions[range.clone()] {
                let (read, written) = (self.cells.read(instruction), self.cells.written(instruction));
                budget.spend(read.len() + written.len())?;
                let from_outside = read.into_iter().filter(|&cell| self.writers[cell].last() != Some(&block));
                from_outside.for_each(|cell| readers[cell].push(block));
                written.into_iter().for_each(|cell| self.writers[cell].push(block));
            }
        }
        for (_, cell) in self.function.results.iter().flat_map(|result| self.cells.of_parameter(result)) {
            readers[cell].push(self.end());
        }
        for (cell, mut pending) in readers.into_iter().enumerate() {
            self.writers[cell].dedup();
            while let Some(block) = pending.pop() {
                if self.live[block].last() != Some(&cell) {
                    budget.spend(COST_OF_LIVE_CELL + self.predecessors[block].len())?;
                    self.live[block].push(cell);
                    let passes = |from: &&usize| self.writers[cell].binary_search(from).is_err();
                    pending.extend(self.predecessors[block].iter().filter(passes));
                }
            }
        }
        Ok(())
    }

    /// The emulator joins lanes only at the branch's post-dominator. A GPU may also join them earlier: where two paths
    /// from the branch first meet, and where they leave a loop in different iterations.
    pub fn meetings(&self, branch: usize, budget: &Budget) -> Result<Vec<Meeting>, TooLarge> {
        let last = self.flow.post_dominators[branch].unwrap_or(self.end());
        let paths = Paths::from(branch, last, self, budget)?;
        let mut meetings = vec![self.meeting(last, &paths.labels.keys().copied().collect(), budget)?];
        for &join in &paths.joins {
            meetings.push(self.meeting(join, &self.after_dominator(join, budget)?, budget)?);
        }
        for around in self.flow.loops_around(self.blocks[branch].start) {
            let header = self.flow.block_of(self.flow.loops()[around].header);
            let Some(&staying) = paths.labels.get(&header) else { continue };
            budget.spend(COST_OF_BLOCK * paths.labels.len())?;
            let inside: FxHashSet<_> =
                paths.labels.keys().copied().filter(|&it| self.flow.is_in_loop(it, around)).collect();
            for &from in &inside {
                for &to in &self.flow.successors[from] {
                    if to != last && !inside.contains(&to) && paths.label(from, to) != Some(staying) {
                        meetings.push(self.meeting(to, &inside, budget)?);
                    }
                }
            }
        }
        Ok(meetings)
    }

    /// `apart` holds the blocks that lanes may have run without the others.
    fn meeting(&self, block: usize, apart: &FxHashSet<usize>, budget: &Budget) -> Result<Meeting, TooLarge> {
        budget.spend(self.live[block].iter().map(|&cell| self.writers[cell].len().min(apart.len())).sum())?;
        let is_set_apart = |cell: &Cell| match &self.writers[*cell] {
            few if few.len() < apart.len() => few.iter().any(|writer| apart.contains(writer)),
            many => apart.iter().any(|block| many.binary_search(block).is_ok()),
        };
        Ok((block, self.live[block].iter().copied().filter(is_set_apart).collect()))
    }

    /// The blocks between a block and its dominator. What they write would need a φ in SSA form.
    fn after_dominator(&self, block: usize, budget: &Budget) -> Result<FxHashSet<usize>, TooLarge> {
        let (mut between, mut pending) = (FxHashSet::default(), self.predecessors[block].clone());
        while let Some(earlier) = pending.pop() {
            budget.spend(COST_OF_BLOCK)?;
            if Some(earlier) != self.dominators[block] && between.insert(earlier) {
                pending.extend(&self.predecessors[earlier]);
            }
        }
        Ok(between)
    }
}

/// The blocks between a branch and its post-dominator.
struct Paths {
    branch: usize,
    /// For each: the successor of the branch, or the join, through which all paths to it came last.
    labels: FxHashMap<usize, usize>,
    joins: BTreeSet<usize>,
}

impl Paths {
    fn from(branch: usize, last: usize, layout: &Layout, budget: &Budget) -> Result<Paths, TooLarge> {
        let mut paths = Paths { branch, labels: FxHashMap::default(), joins: BTreeSet::new() };
        let next = |block: usize| layout.flow.successors[block].iter().filter(|&&to| to != last);
        let mut pending: BTreeSet<_> = next(branch).map(|&to| layout.rank[to]).collect();
        // After an early `return`, the paths reach to the end of the function, but nothing is to be found there.
        let needs_only_joins =
            layout.live[last].is_empty() && layout.flow.loops_around(layout.blocks[branch].start).is_empty();
        while let Some(block) = pending.pop_first().map(|rank| layout.order[rank]) {
            budget.spend(COST_OF_BLOCK + layout.predecessors[block].len())?;
            let mut arriving = layout.predecessors[block].iter().filter_map(|&from| paths.label(from, block));
            let first = arriving.next().expect("a block is pending after one of its predecessors");
            if arriving.any(|other| other != first) {
                paths.joins.insert(block);
            }
            if needs_only_joins && pending.is_empty() {
                break;
            }
            let label = if paths.joins.contains(&block) { block } else { first };
            if paths.labels.insert(block, label) != Some(label) {
                pending.extend(next(block).map(|&to| layout.rank[to]));
            }
        }
        Ok(paths)
    }

    /// That of an edge.
    fn label(&self, from: usize, to: usize) -> Option<usize> {
        if from == self.branch { Some(to) } else { self.labels.get(&from).copied() }
    }
}
