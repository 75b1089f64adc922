//! Declarations: the variables that they make, and what their initial values do.

use std::collections::HashMap;

use tree_sitter::Node;

use super::{Lowering, children};
use crate::effects::{Mode, origin};
use crate::flow::Flow;
use crate::text::{Text, words};
use crate::{Extent, Storage, Value, Variable};

/// The part of a declaration that is about one name.
#[derive(Default)]
pub(super) struct Declarator {
    pub name: String,
    pub dimensions: Vec<String>,
    /// It, or each of its elements, is a pointer.
    pub is_pointer: bool,
    pub is_function: bool,
    is_reference: bool,
}

fn inner(declarator: Node) -> Option<Node> {
    match declarator.kind() {
        "reference_declarator" | "parenthesized_declarator" => children(declarator).pop(),
        "attributed_declarator" => declarator.named_child(0),
        _ => declarator.child_by_field_name("declarator"),
    }
}

impl Declarator {
    /// What stands nearest to the name decides what it is, so the outer parts are overruled on the way in.
    pub fn read(node: Node, text: &Text) -> Option<Declarator> {
        let mut it = Declarator::default();
        for part in std::iter::successors(Some(node), |part| inner(*part)) {
            match part.kind() {
                "pointer_declarator" => it = Declarator { is_pointer: true, ..Declarator::default() },
                "function_declarator" => it = Declarator { is_function: true, ..Declarator::default() },
                "reference_declarator" => it.is_reference = true,
                "array_declarator" => {
                    let size = part.child_by_field_name("size");
                    it.dimensions.insert(0, size.map_or_else(String::new, |size| text.one_line(size.byte_range())));
                }
                _ if inner(part).is_some() => {}
                kind if kind.starts_with("abstract") => return None,
                _ => it.name = text.one_line(part.byte_range()),
            }
        }
        Some(it)
    }

    pub fn variable(self, storage: Storage, value: Value, scope: Extent) -> Variable {
        let storage = if self.is_reference { Storage::Reference } else { storage };
        let value = if self.is_pointer { Value::Pointer } else { value };
        Variable { dimensions: self.dimensions, ..Variable::scalar(&self.name, storage, value, scope) }
    }
}

pub(super) fn declarators(declaration: Node) -> Vec<Node> {
    declaration.children_by_field_name("declarator", &mut declaration.walk()).collect()
}

pub(super) fn parameter_list(declarator: Node) -> Option<Node> {
    let parts = std::iter::successors(Some(declarator), |part| inner(*part));
    parts.filter_map(|part| part.child_by_field_name("parameters")).last()
}

/// Absent if no keyword says.
pub(super) fn storage(declaration: Node, text: &Text) -> Option<Storage> {
    let specifiers = text.slice(declaration.start_byte()..declarators(declaration).first()?.start_byte());
    let has = |keywords: &[&str]| words(&specifiers).any(|word| keywords.contains(&word));
    if has(&["thread_local", "_Thread_local", "__thread"]) {
        return Some(Storage::Thread);
    }
    has(&["static", "extern"]).then_some(Storage::Static)
}

pub(super) fn declared_value(declaration: Node, text: &Text, types: &HashMap<String, Value>) -> Value {
    declaration
        .child_by_field_name("type")
        .map_or(Value::Unknown, |it| value_of_type(&text.slice(it.byte_range()), types))
}

pub(super) fn value_of_type(spelling: &str, types: &HashMap<String, Value>) -> Value {
    let has = |keywords: &[&str]| words(spelling).any(|word| keywords.contains(&word));
    let is_sized_integer = |word: &str| word.trim_start_matches('u').starts_with("int") && word.ends_with("_t");
    if has(&["struct", "union", "class", "string", "ifstream", "istream", "istringstream"]) || spelling.ends_with('>') {
        Value::Record
    } else if spelling.contains('<') {
        Value::Unknown
    } else if spelling.ends_with('*') {
        Value::Pointer
    } else if has(&["float", "double"]) {
        Value::Real
    } else if has(&["bool", "_Bool"]) {
        Value::Logical
    } else if has(&["int", "long", "short", "char", "unsigned", "signed", "size_t", "ssize_t", "ptrdiff_t"])
        || words(spelling).any(is_sized_integer)
    {
        Value::Integer
    } else {
        types.get(spelling).copied().unwrap_or(Value::Unknown)
    }
}

