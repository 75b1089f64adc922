//! Splits a file into program units, and reads their declarations.

use std::collections::BTreeSet;
use std::ops::Range;

use super::declaration::{self, type_prefix};
use super::{Line, split_name};
use crate::effects::Definitions;
use crate::text::{Text, parenthesised, words};
use crate::{Construct, Extent, Storage, Value, Variable};

pub(super) struct Unit {
    pub name: String,
    pub extent: Extent,
    /// Its executable statements.
    pub body: Range<usize>,
    parent: Option<usize>,
    pub variables: Vec<Variable>,
    /// Its arguments, in order.
    pub arguments: Vec<String>,
    /// The arguments that it promises not to change.
    pub unchanged: BTreeSet<String>,
    /// The variables that are targets, or share their storage.
    pub aliased: BTreeSet<String>,
    /// Each member of a common block, with the name of the block.
    pub common: Vec<(String, String)>,
    pub has_imports: bool,
    /// A bare `save` keeps all its variables.
    pub saves_all: bool,
    pub is_pure: bool,
    is_module: bool,
    part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Declarations,
    Statements,
    Procedures,
}

pub(super) fn outline(lines: &[Line], text: &Text) -> (Vec<Unit>, Definitions) {
    let mut units: Vec<Unit> = Vec::new();
    let mut current: Option<usize> = None;
    // The depth of interface blocks and type definitions, whose insides are not the unit's own.
    let mut skipping = 0;
    for (index, line) in lines.iter().enumerate() {
        let code = line.keywords();
        let opens = code.starts_with("interface") || code == "abstractinterface" || is_type_definition(code);
        let closes = ["endinterface", "endtype", "endenum"].iter().any(|it| code.starts_with(it));
        if skipping > 0 || opens {
            skipping += i32::from(opens) - i32::from(closes);
            continue;
        }
        let extent = text.extent(&line.span);
        if current.is_none_or(|it| units[it].part == Part::Procedures && !is_end(code)) {
            let mut unit = Unit::new(extent.clone(), current);
            unit.has_imports = current.is_some_and(|it| units[it].has_imports);
            let is_heading = unit.read_heading(code);
            current = Some(units.len());
            units.push(unit);
            if is_heading {
                continue;
            }
        }
        let Some(unit) = current.map(|it| &mut units[it]) else { continue };
        unit.extent = *unit.extent.start()..=*extent.end();
        if is_end(code) {
            current = unit.parent;
        } else if code == "contains" {
            unit.part = Part::Procedures;
        } else if unit.part == Part::Statements {
            unit.body.end = index + 1;
        } else if !declaration::read(code, unit) && !unit.is_statement_function(&line.code) {
            (unit.part, unit.body) = (Part::Statements, index..index + 1);
        }
    }
    let mut definitions = Definitions::default();
    for unit in &mut units {
        unit.finish();
        let changes = unit.arguments.iter().map(|name| !unit.unchanged.contains(name));
        definitions.changes.insert(unit.name.clone(), changes.collect());
    }
    (units, definitions)
}

fn is_type_definition(code: &str) -> bool {
    code.starts_with("enum,")
        || code.strip_prefix("type").is_some_and(|it| !it.starts_with('(') && !it.starts_with("is("))
}

fn is_end(code: &str) -> bool {
    let kinds = ["program", "module", "submodule", "subroutine", "function", "procedure", "blockdata"];
    code.strip_prefix("end").is_some_and(|rest| rest.is_empty() || kinds.iter().any(|kind| rest.starts_with(kind)))
}

impl Unit {
    pub fn new(extent: Extent, parent: Option<usize>) -> Unit {
        Unit {
            name: "main".to_owned(),
            extent,
            body: 0..0,
            parent,
            variables: Vec::new(),
            arguments: Vec::new(),
            unchanged: BTreeSet::new(),
            aliased: BTreeSet::new(),
            common: Vec::new(),
            has_imports: false,
            saves_all: false,
            is_pure: false,
            is_module: false,
            part: Part::Declarations,
        }
    }

