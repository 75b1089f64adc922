//! What to do about an access.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use fold_profile::{Cause, Kernel, KernelAccess, MemorySpace, Request};

use super::Remedy;
use super::banks::{self, Layout};

const SECTOR_BYTES: u64 = 32;
/// An access within this factor of its ideal is only misaligned, and the cache makes up for that.
const TOLERATED: f64 = 1.6;
/// An access with no stride must take this many times its ideal before a new layout is worth the trouble.
const SCATTERED: u64 = 4;
/// In bytes. A thread that takes more has a row.
const LARGEST_RECORD: u64 = 64;

/// The accesses to the same array, this one included.
pub fn fellows<'a>(kernel: &'a Kernel, access: &'a KernelAccess) -> impl Iterator<Item = &'a KernelAccess> + Clone {
    let is_same = move |other: &&KernelAccess| match (&access.array, &other.array) {
        (Some(one), Some(two)) => one.name == two.name && access.space == other.space,
        _ => std::ptr::eq(access, *other),
    };
    kernel.accesses.iter().filter(is_same)
}

/// Constant memory serves one address at a time. This is their mean number in the sampled requests to it.
pub fn constant_addresses(access: &KernelAccess) -> Option<f64> {
    let distinct = |request: &Request| request.addresses.iter().collect::<BTreeSet<_>>().len();
    let sampled = access.requests.iter().filter(|_| access.space == MemorySpace::Constant);
    let sum: usize = sampled.map(distinct).sum();
    (sum > access.requests.len()).then(|| sum as f64 / access.requests.len() as f64)
}

/// How often its requests to constant memory are issued again for another address.
pub fn replays(access: &KernelAccess) -> f64 {
    constant_addresses(access).map_or(0.0, |addresses| (addresses - 1.0) * access.counts.requests as f64)
}

pub fn remedy(kernel: &Kernel, access: &KernelAccess) -> Option<Remedy> {
    if let Some(addresses) = constant_addresses(access) {
        return (addresses >= SCATTERED as f64).then_some(Remedy::LeaveConstant);
    }
    let counts = access.counts;
    let ideal = counts.ideal_sectors as f64 + counts.ideal_wavefronts as f64;
    if counts.sectors as f64 + (counts.wavefronts as f64) < TOLERATED * ideal || access.requests.is_empty() {
        return None;
    }
    match access.space {
        MemorySpace::Shared => shared(kernel, access),
        _ => global(kernel, access),
    }
}

fn global(kernel: &Kernel, access: &KernelAccess) -> Option<Remedy> {
    let bytes = u64::from(access.requests[0].bytes);
    let Some(stride) = lane_stride(access) else {
        return match access.cause {
            Cause::Data { .. } if walks(kernel, access) => Some(Remedy::WarpPerRow),
            Cause::Data { .. } => Some(Remedy::Renumber),
            _ => (access.counts.sectors / SCATTERED >= access.counts.ideal_sectors).then_some(Remedy::Gather),
        };
    };
    if stride <= bytes {
        let width = u64::from(kernel.main_shape()?.block[0]);
        return (stride > 0 && width * bytes < SECTOR_BYTES).then_some(Remedy::WidenBlock);
    }
    let is_better = |&axis: &usize| {
        access.strides[axis].is_some_and(|it| it.unsigned_abs() <= bytes)
            && 2.0 * sectors_along(kernel, axis) <= sectors_along(kernel, 0)
    };
    let is_unit = |stride: &Option<i64>| stride.is_some_and(|it| it.unsigned_abs() == bytes);
    Some(match (1..3).find(is_better) {
        Some(axis) => Remedy::SwapThreads { axis },
        None if access.strides[1..].iter().any(is_unit) => Remedy::StageInShared,
        None if access.array.as_ref().is_some_and(|array| array.has_members) => Remedy::StructureOfArrays,
        None if walks(kernel, access) => Remedy::Transpose,
        None if splits_flat_number(access) => flat_remedy(kernel),
        None if stride <= LARGEST_RECORD && parts(kernel, access) > 1 => Remedy::Interleave,
        None => Remedy::Gather,
    })
}