impl Lowering<'_> {
    /// Declares those of a function or lambda, in either style. One that is written as an array is a pointer.
    pub(super) fn parameters(&mut self, function: Node) -> Flow {
        let listed =
            function.child_by_field_name("declarator").and_then(parameter_list).map_or_else(Vec::new, children);
        let old_style = children(function).into_iter().filter(|child| child.kind() == "declaration");
        let first = self.scope.variables.len();
        let mut flow = Flow::default();
        for parameter in listed.into_iter().chain(old_style) {
            flow.declared.extend(self.declaration(parameter).declared);
        }
        for variable in self.scope.variables[first..].iter_mut().filter(|it| !it.dimensions.is_empty()) {
            variable.pointee_dimensions = std::mem::take(&mut variable.dimensions);
            variable.value = Value::Pointer;
        }
        flow
    }

    pub(super) fn declaration(&mut self, node: Node) -> Flow {
        let text = self.scope.text;
        let mut flow = Flow::default();
        let storage = storage(node, text).unwrap_or(Storage::Automatic);
        let value = declared_value(node, text, &self.file.outline.types);
        let all = declarators(node);
        let specifiers = text.one_line(node.start_byte()..all.first().map_or(node.end_byte(), Node::start_byte));
        for part in all {
            let Some(declarator) = Declarator::read(part, text) else { continue };
            let holder = if part.kind() == "init_declarator" { part } else { node };
            let initial = holder.child_by_field_name("value").filter(|_| storage == Storage::Automatic);
            let spelled = if holder == part { inner(part).unwrap_or(part) } else { part };
            if declarator.is_function {
                // `vector<int> v(n)` parses as a function with a parameter of type `n`.
                let arguments = parameter_list(part).map_or_else(String::new, |it| text.slice(it.byte_range()));
                let known = words(&arguments).filter(|name| self.scope.variable(name, part.start_byte()).is_some());
                known.for_each(|name| flow.read(name));
            }
            declarator.dimensions.iter().flat_map(|size| words(size)).for_each(|name| flow.read(name));
            if let Some(initial) = initial.map(|it| self.expression(it)) {
                let is_alias = declarator.is_reference && !words(&specifiers).any(|word| word == "const");
                self.scope.touch(&initial, if is_alias { Mode::Update } else { Mode::Read }, &mut flow);
                self.scope.keep(&initial, &mut flow);
                let referent = origin(&initial).0.filter(|_| declarator.is_reference && initial.path().is_some());
                flow.aliased.extend(referent.map(str::to_owned));
            }
            let decoration = text.one_line(spelled.byte_range()).replacen(&declarator.name, "", 1);
            let spelled_type = format!("{specifiers} {}", if declarator.is_function { "" } else { decoration.trim() });
            let scope = text.extent(&(node.start_byte()..self.block.end));
            let bindings =
                declarator.name.starts_with('[').then(|| words(&declarator.name).map(str::to_owned).collect());
            let is_constant = !declarator.is_pointer && words(&specifiers).any(|it| it == "const" || it == "constexpr");
            let outermost = specifiers.split_once('<').and_then(|(name, _)| words(name).last());
            let is_sequence =
                !declarator.is_pointer && matches!(outermost, Some("vector" | "array" | "deque" | "valarray"));
            let variable = Variable {
                is_constant,
                is_sequence,
                spelled: spelled_type.trim().to_owned(),
                ..declarator.variable(storage, value, scope)
            };
            for name in bindings.unwrap_or_else(|| vec![variable.name.clone()]) {
                if initial.is_some() {
                    flow.write(&name);
                }
                if storage == Storage::Automatic {
                    flow.declared.push((name.clone(), spelled_type.trim().to_owned()));
                }
                self.scope.variables.push(Variable { name, ..variable.clone() });
            }
        }
        flow
    }
}