    /// False for the first statement of a main program that has no heading.
    fn read_heading(&mut self, code: &str) -> bool {
        let modules = ["module", "submodule", "blockdata"].into_iter().filter(|_| self.parent.is_none());
        if let Some(name) = modules.chain(["program", "moduleprocedure"]).find_map(|it| code.strip_prefix(it)) {
            self.is_module = self.parent.is_none() && !code.starts_with("program");
            self.has_imports |= code.starts_with("submodule");
            self.name = name.to_owned();
            return true;
        }
        let (mut rest, mut value) = (code, None);
        loop {
            let prefixes = ["pure", "impure", "elemental", "recursive", "non_recursive", "module"];
            if let Some(next) = prefixes.iter().find_map(|it| rest.strip_prefix(it)) {
                self.is_pure |= rest.starts_with("pure") || rest.starts_with("elemental");
                rest = next;
            } else if let Some((found, next)) = type_prefix(rest) {
                (value, rest) = (Some(found), next);
            } else {
                break;
            }
        }
        let Some(signature) = rest.strip_prefix("subroutine").or(rest.strip_prefix("function")) else { return false };
        let (name, tail) = split_name(signature);
        let (arguments, tail) = parenthesised(tail).unwrap_or_default();
        self.name = name.to_owned();
        self.arguments = arguments.split(',').filter(|it| !it.is_empty()).map(str::to_owned).collect();
        for argument in self.arguments.clone() {
            self.variable(&argument).storage = Storage::Reference;
        }
        if rest.starts_with("function") {
            let result = self.variable(tail.split_once("result(").map_or(name, |(_, it)| split_name(it).0));
            (result.storage, result.value) = (Storage::Reference, value.unwrap_or(result.value));
        }
        true
    }

    /// Declares it if need be.
    pub fn variable(&mut self, name: &str) -> &mut Variable {
        let index = self.variables.iter().position(|it| it.name == name).unwrap_or_else(|| {
            self.variables.push(implicit(name, self.extent.clone()));
            self.variables.len() - 1
        });
        &mut self.variables[index]
    }

    /// `f(x) = ...` before the statements, where `f` is known to be no array.
    fn is_statement_function(&self, code: &str) -> bool {
        let (name, rest) = split_name(code);
        let is_scalar = |it: &Variable| it.dimensions.is_empty() && it.value != Value::Record;
        super::assignment(code).is_some()
            && rest.starts_with('(')
            && self.variables.iter().find(|it| it.name == name).is_some_and(is_scalar)
    }

    fn finish(&mut self) {
        for variable in &mut self.variables {
            variable.scope = self.extent.clone();
            if variable.storage == Storage::Automatic && (self.is_module || self.saves_all) {
                variable.storage = Storage::Static;
            }
        }
    }

    /// Adds those of `names` that can only be local variables with the type that their first letter gives.
    pub fn declare_implicit<'a>(&self, names: impl Iterator<Item = &'a String>, variables: &mut Vec<Variable>) {
        for name in names.filter(|_| !self.has_imports && !self.saves_all && self.part != Part::Procedures) {
            if variables.iter().all(|it| it.name != *name) {
                variables.push(implicit(name, self.extent.clone()));
            }
        }
    }
}

fn implicit(name: &str, scope: Extent) -> Variable {
    let value = if name.starts_with(|it| ('i'..='n').contains(&it)) { Value::Integer } else { Value::Real };
    Variable::scalar(name, Storage::Automatic, value, scope)
}

/// Those of the file's modules, of the unit's hosts and of the unit. One that a host shares with a procedure inside
/// it counts as static, since any call may use it.
pub(super) fn visible_variables(units: &[Unit], number: usize, lines: &[Line]) -> Vec<Variable> {
    let unit = &units[number];
    let hosts: Vec<usize> = std::iter::successors(unit.parent, |&it| units[it].parent).collect();
    let modules = units[..number].iter().filter(|it| it.is_module && unit.has_imports);
    let mut variables = Vec::new();
    for variable in modules.chain(hosts.iter().rev().map(|&it| &units[it])).flat_map(|it| &it.variables) {
        let storage = if variable.storage == Storage::Macro { Storage::Macro } else { Storage::Static };
        variables.push(Variable { storage, scope: unit.extent.clone(), ..variable.clone() });
    }
    let mut shared = BTreeSet::new();
    for inner in units.iter().filter(|it| it.parent == Some(number)) {
        let names = lines[inner.body.clone()].iter().flat_map(|line| {
            let counter = line.keywords().strip_prefix("do").map(|it| it.trim_start_matches(char::is_numeric));
            words(&line.code).chain(counter.map(|it| split_name(it).0))
        });
        shared.extend(names.filter(|name| inner.variables.iter().all(|it| it.name != *name)));
    }
    for variable in &unit.variables {
        let is_shared = variable.storage == Storage::Automatic && shared.contains(&*variable.name);
        variables
            .push(Variable { storage: if is_shared { Storage::Static } else { variable.storage }, ..variable.clone() });
    }
    variables
}

/// The `threadprivate` directives, with the members of each common block that they name.
pub(super) fn expand_blocks(units: &[Unit], constructs: &[Construct]) -> Vec<Construct> {
    let mut expanded: Vec<Construct> = constructs.iter().filter(|it| it.name() == "threadprivate").cloned().collect();
    for items in expanded.iter_mut().map(|it| &mut it.clauses[0].items) {
        let members = units.iter().flat_map(|it| &it.common).filter(|(_, block)| items.contains(&format!("/{block}/")));
        items.extend(members.map(|(name, _)| name.clone()).collect::<Vec<_>>());
    }
    expanded
}
