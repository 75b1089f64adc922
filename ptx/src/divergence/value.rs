//! What is known of a register, among the lanes that run together.

use std::rc::Rc;

use super::claim::{Claim, Reason, Verdict};
use super::threads::{Block, Known, Threads, low_bits, sign_extended};

/// For a count of bits: all that the register has.
pub(super) const ALL: u32 = 64;

/// The low `bits` of the register are those of `known(thread) + u * 2^exact`, for some uniform `u`.
///
/// In blocks of 256 threads, `ctaid.x * ntid.x + tid.x` has `tid.x` as its known part and 8 exact bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Sum {
    pub known: Known,
    pub exact: u32,
    pub bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub sum: Result<Sum, Reason>,
    /// Of a predicate: the threads for which it may be false, and those for which it may be true.
    pub sides: Option<Rc<[Threads; 2]>>,
}

impl From<Sum> for Value {
    fn from(sum: Sum) -> Value {
        Value { sum: Ok(sum), sides: None }
    }
}

impl From<Reason> for Value {
    fn from(reason: Reason) -> Value {
        Value { sum: Err(reason), sides: None }
    }
}

impl From<Known> for Value {
    fn from(known: Known) -> Value {
        Sum { known, exact: ALL, bits: ALL }.into()
    }
}

impl Value {
    pub const UNIFORM: Value = Value { sum: Ok(Sum { known: Known::number(0), exact: 0, bits: ALL }), sides: None };

    pub fn number(number: u64) -> Value {
        Known::number(number).into()
    }

    /// Its value in each thread, if that is known.
    pub fn exactly(&self) -> Option<&Known> {
        self.sum.as_ref().ok().filter(|sum| sum.exact == ALL).map(|sum| &sum.known)
    }

    /// As a register of that width holds it.
    pub fn truncated(mut self, width: u32) -> Value {
        let widen = |bits| if bits >= width.min(ALL) { ALL } else { bits };
        self.sum = self.sum.map(|Sum { known, exact, bits }| Sum {
            known: known.masked(low_bits(width)),
            exact: widen(exact.min(bits)),
            bits: widen(bits),
        });
        self
    }

    /// After lanes that set it apart have met again. Only what is known thread by thread stays true.
    pub fn mixed(&self, reason: Reason) -> Value {
        let sides = self.sides.as_ref().map(|sides| Rc::new(sides.map(|side| side.in_any_company())));
        match self.sum {
            Ok(Sum { exact: ALL, .. }) | Err(_) => Value { sum: self.sum.clone(), sides },
            Ok(_) => Value { sum: Err(reason), sides },
        }
    }

    /// Why it differs, if it does.
    pub fn reason(&self) -> Reason {
        *self.sum.as_ref().err().unwrap_or(&Reason::ThreadId)
    }
}

impl Block {
    pub fn sides_of(&self, predicate: &Value) -> [Threads; 2] {
        match (predicate.exactly(), &predicate.sides) {
            (Some(known), _) => self.sides(known),
            (None, Some(sides)) => **sides,
            (None, None) => [self.all; 2],
        }
    }

    /// One of two values, the same one in all lanes that run together.
    ///
    /// This looks at the whole block: a value may pass through code that few threads reach, and be used by all later.
    pub fn either(&self, first: &Value, second: &Value, width: u32) -> Value {
        if first == second {
            return first.clone();
        }
        let sides = (width == 1).then(|| {
            let (first, second) = (self.sides_of(first), self.sides_of(second));
            Rc::new([0, 1].map(|side| first[side].or_else(second[side])))
        });
        let sum = match (&first.sum, &second.sum) {
            (Ok(first), Ok(second)) => self.common_sum(first, second, width).ok_or(Reason::ThreadId),
            (first, second) => Err(first.as_ref().err().max(second.as_ref().err()).copied().expect("one is an error")),
        };
        Value { sum, sides }
    }

    fn common_sum(&self, first: &Sum, second: &Sum, width: u32) -> Option<Sum> {
        let bits = first.bits.min(second.bits);
        let mask = low_bits(bits.min(width));
        let difference = self.add_multiple(&first.known, u64::MAX, &second.known).masked(mask);
        let exact = first.exact.min(second.exact).min(difference.trailing_zeros());
        self.is_level(&difference, mask, &self.all).then(|| Sum { known: first.known.clone(), exact, bits })
    }
}

/// The lanes that execute an instruction together. They are some of `threads`, and of one warp.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub block: &'a Block,
    pub threads: Threads,
}

impl Group<'_> {
    pub fn is_level(&self, known: &Known, mask: u64) -> bool {
        self.block.is_level(known, mask, &self.threads)
    }

    pub fn is_uniform(&self, value: &Value, width: u32) -> bool {
        let is_one_sided =
            |sides: &Rc<[Threads; 2]>| !(sides[0] & self.threads).shares_a_warp_with(&(sides[1] & self.threads));
        value.sum.as_ref().is_ok_and(|sum| sum.bits == ALL && self.is_level(&sum.known, low_bits(width)))
            || value.sides.as_ref().is_some_and(is_one_sided)
            || self.threads.run_alone()
    }

    pub fn verdict(&self, value: &Value, width: u32) -> Verdict {
        if self.is_uniform(value, width) { Verdict::Uniform } else { Verdict::Divergent(value.reason()) }
    }

    pub fn claim(&self, value: &Value, width: u32) -> Claim {
        if self.is_uniform(value, width) {
            return Claim::Uniform;
        }
        let Ok(Sum { known, bits, .. }) = &value.sum else { return Claim::Divergent(value.reason()) };
        let (strides, bits) = (self.block.strides(known), width.min(*bits));
        let rest = self.block.add_multiple(known, u64::MAX, &Known::Linear { strides, constant: 0 });
        let strides = strides.map(|stride| sign_extended(stride, bits));
        if width > 1 && strides != [0; 3] && self.is_level(&rest, low_bits(bits)) {
            Claim::Affine { strides, bits }
        } else {
            Claim::Divergent(Reason::ThreadId)
        }
    }
}
