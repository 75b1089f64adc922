//! The little that is needed of a type: its kind, its size and where a function returns it.

use gimli::AttributeValue;

use super::entry::{Entry, MAX_REFERENCES};
use crate::binary::{Returns, VariableKind};

/// The type behind typedefs and qualifiers. The innermost of those is left if it stands for `void`.
pub(super) fn underlying(mut entry: Entry<'_>) -> Entry<'_> {
    for _ in 0..MAX_REFERENCES {
        match entry.follow(gimli::DW_AT_type).filter(|_| is_alias(&entry)) {
            Some(inner) => entry = inner,
            None => break,
        }
    }
    entry
}

fn is_alias(entry: &Entry<'_>) -> bool {
    matches!(
        entry.tag(),
        gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type
    )
}

pub(super) fn kind(underlying: &Entry<'_>) -> VariableKind {
    match underlying.tag() {
        gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => {
            VariableKind::Pointer
        }
        gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => VariableKind::Scalar,
        _ => VariableKind::Aggregate,
    }
}

/// The size, unless it is only known at run time.
pub(super) fn bytes(underlying: &Entry<'_>) -> Option<u64> {
    let mut entry = underlying.clone();
    let mut elements = 1u64;
    for _ in 0..MAX_REFERENCES {
        let pointer_bytes = (kind(&entry) == VariableKind::Pointer).then_some(8);
        if let Some(bytes) = entry.number(gimli::DW_AT_byte_size).or(pointer_bytes) {
            return elements.checked_mul(bytes);
        }
        if entry.tag() != gimli::DW_TAG_array_type {
            return None;
        }
        elements = elements.checked_mul(element_count(&entry)?)?;
        entry = self::underlying(entry.follow(gimli::DW_AT_type)?);
    }
    None
}

fn element_count(array: &Entry<'_>) -> Option<u64> {
    let mut product = Some(1u64);
    array.for_each_descendant(|_, dimension| {
        product = product.and_then(|product| product.checked_mul(extent(dimension)?))
    });
    product
}

fn extent(dimension: &Entry<'_>) -> Option<u64> {
    if dimension.value(gimli::DW_AT_count).is_some() {
        return dimension.number(gimli::DW_AT_count);
    }
    let bound = |name| match dimension.value(name)? {
        AttributeValue::Sdata(bound) => Some(bound),
        bound => bound.udata_value().map(u64::cast_signed),
    };
    let lower = match dimension.value(gimli::DW_AT_lower_bound) {
        Some(_) => bound(gimli::DW_AT_lower_bound)?,
        None => i64::from(dimension.unit.is_fortran),
    };
    u64::try_from(bound(gimli::DW_AT_upper_bound)?.checked_sub(lower)?.checked_add(1)?).ok()
}

/// Whether the variable is a descriptor whose first word points to the elements, as for allocatable arrays.
pub(super) fn is_descriptor(underlying: &Entry<'_>) -> bool {
    matches!(underlying.value(gimli::DW_AT_data_location), Some(AttributeValue::Exprloc(expression))
        if *expression.0 == [gimli::DW_OP_push_object_address.0, gimli::DW_OP_deref.0])
}

pub(super) fn returns(function: &Entry<'_>) -> Returns {
    let origins = function.with_origins();
    if origins.holder(gimli::DW_AT_type).is_none() {
        let is_void = origins.declaration().is_some_and(|declaration| {
            // An origin that could not be followed may have had a type.
            declaration.unit.outline().has_types
                && declaration.value(gimli::DW_AT_abstract_origin).is_none()
                && declaration.value(gimli::DW_AT_specification).is_none()
        });
        return if is_void { Returns::Nothing } else { Returns::Other };
    }
    let Some(result) = origins.follow(gimli::DW_AT_type).map(underlying) else { return Returns::Other };
    if is_alias(&result) && result.value(gimli::DW_AT_type).is_none() {
        return Returns::Nothing;
    }
    if kind(&result) == VariableKind::Aggregate || bytes(&result).is_none_or(|bytes| bytes > 8) {
        return Returns::Other;
    }
    match result.value(gimli::DW_AT_encoding) {
        Some(AttributeValue::Encoding(gimli::DW_ATE_float | gimli::DW_ATE_decimal_float)) => Returns::Float,
        Some(AttributeValue::Encoding(gimli::DW_ATE_complex_float)) => Returns::Other,
        _ => Returns::Integer,
    }
}
