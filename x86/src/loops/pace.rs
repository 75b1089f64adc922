//! Says of each node how it moves its source loop on.

use fold_folder::facts::{Pace, Start};

use super::Scope;
use super::regions::Regions;
use super::reroll::Rerolled;
use super::source;
use super::statements::Statements;
use crate::flow::Nodes;
use crate::function::Function;

/// How many bits there are to mark statements with. Two that share one only cause an extra iteration.
const MARKS: u32 = 56;

pub(crate) fn paces(
    function: &Function,
    scopes: &[Scope],
    regions: &Regions,
    statements: &Statements,
    rerolled: &Rerolled,
) -> Vec<Pace> {
    let mut paces: Vec<_> = rerolled.widths.iter().map(|&width| Pace { width, ..Pace::default() }).collect();
    let marks = |node: usize, with_loads: bool| {
        let counts = |&operand: &usize| {
            regions.of_operand[operand] == regions.of_node[node]
                && (with_loads || function.operands[operand].is_written)
        };
        let all = function.operands_in(node).filter(counts).map(|operand| statements.of_operand[operand]);
        all.chain(statements.of_call[node]).fold(0, |marks, statement| marks | 1 << (statement.0 % MARKS))
    };
    for scope in scopes.iter().filter(|scope| !source::deals_chunks(function, scope.index)) {
        let header = scope.machine.header;
        if rerolled.is_marked[scope.index] {
            for node in scope.own_nodes().into_iter().filter(|&node| regions.is_in_copy(function, node)) {
                paces[node] = Pace { start: Start::IfMarked, marks: marks(node, false), works: true, ..paces[node] };
            }
        }
        paces[header].start = Start::Always;
        match first_of_body(scope, regions) {
            Some(first) => paces[first].works = true,
            None => paces[header].works = true,
        }
    }
    for (index, region) in regions.all.iter().enumerate() {
        if region.copies.iter().any(|&copy| !scopes[copy].twins.is_empty()) {
            pace_by_tests(function, regions, index, &mut paces);
        }
        for node in region.peeled.iter().chain(region.moved.iter()).filter(|&node| regions.of_node[node] == Some(index))
        {
            let works = region.peeled.contains(node);
            paces[node] = Pace { start: Start::Peeled, marks: marks(node, true), works, ..paces[node] };
        }
        let Some(parent) = region.parent.map(|parent| &regions.all[parent]) else { continue };
        let is_peeled =
            |&node: &usize| !parent.copies.iter().any(|&copy| function.forest.loops[copy].nodes.contains(node));
        for node in region.nodes.iter().filter(|&node| regions.of_node[node] == Some(index)).filter(is_peeled) {
            paces[node].is_in_peeled = true;
        }
    }
    paces
}

/// Where jumps were threaded, a machine loop may start in the middle of an iteration. The source's test does not.
fn pace_by_tests(function: &Function, regions: &Regions, index: usize, paces: &mut [Pace]) {
    let (graph, region) = (function.graph, &regions.all[index]);
    let is_own = |node: &usize| regions.of_node[*node] == Some(index);
    let is_test = |&node: &usize| {
        let leaves = graph.nodes[node].successors.iter().any(|&next| !region.nodes.contains(next));
        leaves
            && graph.nodes[node]
                .instructions
                .clone()
                .last()
                .is_some_and(|it| region.source.is_header(function.frames(it)))
    };
    let tests = region.nodes.iter().filter(is_own).filter(is_test);
    let starts: Vec<_> = tests.flat_map(|test| graph.nodes[test].successors.iter().copied()).filter(is_own).collect();
    // Each cycle must still pass a start.
    let avoids_starts = |header: usize| {
        let may_enter = |node| region.nodes.contains(node) && !starts.contains(&node);
        Nodes::reached(graph.nodes[header].successors.clone(), |node| &graph.nodes[node].successors, may_enter)
            .contains(header)
    };
    let headers = || region.copies.iter().map(|&copy| function.forest.loops[copy].header);
    if !headers().any(avoids_starts) {
        headers().for_each(|header| paces[header].start = Start::Never);
        starts.iter().for_each(|&node| paces[node] = Pace { start: Start::Always, works: true, ..paces[node] });
    }
}

/// In a loop that tests first, the node at which an iteration starts to count.
fn first_of_body(scope: &Scope, regions: &Regions) -> Option<usize> {
    let Function { graph, forest, .. } = scope.function;
    let source = &regions.all[regions.of_loop[scope.index]].source;
    let is_body = |node: usize| match source.text {
        Some(_) => graph.nodes[node].instructions.clone().any(|it| source.is_body(scope.function.frames(it))),
        None => {
            node != scope.machine.header
                || scope.function.operands_in(node).any(|it| scope.function.operands[it].is_written)
        }
    };
    let is_test = |node: usize| {
        let is_exit = scope.machine.exits.iter().any(|&(from, _)| from == node) && graph.nodes[node].callee.is_none();
        is_exit
            && graph.nodes[node].successors.len() == 2
            && !scope.machine.latches.contains(&node)
            && forest.always_runs(scope.index, node)
    };
    let last_test =
        scope.own_nodes().into_iter().take_while(|&node| !is_body(node)).filter(|&node| is_test(node)).last()?;
    let first = graph.nodes[last_test].successors.iter().copied().find(|&node| scope.machine.nodes.contains(node))?;
    // Entering an inner loop counts by itself.
    Some(first).filter(|_| scope.machine.nodes.iter().any(is_body) || source.text.is_none())
}
