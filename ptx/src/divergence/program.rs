//! Follows calls. A function is analysed once for each different entry, up to a limit. Past it, and for recursive and
//! indirect calls, it is analysed once with nothing known of its arguments.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cells::Piece;
use super::claim::Reason;
use super::layout::Layout;
use super::solver::Solver;
use super::threads::{Block, Threads};
use super::value::Value;
use super::{Budget, Findings, TooLarge, waiting};
use crate::{Initial, Module, Operand};

const MAX_ENTRIES_PER_FUNCTION: usize = 24;
const MAX_CALL_DEPTH: usize = 48;

/// An argument or a result.
pub(super) type Passed = Vec<(Piece, Value)>;

/// The receiver may read fewer bits than were passed.
pub(super) fn receive(passed: Option<&Passed>, (offset, width): Piece) -> Value {
    let found = passed.into_iter().flatten().find(|((start, bits), _)| *start == offset && *bits >= width);
    found.map_or(Reason::Call.into(), |(_, value)| value.clone().truncated(width))
}

#[derive(PartialEq)]
pub(super) struct Entry {
    pub threads: Threads,
    pub arguments: Vec<Passed>,
}

pub(super) struct Program<'a> {
    pub block: &'a Block,
    pub budget: &'a Budget,
    /// See [`waiting`].
    pub is_scattered: bool,
    module: &'a Module,
    by_name: FxHashMap<&'a str, usize>,
    layouts: FxHashMap<usize, Rc<Layout<'a>>>,
    /// Each function's entries so far, with their results.
    solved: FxHashMap<usize, Vec<(Entry, Vec<Passed>)>>,
    callers: Vec<usize>,
    /// The functions to analyse with nothing known.
    roots: Vec<usize>,
    has_indirect_calls: bool,
    findings: Findings,
}

impl<'a> Program<'a> {
    pub fn analyse(
        module: &'a Module,
        root: usize,
        block: &'a Block,
        budget: &'a Budget,
    ) -> Result<Findings, TooLarge> {
        let by_name = module.functions.iter().enumerate().map(|(index, it)| (&*it.name, index)).collect();
        let (layouts, solved, callers, roots, findings) = Default::default();
        let (is_scattered, has_indirect_calls) = (false, false);
        let mut program = Program {
            block,
            budget,
            is_scattered,
            module,
            by_name,
            layouts,
            solved,
            callers,
            roots,
            has_indirect_calls,
            findings,
        };
        program.solve_from(root)?;
        if waiting::can_scatter(&program.layouts, &program.findings) {
            (program.solved, program.findings, program.has_indirect_calls) = Default::default();
            program.is_scattered = true;
            program.solve_from(root)?;
        }
        Ok(program.findings)
    }

    fn solve_from(&mut self, root: usize) -> Result<(), TooLarge> {
        let mut done = BTreeSet::new();
        self.roots.push(root);
        while let Some(root) = self.roots.pop() {
            if done.insert(root) {
                self.solve(root, &Entry { threads: self.block.all, arguments: Vec::new() })?;
            }
        }
        Ok(())
    }

    /// Returns the results that are known.
    pub fn call(&mut self, callee: &Operand, entry: Entry) -> Result<Vec<Passed>, TooLarge> {
        let Operand::Symbol(name, _) = callee else {
            if !std::mem::replace(&mut self.has_indirect_calls, true) {
                self.roots.extend(self.address_taken());
            }
            return Ok(Vec::new());
        };
        let Some(&function) = self.by_name.get(&**name) else { return Ok(Vec::new()) };
        let solved = self.solved.entry(function).or_default();
        if let Some((_, results)) = solved.iter().find(|(earlier, _)| *earlier == entry) {
            return Ok(results.clone());
        }
        let is_too_deep = self.callers.len() == MAX_CALL_DEPTH || self.callers.contains(&function);
        if is_too_deep || solved.len() == MAX_ENTRIES_PER_FUNCTION {
            self.roots.push(function);
            return Ok(Vec::new());
        }
        let results = self.solve(function, &entry)?;
        self.solved.entry(function).or_default().push((entry, results.clone()));
        Ok(results)
    }

    fn solve(&mut self, index: usize, entry: &Entry) -> Result<Vec<Passed>, TooLarge> {
        let function = &self.module.functions[index];
        let Some(body) = &function.body else { return Ok(Vec::new()) };
        if !self.layouts.contains_key(&index) {
            self.layouts.insert(index, Rc::new(Layout::of(function, body, self.budget)?));
        }
        let layout = self.layouts[&index].clone();
        self.callers.push(index);
        let (findings, results) = Solver::solve(self, &layout, index, entry)?;
        self.callers.pop();
        self.findings.merge(findings);
        Ok(results)
    }

    /// The device functions that an indirect call may reach.
    fn address_taken(&self) -> BTreeSet<usize> {
        let mut taken = BTreeSet::new();
        let mut note = |name: &str| taken.extend(self.by_name.get(name).copied());
        let bodies = || self.module.functions.iter().filter_map(|function| function.body.as_ref());
        let variables = self.module.variables.iter().chain(bodies().flat_map(|body| &body.variables));
        for initial in variables.flat_map(|variable| &variable.initial) {
            if let Initial::Address { name, .. } = initial {
                note(name);
            }
        }
        for instruction in bodies().flat_map(|body| &body.instructions) {
            let is_callee = |operand: &&Operand| instruction.opcode == "call" && matches!(operand, Operand::Symbol(..));
            for operand in instruction.operands.iter().filter(|operand| !is_callee(operand)) {
                operand.walk(&mut |operand| {
                    if let Operand::Symbol(name, _) = operand {
                        note(name);
                    }
                });
            }
        }
        taken.retain(|&function| !self.module.functions[function].is_kernel);
        taken
    }
}
