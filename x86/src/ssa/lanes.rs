//! Which bytes of a vector anything uses.
//!
//! To read `p[i].x` for eight iterations, a compiler loads eight whole structs and shuffles the other fields away. The
//! demand for bytes goes backwards from their users, through shuffles and lane-wise arithmetic. A user that is not
//! understood demands all.

use iced_x86::{ConditionCode, Instruction, Register};
use rustc_hash::FxHashMap;

use super::mnemonics::{Class, class};
use super::shuffles::{Origin, Shuffle};
use super::{Id, Liveness, Op, Ssa};
use crate::flow::{Frame, Graph};
use crate::function::Function;
use crate::image::Image;

/// One bit for each byte of a vector.
pub(crate) type Bytes = u64;

const ALL: Bytes = Bytes::MAX;
/// How many users deep a demand is followed.
const MAX_DEPTH: u32 = 64;

pub(crate) struct Lanes<'a> {
    ssa: &'a Ssa,
    graph: &'a Graph,
    frame: &'a Frame,
    image: Option<&'a Image>,
    /// Outside these nodes, what is only left in an argument register is not used.
    nodes: &'a [usize],
    known: FxHashMap<Id, Bytes>,
}

/// The first `count` bytes.
pub(crate) fn low_bytes(count: usize) -> Bytes {
    if count >= 64 { ALL } else { (1 << count) - 1 }
}

impl<'a> Lanes<'a> {
    pub fn new(function: &'a Function, nodes: &'a [usize]) -> Lanes<'a> {
        let &Function { ref ssa, graph, frame, image, .. } = function;
        Lanes { ssa, graph, frame, image, nodes, known: FxHashMap::default() }
    }

    pub fn used(&mut self, id: Id) -> Bytes {
        self.used_within(id, MAX_DEPTH)
    }

    fn used_within(&mut self, id: Id, depth: u32) -> Bytes {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let (ssa, mut used) = (self.ssa, 0);
        for &user in ssa.users(id) {
            let is_left_over = matches!(ssa[user].op, Op::Call | Op::Return) || ssa.liveness(user) == Liveness::Passed;
            if is_left_over && !self.nodes.contains(&ssa[user].node) {
                continue;
            }
            for index in (0..ssa[user].args.len()).filter(|&index| ssa[user].args[index] == id) {
                used |= depth.checked_sub(1).and_then(|depth| self.demand(user, index, depth)).unwrap_or(ALL);
            }
        }
        self.known.insert(id, used);
        used
    }

    fn instruction(&self, id: Id) -> Option<&'a Instruction> {
        self.ssa[id].instruction.map(|index| &self.graph.instructions[index])
    }

    /// What `user` needs of its argument with that index.
    fn demand(&mut self, user: Id, index: usize, depth: u32) -> Option<Bytes> {
        let (instruction, value) = (self.instruction(user)?, &self.ssa[user]);
        let (size, class) = (instruction.memory_size(), class(instruction.mnemonic()));
        let is_lane_wise =
            matches!(class, Class::Arithmetic { .. } | Class::Inverse { .. } | Class::Fused { .. } | Class::AndNot);
        match value.op {
            Op::Store if index == 1 && instruction.is_vsib() => Some(low_bytes(instruction.op1_register().size())),
            Op::Store if index == 1 => Some(low_bytes(size.size())).filter(|&bytes| bytes != 0),
            Op::Extend { bits, .. } => Some(low_bytes(usize::from(bits) / 8)),
            Op::Arithmetic { .. } | Op::Other if is_lane_wise => {
                let (wanted, element) = (self.used_within(user, depth), size.element_size().max(1));
                let elements = (0..64).step_by(element).map(|start| low_bytes(element) << start);
                Some(elements.filter(|element| element & wanted != 0).fold(0, |all, element| all | element))
            }
            Op::Select(ConditionCode::None) if index > 0 => {
                let has_mask = instruction.op_mask() != Register::None
                    && matches!(class, Class::Move | Class::MaskBlend | Class::Shuffle);
                let mask = self.ssa.constant(value.args[0]).filter(|_| has_mask && size.element_size() > 0);
                let is_taken =
                    |byte| mask.is_none_or(|it| (it >> (byte / size.element_size()) & 1 == 1) == (index == 1));
                Some(
                    (0..64).filter(|&byte| is_taken(byte)).fold(0, |all, byte| all | 1 << byte)
                        & self.used_within(user, depth),
                )
            }
            Op::Shuffle if self.is_plain_shuffle(user) => {
                let (wanted, shuffle) = (self.used_within(user, depth), Shuffle::new(instruction, value.args.len()));
                let table = |source: usize, byte| self.constant(*self.ssa[user].args.get(source)?, byte);
                (0..64).filter(|at| wanted >> at & 1 == 1).try_fold(0, |all, at| match shuffle.origin(at, table)? {
                    Origin::Source { index: source, byte } if source == index => {
                        Some(all | 1u64.checked_shl(byte as u32)?)
                    }
                    _ => Some(all),
                })
            }
            _ => None,
        }
    }

    /// Whether a shuffle value is its instruction's own. Joining and parting stack slots makes others.
    fn is_plain_shuffle(&self, id: Id) -> bool {
        let is_plain = |index: usize| {
            !self.graph.instructions[index].is_broadcast() && self.frame.promoted(self.graph, index).is_none()
        };
        self.ssa[id].instruction.is_some_and(is_plain)
    }

    /// A byte of a vector that comes from read-only data.
    fn constant(&self, id: Id, byte: usize) -> Option<u8> {
        let (value, instruction) = (&self.ssa[id], self.instruction(id)?);
        let size = instruction.memory_size();
        match value.op {
            Op::Literal(address) if byte < size.size() => {
                self.image?.binary.constant_byte(self.image?.in_file(address.checked_add(byte as u64)?))
            }
            // A table of small indices is kept narrow. Only the low byte of each counts.
            Op::Convert if instruction.op0_register().is_vector_register() => {
                let wide = instruction.op0_register().size().checked_div(size.element_count())?;
                let is_integer = format!("{:?}", instruction.mnemonic()).to_ascii_lowercase().contains("pmov");
                let is_low = is_integer && byte.is_multiple_of(wide);
                self.constant(value.args[0], byte / wide * size.element_size()).filter(|_| is_low)
            }
            Op::Shuffle if self.is_plain_shuffle(id) => {
                match Shuffle::new(instruction, value.args.len()).origin(byte, |_, _| None)? {
                    Origin::Source { index, byte } => self.constant(value.args[index], byte),
                    Origin::Nowhere => None,
                }
            }
            _ => None,
        }
    }
}
