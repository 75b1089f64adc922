//! Barriers, and exchanges inside a warp.

use fold_ptx::{Instruction, Operand, Type};

use super::builder::Builder;
use super::{Access, Barrier, Collective, Exchange, Kind, Poll, Shuffle, Transfer, Vote};
use crate::compute::{self, Update};
use crate::rows::Slot;

/// The first value whose name is among the instruction's modifiers.
fn named<T, const N: usize>(instruction: &Instruction, choices: [(&str, T); N]) -> Option<T> {
    choices.into_iter().find(|(name, _)| instruction.has(name)).map(|(_, value)| value)
}

impl Builder<'_> {
    pub fn barrier(&mut self, instruction: &Instruction) -> Option<Barrier> {
        let (vote, operands) = match &instruction.operands[..] {
            [target, operands @ .., predicate] if instruction.has("red") => {
                let vote = named(instruction, [("and", Vote::All), ("or", Vote::Any), ("popc", Vote::Count)])?;
                (Some((vote, self.source(predicate)?, self.target(target)?)), operands)
            }
            operands => (None, operands),
        };
        let sources = self.sources(operands)?;
        Some(Barrier {
            number: *sources.first()?,
            threads: sources.get(1).copied(),
            waits: !instruction.has("arrive"),
            vote,
        })
    }

    pub fn collective(&mut self, instruction: &Instruction) -> Option<Collective> {
        let (result, operands) = instruction.operands.split_at_checked(usize::from(instruction.opcode != "bar"))?;
        let (target, predicate) = self.targets(result.first().unwrap_or(&Operand::Sink))?;
        let mut sources = self.sources(operands)?;
        let members = if instruction.has("sync") { Some(sources.pop()?) } else { None };
        let exchange = match (instruction.opcode.as_str(), &sources[..]) {
            ("bar", []) => Exchange::Meet,
            ("elect", []) => Exchange::Elect,
            ("shfl", &[_, lane, bounds]) => {
                let modes = [
                    ("up", Shuffle::Up),
                    ("down", Shuffle::Down),
                    ("bfly", Shuffle::Butterfly),
                    ("idx", Shuffle::Index),
                ];
                Exchange::Shuffle { mode: named(instruction, modes)?, lane, bounds }
            }
            ("vote", [_]) => {
                let votes = [("all", Vote::All), ("any", Vote::Any), ("uni", Vote::Same), ("ballot", Vote::Ballot)];
                Exchange::Vote(named(instruction, votes)?)
            }
            ("match", [_]) => Exchange::Match { is_all: instruction.has("all") },
            ("redux", [_]) => Exchange::Reduce(compute::update(instruction)?),
            _ => return None,
        };
        Some(Collective { exchange, members, value: sources.first().copied().unwrap_or(Slot::ZERO), target, predicate })
    }

    /// An `mbarrier` is a word of shared memory, which holds a [`Phase`].
    pub fn memory_barrier(&mut self, instruction: &Instruction) -> Option<()> {
        let operation = instruction.modifiers.first()?.as_str();
        match (operation, &instruction.operands[..]) {
            ("inval", _) => self.emit(Kind::Nothing),
            ("init", [address, count]) => {
                let start = |_, count, _| Phase { parity: 0, pending: count, expected: count }.encode();
                self.update_phase(instruction, address, Slot::ZERO, count, Box::new(start))
            }
            ("arrive" | "arrive_drop", [state, address, count @ ..]) if !instruction.has("expect_tx") => {
                let drops = operation == "arrive_drop";
                let arrive = move |old, count, _| Phase::decode(old).after(count, drops).encode();
                let count = count.first().unwrap_or(&Operand::Integer(1));
                self.update_phase(instruction, address, self.target(state)?, count, Box::new(arrive))
            }
            ("test_wait" | "try_wait", [result, address, awaited, ..]) => {
                let (now, awaited) = (self.temporary(), self.source(awaited)?);
                let load = self.access(address, instruction.space(), Type::Bits(64), &[now])?;
                self.emit(Kind::Access(Access { is_visible: false, poll: Some(Poll::Flag), ..load }.into()));
                // The parity is the lowest bit of a state too.
                self.compute(self.target(result)?, &[now, awaited], |slots| slots.binary(|a: bool, b: bool| a != b));
                Some(())
            }
            ("pending_count", [result, state]) => {
                let state = self.source(state)?;
                self.compute(self.target(result)?, &[state], |slots| slots.unary(|it| Phase::decode(it).pending));
                Some(())
            }
            _ => None,
        }
    }

    /// `cp.async.mbarrier.arrive`. Without `noinc` it adds an arrival to those pending, and so changes nothing.
    pub fn arrive_after_copies(&mut self, instruction: &Instruction) -> Option<()> {
        let count = Operand::Integer(instruction.has("noinc").into());
        let arrive = |old, count, _| Phase::decode(old).after(count, false).encode();
        self.update_phase(instruction, instruction.operands.first()?, Slot::ZERO, &count, Box::new(arrive))
    }

    fn update_phase(
        &mut self,
        instruction: &Instruction,
        address: &Operand,
        old: Slot,
        count: &Operand,
        update: Update,
    ) -> Option<()> {
        let transfer = Transfer::Update(update, [[self.source(count)?, Slot::ZERO]].into());
        let access = self.access(address, instruction.space(), Type::Bits(64), &[old])?;
        self.emit(Kind::Access(Access { transfer, is_visible: false, ..access }.into()))
    }
}

struct Phase {
    parity: u64,
    pending: u64,
    expected: u64,
}

impl Phase {
    const MAX_COUNT: u64 = (1 << 20) - 1;

    fn decode(bits: u64) -> Phase {
        Phase { parity: bits & 1, pending: bits >> 1 & Self::MAX_COUNT, expected: bits >> 32 & Self::MAX_COUNT }
    }

    fn encode(self) -> u64 {
        self.parity | (self.pending & Self::MAX_COUNT) << 1 | (self.expected & Self::MAX_COUNT) << 32
    }

    fn after(self, arrivals: u64, drops: bool) -> Phase {
        let expected = self.expected.saturating_sub(if drops { arrivals } else { 0 });
        match self.pending.saturating_sub(arrivals) {
            0 => Phase { parity: self.parity ^ 1, pending: expected, expected },
            pending => Phase { pending, expected, ..self },
        }
    }
}
