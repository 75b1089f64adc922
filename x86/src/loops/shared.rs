//! Gives a header of its own to an outer loop that jumps straight back to the header of an inner one.

use fold_folder::facts::Arrival;

use super::source::{Source, headed_at};
use crate::Exit;
use crate::flow::{Forest, Graph, MachineLoop, Node, Nodes};
use crate::image::Image;

/// No function needs more.
const MAX_SPLITS: usize = 64;

pub(crate) fn split_shared_headers(graph: &mut Graph, image: &Image) {
    for _ in 0..MAX_SPLITS {
        let forest = Forest::new(graph);
        let shared =
            forest.loops.iter().find_map(|machine| Some((machine.header, inner_latches(graph, image, machine)?)));
        let Some((header, latches)) = shared else { return };
        split(graph, header, &latches);
    }
}

/// The latches that close an inner source loop, if the others close one around it.
fn inner_latches(graph: &Graph, image: &Image, machine: &MachineLoop) -> Option<Vec<usize>> {
    if machine.latches.len() < 2 || graph.nodes[machine.header].is_enterable {
        return None;
    }
    let is_branch = |node: &usize| matches!(graph.nodes[*node].exit, Exit::Branch { .. });
    let tested = |node: usize| Some((node, headed_at(image, graph.last(node)?.ip())?));
    let tests: Vec<(usize, Source)> = machine.nodes.iter().filter(is_branch).filter_map(tested).collect();
    let leaves = |node: usize| machine.exits.iter().any(|&(from, _)| from == node);
    let outer = |inner: &Source| {
        tests.iter().filter(|(node, source)| leaves(*node) && source.encloses(inner)).map(|it| it.0).collect::<Vec<_>>()
    };
    tests.iter().filter(|(node, _)| machine.latches.contains(node)).find_map(|(_, inner)| {
        let outer_tests = outer(inner);
        let may_enter = |node| machine.nodes.contains(node) && !outer_tests.contains(&node);
        let before_outer = Nodes::reached([machine.header], |node| &graph.nodes[node].successors, may_enter);
        let latches: Vec<_> = machine.latches.iter().copied().filter(|&latch| before_outer.contains(latch)).collect();
        let has_test = tests.iter().any(|(node, source)| source == inner && latches.contains(node));
        (has_test && latches.len() < machine.latches.len()).then_some(latches)
    })
}

/// Leads all edges into `header` but those from `latches` through a new, empty node.
fn split(graph: &mut Graph, header: usize, latches: &[usize]) {
    let new = graph.nodes.len();
    let (kept, moved): (Vec<usize>, Vec<usize>) =
        graph.nodes[header].predecessors.iter().partition(|from| latches.contains(from));
    let redirect = |target: &mut usize| *target = if *target == header { new } else { *target };
    for &from in &moved {
        let node = &mut graph.nodes[from];
        node.successors.iter_mut().for_each(redirect);
        match &mut node.exit {
            Exit::Next(next) => redirect(next),
            Exit::Branch { taken, not_taken } => [taken, not_taken].into_iter().for_each(redirect),
            _ => {}
        }
    }
    graph.nodes[header].predecessors = kept.into_iter().chain([new]).collect();
    graph.nodes.push(Node {
        address: graph.nodes[header].address,
        instructions: 0..0,
        exit: Exit::Next(header),
        arrival: Arrival::Jump,
        is_enterable: false,
        successors: vec![header],
        predecessors: moved,
        callee: None,
    });
    let place = graph.order.iter().position(|&node| node == header).unwrap_or(0);
    graph.order.insert(place, new);
}
