//! All the code of one source loop: its machine copies, the iterations that were peeled off them, and what joins these.
//!
//! At `-O3` a loop becomes an alias check, a vector body, a shorter vector step, up to 15 scalar steps and a fallback.
//! To be judged as one execution, control must stay in one region from the first of them to the last.

use fold_folder::facts::Known;
use rustc_hash::FxHashSet;

use super::Scope;
use super::belonging::{is_restored, is_store_of_body, peeled_operands, repeated_statements};
use super::source::{self, Source};
use super::statements::Statements;
use crate::flow::Nodes;
use crate::function::Function;
use crate::{Exit, roles};

pub(crate) struct Region {
    pub source: Source,
    pub parent: Option<usize>,
    /// Machine loops.
    pub copies: Vec<usize>,
    /// With those of the regions inside it.
    pub nodes: Nodes,
    /// Straight-line code that runs iterations of the loop.
    pub peeled: Nodes,
    /// Nodes that end in a call which does the work of one of the loop's statements, in iterations unknown: a
    /// `memset` or `memcpy`, or what is left of `if (i == 0) f()` when the first iteration is peeled off.
    pub moved: Nodes,
}

pub(crate) struct Regions {
    /// A parent comes before its children.
    pub all: Vec<Region>,
    /// For each machine loop.
    pub of_loop: Vec<usize>,
    /// For each node, the innermost.
    pub of_node: Vec<Option<usize>>,
    /// For each operand. It may be the parent of its node's.
    pub of_operand: Vec<Option<usize>>,
}

impl Regions {
    pub fn new(function: &Function, sources: &[Source], scopes: &[Scope], statements: &Statements) -> Regions {
        let loops = &function.forest.loops;
        let of_node = vec![None; function.graph.nodes.len()];
        let mut regions =
            Regions { all: Vec::new(), of_loop: vec![usize::MAX; loops.len()], of_node, of_operand: Vec::new() };
        let mut order: Vec<_> = (0..loops.len()).collect();
        order.sort_by_cached_key(|&index| sources.iter().filter(|outer| outer.encloses(&sources[index])).count());
        order.into_iter().for_each(|index| regions.place_copy(function, sources, index));
        let mut inside = FxHashSet::default();
        for index in (0..regions.all.len()).rev() {
            regions.gather(function, scopes, statements, index, &mut inside);
        }
        regions.settle(function, scopes, &inside);
        regions
    }

    fn place_copy(&mut self, function: &Function, sources: &[Source], index: usize) {
        if self.of_loop[index] != usize::MAX {
            return;
        }
        let (source, outer) = (&sources[index], function.forest.loops[index].parent);
        outer.into_iter().for_each(|outer| self.place_copy(function, sources, outer));
        let mut parent = outer.map(|outer| self.of_loop[outer]);
        let child = |parent, fits: &dyn Fn(&Source) -> bool| {
            self.all.iter().position(|it| it.parent == parent && fits(&it.source))
        };
        // An iteration that is peeled off an outer loop has its own copies of the inner ones.
        while let Some(between) = child(parent, &|other| other.encloses(source)) {
            parent = Some(between);
        }
        let known = parent
            .filter(|&parent| self.all[parent].source == *source)
            .or_else(|| child(parent, &|other| other == source));
        self.of_loop[index] = known.unwrap_or(self.all.len());
        if known.is_none() {
            let [nodes, peeled, moved] = Default::default();
            self.all.push(Region { source: source.clone(), parent, copies: Vec::new(), nodes, peeled, moved });
        }
        let region = &mut self.all[self.of_loop[index]];
        region.source.is_guess |= source.is_guess;
        region.copies.push(index);
        region.nodes.extend(function.forest.loops[index].nodes.iter());
    }

