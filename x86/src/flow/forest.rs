//! Dominators and natural loops.

use super::{Graph, Nodes};

/// Loops nested deeper are taken as part of the loop around them.
const MAX_DEPTH: usize = 12;

pub(crate) struct MachineLoop {
    pub header: usize,
    /// With those of its inner loops.
    pub nodes: Nodes,
    /// The nodes that jump back to the header.
    pub latches: Vec<usize>,
    /// Edges from inside to outside.
    pub exits: Vec<(usize, usize)>,
    pub parent: Option<usize>,
    pub has_children: bool,
}

pub(crate) struct Forest {
    /// A loop comes before those inside it.
    pub loops: Vec<MachineLoop>,
    /// For each node, the innermost loop.
    pub loop_of: Vec<Option<usize>>,
    /// For each node, its immediate dominator. The entry and unreachable nodes have the entry.
    pub dominator: Vec<usize>,
    /// For each node, its position in [`Graph::order`].
    pub rank: Vec<usize>,
}

impl Forest {
    pub fn new(graph: &Graph) -> Forest {
        let mut rank = vec![usize::MAX; graph.nodes.len()];
        graph.order.iter().enumerate().for_each(|(position, &node)| rank[node] = position);
        let dominator = dominators(graph, &rank);
        let mut forest = Forest { loops: Vec::new(), loop_of: vec![None; graph.nodes.len()], dominator, rank };
        for &header in &graph.order {
            let predecessors = graph.nodes[header].predecessors.iter().copied();
            let latches: Vec<_> = predecessors.filter(|&node| forest.dominates(header, node)).collect();
            let parent = forest.loop_of[header];
            if latches.is_empty() || forest.outwards(parent).count() == MAX_DEPTH {
                continue;
            }
            let is_body = |node: usize| node != header && forest.rank[node] != usize::MAX;
            let mut nodes = Nodes::reached(latches.clone(), |node| &graph.nodes[node].predecessors, is_body);
            nodes.insert(header);
            let edges = nodes.iter().flat_map(|from| graph.nodes[from].successors.iter().map(move |&to| (from, to)));
            let exits = edges.filter(|&(_, to)| !nodes.contains(to)).collect();
            nodes.iter().for_each(|node| forest.loop_of[node] = Some(forest.loops.len()));
            parent.into_iter().for_each(|parent| forest.loops[parent].has_children = true);
            forest.loops.push(MachineLoop { header, nodes, latches, exits, parent, has_children: false });
        }
        forest
    }

    pub fn dominates(&self, dominator: usize, mut node: usize) -> bool {
        if self.rank[node] == usize::MAX {
            return false;
        }
        while self.rank[node] > self.rank[dominator] {
            node = self.dominator[node];
        }
        node == dominator
    }

    /// `innermost` and the loops around it.
    pub fn outwards(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(innermost, |&index| self.loops[index].parent)
    }

    /// The loop that `node` is the header of.
    pub fn headed_by(&self, node: usize) -> Option<usize> {
        self.loop_of[node].filter(|&index| self.loops[index].header == node)
    }

    /// Whether every iteration of the loop that comes back to its header runs `node`.
    pub fn always_runs(&self, index: usize, node: usize) -> bool {
        self.loops[index].latches.iter().all(|&latch| self.dominates(node, latch))
    }
}

/// The iterative method of Cooper, Harvey and Kennedy.
fn dominators(graph: &Graph, rank: &[usize]) -> Vec<usize> {
    let mut found = vec![None; graph.nodes.len()];
    found[0] = Some(0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &node in &graph.order[1..] {
            let common = |mut one: usize, mut other: usize| {
                while one != other {
                    let later = if rank[one] > rank[other] { &mut one } else { &mut other };
                    *later = found[*later].unwrap_or(0);
                }
                one
            };
            let known = graph.nodes[node].predecessors.iter().copied().filter(|&before| found[before].is_some());
            let dominator = known.reduce(common);
            has_changed |= std::mem::replace(&mut found[node], dominator) != dominator;
        }
    }
    found.into_iter().map(|dominator| dominator.unwrap_or(0)).collect()
}
