//! Builds the values of each node, and joins them with phis.
//!
//! A location that a node reads before it writes it gets a phi at once, whose arguments are looked up afterwards and
//! may call for more phis. Most turn out to have one source, and are pruned.

use fold_folder::facts::{Anchor, Arrival};
use iced_x86::InstructionInfoFactory;
use rustc_hash::FxHashMap;

use super::{Id, Op, Ssa, Value};
use crate::binary::Returns;
use crate::flow::{Forest, Frame, Graph};
use crate::image::Image;
use crate::registers::{CALLER_SAVED, FIRST_SLOT, Location, MEMORY, RAX, RDX, X87, XMM0};

/// The locations in which a call returns something.
pub(super) const RESULTS: [Location; 5] = [RAX, RDX, XMM0, XMM0 + 1, X87];

pub(super) struct Builder<'a> {
    pub graph: &'a Graph,
    pub frame: &'a Frame,
    pub image: Option<&'a Image>,
    pub returns: Returns,
    pub factory: InstructionInfoFactory,
    pub ssa: Ssa,
    pub node: usize,
    pub instruction: Option<usize>,
    /// What each location holds so far in each node, and in the end at its end.
    held: FxHashMap<(usize, Location), Id>,
    unjoined: Vec<Id>,
    anchors: FxHashMap<Anchor, Id>,
}

impl Ssa {
    pub fn new(graph: &Graph, forest: &Forest, frame: &Frame, image: Option<&Image>, returns: Returns) -> Ssa {
        let ssa = Ssa {
            values: Vec::new(),
            liveness: Vec::new(),
            users: Vec::new(),
            loads: FxHashMap::default(),
            stores: FxHashMap::default(),
            phis: vec![Vec::new(); graph.nodes.len()],
            ends: vec![None; graph.nodes.len()],
            at_start: vec![Vec::new(); graph.nodes.len()],
            contents: vec![Vec::new(); usize::from(FIRST_SLOT) + frame.slots.len()],
            is_header: (0..graph.nodes.len()).map(|node| forest.headed_by(node).is_some()).collect(),
            codes: graph.instructions.iter().map(|it| (it.mnemonic(), it.immediate8())).collect(),
        };
        let mut builder = Builder {
            graph,
            frame,
            image,
            returns,
            factory: InstructionInfoFactory::new(),
            ssa,
            node: 0,
            instruction: None,
            held: FxHashMap::default(),
            unjoined: Vec::new(),
            anchors: FxHashMap::default(),
        };
        for (index, node) in graph.nodes.iter().enumerate() {
            (builder.node, builder.instruction) = (index, None);
            for instruction in node.instructions.clone() {
                builder.instruction = Some(instruction);
                builder.lower(&graph.instructions[instruction]);
            }
            if let Some(callee) = &node.callee {
                builder.call(callee);
            }
        }
        builder.join();
        builder.ssa.prune(&forest.rank);
        builder.ssa
    }
}

impl Builder<'_> {
    pub fn make(&mut self, op: Op, args: impl Into<Vec<Id>>) -> Id {
        self.ssa.values.push(Value { op, args: args.into(), node: self.node, instruction: self.instruction });
        Id(self.ssa.values.len() as u32 - 1)
    }

    pub fn anchor(&mut self, anchor: Anchor) -> Id {
        *self.anchors.entry(anchor).or_insert_with(|| {
            self.ssa.values.push(Value { op: Op::Anchor(anchor), args: Vec::new(), node: 0, instruction: None });
            Id(self.ssa.values.len() as u32 - 1)
        })
    }

    /// What `location` has been set to in this node.
    pub fn peek(&self, location: Location) -> Option<Id> {
        self.held.get(&(self.node, location)).copied()
    }

    pub fn get(&mut self, location: Location) -> Id {
        self.peek(location).unwrap_or_else(|| {
            let node = &self.graph.nodes[self.node];
            let is_clobbered = location < MEMORY && CALLER_SAVED >> location & 1 == 1 && !RESULTS.contains(&location);
            let op = match node.arrival {
                Arrival::Call => Op::Entry,
                Arrival::Return if is_clobbered && node.predecessors.len() == 1 => Op::Clobbered,
                _ => Op::Phi(location),
            };
            let id = Id(self.ssa.values.len() as u32);
            self.ssa.values.push(Value { op, args: Vec::new(), node: self.node, instruction: None });
            self.held.insert((self.node, location), id);
            self.ssa.at_start[self.node].push((location, id));
            self.ssa.contents[usize::from(location)].push((node.address, id));
            self.unjoined.push(id);
            id
        })
    }

    pub fn set(&mut self, location: Location, id: Id) {
        self.held.insert((self.node, location), id);
        // A value that the last instruction of a node makes is that node's, and not that of the one below it.
        let from = self.instruction.map(|index| self.graph.instructions[index].next_ip() - 1);
        self.ssa.contents[usize::from(location)].extend(from.map(|from| (from, id)));
    }

    fn join(&mut self) {
        self.instruction = None;
        while let Some(id) = self.unjoined.pop() {
            let node = self.ssa[id].node;
            let Some(&(location, _)) = self.ssa.at_start[node].iter().rfind(|(_, start)| *start == id) else {
                continue;
            };
            for &predecessor in &self.graph.nodes[node].predecessors {
                self.node = predecessor;
                let arg = self.get(location);
                self.ssa.values[id.0 as usize].args.push(arg);
            }
        }
    }
}
