//! The bank conflicts that a shared array would have with padding, worked out on the sampled requests.

use std::collections::BTreeSet;

use fold_profile::{Array, KernelAccess, Request, WARP_LANES};

const BANKS: usize = 32;
const BANK_BYTES: u64 = 4;
/// The bytes after which the banks repeat.
pub const ROUND_BYTES: u64 = BANKS as u64 * BANK_BYTES;

/// In elements.
#[derive(Clone, Copy)]
pub enum Layout {
    /// The declaration changes and the accesses do not, so vectors must stay aligned.
    Padded { row: u64, padding: u64 },
    /// Each index changes, so the compiler no longer joins neighbours into a vector.
    Skewed { every: u64 },
}

/// The wavefronts of some accesses to one array, if it had that layout.
pub fn wavefronts<'a>(accesses: impl Iterator<Item = &'a KernelAccess>, layout: Layout) -> f64 {
    let of_access = |access: &KernelAccess| {
        let array = access.array.as_ref()?;
        let sampled: f64 = access.requests.iter().map(|request| of_request(request, array, layout)).sum();
        Some(access.counts.requests as f64 * sampled / access.requests.len().max(1) as f64)
    };
    accesses.filter_map(of_access).sum()
}

fn of_request(request: &Request, array: &Array, layout: Layout) -> f64 {
    let (element, bytes) = (u64::from(array.element_bytes), u64::from(request.bytes));
    match layout {
        Layout::Padded { padding, .. } if !(padding * element).is_multiple_of(bytes) => f64::INFINITY,
        Layout::Padded { row, padding } => of_part(request, array, bytes, row, padding),
        Layout::Skewed { every } => {
            bytes.div_ceil(element) as f64 * of_part(request, array, bytes.min(element), every, 1)
        }
    }
}

/// For the first `bytes` of each lane, if each `row` elements were followed by `padding` more.
fn of_part(request: &Request, array: &Array, bytes: u64, row: u64, padding: u64) -> f64 {
    let element = u64::from(array.element_bytes);
    // Wide accesses are served to a part of the warp at a time.
    let together = (ROUND_BYTES / bytes.max(BANK_BYTES)) as usize;
    let words: BTreeSet<_> = request
        .touches()
        .map(|(lane, address)| {
            let rows = address.wrapping_sub(array.origin) / element / row;
            (lane / together, address.wrapping_add(rows.wrapping_mul(padding * element)) / BANK_BYTES)
        })
        .collect();
    let mut loads = [[0_u32; BANKS]; WARP_LANES / 4];
    words.into_iter().for_each(|(part, word)| loads[part][word as usize % BANKS] += 1);
    loads.iter().map(|banks| f64::from(banks.iter().copied().fold(0, u32::max))).sum()
}
