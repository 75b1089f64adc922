//! Finding statements and variables in a function.

use crate::{Extent, Function, Kind, Loop, Position, Statement, Storage, Value, Variable};

impl Function {
    /// The statements from the outermost down to the loop whose keyword is there. Column 0 means the first on the line.
    pub fn path_to_loop(&self, line: u32, column: u32) -> Option<Vec<&Statement>> {
        let is_there = |it: &Loop| it.keyword.0 == line && (column == 0 || it.keyword.1 == column);
        let mut path = Vec::new();
        descend(&self.body, &is_there, &mut path).then_some(path)
    }

    /// What `name` means at a position. Absent if this file does not declare it.
    pub fn variable(&self, name: &str, at: Position) -> Option<&Variable> {
        resolve(&self.variables, name, at)
    }
}

pub(crate) fn resolve<'a>(variables: &'a [Variable], name: &str, at: Position) -> Option<&'a Variable> {
    variables.iter().rev().find(|it| it.name == name && it.scope.contains(&at))
}

fn descend<'a>(list: &'a [Statement], is_there: &impl Fn(&Loop) -> bool, path: &mut Vec<&'a Statement>) -> bool {
    for statement in list {
        path.push(statement);
        if statement.as_loop().is_some_and(is_there) || statement.lists().iter().any(|it| descend(it, is_there, path)) {
            return true;
        }
        path.pop();
    }
    false
}

impl Statement {
    pub fn as_loop(&self) -> Option<&Loop> {
        match &self.kind {
            Kind::Loop(looped) => Some(looped),
            _ => None,
        }
    }

    /// For one that may not have been compiled.
    pub(crate) fn make_optional(&mut self) {
        self.uses.killed.clear();
        self.uses.stepped.clear();
    }

    /// Its body, or its arms.
    pub fn lists(&self) -> &[Vec<Statement>] {
        match &self.kind {
            Kind::Simple => &[],
            Kind::Loop(looped) => std::slice::from_ref(&looped.body),
            Kind::Branching(arms) => arms,
        }
    }

    /// Itself and all statements inside it, in the order of the text.
    pub fn walk(&self) -> Vec<&Statement> {
        std::iter::once(self).chain(self.lists().iter().flatten().flat_map(Statement::walk)).collect()
    }
}

impl Variable {
    pub(crate) fn scalar(name: &str, storage: Storage, value: Value, scope: Extent) -> Variable {
        let (dimensions, pointee_dimensions) = Default::default();
        Variable {
            spelled: String::new(),
            name: name.to_owned(),
            storage,
            value,
            dimensions,
            pointee_dimensions,
            is_sequence: false,
            is_constant: false,
            scope,
        }
    }

    pub(crate) fn is_variable(&self) -> bool {
        self.storage != Storage::Macro
    }
}
