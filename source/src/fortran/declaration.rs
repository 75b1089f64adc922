//! The statements of a specification part.

use super::split_name;
use super::unit::Unit;
use crate::text::{parenthesised, split_outside_brackets, words};
use crate::{Storage, Value};

const TYPES: [(&str, Value); 9] = [
    ("integer", Value::Integer),
    ("real", Value::Real),
    ("doubleprecision", Value::Real),
    ("doublecomplex", Value::Real),
    ("complex", Value::Real),
    ("logical", Value::Logical),
    ("character", Value::Record),
    ("type", Value::Record),
    ("class", Value::Record),
];

const ATTRIBUTES: [&str; 10] =
    ["dimension", "allocatable", "pointer", "target", "save", "value", "intent", "optional", "volatile", "contiguous"];

const WITHOUT_EFFECT: [&str; 11] = [
    "implicit",
    "external",
    "intrinsic",
    "private",
    "public",
    "protected",
    "format(",
    "namelist",
    "import",
    "procedure",
    "entry",
];

/// A leading type with its kind or length, and the rest.
pub(super) fn type_prefix(code: &str) -> Option<(Value, &str)> {
    let (value, rest) = TYPES.iter().find_map(|(name, value)| Some((*value, code.strip_prefix(name)?)))?;
    let rest = rest.strip_prefix('*').map_or(rest, |it| it.trim_start_matches(|it: char| it.is_ascii_digit()));
    Some((value, parenthesised(rest).map_or(rest, |(_, rest)| rest)))
}

/// Whether `code` is a declaration. If so, `unit` takes it in.
pub(super) fn read(code: &str, unit: &mut Unit) -> bool {
    if let Some((value, rest)) = type_prefix(code) {
        let (attributes, entities) = rest.split_once("::").unwrap_or(("", rest));
        declare(entities, Some(value), &split_outside_brackets(attributes, ','), unit);
    } else if code == "save" {
        unit.saves_all = true;
    } else if let Some(attribute) = ATTRIBUTES.iter().find(|it| code.starts_with(*it)) {
        let rest = &code[attribute.len()..];
        let entities = parenthesised(rest).map_or(rest, |(_, rest)| rest);
        declare(entities.trim_start_matches(':'), None, &[&code[..code.len() - entities.len()]], unit);
    } else if let Some((constants, _)) = code.strip_prefix("parameter").and_then(parenthesised) {
        declare(constants, None, &["parameter"], unit);
    } else if let Some(blocks) = code.strip_prefix("common") {
        let parts = split_outside_brackets(blocks, '/');
        for (index, members) in parts.iter().enumerate().step_by(2) {
            declare(members, None, &["save"], unit);
            let block = parts[index.saturating_sub(1)];
            let members = split_outside_brackets(members, ',').into_iter().map(|it| split_name(it).0.to_owned());
            unit.common.extend(members.map(|name| (name, block.to_owned())));
        }
    } else if let Some(data) = code.strip_prefix("data") {
        for names in data.split('/').step_by(2) {
            let names: Vec<&str> =
                split_outside_brackets(names, ',').iter().filter_map(|it| words(it).next()).collect();
            declare(&names.join(","), None, &["save"], unit);
        }
    } else if let Some(sets) = code.strip_prefix("equivalence") {
        unit.aliased.extend(words(sets).map(str::to_owned));
    } else if let Some(module) = code.strip_prefix("use").or(code.strip_prefix("include")) {
        unit.has_imports |= !["omp_lib", "iso_fortran_env", "iso_c_binding"].iter().any(|it| module.contains(it));
    } else {
        return WITHOUT_EFFECT.iter().any(|it| code.starts_with(it));
    }
    true
}

fn declare(entities: &str, value: Option<Value>, attributes: &[&str], unit: &mut Unit) {
    let has = |attribute| attributes.contains(&attribute);
    let shape = attributes.iter().find_map(|it| parenthesised(it.strip_prefix("dimension")?));
    for (name, rest) in split_outside_brackets(entities, ',').into_iter().map(split_name) {
        if name.is_empty() {
            continue;
        }
        unit.unchanged.extend((has("intent(in)") || has("value")).then(|| name.to_owned()));
        unit.aliased.extend(has("target").then(|| name.to_owned()));
        let variable = unit.variable(name);
        variable.is_constant |= has("intent(in)");
        if has("pointer") {
            variable.value = Value::Pointer;
        } else if variable.value != Value::Pointer {
            variable.value = value.unwrap_or(variable.value);
        }
        if let Some((bounds, _)) = parenthesised(rest).or(shape) {
            variable.dimensions = split_outside_brackets(bounds, ',').into_iter().map(str::to_owned).collect();
        }
        if has("parameter") {
            variable.storage = Storage::Macro;
        } else if has("save") || rest.contains('=') {
            variable.storage = Storage::Static;
        } else if has("value") {
            variable.storage = Storage::Automatic;
        }
    }
}
