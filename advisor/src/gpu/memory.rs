//! What to do about an access.

use fold_profile::{Cause, Kernel, KernelAccess, MemorySpace};

use super::{Remedy, banks};

const SECTOR_BYTES: u64 = 32;
/// An access within this factor of its ideal is only misaligned, and the cache makes up for that.
const TOLERATED: f64 = 1.6;

/// The accesses to the same array, this one included.
pub fn fellows<'a>(kernel: &'a Kernel, access: &'a KernelAccess) -> impl Iterator<Item = &'a KernelAccess> + Clone {
    let is_same = move |other: &&KernelAccess| match (&access.array, &other.array) {
        (Some(one), Some(two)) => one.name == two.name && access.space == other.space,
        _ => std::ptr::eq(access, *other),
    };
    kernel.accesses.iter().filter(is_same)
}

pub fn remedy(kernel: &Kernel, access: &KernelAccess) -> Option<Remedy> {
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
    let is_unit = |stride: Option<i64>| stride.is_some_and(|it| it.unsigned_abs() == bytes);
    let Some(stride) = access.strides[0].map(i64::unsigned_abs) else {
        let remedy = if is_unit(access.loop_stride) { Remedy::Transpose } else { Remedy::Renumber };
        return matches!(access.cause, Cause::Data { .. }).then_some(remedy);
    };
    if stride <= bytes {
        let width = u64::from(kernel.main_shape()?.block[0]);
        return (stride > 0 && width * bytes < SECTOR_BYTES).then_some(Remedy::WidenBlock);
    }
    let is_better = |&axis: &usize| {
        access.strides[axis].is_some_and(|it| it.unsigned_abs() <= bytes)
            && 2.0 * sectors_along(kernel, axis) <= sectors_along(kernel, 0)
    };
    Some(match (1..3).find(is_better) {
        Some(axis) => Remedy::SwapThreads { axis },
        None if access.strides[1..].iter().copied().any(is_unit) => Remedy::StageInShared,
        None if is_record(kernel, access, stride) => Remedy::StructureOfArrays,
        None if is_unit(access.loop_stride) => Remedy::Transpose,
        None => Remedy::Gather,
    })
}

/// Whether each thread has a few fields of its own: members of a struct, or `a[3*i]` to `a[3*i + 2]`.
fn is_record(kernel: &Kernel, access: &KernelAccess, stride: u64) -> bool {
    const LARGEST_RECORD: u64 = 64;
    let alike = fellows(kernel, access).filter(|it| it.kind == access.kind && it.strides == access.strides);
    let has_fields = alike.map(|it| it.forms.len()).sum::<usize>() > 1;
    access.array.as_ref().is_some_and(|array| array.has_members) || (has_fields && stride <= LARGEST_RECORD)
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
    let wavefronts = |row: u64, padding: u64| banks::wavefronts(fellows(kernel, access), row, padding);
    // It must take away at least half of the conflicts.
    let least = fellows(kernel, access).map(|it| it.counts.ideal_wavefronts as f64).sum::<f64>();
    let pays = |row, padding| {
        wavefronts(row, padding) - least <= (wavefronts(row, 0) - least) / 2.0 && wavefronts(row, 0) > least
    };
    let stride = access.strides[0].map(|stride| stride.unsigned_abs() / element);
    if let Some(row) = array.row_length.or(stride.filter(|&stride| stride >= LEAST_ROW)) {
        let best = (1..=MOST_PADDING.min(row))
            .min_by(|&one, &other| wavefronts(row, one).total_cmp(&wavefronts(row, other)))?;
        return pays(row, best).then(|| Remedy::Pad { from: row, to: row.saturating_add(best) });
    }
    let every = (banks::ROUND_BYTES / element).max(1);
    (access.cause == Cause::Position && pays(every, 1)).then_some(Remedy::Skew { every })
}
