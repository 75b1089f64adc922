//! What to do about a branch.

use fold_profile::{Branch, BranchKind, Cause, Kernel, Pattern, Place, WARP_LANES};
use fold_source::{Files, Kind};

use super::Remedy;

/// A branch that splits fewer than one visit in this many, as a guard at the end of an array does, is left alone.
const RARELY: u64 = 8;
/// The share of a kernel's lanes that must wait for a single thread before that is worth a change.
const SERIAL_SHARE: f64 = 0.25;

pub fn cost(kernel: &Kernel, branch: &Branch) -> f64 {
    if !is_hoistable(branch) {
        return branch.counts.idle as f64 / WARP_LANES as f64;
    }
    // A test that could leave its loop costs its branch in each iteration, and its comparison if that stayed too.
    let before = branch.instructions.iter().filter_map(|&index| kernel.code.get(index.checked_sub(1)? as usize));
    let comparisons = before.filter(|it| it.text.starts_with("setp")).map(|it| it.counts.issued as f64);
    branch.counts.issued as f64 + comparisons.sum::<f64>()
}

/// The tests that leave a loop with this one count together.
pub fn weight(kernel: &Kernel, branch: &Branch) -> f64 {
    if !is_hoistable(branch) {
        return cost(kernel, branch);
    }
    let fellows = kernel.branches.iter().filter(|it| is_hoistable(it) && it.invariant_in == branch.invariant_in);
    fellows.map(|it| cost(kernel, it)).sum()
}

fn is_hoistable(branch: &Branch) -> bool {
    branch.invariant_in.is_some() && branch.is_uniform && branch.counts.divergent == 0
}

pub fn remedy(kernel: &Kernel, branch: &Branch, files: &Files) -> Option<Remedy> {
    if is_librarys(&kernel[branch.place], files) {
        return None;
    }
    if is_hoistable(branch) {
        return branch.invariant_in.map(|looped| Remedy::Hoist { looped });
    }
    let is_rare = branch.counts.divergent < branch.counts.issued / RARELY;
    let is_of_data = matches!(branch.cause, Cause::Data { .. });
    let is_narrow = kernel.main_shape().is_some_and(|shape| !(shape.block[0] as usize).is_multiple_of(WARP_LANES));
    let has_one_worker = branch.splits.iter().all(|split| split.taken.count_ones() == 1);
    let is_serial = has_one_worker && cost(kernel, branch) >= SERIAL_SHARE * kernel.counts().issued as f64;
    let is_interleaved = branch.splits.iter().any(|it| (it.taken ^ it.taken >> 1).count_ones() > 3);
    match (branch.kind, branch.pattern) {
        // A loop is visited in each iteration and split in few, however much that costs.
        (BranchKind::Loop, Pattern::Unknown) => (branch.cause != Cause::Unobserved).then_some(Remedy::Balance),
        (BranchKind::Loop, _) => (is_of_data || branch.pattern == Pattern::Periodic).then_some(Remedy::Balance),
        (_, Pattern::Unknown) if is_of_data => Some(Remedy::Partition),
        _ if is_rare => None,
        (_, Pattern::Periodic | Pattern::Point) if !branch.axes[0] && is_narrow => Some(Remedy::WidenBlock),
        (_, Pattern::Periodic | Pattern::Point) if has_one_worker => is_serial.then_some(Remedy::Share),
        (_, Pattern::Periodic) => Some(Remedy::Compact),
        (_, Pattern::Unknown) => is_interleaved.then_some(Remedy::Compact),
        _ => None,
    }
}

/// The branches inside `powf` and the like have the line of the call, where there is no test to change.
fn is_librarys(place: &Place, files: &Files) -> bool {
    let Some(at) = &place.source else { return false };
    let has_no_test = |function: std::rc::Rc<fold_source::Function>| {
        let statements = function.body.iter().flat_map(|it| it.walk());
        let innermost = statements.rev().find(|it| (it.start..=it.end).contains(&(at.line, at.column)));
        innermost.is_some_and(|it| {
            // A macro may hide one, and has a name in capitals.
            let is_call = it.uses.calls.iter().any(|name| name.contains(char::is_lowercase));
            matches!(it.kind, Kind::Simple) && is_call && !["?", "&&", "||"].iter().any(|sign| it.text.contains(sign))
        })
    };
    !at.is_users() || files.function_at(at).is_some_and(has_no_test)
}
