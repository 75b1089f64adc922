//! Qualified names of functions.
//!
//! The linkage name says it all where there is one. gcc gives none to static functions, lambdas and contained
//! Fortran procedures, whose names are put together from the entries around them.

use super::entry::{Entry, MAX_REFERENCES, Origins};
use crate::binary::demangle;

pub(super) fn qualified(function: &Entry<'_>) -> String {
    let mut parts = Vec::new();
    let mut next = Some(function.clone());
    for _ in 0..MAX_REFERENCES {
        let Some(entry) = next else { break };
        let origins = entry.with_origins();
        let linkage_name =
            origins.string(gimli::DW_AT_linkage_name).or_else(|| origins.string(gimli::DW_AT_MIPS_linkage_name));
        if (entry.tag() == gimli::DW_TAG_subprogram || parts.is_empty())
            && let Some(name) = linkage_name.as_deref().and_then(demangle::mangled)
        {
            parts.push(name);
            break;
        }
        next = origins.declaration().and_then(Entry::parent);
        let is_nested = next.as_ref().is_some_and(|parent| parent.tag() == gimli::DW_TAG_subprogram);
        match origins.string(gimli::DW_AT_name).or(linkage_name) {
            // The body of an OpenMP region goes by the name of the function that it was cut from.
            Some(name) if name.contains("._omp_fn.") && is_nested => {}
            Some(name) if name.contains("._omp_fn.") => parts.push(demangle::function(&name)),
            Some(name) => parts.push(name),
            None => parts.push(anonymous(&entry, &origins, parts.last()).to_owned()),
        }
    }
    parts.reverse();
    parts.join("::")
}

fn anonymous(entry: &Entry<'_>, origins: &Origins<'_>, member: Option<&String>) -> &'static str {
    match entry.tag() {
        gimli::DW_TAG_namespace => "(anonymous namespace)",
        _ if member.is_some_and(|member| member.starts_with("operator()")) => "{lambda}",
        _ if origins.flag(gimli::DW_AT_artificial) => "{generated}",
        _ => "{unnamed}",
    }
}
