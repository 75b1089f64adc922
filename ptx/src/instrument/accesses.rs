//! Counts the requests of an access, its sectors and its wavefronts, by the rules in the emulator's `coalescing`.
//!
//! Each is the number of classes of lanes under some key, which `match` finds. For sectors the key is the address over
//! 32. For wavefronts, the first lane of each word gets a rank among those of its bank. A wavefront serves one rank,
//! so the key is the rank, with the part of the warp that is served together.

use super::Measure;
use super::code::{Code, Lanes, Number, PREDICATE, Value, WIDE, WORD};
use crate::{Instruction, Operand, Space};

pub struct Access<'a> {
    base: &'a Operand,
    offset: i64,
    /// Absent for a generic address.
    space: Option<Space>,
    bytes: i64,
    /// Of an asynchronous copy: how many bytes it reads, or whether it reads none.
    limit: Option<&'a Operand>,
}

impl<'a> Access<'a> {
    /// An asynchronous copy counts as its load. Parameters do not count.
    pub fn of(instruction: &'a Instruction) -> Option<Self> {
        let is_special = instruction.has("bulk") || instruction.has("mbarrier");
        let (address, space, bytes, limit) = match (&*instruction.opcode, &instruction.operands[..]) {
            _ if is_special || instruction.space() == Some(Space::Parameter) => return None,
            ("ld" | "ldu" | "atom", [_, address, ..]) | ("st" | "red", [address, ..]) => {
                let lengths = [("v2", 2), ("v4", 4), ("v8", 8)];
                let length = lengths.into_iter().find(|(name, _)| instruction.has(name)).map_or(1, |it| it.1);
                (address, instruction.space(), length * instruction.types().next()?.bytes() as i64, None)
            }
            ("cp", [_, address, Operand::Integer(bytes), rest @ ..]) => {
                let has_limit = rest.len() > usize::from(instruction.has("L2::cache_hint"));
                (address, Some(Space::Global), *bytes, rest.first().filter(|_| has_limit))
            }
            _ => return None,
        };
        let Operand::Address(base, offset) = address else { return None };
        Some(Access { base, offset: *offset, space, bytes, limit })
    }

    /// `home` gives the space of a variable.
    pub fn count(&self, code: &mut Code, enabled: Lanes, home: impl Fn(&str) -> Option<Space>) {
        let lanes = self.limit.map_or(enabled, |limit| reading(code, enabled, limit));
        let is_request = code.differs(lanes.mask, Number(0));
        code.count(Measure::Requests, is_request);
        let named = if let Operand::Symbol(name, _) = self.base { home(name) } else { None };
        let space = self.space.or(named);
        if !matches!(space, None | Some(Space::Global | Space::Shared)) {
            return;
        }
        let address = self.address(code);
        let within = |code: &mut Code, wanted: Space| match space {
            Some(space) => (space == wanted).then_some(lanes),
            None => {
                let is_there = code.get(PREDICATE, &format!("isspacep.{wanted}"), [address]);
                Some(code.lanes_within(lanes, is_there))
            }
        };
        if let Some(global) = within(code, Space::Global) {
            sectors(code, global, address, self.bytes);
        }
        if let Some(shared) = within(code, Space::Shared) {
            wavefronts(code, shared, address, self.bytes);
        }
    }

    fn address(&self, code: &mut Code) -> Value {
        let base = match *self.base {
            Operand::Register(register) if code.kind_of(register).bits() == 64 => Value::Register(register),
            Operand::Register(register) => {
                code.get(WIDE, &format!("cvt.u64.u{}", code.kind_of(register).bits()), [self.base.clone()])
            }
            _ => code.get(WIDE, "mov.u64", [self.base.clone()]),
        };
        code.get(WIDE, "add.s64", [base, Number(self.offset)])
    }
}

/// The lanes of a copy that do not merely write zeros.
fn reading(code: &mut Code, enabled: Lanes, limit: &Operand) -> Lanes {
    let reads = match *limit {
        Operand::Negated(register) => Value::Register(register),
        Operand::Register(register) if code.kind_of(register) == PREDICATE => {
            code.get(PREDICATE, "not.pred", [limit.clone()])
        }
        _ => code.get(PREDICATE, "setp.ne.u32", [limit.clone(), Operand::Integer(0)]),
    };
    code.lanes_within(enabled, reads)
}

fn classes(code: &mut Code, lanes: Lanes, class: Value) -> Value {
    let firsts = code.firsts(lanes, class);
    code.size(firsts.mask)
}

fn sectors(code: &mut Code, lanes: Lanes, address: Value, bytes: i64) {
    let sector = code.get(WIDE, "shr.u64", [address, Number(5)]);
    let [sectors, distinct] = [sector, address].map(|key| {
        let class = code.alike(WIDE, key);
        classes(code, lanes, class)
    });
    code.count(Measure::Sectors, sectors);
    let rounded = code.get(WORD, "mad.lo.u32", [distinct, Number(bytes), Number(31)]);
    let ideal = code.get(WORD, "shr.u32", [rounded, Number(5)]);
    code.count(Measure::IdealSectors, ideal);
}

fn wavefronts(code: &mut Code, lanes: Lanes, address: Value, bytes: i64) {
    let address = code.get(WORD, "cvt.u32.u64", [address]);
    let word = code.get(WORD, "shr.u32", [address, Number(2)]);
    let bank = code.and(word, Number(31));
    let [same_word, same_bank] = [word, bank].map(|key| code.alike(WORD, key));
    let part = if bytes <= 4 { code.group.mask } else { part_of_warp(code, lanes, same_word, bytes) };
    let [same_word, same_bank] = [same_word, same_bank].map(|class| code.and(class, part));
    let words = code.firsts(lanes, same_word);
    let in_bank = code.and(same_bank, words.mask);
    let before = code.and(in_bank, code.group.lower);
    let rank = code.size(before);
    let same_rank = code.alike(WORD, rank);
    let same_pass = code.and(same_rank, part);
    let (actual, ideal) = (classes(code, words, same_pass), classes(code, lanes, part));
    code.count(Measure::Wavefronts, actual);
    code.count(Measure::IdealWavefronts, ideal);
}

/// The lanes that are served together with this one in a wide access. They are twice as many if neighbours agree.
fn part_of_warp(code: &mut Code, lanes: Lanes, same_word: Value, bytes: i64) -> Value {
    let lane = code.get(WORD, "mov.u32", [Operand::Special("laneid".into())]);
    let different = code.get(WORD, "not.b32", [same_word]);
    let different = code.and(different, lanes.mask);
    let [one, two] = [1, 2].map(|flip| {
        let neighbour = code.get(WORD, "xor.b32", [lane, Number(flip)]);
        let neighbour = code.get(WORD, "shl.b32", [Number(1), neighbour]);
        let dissent = code.and(different, neighbour);
        let dissents = code.get(PREDICATE, "setp.ne.u32", [dissent, Number(0)]);
        let dissenting = code.lanes_within(lanes, dissents);
        code.get(PREDICATE, "setp.eq.u32", [dissenting.mask, Number(0)])
    });
    let is_paired = code.get(PREDICATE, "or.pred", [one, two]);
    let size = code.get(WORD, "selp.u32", [Number(256 / bytes), Number(128 / bytes), is_paired]);
    let part = code.get(WORD, "div.u32", [lane, size]);
    code.alike(WORD, part)
}
