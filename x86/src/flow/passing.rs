//! Which argument registers a function uses, and which it may only pass on.

use iced_x86::{InstructionInfoFactory, Mnemonic};

use super::Graph;
use crate::registers;

/// The registers that it reads, and for each node that calls, those that may still hold what they did at entry.
pub(crate) fn passing(graph: &Graph) -> (u16, Vec<u16>) {
    let (mut intact, mut passed) = (vec![0; graph.nodes.len()], vec![0; graph.nodes.len()]);
    let (mut reads, mut pending, mut factory) = (0, vec![0], InstructionInfoFactory::new());
    intact[0] = registers::arguments(u64::MAX);
    while let Some(node) = pending.pop() {
        let mut left = intact[node];
        for instruction in &graph.instructions[graph.nodes[node].instructions.clone()] {
            let (read, written) = registers::used(instruction, factory.info(instruction));
            let is_padding = instruction.mnemonic() == Mnemonic::Push && node == 1;
            reads |= if is_padding { 0 } else { registers::arguments(read) & left };
            left &= !registers::arguments(written);
        }
        if let Some(callee) = &graph.nodes[node].callee {
            passed[node] = left;
            left &= !registers::arguments(callee.changes);
        }
        for &next in &graph.nodes[node].successors {
            if left & !intact[next] != 0 {
                intact[next] |= left;
                pending.push(next);
            }
        }
    }
    (reads, passed)
}
