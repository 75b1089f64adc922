//! The variables of a function, of its lexical blocks and of the calls inlined into it.

use std::ops::Range;

use gimli::AttributeValue;

use super::entry::Entry;
use super::location::Locator;
use super::types;
use crate::binary::{FileAddress, FunctionInfo, Location, Variable, VariableKind};

/// A function, an inlined call or a lexical block.
struct Block {
    depth: isize,
    scope: u64,
    code: Vec<Range<FileAddress>>,
}

pub(super) fn read(function: &Entry<'_>) -> FunctionInfo {
    let locator = Locator::new(function);
    let outermost = Block { depth: 0, scope: function.id(), code: function.code() };
    let mut blocks: Vec<Block> = Vec::new();
    let mut variables = Vec::new();
    let mut optimised = function.unit.was_optimised();
    function.for_each_descendant(|depth, entry| {
        while blocks.pop_if(|block| block.depth >= depth).is_some() {}
        let block = blocks.last().unwrap_or(&outermost);
        match entry.tag() {
            gimli::DW_TAG_inlined_subroutine => blocks.push(Block { depth, scope: entry.id(), code: entry.code() }),
            gimli::DW_TAG_lexical_block => {
                let code = Some(entry.code()).filter(|code| !code.is_empty()).unwrap_or_else(|| block.code.clone());
                blocks.push(Block { depth, scope: block.scope, code });
            }
            gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter if !entry.flag(gimli::DW_AT_declaration) => {
                let Some(variable) = variable(entry, block, &locator) else { return };
                let location = entry.value(gimli::DW_AT_location);
                optimised |= location.is_some_and(|location| !matches!(location, AttributeValue::Exprloc(_)))
                    || variable.locations.iter().any(|(_, location)| matches!(location, Location::Register(_)));
                variables.push(variable);
            }
            _ => {}
        }
    });
    FunctionInfo { optimised, returns: types::returns(function), variables }
}

/// `None` for one without a name.
fn variable(entry: &Entry<'_>, block: &Block, locator: &Locator<'_>) -> Option<Variable> {
    let origins = entry.with_origins();
    let mut variable = Variable {
        name: origins.string(gimli::DW_AT_name)?.into(),
        scope: block.scope,
        declared: origins.declared(),
        block: block.code.clone(),
        bytes: None,
        kind: VariableKind::Aggregate,
        artificial: origins.flag(gimli::DW_AT_artificial),
        locations: entry.value(gimli::DW_AT_location).map(|value| locator.locations(value)).unwrap_or_default(),
    };
    let Some(of_type) = origins.follow(gimli::DW_AT_type).map(types::underlying) else { return Some(variable) };
    let is_dummy_array = entry.tag() == gimli::DW_TAG_formal_parameter
        && of_type.tag() == gimli::DW_TAG_array_type
        && of_type.unit.is_fortran;
    variable.kind = if is_dummy_array { VariableKind::Pointer } else { types::kind(&of_type) };
    variable.bytes = types::bytes(&of_type);
    if types::is_descriptor(&of_type) {
        for (_, location) in &mut variable.locations {
            if let Location::Memory { base, offset } = *location {
                *location = Location::Behind { base, offset };
            }
        }
    }
    Some(variable)
}