/// The bytes from a lane to the next. An index such as `i % h * w + i / h` jumps now and then, so where the form has no
/// stride, that of most of the sampled lanes stands in. Samples say nothing of other data, though.
fn lane_stride(access: &KernelAccess) -> Option<u64> {
    if access.strides[0].is_some() || matches!(access.cause, Cause::Data { .. }) {
        return access.strides[0].map(i64::unsigned_abs);
    }
    let neighbours = access.requests.iter().flat_map(|request| request.touches().zip(request.touches().skip(1)));
    let mut steps: Vec<_> = neighbours.map(|(one, next)| one.1.abs_diff(next.1) / (next.0 - one.0) as u64).collect();
    steps.sort_unstable();
    let median = *steps.get(steps.len() / 2)?;
    (2 * steps.iter().filter(|&&step| step == median).count() > steps.len()).then_some(median)
}

/// How many elements a thread takes in the same way: `a[3*i]` to `a[3*i + 2]`, or the copies in an unrolled loop.
fn parts(kernel: &Kernel, access: &KernelAccess) -> u64 {
    let alike = fellows(kernel, access).filter(|it| it.kind == access.kind && it.strides == access.strides);
    // Merged runs list a form for each run.
    alike.map(|it| it.forms.len().clamp(1, it.instructions.len().max(1)) as u64).sum()
}

/// Whether each iteration goes on where the last one ended.
fn walks(kernel: &Kernel, access: &KernelAccess) -> bool {
    let covered = parts(kernel, access) * u64::from(access.requests[0].bytes);
    access.loop_stride.is_some_and(|step| (1..=covered).contains(&step.unsigned_abs()))
}

/// Whether it takes both its row and its column from one number. The remainder may show as a multiple of the quotient.
fn splits_flat_number(access: &KernelAccess) -> bool {
    access.strides[0].is_none() && access.forms.iter().any(|form| form.contains(" / "))
}

/// Exchanging the quotient and the remainder would spoil the accesses that run along rows now.
fn flat_remedy(kernel: &Kernel) -> Remedy {
    let (mut gained, mut lost) = (0.0, 0.0);
    for access in kernel.accesses.iter().filter(|it| it.counts.sectors > 0) {
        let Some((stride, request)) = lane_stride(access).zip(access.requests.first()) else { continue };
        match stride.cmp(&request.bytes.into()) {
            Ordering::Greater if splits_flat_number(access) => gained += access.counts.requests as f64,
            Ordering::Equal => lost += access.counts.requests as f64,
            _ => {}
        }
    }
    if 2.0 * lost <= gained { Remedy::SwapQuotient } else { Remedy::StageInShared }
}

/// The sectors of the kernel's regular accesses, if its warps ran along an axis.
fn sectors_along(kernel: &Kernel, axis: usize) -> f64 {
    let sectors = |access: &KernelAccess| {
        let stride = access.strides[0].and(access.strides[axis])?.unsigned_abs();
        Some(access.counts.requests as f64 * stride.clamp(1, SECTOR_BYTES) as f64)
    };
    kernel.accesses.iter().filter(|access| access.counts.sectors > 0).filter_map(sectors).sum()
}

fn shared(kernel: &Kernel, access: &KernelAccess) -> Option<Remedy> {
    const LEAST_ROW: u64 = 8;
    const MOST_PADDING: u64 = 32;
    let array = access.array.as_ref()?;
    if array.has_members {
        return Some(Remedy::StructureOfArrays);
    }
    let element = u64::from(array.element_bytes);
    // It must take away at least half of the conflicts.
    let least = fellows(kernel, access).map(|it| it.counts.ideal_wavefronts as f64).sum::<f64>();
    let wavefronts = |layout| banks::wavefronts(fellows(kernel, access), layout);
    let now = wavefronts(Layout::Padded { row: 1, padding: 0 });
    let pays = |layout| now > least && wavefronts(layout) - least <= (now - least) / 2.0;
    let stride = access.strides[0].map(|stride| stride.unsigned_abs() / element);
    if let Some(row) = array.row_length.or(stride.filter(|&stride| stride >= LEAST_ROW)) {
        let padded = |padding| Layout::Padded { row, padding };
        let best = (1..=MOST_PADDING.min(row))
            .min_by(|&one, &other| wavefronts(padded(one)).total_cmp(&wavefronts(padded(other))))?;
        return pays(padded(best)).then(|| Remedy::Pad { from: row, to: row.saturating_add(best) });
    }
    let every = (banks::ROUND_BYTES / element).max(1);
    (!matches!(access.cause, Cause::Data { .. }) && pays(Layout::Skewed { every })).then_some(Remedy::Skew { every })
}
