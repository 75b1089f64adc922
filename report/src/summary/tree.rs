//! The loop nests of a run, across calls.
//!
//! Contexts form a tree of calls and loops. Dropping the calls, and merging the contexts of one loop that then have the
//! same parent, leaves a tree of loops. A loop in a function that two nests call appears under both, each time with
//! the work that it did there.

use std::cmp::Reverse;
use std::collections::HashMap;

use fold_profile::{LoopId, Profile};

/// A loop at one place in the tree.
struct Node {
    id: LoopId,
    /// Comes before its children.
    parent: Option<usize>,
    instructions: u64,
}

/// A node, in the order of reading.
pub struct Row {
    pub id: LoopId,
    pub instructions: u64,
    /// For each ancestor below the root, and then for the row itself, whether a sibling follows. Empty for a root.
    pub siblings_follow: Vec<bool>,
    pub has_children: bool,
}

pub struct Tree {
    nodes: Vec<Node>,
}

impl Tree {
    pub fn of(profile: &Profile) -> Self {
        let mut nodes: Vec<Node> = Vec::new();
        let mut known = HashMap::new();
        let mut node_of_context: Vec<Option<usize>> = Vec::new();
        let mut has_context = vec![false; profile.loops.len()];
        for context in &profile.contexts {
            let parent = context.parent.and_then(|parent| node_of_context[parent.0 as usize]);
            let node = context.kind.loop_id().map(|id| {
                let index = *known.entry((parent, id)).or_insert_with(|| {
                    nodes.push(Node { id, parent, instructions: 0 });
                    nodes.len() - 1
                });
                nodes[index].instructions = nodes[index].instructions.saturating_add(context.instructions);
                has_context[id.0 as usize] = true;
                index
            });
            node_of_context.push(node.or(parent));
        }
        let strays = profile.loop_ids().filter(|id| !has_context[id.0 as usize]);
        nodes.extend(strays.map(|id| Node { id, parent: None, instructions: profile[id].instructions }));
        Self { nodes }
    }

    /// The `most` hottest nodes with at least `least_instructions`, as rows: each nest in turn, the hottest first.
    pub fn hottest(&self, most: usize, least_instructions: u64) -> Vec<Row> {
        // A parent's work includes its children's, and the sort is stable, so a parent is chosen before them.
        let mut chosen: Vec<usize> = (0..self.nodes.len()).collect();
        chosen.retain(|&index| self.nodes[index].instructions >= least_instructions);
        chosen.sort_by_key(|&index| Reverse(self.nodes[index].instructions));
        let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
        for &index in chosen.iter().take(most) {
            children.entry(self.nodes[index].parent).or_default().push(index);
        }

        let mut rows = Vec::new();
        let roots = children.remove(&None).unwrap_or_default();
        let mut pending: Vec<_> = roots.into_iter().rev().map(|root| (root, Vec::new())).collect();
        while let Some((index, siblings_follow)) = pending.pop() {
            let inner = children.remove(&Some(index)).unwrap_or_default();
            for (from_last, &child) in inner.iter().rev().enumerate() {
                pending.push((child, [&siblings_follow[..], &[from_last > 0]].concat()));
            }
            let Node { id, instructions, .. } = self.nodes[index];
            rows.push(Row { id, instructions, siblings_follow, has_children: !inner.is_empty() });
        }
        rows
    }
}
