//! Work that is kept for later: graphs, and the capture of streams into them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::call::Call;
use crate::status::{Answer, Code};
use crate::work::Work;

/// A graph that is made its own child again and again doubles each time.
const MOST_STEPS: usize = 1 << 20;

/// Nodes by their handles, which is in the order of their making.
#[derive(Clone, Default)]
pub struct Graph(pub BTreeMap<u64, Node>);

#[derive(Clone)]
pub struct Node {
    /// One for most nodes, none for an empty one, and all those of a child graph.
    pub steps: Vec<Work>,
    pub after: Vec<u64>,
}

/// Each node's handle and steps, in an order that keeps the dependences.
pub struct Executable(pub Vec<(u64, Vec<Work>)>);

pub struct Capture {
    pub graph: u64,
    /// The stream on which it began.
    pub origin: u64,
    /// For each stream that takes part: the nodes that its next work depends on.
    pub frontiers: HashMap<u64, Vec<u64>>,
    pub is_invalidated: bool,
}

impl Graph {
    /// Fails if it has a cycle. Nodes that could run at the same time run in the order of their making.
    pub fn instantiate(&self) -> Answer<Executable> {
        let mut waits: HashMap<u64, usize> = self.0.iter().map(|(handle, node)| (*handle, node.after.len())).collect();
        let mut followers: HashMap<u64, Vec<u64>> = HashMap::new();
        for (before, after) in self.edges() {
            followers.entry(before).or_default().push(after);
        }
        let mut ready: BTreeSet<u64> = self.roots().collect();
        let mut order = Vec::new();
        while let Some(handle) = ready.pop_first() {
            order.push((handle, self.0[&handle].steps.clone()));
            for follower in followers.remove(&handle).unwrap_or_default() {
                let count = waits.entry(follower).or_default();
                *count -= 1;
                if *count == 0 {
                    ready.insert(follower);
                }
            }
        }
        Code::InvalidValue.unless(order.len() == self.0.len())?;
        Ok(Executable(order))
    }

    pub fn edges(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().flat_map(|(handle, node)| node.after.iter().map(|before| (*before, *handle)))
    }

    pub fn roots(&self) -> impl Iterator<Item = u64> {
        self.0.iter().filter(|(_, node)| node.after.is_empty()).map(|(handle, _)| *handle)
    }

    /// Whether each node is one of these, or comes before one.
    pub fn ends_in(&self, nodes: &[u64]) -> bool {
        let followed: BTreeSet<u64> = self.edges().map(|(before, _)| before).collect();
        self.0.keys().all(|handle| followed.contains(handle) || nodes.contains(handle))
    }
}

impl Executable {
    pub fn steps(&self) -> Vec<Work> {
        self.0.iter().flat_map(|(_, steps)| steps).cloned().collect()
    }
}

impl Call<'_> {
    pub fn graph(&mut self, handle: u64) -> Answer<&mut Graph> {
        Ok(self.state.context.graphs.get_mut(&handle).ok_or(Code::InvalidValue)?)
    }

    /// Gives the new node's handle.
    pub fn add_node(&mut self, graph: u64, node: Node) -> Answer<u64> {
        Code::MemoryAllocation.unless(node.steps.len() <= MOST_STEPS)?;
        let handle = self.state.new_handle();
        let Graph(nodes) = self.graph(graph)?;
        Code::InvalidValue.unless(node.after.iter().all(|before| nodes.contains_key(before)))?;
        nodes.insert(handle, node);
        Ok(handle)
    }

    pub fn capture_of(&mut self, stream: u64) -> Option<&mut Capture> {
        self.state.context.captures.iter_mut().find(|capture| capture.frontiers.contains_key(&stream))
    }

    /// Adds a node for a stream that is being captured.
    pub fn capture(&mut self, stream: u64, steps: Vec<Work>) -> Answer {
        let capture = self.capture_of(stream).ok_or(Code::IllegalState)?;
        Code::StreamCaptureInvalidated.unless(!capture.is_invalidated)?;
        let (graph, after) = (capture.graph, capture.frontiers[&stream].clone());
        let node = self.add_node(graph, Node { steps, after })?;
        self.capture_of(stream).ok_or(Code::IllegalState)?.frontiers.insert(stream, vec![node]);
        Ok(())
    }

    /// Nothing can wait for captured work, since it does not run. Trying ruins the capture.
    pub fn forbid_capture(&mut self, stream: u64) -> Answer {
        let Some(capture) = self.capture_of(stream) else { return Ok(()) };
        capture.is_invalidated = true;
        Err(Code::StreamCaptureUnsupported.into())
    }
}
