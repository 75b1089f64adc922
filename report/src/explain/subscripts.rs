//! How an access moves through memory, in words: its strides, its pattern, and the load that it goes through.

use fold_polyhedra::{Folded, Motion};
use fold_profile::{Access, Profile};

use crate::names;
use crate::page::escaped;

/// A chain of loads is spelled out to this length. That of a linked list has no end.
const LONGEST_CHAIN: usize = 3;

/// The memory's name, or for an indirect access such as `x[col[k]]` or `rows[i][j]`. A counter in brackets says that
/// the address moves with it, and not by how much.
pub fn memory(profile: &Profile, access: &Access) -> String {
    access.through.and_then(|_| expression(profile, access, LONGEST_CHAIN)).unwrap_or_else(|| escaped(&access.name))
}

/// Absent if the memory has no name in the source, or the chain is too long.
fn expression(profile: &Profile, access: &Access, links: usize) -> Option<String> {
    let is_word = |name: &&String| !name.is_empty() && !name.contains(' ');
    let name = Some(&access.name).filter(is_word).map(|name| escaped(name));
    let supplier = access.through.map(|id| &profile[id]);
    let counters = names::dimensions(profile, access.context).into_iter().enumerate();
    // A row's subscript may come from a loop outside the one that chooses the row.
    let is_beyond = |supplier: &Folded, k| {
        k >= depth(supplier) || (access.is_through_pointer && supplier.is_affine() && !moves(supplier, k))
    };
    let own =
        counters.filter(|&(k, _)| moves(&access.addresses, k) && supplier.is_none_or(|it| is_beyond(&it.addresses, k)));
    let own: Vec<_> = own.map(|(_, counter)| counter).collect();
    let subscripts: String = own.iter().map(|counter| format!("[{counter}]")).collect();
    // Inside another's brackets, `col[k]` says enough without the row's start.
    let Some(supplier) = supplier.filter(|_| links == LONGEST_CHAIN || own.is_empty() || access.is_through_pointer)
    else {
        return Some(name? + &subscripts);
    };
    let value = expression(profile, supplier, links.checked_sub(1)?)?;
    // Only an index into bytes is added to an address unscaled, as a pointer is.
    let is_pointer = access.is_through_pointer && (access.bytes > 1 || access.name == supplier.name || !own.is_empty());
    Some(match is_pointer {
        true if own.is_empty() => format!("*{value}"),
        true => value + &subscripts,
        false => format!("{}[{}]", name?, [&[value][..], &own].concat().join(" + ")),
    })
}

/// How many dimensions there are up to the last along which the address moves.
fn depth(addresses: &Folded) -> usize {
    (0..addresses.dimensions()).rfind(|&k| moves(addresses, k)).map_or(0, |k| k + 1)
}

fn moves(addresses: &Folded, dimension: usize) -> bool {
    addresses.strides(0)[dimension] != Some(0) && extent(addresses, dimension).is_some_and(|(least, most)| least < most)
}

/// Such as `i: 800, j: 8`, `t: 0 per 2, j: 8 (periodic)` or `k: varies (through A3)`.
pub fn strides(profile: &Profile, access: &Access) -> String {
    let addresses = &access.addresses;
    let strides = addresses.strides(0).into_iter().zip(names::dimensions(profile, access.context)).enumerate();
    let described = strides.filter_map(|(depth, (stride, counter))| {
        let stride = match (addresses.motion(depth), stride) {
            (Some(Motion::Quadratic), _) => "quadratic".to_owned(),
            (Some(Motion::Periodic(changes)), _) => changes.into_iter().map(change).collect::<Vec<_>>().join(" and "),
            (None, Some(bytes)) => bytes.to_string(),
            (None, None) => {
                extent(addresses, depth).filter(|(least, most)| least < most).map(|_| "varies".to_owned())?
            }
        };
        Some(format!("{counter}: {stride}"))
    });
    let remarks: Vec<_> = access.through.map(|id| format!("through {}", names::access(id))).into_iter().collect();
    let remarks = [remarks, accuracy(addresses).into_iter().collect()].concat();
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
    described.collect::<Vec<_>>().join(", ") + &remarks
}

fn change((steps, bytes): (i64, Option<i64>)) -> String {
    match (steps, bytes) {
        (1, Some(bytes)) => bytes.to_string(),
        (1, None) => "varies".to_owned(),
        (_, Some(bytes)) => format!("{bytes} per {steps}"),
        (_, None) => format!("period {steps}"),
    }
}

/// A stride holds within a piece, and says nothing of the jump from one piece to the next.
fn accuracy(addresses: &Folded) -> Option<String> {
    match addresses.pieces().len() {
        _ if !addresses.is_exact() => Some("approximate".to_owned()),
        pieces @ 2.. if addresses.is_affine() => Some(format!("within each of {pieces} pieces")),
        _ => None,
    }
}

/// Such as `, period 2`, if the points of a domain repeat along `dimension`.
pub fn period(domain: &Folded, dimension: usize) -> String {
    match domain.motion(dimension) {
        Some(Motion::Periodic(changes)) => changes.last().map(|(steps, _)| format!(", period {steps}")),
        _ => None,
    }
    .unwrap_or_default()
}

pub fn extent(folded: &Folded, depth: usize) -> Option<(i64, i64)> {
    folded.pieces().iter().map(|piece| piece.extent(depth)).reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))
}
