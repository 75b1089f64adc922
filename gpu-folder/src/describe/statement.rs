//! What the source says at the place of an instruction.

use std::rc::Rc;

use fold_profile::SourceLine;
use fold_source::{Files, Function, Kind, Position, Reference, Statement, Variable};

pub struct Spot {
    pub function: Rc<Function>,
    pub position: Position,
}

impl Spot {
    pub fn of(files: &Files, at: &SourceLine) -> Option<Spot> {
        Some(Spot { function: files.function_at(at)?, position: (at.line, at.column) })
    }

    /// The statements around it, outermost first.
    pub fn path(&self) -> Vec<&Statement> {
        let inside = |list| holder(list, self.position);
        std::iter::successors(inside(&self.function.body), |outer| outer.lists().iter().find_map(|it| inside(it)))
            .collect()
    }

    pub fn statement(&self) -> Option<&Statement> {
        self.path().pop()
    }

    /// The arms of the `if` in whose header it is, unless its line holds an `else` or another test: nvcc marks only
    /// lines.
    pub fn arms(&self) -> Option<&[Vec<Statement>]> {
        fn tests_on(line: u32, list: &[Statement]) -> usize {
            let around = list.iter().filter(|it| (it.start.0..=it.end.0).contains(&line));
            let own = |it: &Statement| usize::from(it.start.0 == line && matches!(it.kind, Kind::Branching(_)));
            around.map(|it| own(it) + it.lists().iter().map(|list| tests_on(line, list)).sum::<usize>()).sum()
        }
        let statement = self.statement().filter(|it| it.text.starts_with("if"))?;
        let Kind::Branching(arms) = &statement.kind else { return None };
        let has_else_here = arms.get(1).and_then(|arm| arm.first()).is_some_and(|it| it.start.0 == self.position.0);
        (tests_on(self.position.0, &self.function.body) <= 1 && !has_else_here).then_some(arms)
    }

    /// The loop in whose header it is.
    pub fn own_loop(&self) -> Option<&Statement> {
        self.statement().filter(|statement| matches!(statement.kind, Kind::Loop(_)))
    }

    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.function.variable(name, self.position)
    }

    /// The uses of an array in its statement, without those in the statements inside that.
    pub fn references(&self, array: &str) -> Vec<&Reference> {
        let Some(statement) = self.statement() else { return Vec::new() };
        let is_own = |it: &&Reference| statement.lists().iter().all(|list| holder(list, it.start).is_none());
        statement.uses.references.iter().filter(|it| it.array == array).filter(is_own).collect()
    }
}

pub fn holder(list: &[Statement], position: Position) -> Option<&Statement> {
    list.iter().find(|statement| (statement.start..=statement.end).contains(&position))
}
