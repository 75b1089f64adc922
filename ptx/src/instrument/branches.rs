//! Counts the visits in which a branch splits its group, and the lanes that this leaves idle.
//!
//! Each thread counts the instructions that it has issued as a leader, so the counts of a side's lanes add up to what
//! that side issued, however it splits further. A thread that leaves `n` lanes behind when its count is `a`, and
//! reconverges when it is `b`, owes `n * (b - a)`. Sums of `n` and of `n * a` serve a loop's many splits too.

use super::Measure;
use super::code::{Code, Lanes, Number, PREDICATE, Value, WIDE, WORD};
use crate::{Instruction, Operand};

/// What a thread owes to one branch.
#[derive(Clone, Copy)]
pub struct Debt {
    counter: usize,
    others: Value,
    since: Value,
}

/// A guarded `exit` or direct call only switches lanes off.
pub fn may_split(instruction: &Instruction) -> bool {
    match &*instruction.opcode {
        "bra" | "ret" => instruction.guard.is_some(),
        "brx" | "call" => choice(instruction).is_some(),
        _ => false,
    }
}

/// The register that picks the target of a `brx` or an indirect call.
pub fn choice(instruction: &Instruction) -> Option<&Operand> {
    let target = instruction.operands.iter().find(|operand| !matches!(operand, Operand::List(_)));
    target.filter(|it| matches!(it, Operand::Register(_)) && matches!(&*instruction.opcode, "brx" | "call"))
}

impl Debt {
    /// Of the present instruction. Its code must run before any other of the debt's.
    pub fn new(code: &mut Code) -> Debt {
        let debt =
            Debt { counter: code.counter(Measure::Idle), others: code.variable(WORD), since: code.variable(WIDE) };
        debt.clear(code);
        debt
    }

    pub fn clear(&self, code: &mut Code) {
        code.set(self.others, "mov.u32", [Number(0)]);
        code.set(self.since, "mov.u64", [Number(0)]);
    }

    /// Comes just before the branch.
    pub fn split(&self, code: &mut Code, branch: &Instruction, enabled: Lanes, led: Value) {
        let strangers = strangers(code, branch, enabled);
        let has_strangers = code.get(PREDICATE, "setp.ne.u32", [strangers, Number(0)]);
        let parted = code.lanes_where(has_strangers);
        let is_divergent = code.differs(parted.mask, Number(0));
        code.count(Measure::Divergent, is_divergent);
        let others = code.size(strangers);
        code.set(self.others, "add.u32", [self.others, others]);
        let others = code.widened(others);
        code.set(self.since, "mad.lo.u64", [led, others, self.since]);
    }

    /// Pays what is owed, in the lanes where `condition` holds.
    pub fn pay(&self, code: &mut Code, led: Value, condition: Option<Value>) {
        let others = code.widened(self.others);
        let until = code.get(WIDE, "mul.lo.u64", [led, others]);
        let idle = code.get(WIDE, "sub.u64", [until, self.since]);
        let owes = code.get(PREDICATE, "setp.ne.u64", [idle, Number(0)]);
        let pays = condition.map_or(owes, |condition| code.get(PREDICATE, "and.pred", [owes, condition]));
        code.add_if(pays, self.counter, idle);
    }
}

/// The mask of the lanes that go another way than this one.
fn strangers(code: &mut Code, branch: &Instruction, enabled: Lanes) -> Value {
    let disabled = code.get(WORD, "xor.b32", [code.group.mask, enabled.mask]);
    match choice(branch) {
        None => code.get(WORD, "selp.b32", [disabled, enabled.mask, enabled.is_in]),
        // The lanes that do not call are no side of the call.
        Some(pointer) if branch.opcode == "call" => {
            let pointer = code.get(WIDE, "mov.b64", [pointer.clone()]);
            let alike = code.alike(WIDE, pointer);
            let different = code.get(WORD, "not.b32", [alike]);
            let different = code.and(different, enabled.mask);
            code.get(WORD, "selp.b32", [different, Number(0), enabled.is_in])
        }
        Some(index) => {
            let target = target(code, branch, index, enabled);
            let alike = code.alike(WORD, target);
            code.get(WORD, "xor.b32", [code.group.mask, alike])
        }
    }
}

/// The position at which a lane goes on after a `brx`, whose table may name one several times.
fn target(code: &mut Code, branch: &Instruction, index: &Operand, enabled: Lanes) -> Value {
    let (index, next) = (code.get(WORD, "mov.b32", [index.clone()]), Number(code.site.instruction as i64 + 1));
    let (target, is_chosen) = (code.get(WORD, "mov.b32", [next]), code.get(PREDICATE, "not.pred", [enabled.is_in]));
    for (entry, &position) in (0..).zip(branch.targets()) {
        code.set(is_chosen, "setp.eq.u32", [index, Number(entry)]);
        code.set(target, "selp.b32", [Number(position as i64), target, is_chosen]);
    }
    code.get(WORD, "selp.b32", [target, next, enabled.is_in])
}
