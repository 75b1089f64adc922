//! Tells which machine accesses and calls are copies of one in the source.

use iced_x86::Mnemonic;
use rustc_hash::FxHashMap;

use crate::binary::Position;
use crate::function::Function;

/// Equal for the loads, the stores or the calls at one place in the source. Without lines, for those that look alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Statement(pub u32);

pub(crate) struct Statements {
    pub of_operand: Vec<Statement>,
    /// For each node that ends in a call.
    pub of_call: Vec<Option<Statement>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Kind {
    Load,
    Store,
    Call,
}

impl Statements {
    pub fn new(function: &Function) -> Statements {
        let mut known = FxHashMap::<(Kind, Vec<Position>, Option<Mnemonic>), Statement>::default();
        let mut statement = |kind, instruction: usize| {
            let positions: Vec<_> = function.frames(instruction).iter().map(|frame| frame.position.clone()).collect();
            let has_line = positions.last().is_some_and(|position| position.line != 0);
            let look = (!has_line).then(|| function.graph.instructions[instruction].mnemonic());
            let next = Statement(known.len() as u32);
            *known.entry((kind, positions, look)).or_insert(next)
        };
        let operands = function.operands.iter();
        let of_operand = operands
            .map(|it| statement(if it.is_written { Kind::Store } else { Kind::Load }, it.instruction))
            .collect();
        let calls =
            function.graph.nodes.iter().map(|node| node.instructions.clone().last().filter(|_| node.callee.is_some()));
        Statements { of_operand, of_call: calls.map(|call| Some(statement(Kind::Call, call?))).collect() }
    }
}
