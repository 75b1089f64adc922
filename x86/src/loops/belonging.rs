//! Which accesses belong to the iterations of a source loop, where the machine loop that they are in does not tell.

use rustc_hash::FxHashSet;

use super::Scope;
use super::regions::Region;
use super::source::Source;
use super::statements::{Statement, Statements};
use crate::function::Function;
use crate::ssa::{Id, Op};

/// The calls in a region's copies, and the accesses there that move.
pub(super) fn repeated_statements(
    function: &Function,
    scopes: &[Scope],
    statements: &Statements,
    region: &Region,
) -> FxHashSet<Statement> {
    let mut found = FxHashSet::default();
    for scope in region.copies.iter().map(|&copy| &scopes[copy]) {
        for node in scope.own_nodes() {
            let moves = |&operand: &usize| {
                function
                    .value_of(&function.operands[operand])
                    .is_none_or(|id| scope.stride(function.ssa[id].args[0]) != Some(0))
            };
            found.extend(function.operands_in(node).filter(moves).map(|operand| statements.of_operand[operand]));
            found.extend(statements.of_call[node]);
        }
    }
    found
}

/// The operands of `node` that belong to iterations of `region`.
pub(super) fn peeled_operands(
    function: &Function,
    statements: &Statements,
    region: &Region,
    repeated: &FxHashSet<Statement>,
    node: usize,
) -> Vec<usize> {
    let Function { forest, operands, ssa, .. } = function;
    let is_held = |operand: usize| region.source.holds(function.frames(operands[operand].instruction));
    let is_repeated = |operand: usize| is_held(operand) && repeated.contains(&statements.of_operand[operand]);
    let (stores, loads): (Vec<_>, Vec<_>) =
        function.operands_in(node).partition(|&operand| operands[operand].is_written);
    let mut own: Vec<_> = stores.into_iter().filter(|&store| is_repeated(store)).collect();
    // What is loaded ahead of a copy has been hoisted out of it, or starts a value that it keeps.
    let headers = || region.copies.iter().map(|&copy| forest.loops[copy].header);
    let is_tail = !headers().any(|header| forest.dominates(node, header))
        && headers().any(|header| forest.rank[header] < forest.rank[node]);
    // The lines of the loads in gcc's tails are often those of the instructions before them.
    let stored = own.iter().filter_map(|&store| function.value_of(&operands[store]));
    let feeding = ssa.behind(stored, |id| ssa[id].node == node);
    let feeds = |load: usize| function.value_of(&operands[load]).is_some_and(|id| feeding.contains(&id));
    let is_in_body = |load: usize| region.source.is_body(function.frames(operands[load].instruction));
    // That goes for the load with which a thread starts to add its share of a reduction, too.
    let is_locked = |id: Id| ssa[id].instruction.is_some_and(|it| function.graph.instructions[it].has_lock_prefix());
    let is_merging = |load: usize| {
        let is_copy = |id: Id| matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. });
        function.value_of(&operands[load]).is_some_and(|id| ssa.ahead(id, is_copy).into_iter().any(is_locked))
    };
    own.extend(loads.into_iter().filter(|&load| feeds(load) || (is_tail && is_in_body(load) && !is_merging(load))));
    own
}

/// Whether an operand is a store from the body of `source`, and no spill.
pub(super) fn is_store_of_body(function: &Function, source: &Source, operand: usize) -> bool {
    let operand = &function.operands[operand];
    operand.is_written
        && source.is_body(function.frames(operand.instruction))
        && function
            .value_of(operand)
            .is_some_and(|store| !is_in_frame(function, store) || function.is_in_variable(function.ssa[store].args[0]))
}

/// Whether an operand only puts a field back that the compiler has kept in a register, for a copy of its whole struct.
/// The source made that write before the loop.
pub(super) fn is_restored(function: &Function, scopes: &[Scope], operand: usize) -> bool {
    let (graph, operand) = (function.graph, &function.operands[operand]);
    let node = graph.node_of[operand.instruction];
    let (Some(store), Some(index)) = (function.value_of(operand), function.forest.loop_of[node]) else { return false };
    let is_copy = |later: usize| {
        graph.instructions[later].is_string_instruction()
            && function.frames(later) == function.frames(operand.instruction)
    };
    let data = function.ssa[store].args[1];
    operand.is_written
        && function.has_variables()
        && (operand.instruction..graph.nodes[node].instructions.end).any(is_copy)
        && is_in_frame(function, store)
        && (scopes[index].is_steady(data) || scopes[index].is_constant(data))
}

/// Whether a store goes to a fixed place in the stack frame.
fn is_in_frame(function: &Function, store: Id) -> bool {
    let ssa = &function.ssa;
    ssa.linear(ssa[store].args[0]).terms.keys().map(|&term| matches!(ssa[term].op, Op::Anchor(_))).eq([true])
}
