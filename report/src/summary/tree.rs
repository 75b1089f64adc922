//! The loop nests of a run, across calls.
//!
//! Contexts form a tree of calls and loops. Dropping the calls, and merging the contexts of one loop that then have the
//! same parent, leaves a tree of loops. A loop in a function that two nests call appears under both, each time with
//! the work that it did there.

use std::cmp::Reverse;
use std::collections::HashMap;

use fold_profile::{ContextId, LoopId, Profile};

use crate::library::{is_users, users_call};

/// A loop at one place in the tree.
#[derive(Clone, Copy)]
pub struct Node {
    pub id: LoopId,
    pub instructions: u64,
    /// The hottest of the contexts merged here.
    pub context: Option<ContextId>,
    /// Comes before its children.
    parent: Option<usize>,
}

/// A node, in the order of reading.
pub struct Row {
    pub node: Node,
    /// The loop of the row that it hangs from.
    pub outer: Option<LoopId>,
    /// For each ancestor below the root, and then for the row itself, whether a sibling follows. Empty for a root.
    pub siblings_follow: Vec<bool>,
    pub has_children: bool,
}

pub struct Tree {
    nodes: Vec<Node>,
}

impl Tree {
    pub fn whole(profile: &Profile) -> Self {
        Self::of(profile, |_, _, _| true)
    }

    /// Leaves out the loops that tell the user nothing, and hangs their children from their parents: one that hardly
    /// repeats, unless the user wrote it, and those inside the first loop of a library that the user's code calls.
    pub fn telling(profile: &Profile) -> Self {
        Self::of(profile, |id, context, outer| {
            let item = &profile[id];
            let repeats = item.iterations / 2 >= item.executions;
            let is_inner_working = || {
                outer.is_some_and(|outer| !is_users(&profile[outer].place))
                    && users_call(profile, &item.place, Some(context)).is_some()
            };
            is_users(&item.place) || (repeats && !is_inner_working())
        })
    }

    /// `keep` is given a loop, one of its contexts, and the nearest loop kept around that.
    fn of(profile: &Profile, keep: impl Fn(LoopId, ContextId, Option<LoopId>) -> bool) -> Self {
        let mut nodes: Vec<Node> = Vec::new();
        let mut known = HashMap::new();
        let mut node_of_context: Vec<Option<usize>> = Vec::new();
        let mut has_context = vec![false; profile.loops.len()];
        for context in profile.context_ids() {
            let parent = profile[context].parent.and_then(|parent| node_of_context[parent.0 as usize]);
            let found = profile[context].kind.loop_id().inspect(|id| has_context[id.0 as usize] = true);
            let kept = found.filter(|&id| keep(id, context, parent.map(|parent| nodes[parent].id)));
            let index = kept.map(|id| {
                let index = *known.entry((parent, id)).or_insert_with(|| {
                    nodes.push(Node { id, instructions: 0, context: None, parent });
                    nodes.len() - 1
                });
                let (node, work) = (&mut nodes[index], profile[context].instructions);
                node.instructions = node.instructions.saturating_add(work);
                node.context = node.context.filter(|&other| profile[other].instructions >= work).or(Some(context));
                index
            });
            node_of_context.push(index.or(parent));
        }
        let strays = profile.loop_ids().filter(|id| !has_context[id.0 as usize]);
        nodes.extend(strays.map(|id| Node { id, instructions: profile[id].instructions, context: None, parent: None }));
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
            let node = self.nodes[index];
            let outer = node.parent.map(|parent| self.nodes[parent].id);
            rows.push(Row { node, outer, siblings_follow, has_children: !inner.is_empty() });
        }
        rows
    }
}
