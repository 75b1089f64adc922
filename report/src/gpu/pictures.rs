//! Small pictures of a warp, with a character for each lane.

use fold_profile::{Branch, KernelAccess, MemorySpace, Request, WARP_LANES};

use super::phrases::coordinates;

const ABSENT: char = ' ';
const DIGITS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";
const SECTOR_BYTES: u64 = 32;
const BANK_BYTES: u64 = 4;

/// A legend, and a row for each of the first `most` different splits.
pub fn splits(branch: &Branch, most: usize) -> Option<(&'static str, Vec<String>)> {
    let mut seen = std::collections::HashSet::new();
    let different = branch.splits.iter().filter(|split| seen.insert((split.lanes, split.taken)));
    let rows = different.take(most).map(|split| {
        let mark = |lane: usize| if split.taken >> lane & 1 == 1 { '█' } else { '·' };
        row(split.lanes, mark, split.block, split.warp)
    });
    Some(("lanes: █ taken, · not taken", rows.collect::<Vec<_>>())).filter(|it| !it.1.is_empty())
}

/// The same for requests, with the sector or the bank of each lane.
pub fn requests(access: &KernelAccess, most: usize) -> Option<(&'static str, Vec<String>)> {
    let (legend, marks): (_, fn(&Request) -> [char; WARP_LANES]) = match access.space {
        MemorySpace::Global => ("the sector of each lane (a is 10, v is 31)", sectors),
        MemorySpace::Shared => ("the bank of each lane (a is 10, v is 31)", banks),
        _ => return None,
    };
    let mut seen = std::collections::HashSet::new();
    let different = access.requests.iter().map(|it| (it, marks(it))).filter(|it| seen.insert(it.1));
    let rows = different.take(most).map(|(it, marks)| row(it.lanes, |lane| marks[lane], it.block, it.warp));
    Some((legend, rows.collect::<Vec<_>>())).filter(|it| !it.1.is_empty())
}

fn row(lanes: u32, mark: impl Fn(usize) -> char, block: [u32; 3], warp: u32) -> String {
    let marks: String = (0..WARP_LANES).map(|lane| if lanes >> lane & 1 == 1 { mark(lane) } else { ABSENT }).collect();
    format!("|{marks}|  block {}, warp {warp}", coordinates(block))
}

/// Numbers the sectors as the lanes first touch them.
fn sectors(request: &Request) -> [char; WARP_LANES] {
    let (mut marks, mut known) = ([ABSENT; WARP_LANES], Vec::new());
    for (lane, address) in request.touches() {
        let number = known.iter().position(|&it| it == address / SECTOR_BYTES).unwrap_or_else(|| {
            known.push(address / SECTOR_BYTES);
            known.len() - 1
        });
        marks[lane] = DIGITS[number].into();
    }
    marks
}

fn banks(request: &Request) -> [char; WARP_LANES] {
    let mut marks = [ABSENT; WARP_LANES];
    request.touches().for_each(|(lane, address)| marks[lane] = DIGITS[(address / BANK_BYTES % 32) as usize].into());
    marks
}
