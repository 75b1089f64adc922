//! Loads, stores, atomics and asynchronous copies.

use fold_ptx::{Instruction, Operand, Space, Type};

use super::builder::{Builder, Symbol};
use super::{Access, Kind, Poll, Transfer, window};
use crate::compute::{self, Slots};
use crate::rows::Slot;

impl Builder<'_> {
    pub fn load_or_store(&mut self, instruction: &Instruction) -> Option<()> {
        let is_store = instruction.opcode == "st";
        let (address, value) = match &instruction.operands[..] {
            [address, value, ..] if is_store => (address, value),
            [value, address, ..] => (address, value),
            _ => return None,
        };
        let element = instruction.types().next().map(|kind| if kind.bits() == 128 { Type::Bits(64) } else { kind })?;
        let elements = self.elements(value, !is_store)?;
        let mut access = self.access(address, instruction.space(), element, &elements)?;
        if is_store {
            let is_writable = !matches!(access.space, Some(Space::Parameter | Space::Constant));
            access.transfer = is_writable.then_some(Transfer::Store)?;
        } else if access.space == Some(Space::Parameter) && access.base == Slot::ZERO {
            for (index, target) in elements.into_iter().enumerate() {
                let offset = access.offset.wrapping_add(index as u64 * element.bytes());
                self.emit(Kind::Parameter { offset, kind: element, target });
            }
            return Some(());
        } else if ["volatile", "relaxed", "acquire", "mmio", "cv", "cg"].iter().any(|it| instruction.has(it)) {
            access.poll = Some(Poll::Flag);
        }
        self.emit(Kind::Access(access.into()))
    }

    pub fn atomic(&mut self, instruction: &Instruction) -> Option<()> {
        let (result, operands) = instruction.operands.split_at_checked(usize::from(instruction.opcode == "atom"))?;
        let (address, operands) = operands.split_first()?;
        let swapped = if instruction.has("cas") { self.source(operands.get(1)?)? } else { Slot::ZERO };
        let operands: Box<[_]> = self.elements(operands.first()?, false)?.into_iter().map(|it| [it, swapped]).collect();
        let (targets, poll) = match result.first() {
            Some(result) if instruction.has("cas") || instruction.has("exch") => {
                (self.elements(result, true)?, Some(Poll::Lock))
            }
            Some(result) => (self.elements(result, true)?, Some(Poll::Flag)),
            None => (vec![Slot::ZERO; operands.len()], None),
        };
        let update = compute::update(instruction).filter(|_| targets.len() == operands.len())?;
        let access = self.access(address, instruction.space(), instruction.types().next()?, &targets)?;
        self.emit(Kind::Access(Access { transfer: Transfer::Update(update, operands), poll, ..access }.into()))
    }

    /// `cp.async` copies at once, so there is never anything to wait for. It counts as its load.
    pub fn copy(&mut self, instruction: &Instruction) -> Option<()> {
        if ["commit_group", "wait_group", "wait_all"].iter().any(|it| instruction.has(it)) {
            return self.emit(Kind::Nothing);
        }
        if instruction.has("mbarrier") {
            return self.arrive_after_copies(instruction);
        }
        let [to, from, Operand::Integer(bytes @ (4 | 8 | 16)), rest @ ..] = &instruction.operands[..] else {
            return None;
        };
        (!instruction.has("bulk")).then_some(())?;
        let words: Vec<Slot> = (0..bytes / 4).map(|_| self.narrow_temporary()).collect();
        let kept = match rest.first().filter(|_| rest.len() > usize::from(instruction.has("L2::cache_hint"))) {
            Some(operand) => Some(self.kept_bytes(operand)?),
            None => None,
        };
        let load = self.access(from, Some(Space::Global), Type::Bits(32), &words)?;
        self.emit(Kind::Access(Access { only_if: kept.map(|kept| kept.low), ..load }.into()));
        for (skipped, &word) in (0..).step_by(4).zip(&words).filter(|_| kept.is_some()) {
            let keep =
                move |word: u32, kept: u32| word & !u32::MAX.unbounded_shl(8 * kept.min(16).saturating_sub(skipped));
            self.compute(word, &[word, kept?], |slots| slots.binary(keep));
        }
        let store = self.access(to, Some(Space::Shared), Type::Bits(32), &words)?;
        self.emit(Kind::Access(Access { transfer: Transfer::Store, is_visible: false, ..store }.into()));
        Some(())
    }

    /// How many bytes of a copy come from its source. The rest are zero.
    fn kept_bytes(&mut self, operand: &Operand) -> Option<Slot> {
        let is_predicate =
            matches!(*operand, Operand::Register(it) | Operand::Negated(it) if self.kind_of(it) == Type::Predicate);
        let (source, target) = (self.source(operand)?, self.narrow_temporary());
        Some(self.compute(target, &[source], |slots| match is_predicate {
            true => slots.unary(|is_ignored: bool| if is_ignored { 0 } else { 16_u32 }),
            false => Slots::copy(slots),
        }))
    }

    /// A plain load from `address`.
    pub fn access(
        &mut self,
        address: &Operand,
        space: Option<Space>,
        element: Type,
        elements: &[Slot],
    ) -> Option<Access> {
        let Operand::Address(base, offset) = address else { return None };
        (element.bytes() * elements.len() as u64 <= if space == Some(Space::Global) { 32 } else { 16 }).then_some(())?;
        let mut access = Access {
            // A function's parameters lie in its frame.
            space: if space == Some(Space::Parameter) && self.routine != 0 { Some(Space::Local) } else { space },
            base: Slot::ZERO,
            offset: *offset as u64,
            is_in_frame: false,
            element,
            elements: elements.into(),
            transfer: Transfer::Load,
            only_if: None,
            is_visible: space != Some(Space::Parameter),
            poll: None,
        };
        let Operand::Symbol(name, offset) = &**base else { return Some(Access { base: self.source(base)?, ..access }) };
        let start = match self.symbol(name)? {
            Symbol::Fixed(home, address) => address + if space.is_none() { window(home) } else { 0 },
            Symbol::Frame { offset, .. } => {
                (access.space, access.is_in_frame) = (Some(Space::Local), true);
                offset
            }
        };
        access.offset = access.offset.wrapping_add(start).wrapping_add_signed(*offset);
        Some(access)
    }
}
