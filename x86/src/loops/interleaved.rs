//! Cuts the vector loads of a strided access into the elements that the source reads.
//!
//! Loads from one base are taken together. Their used elements fall into *fields*, by their offset modulo the stride
//! of a source iteration. A field has one element for each iteration of the body, or a few more if the source reads it
//! at neighbouring indices too. With any other count nothing is cut, and every loaded byte counts as read.
//!
//! A body of 4 iterations loads 32 bytes for `a[2 * i]`, of 4-byte elements. It uses offsets 0, 8, 16 and 24, which
//! are one field and belong to iterations 0 to 3.

use std::collections::{BTreeMap, BTreeSet};

use fold_folder::facts::Shape;
use iced_x86::{Mnemonic, Register};

use crate::function::Function;
use crate::ssa::{Lanes, Linear, low_bytes};

/// How many elements a field may have beyond one for each iteration.
const MAX_REACH: usize = 4;

/// A vector load that moves by `stride` bytes in each source iteration.
pub(super) struct Strided {
    pub operand: usize,
    pub stride: i64,
    /// The bytes of an element, as far as its uses tell.
    pub element: u32,
}

/// One source iteration's read, within a vector load.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub offset: u32,
    pub bytes: u32,
    pub iteration: u32,
    /// The first load of its group, and a number that is the same for the parts of one source access.
    pub access: (usize, u32),
}

/// A load with its distance from the base of its group, and the bytes of it that are used.
struct Placed<'a> {
    load: &'a Strided,
    start: i64,
    bytes: u32,
    used: u64,
}

/// The parts of those of `loads` that can be cut. `nodes` are a body of `width` iterations.
pub(super) fn parts(function: &Function, nodes: &[usize], loads: &[Strided], width: u32) -> Vec<(usize, Vec<Part>)> {
    let Function { graph, operands, ssa, .. } = function;
    // These keep lanes of their target that the data flow does not show.
    let merges = |index: usize| {
        let it = &graph.instructions[index];
        let is_half =
            matches!(it.mnemonic(), Mnemonic::Movlps | Mnemonic::Movlpd | Mnemonic::Vmovlps | Mnemonic::Vmovlpd);
        let is_masked = it.op_mask() != Register::None && it.merging_masking() && !it.is_vsib();
        ssa.loads.contains_key(&index) && (is_half || is_masked)
    };
    if loads.is_empty() || nodes.iter().flat_map(|&node| graph.nodes[node].instructions.clone()).any(merges) {
        return Vec::new();
    }
    let (mut lanes, mut groups) = (Lanes::new(function, nodes), BTreeMap::<_, Vec<_>>::new());
    for load in loads.iter().filter(|load| operands[load.operand].shape == Shape::Contiguous) {
        let Some(id) = function.value_of(&operands[load.operand]) else { continue };
        let (Linear { terms, constant }, bytes) = (ssa.linear(ssa[id].args[0]), operands[load.operand].bytes);
        let used = lanes.used(id) & low_bytes(bytes as usize);
        groups.entry((terms, load.stride)).or_default().push(Placed { load, start: constant, bytes, used });
    }
    let mut found = Vec::new();
    for ((_, stride), mut group) in groups {
        // Static arrays have one base, and are told apart by the space between their loads.
        group.sort_by_key(|placed| placed.start);
        let span = stride.unsigned_abs().saturating_mul(width.into());
        let arrays = group.chunk_by(|one, next| next.start.abs_diff(one.start) <= span);
        found.extend(arrays.filter_map(|array| cut(array, stride, width as usize)).flatten());
    }
    found
}

fn cut(group: &[Placed], stride: i64, width: usize) -> Option<Vec<(usize, Vec<Part>)>> {
    let is_ragged = |it: &Placed| it.used != low_bytes(it.bytes as usize) || i64::from(it.bytes) % stride != 0;
    (group.iter().any(is_ragged) && group.iter().all(|it| it.used != 0)).then_some(())?;
    let divides = |&element: &u32| {
        let is_whole = |it: &Placed| {
            let mut masks = (0..it.bytes).step_by(element as usize).map(|at| low_bytes(element as usize) << at);
            element <= it.load.element
                && (it.start - group[0].start) % i64::from(element) == 0
                && masks.all(|mask| it.used & mask == 0 || it.used & mask == mask)
        };
        stride % i64::from(element) == 0 && group.iter().all(is_whole)
    };
    let element = [8, 4, 2, 1].into_iter().find(divides)?;
    let offsets = |it: &Placed| (0..it.bytes).step_by(element as usize).filter(|at| it.used >> at & 1 == 1).collect();
    // An element's field, and its index there in the order of the iterations.
    let place = |it: &Placed, offset: u32| {
        let at = it.start - group[0].start + i64::from(offset);
        (at.rem_euclid(stride), at.div_euclid(stride))
    };
    let offsets: Vec<Vec<u32>> = group.iter().map(offsets).collect();
    let mut fields = BTreeMap::<i64, BTreeSet<i64>>::new();
    for (field, index) in group.iter().zip(&offsets).flat_map(|(it, all)| all.iter().map(move |&at| place(it, at))) {
        fields.entry(field).or_default().insert(index);
    }
    let is_complete = |indices: &BTreeSet<i64>| {
        let span = indices.first().zip(indices.last()).map(|(first, last)| (last - first) as usize + 1);
        span == Some(indices.len()) && (width..=width + MAX_REACH.min(width / 2)).contains(&indices.len())
    };
    fields.values().all(is_complete).then_some(())?;
    let parts = |it: &Placed, offset: u32| {
        let (field, index) = place(it, offset);
        let (rank, reach) = (fields[&field].range(..index).count(), fields[&field].len() - width);
        (rank.saturating_sub(width - 1)..=reach.min(rank)).map(move |shift| Part {
            offset,
            bytes: element,
            iteration: (rank - shift) as u32,
            access: (group[0].load.operand, (field as usize * (MAX_REACH + 1) + shift) as u32),
        })
    };
    let all = group.iter().zip(&offsets);
    Some(all.map(|(it, offsets)| (it.load.operand, offsets.iter().flat_map(|&at| parts(it, at)).collect())).collect())
}
