//! Location lists and expressions, reduced to the few shapes that an analysis can use.

use std::ops::Range;

use gimli::{AttributeValue, Expression, Operation, RawLocListEntry};
use iced_x86::Register;

use super::entry::Entry;
use super::unit::Unit;
use crate::binary::bytes::Reader;
use crate::binary::{Base, FileAddress, Location};

type Locations = Vec<(Range<FileAddress>, Location)>;

/// Interprets the locations of the variables of one function.
pub(super) struct Locator<'a> {
    unit: &'a Unit,
    code: Vec<Range<FileAddress>>,
    /// What `DW_OP_fbreg` is relative to.
    frame_base: Option<(Base, i64)>,
}

impl<'a> Locator<'a> {
    pub fn new(function: &Entry<'a>) -> Self {
        let mut locator = Locator { unit: function.unit, code: function.code(), frame_base: None };
        if let Some(AttributeValue::Exprloc(expression)) = function.value(gimli::DW_AT_frame_base) {
            locator.frame_base = match locator.pieces(expression).as_slice() {
                [Location::Register(register)] => Some((Base::Register(*register), 0)),
                [Location::Memory { base, offset }] => Some((*base, *offset)),
                _ => None,
            };
        }
        locator
    }

    /// The locations that a `DW_AT_location` stands for.
    pub fn locations(&self, value: AttributeValue<Reader>) -> Locations {
        let mut locations = Vec::new();
        if let AttributeValue::Exprloc(expression) = value {
            let pieces = self.pieces(expression);
            for range in &self.code {
                locations.extend(pieces.iter().map(|piece| (range.clone(), piece.clone())));
            }
        } else {
            // What was read before a malformed entry is still good.
            let _ = self.read_list(value, &mut locations);
        }
        locations
    }

    /// Reads the raw entries, because gimli's resolving iterator drops those with an empty range.
    fn read_list(&self, value: AttributeValue<Reader>, locations: &mut Locations) -> gimli::Result<()> {
        let unit = self.unit.raw();
        let Some(offset) = unit.attr_locations_offset(value)? else { return Ok(()) };
        let mut entries = unit.raw_locations(offset)?;
        let mut base = unit.low_pc;
        while let Some(entry) = entries.next()? {
            let span = |begin: u64, length| (begin, begin.wrapping_add(length));
            let ((begin, end), expression) = match entry {
                RawLocListEntry::BaseAddress { addr } => {
                    base = addr;
                    continue;
                }
                RawLocListEntry::BaseAddressx { addr } => {
                    base = unit.address(addr)?;
                    continue;
                }
                RawLocListEntry::DefaultLocation { .. } => continue,
                RawLocListEntry::AddressOrOffsetPair { begin, end, data }
                | RawLocListEntry::OffsetPair { begin, end, data } => {
                    ((base.wrapping_add(begin), base.wrapping_add(end)), data)
                }
                RawLocListEntry::StartEnd { begin, end, data } => ((begin, end), data),
                RawLocListEntry::StartLength { begin, length, data } => (span(begin, length), data),
                RawLocListEntry::StartxEndx { begin, end, data } => ((unit.address(begin)?, unit.address(end)?), data),
                RawLocListEntry::StartxLength { begin, length, data } => (span(unit.address(begin)?, length), data),
            };
            if begin <= end {
                let range = FileAddress(begin)..FileAddress(end);
                locations.extend(self.pieces(expression).into_iter().map(|piece| (range.clone(), piece)));
            }
        }
        Ok(())
    }

    fn pieces(&self, expression: Expression<Reader>) -> Vec<Location> {
        let mut operations = Vec::new();
        let mut input = expression.operations(self.unit.raw().encoding());
        loop {
            match input.next() {
                Ok(Some(Operation::Nop | Operation::Uninitialized)) => {}
                Ok(Some(operation)) => operations.push(operation),
                Ok(None) => break,
                Err(_) => return Vec::new(),
            }
        }
        let pieces = operations.split(|operation| matches!(operation, Operation::Piece { .. }));
        pieces.filter_map(|piece| self.simple(piece).or_else(|| self.computed(piece))).collect()
    }

    fn simple(&self, operations: &[Operation<Reader>]) -> Option<Location> {
        if let [Operation::Register { register: number }] = operations {
            return register(*number).map(Location::Register);
        }
        let (first, mut rest) = operations.split_first()?;
        let (base, mut offset) = self.address(first)?;
        while let [Operation::PlusConstant { value }, after @ ..] = rest {
            offset = offset.checked_add_unsigned(*value)?;
            rest = after;
        }
        match rest {
            [] => Some(Location::Memory { base, offset }),
            [Operation::Deref { size: 8, .. }] => Some(Location::Behind { base, offset }),
            // The value is loaded from there, so that is where it lives.
            [Operation::Deref { .. }, Operation::StackValue] => Some(Location::Memory { base, offset }),
            _ => None,
        }
    }

    fn computed(&self, operations: &[Operation<Reader>]) -> Option<Location> {
        let mut registers = Vec::new();
        for (base, _) in operations.iter().filter_map(|operation| self.address(operation)) {
            if let Base::Register(register) = base
                && !registers.contains(&register)
            {
                registers.push(register);
            }
        }
        (!registers.is_empty()).then_some(Location::Computed(registers))
    }

    /// The value that an operation pushes, if it is a base plus a constant.
    fn address(&self, operation: &Operation<Reader>) -> Option<(Base, i64)> {
        match *operation {
            Operation::CallFrameCFA => Some((Base::Cfa, 0)),
            Operation::RegisterOffset { register: number, offset, .. } => {
                Some((Base::Register(register(number)?), offset))
            }
            Operation::FrameOffset { offset } => {
                let (base, base_offset) = self.frame_base?;
                Some((base, base_offset.checked_add(offset)?))
            }
            _ => None,
        }
    }
}

/// Translates the System V numbering of registers.
fn register(gimli::Register(number): gimli::Register) -> Option<Register> {
    use Register::{R8, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, XMM0, XMM16};
    let number = u32::from(number);
    Some(match number {
        0..=7 => [RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP][number as usize],
        8..=15 => R8 + (number - 8),
        17..=32 => XMM0 + (number - 17),
        67..=82 => XMM16 + (number - 67),
        _ => return None,
    })
}
