//! What a file defines outside its functions.

use std::collections::HashMap;

use tree_sitter::Node;

use super::declaration::{Declarator, declarators, declared_value, parameter_list, storage};
use super::preprocessor::Directives;
use super::{children, visit};
use crate::effects::Definitions;
use crate::library::bare;
use crate::text::{Span, Text, words};
use crate::{Storage, Value, Variable, directive};

#[derive(Default)]
pub(super) struct Outline {
    /// With their names, in the order of their start.
    pub functions: Vec<(Span, String)>,
    pub variables: Vec<Variable>,
    pub definitions: Definitions,
    /// The names of types.
    pub types: HashMap<String, Value>,
}

impl Outline {
    pub fn of(root: Node, text: &Text, directives: &mut Directives) -> Outline {
        let mut outline = Outline::default();
        let everywhere = text.extent(&(0..text.bytes.len()));
        for (name, replacement) in &directives.replacements {
            let is_real_literal = replacement.trim_matches(['(', ')', 'f', 'F']).parse::<f64>().is_ok()
                && replacement.contains(['.', 'e', 'E']);
            let value = if is_real_literal { Value::Real } else { Value::Unknown };
            outline.variables.push(Variable::scalar(name, Storage::Macro, value, everywhere.clone()));
            outline.types.insert(name.clone(), super::declaration::value_of_type(replacement, &HashMap::new()));
        }
        outline.variables.sort_by(|one, other| one.name.cmp(&other.name));
        outline.definitions.macros = std::mem::take(&mut directives.macros);
        // Below a function only the methods of local classes are wanted.
        let (mut function_end, mut class_end) = (0, 0);
        visit(root, |node, _| {
            let is_outside = node.start_byte() >= function_end;
            match node.kind() {
                "function_definition" if is_outside || node.start_byte() < class_end => {
                    function_end = function_end.max(node.end_byte());
                    let name = outline.declare_function(node, node.child_by_field_name("declarator"), text);
                    outline.functions.push((node.byte_range(), name.unwrap_or_default()));
                }
                "lambda_expression" if is_outside => {
                    function_end = node.end_byte();
                    outline.functions.push((node.byte_range(), "operator()".to_owned()));
                }
                "field_declaration_list" if !is_outside => class_end = node.end_byte(),
                "declaration" | "field_declaration" if is_outside => outline.declare(node, text),
                "type_definition" | "alias_declaration" => outline.define_type(node, text),
                "struct_specifier" | "class_specifier" => {
                    let name = node.child_by_field_name("name");
                    outline.types.extend(name.map(|name| (text.slice(name.byte_range()), Value::Record)));
                }
                "expression_statement" | "initializer_list" => return is_outside && node.kind() != "initializer_list",
                _ => {}
            }
            true
        });
        let constructs: Vec<_> = directives.openmp.iter().map(|(_, construct)| construct.clone()).collect();
        directive::mark_threadprivate(&mut outline.variables, &constructs);
        outline
    }

    fn declare(&mut self, node: Node, text: &Text) {
        for declarator in declarators(node) {
            if self.declare_function(node, Some(declarator), text).is_none()
                && node.kind() == "declaration"
                && let Some(declarator) = Declarator::read(declarator, text)
            {
                let storage = storage(node, text).unwrap_or(Storage::Static);
                let value = declared_value(node, text, &self.types);
                self.variables.push(declarator.variable(storage, value, text.extent(&(0..text.bytes.len()))));
            }
        }
    }

    /// Returns the function's name, if it is one. Overloads count as one function that does all that they do.
    fn declare_function(&mut self, node: Node, declarator: Option<Node>, text: &Text) -> Option<String> {
        let function = Declarator::read(declarator?, text).filter(|it| it.is_function)?;
        let parameters = parameter_list(declarator?).map_or_else(Vec::new, children);
        let is_named_only =
            node.kind() == "function_definition" && parameters.iter().all(|it| it.kind() == "identifier");
        let changes = self.definitions.changes.entry(bare(&function.name).to_owned()).or_default();
        changes.resize(changes.len().max(parameters.len()), false);
        for (changes, parameter) in changes.iter_mut().zip(parameters).filter(|_| !is_named_only) {
            let spelling = text.slice(parameter.byte_range());
            *changes |= spelling.contains('&') && (spelling.contains('*') || words(&spelling).all(|it| it != "const"));
        }
        Some(function.name)
    }

    fn define_type(&mut self, node: Node, text: &Text) {
        let value = declared_value(node, text, &self.types);
        self.types.extend(node.child_by_field_name("name").map(|name| (text.slice(name.byte_range()), value)));
        for declarator in declarators(node).into_iter().filter_map(|it| Declarator::read(it, text)) {
            let value = if declarator.dimensions.is_empty() { value } else { Value::Record };
            self.types.insert(declarator.name, if declarator.is_pointer { Value::Pointer } else { value });
        }
    }
}