    /// Adds the peeled and the joining nodes to a region whose children have theirs. `inside` gets the operands of the
    /// peeled nodes that are the loop's.
    fn gather(
        &mut self,
        function: &Function,
        scopes: &[Scope],
        statements: &Statements,
        index: usize,
        inside: &mut FxHashSet<(usize, usize)>,
    ) {
        let Function { graph, forest, .. } = function;
        let region = &mut self.all[index];
        let is_beside = |node: usize| {
            forest.headed_by(node).is_none()
                && region.copies.iter().any(|&copy| forest.loops[copy].parent == forest.loop_of[node])
        };
        let beside: Vec<_> =
            graph.order.iter().copied().filter(|&node| is_beside(node) && !region.nodes.contains(node)).collect();
        if function.is_optimised() && !region.source.frames.is_empty() {
            let repeated = repeated_statements(function, scopes, statements, region);
            for &node in &beside {
                let own = peeled_operands(function, statements, region, &repeated, node);
                let call = statements.of_call[node].zip(graph.nodes[node].instructions.clone().last());
                let call = call.filter(|&(_, call)| region.source.is_body(function.frames(call)));
                let name = graph.nodes[node].callee.as_ref().and_then(|callee| callee.name.as_deref());
                let is_bulk = matches!(name.and_then(roles::known), Some(Known::Copy | Known::Fill));
                if !own.is_empty() || call.is_some_and(|(call, _)| repeated.contains(&call)) {
                    region.peeled.insert(node);
                    inside.extend(own.into_iter().map(|operand| (index, operand)));
                } else if call.is_some() && (is_bulk || region.is_ahead(function, node)) {
                    region.moved.insert(node);
                }
            }
            // Where the first iteration is peeled off, so are the stores that only it makes.
            if region.peeled.iter().any(|node| region.is_ahead(function, node)) {
                for &node in &beside {
                    let is_own = |&it: &usize| is_store_of_body(function, &region.source, it);
                    let own: Vec<_> = function.operands_in(node).filter(is_own).collect();
                    if !own.is_empty() && region.is_ahead(function, node) {
                        region.peeled.insert(node);
                        inside.extend(own.into_iter().map(|operand| (index, operand)));
                    }
                }
            }
        }
        region.nodes.extend(region.peeled.iter().chain(region.moved.iter()));
        let calls =
            region.peeled.iter().chain(region.moved.iter()).filter(|&node| graph.nodes[node].exit == Exit::Call);
        region.nodes.extend(calls.filter_map(|node| graph.nodes[node].successors.first().copied()));
        let mut joins = Nodes::default();
        joins.extend(
            beside.into_iter().filter(|&node| graph.nodes[node].callee.is_none() && !region.nodes.contains(node)),
        );
        let reached = |next: fn(&crate::flow::Node) -> &[usize]| {
            let starts = region.nodes.iter().flat_map(|node| next(&graph.nodes[node])).copied();
            Nodes::reached(starts, |node| next(&graph.nodes[node]), |node| joins.contains(node))
        };
        let (after, before) = (reached(|node| &node.successors), reached(|node| &node.predecessors));
        region.nodes.extend(after.iter().filter(|&node| before.contains(node)));
        let outer = self.all[index].parent.map(|parent| self.all[parent].source.clone());
        let region = &mut self.all[index];
        region.part_executions(function, outer.as_ref());
        if let (Some(parent), nodes) = (region.parent, region.nodes.clone()) {
            self.all[parent].nodes.extend(nodes.iter());
        }
    }

    fn settle(&mut self, function: &Function, scopes: &[Scope], inside: &FxHashSet<(usize, usize)>) {
        for (index, region) in self.all.iter().enumerate() {
            for node in region.nodes.iter() {
                // Of two loops side by side, one that has iterations in the node beats one that it only joins.
                let is_free = self.of_node[node] == region.parent;
                let is_stronger = self.of_node[node].is_some_and(|other| {
                    self.all[other].parent == region.parent && !self.all[other].peeled.contains(node)
                });
                if is_free || (is_stronger && region.peeled.contains(node)) {
                    self.of_node[node] = Some(index);
                }
            }
        }
        let of_operand = function.operands.iter().enumerate().map(|(index, operand)| {
            let node = function.graph.node_of[operand.instruction];
            let region = self.of_node[node]?;
            if (self.is_in_copy(function, node) && !is_restored(function, scopes, index))
                || inside.contains(&(region, index))
            {
                Some(region)
            } else {
                self.all[region].parent
            }
        });
        self.of_operand = of_operand.collect();
    }

    /// Whether the innermost machine loop of `node` is a copy of its innermost source loop.
    pub fn is_in_copy(&self, function: &Function, node: usize) -> bool {
        function.forest.loop_of[node].is_some_and(|index| Some(self.of_loop[index]) == self.of_node[node])
    }
}

impl Region {
    /// Whether `node` comes before all copies, and leads to one.
    fn is_ahead(&self, function: &Function, node: usize) -> bool {
        let Function { graph, forest, .. } = function;
        let headers = || self.copies.iter().map(|&copy| forest.loops[copy].header);
        let is_later = |other: usize| forest.rank[other] >= forest.rank[node];
        let after = Nodes::reached([node], |node| &graph.nodes[node].successors, is_later);
        headers().all(is_later) && headers().any(|header| after.contains(header))
    }

    /// Where the loop around has been unrolled completely, equal copies follow each other. Each starts a new execution,
    /// so the way into it is no part of the region. `outer` is the source of the parent region.
    fn part_executions(&mut self, function: &Function, outer: Option<&Source>) {
        let Function { graph, forest, .. } = function;
        let size = |copy: usize| {
            forest.loops[copy]
                .nodes
                .iter()
                .map(|node| function.operands_in(node).map(|it| function.operands[it].bytes).sum::<u32>())
                .sum::<u32>()
        };
        let is_unrolled = |copy: usize| {
            let last =
                forest.loops[copy].latches.iter().find_map(|&latch| graph.nodes[latch].instructions.clone().last());
            let mut around = last.map(|it| source::around(function, it)).unwrap_or_default().into_iter();
            around.find(|it| it.encloses(&self.source)).is_some_and(|it| Some(&it) != outer)
        };
        let widest = self.copies.iter().map(|&copy| size(copy)).max();
        let equal: Vec<_> = self.copies.iter().copied().filter(|&copy| Some(size(copy)) == widest).collect();
        if equal.len() < 2 || !is_unrolled(equal[0]) {
            return;
        }
        let entries =
            equal.iter().flat_map(|&copy| graph.nodes[forest.loops[copy].header].predecessors.iter().copied());
        let is_in_copy = |node: usize| self.copies.iter().any(|&copy| forest.loops[copy].nodes.contains(node));
        let entries: Vec<_> = entries.filter(|&node| !is_in_copy(node) && !self.peeled.contains(node)).collect();
        let mut rest = Nodes::default();
        rest.extend(self.nodes.iter().filter(|node| !entries.contains(node)));
        self.nodes = rest;
    }
}
