//! One function of the user's, with all that has been worked out about it before its loops are judged.

use std::cell::OnceCell;
use std::ops::Range;

use fold_profile::Place;

use crate::binary::{self, FunctionInfo};
use crate::flow::{Forest, Frame, Graph, Pointer};
use crate::image::Image;
use crate::operands::Operand;
use crate::roles;
use crate::ssa::{Id, Names, Op, Ssa};

pub(crate) struct Function<'a> {
    pub image: Option<&'a Image>,
    pub graph: &'a Graph,
    pub frame: &'a Frame,
    pub operands: &'a [Operand],
    pub info: Option<&'a FunctionInfo>,
    pub forest: Forest,
    pub ssa: Ssa,
    pub names: Names<'a>,
    /// If the compiler made it of an OpenMP region, the line at which that starts.
    pub region_line: Option<u32>,
    /// For each instruction.
    frames: Vec<OnceCell<Vec<binary::Frame>>>,
}

impl<'a> Function<'a> {
    pub fn new(
        image: Option<&'a Image>,
        graph: &'a Graph,
        frame: &'a Frame,
        operands: &'a [Operand],
        info: Option<&'a FunctionInfo>,
    ) -> Function<'a> {
        let forest = Forest::new(graph);
        let ssa = Ssa::new(graph, &forest, frame, image, info.map_or(binary::Returns::Other, |info| info.returns));
        let names = Names::new(&ssa, graph, frame, image, info.map_or(&[], |info| &info.variables));
        let frames = vec![OnceCell::new(); graph.instructions.len()];
        let region_line = image.and_then(|image| {
            let entry = graph.nodes.first()?.address;
            image.binary.raw_symbols_at(image.in_file(entry)).into_iter().find(|name| roles::is_outlined(name))?;
            Some(image.frames(entry).first()?.position.line)
        });
        Function { image, graph, frame, operands, info, forest, ssa, names, region_line, frames }
    }

    /// The real function and the inlined ones that an instruction belongs to, outermost first.
    pub fn frames(&self, instruction: usize) -> &[binary::Frame] {
        let address = self.graph.instructions[instruction].ip();
        self.frames[instruction].get_or_init(|| self.image.map(|image| image.frames(address)).unwrap_or_default())
    }

    pub fn place(&self, instruction: usize) -> Place {
        place(self.image, self.graph.instructions[instruction].ip(), self.frames(instruction))
    }

    /// Whether the debug information describes variables, so that a value which none is bound to is the compiler's.
    pub fn has_variables(&self) -> bool {
        self.info.is_some_and(|info| !info.variables.is_empty())
    }

    pub fn is_optimised(&self) -> bool {
        self.info.is_none_or(|info| info.optimised || self.frame.variables.is_empty())
    }

    /// The load or the store of an operand. That of a string instruction has none.
    pub fn value_of(&self, operand: &Operand) -> Option<Id> {
        if operand.is_written { &self.ssa.stores } else { &self.ssa.loads }.get(&operand.instruction).copied()
    }

    /// The pointer that `address` is an offset from, or the static variable that it is in.
    pub fn memory_name(&self, address: Id) -> Option<String> {
        let in_static = || self.image?.static_at(self.ssa.linear(address).constant as u64);
        self.names.pointer(&self.ssa, address).map(|pointer| pointer.name.to_string()).or_else(in_static)
    }

    /// Whether `address` is a fixed place in a variable of the frame.
    pub fn is_in_variable(&self, address: Id) -> bool {
        let sum = self.ssa.linear(address);
        let holds = |part: &Range<Pointer>| {
            sum.terms.keys().map(|&term| self.ssa[term].op).eq([Op::Anchor(part.start.anchor)])
                && (part.start.offset..part.end.offset).contains(&sum.constant)
        };
        self.frame.variables.iter().any(|(part, _)| holds(part))
    }

    /// The indices of the operands in `node`.
    pub fn operands_in(&self, node: usize) -> std::ops::Range<usize> {
        let instructions = &self.graph.nodes[node].instructions;
        let first = |instruction| self.operands.partition_point(|operand| operand.instruction < instruction);
        first(instructions.start)..first(instructions.end)
    }
}

pub(crate) fn place(image: Option<&Image>, address: u64, frames: &[binary::Frame]) -> Place {
    match image {
        Some(image) => image.place(address, frames),
        None => Place { function: "generated code".into(), ..Place::default() },
    }
}
