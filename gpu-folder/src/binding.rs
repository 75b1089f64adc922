//! The values that a launch gives to the inputs of formulas, and the memory that they point into.

use std::collections::BTreeMap;
use std::ops::Range;

use fold_emulator::{Launch, Memory, Resources};

use crate::formula::{Atom, Formula};

/// What all observations have said of one value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Agreed<T> {
    #[default]
    Unseen,
    On(T),
    Not,
}

impl<T: PartialEq> Agreed<T> {
    /// Takes `None` for an observation that agrees with nothing.
    pub fn see(&mut self, value: Option<T>) {
        self.join(value.map_or(Agreed::Not, Agreed::On));
    }

    pub fn join(&mut self, other: Agreed<T>) {
        match (&self, other) {
            (_, Agreed::Unseen) => {}
            (Agreed::Unseen, other) => *self = other,
            (_, other) if *self != other => *self = Agreed::Not,
            _ => {}
        }
    }

    pub fn value(&self) -> Option<&T> {
        match self {
            Agreed::On(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_unseen(&self) -> bool {
        matches!(self, Agreed::Unseen)
    }

    pub fn is_open(&self) -> bool {
        !matches!(self, Agreed::Not)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Binding {
    pub values: BTreeMap<Atom, i64>,
    /// The inputs that are addresses, each with the variable or allocation that it points into.
    pub regions: BTreeMap<Atom, Range<u64>>,
}

impl Binding {
    /// Gives no value to an input that it cannot find, such as the address of a local variable.
    pub fn of(inputs: &[Atom], launch: &Launch, resources: &Resources, memory: &Memory, last: &Binding) -> Binding {
        let mut binding = Binding::default();
        for input in inputs {
            let (value, region) = match input {
                Atom::BlockSize(axis) => (Some(launch.block[*axis].into()), None),
                Atom::GridSize(axis) => (Some(launch.grid[*axis].into()), None),
                Atom::Argument(argument) => {
                    let bytes = launch.arguments.get(argument.index).and_then(|it| it.get(argument.offset..));
                    let value = bytes.and_then(|it| it.get(..argument.bytes)).map(signed);
                    (value, value.filter(|_| argument.bytes == 8).and_then(|it| allocation(memory, it as u64)))
                }
                Atom::Symbol(name) => {
                    let region =
                        shared(name, launch, resources).or_else(|| variable(name, memory, last.regions.get(input)));
                    (region.as_ref().map(|it| it.start as i64), region)
                }
                _ => (None, None),
            };
            binding.values.extend(value.map(|it| (input.clone(), it)));
            binding.regions.extend(region.map(|it| (input.clone(), it)));
        }
        binding
    }

    pub fn apply(&self, formula: &Formula) -> Formula {
        formula.replaced(&mut |atom| self.values.get(atom).map(|&value| value.into()))
    }

    /// The pointer that `formula` adds its index to.
    pub fn named_base<'a>(&self, formula: &'a Formula) -> Option<&'a Atom> {
        formula.terms().find_map(|term| match term {
            ([atom], 1) => self.regions.contains_key(atom).then_some(atom),
            _ => None,
        })
    }

    /// The nearest pointer into the memory that holds both addresses.
    pub fn base_of(&self, least: u64, most: u64) -> Option<&Atom> {
        let holders = self.regions.iter().filter(|(_, region)| region.contains(&least) && region.contains(&most));
        holders.map(|(atom, _)| atom).min_by_key(|atom| least.wrapping_sub(self.values[*atom] as u64))
    }
}

/// One or two bytes are mostly flags and characters, and stay unsigned.
fn signed(bytes: &[u8]) -> i64 {
    let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    if bytes.len() == 4 { (value as i32).into() } else { value as i64 }
}

fn allocation(memory: &Memory, address: u64) -> Option<Range<u64>> {
    memory.find(address).map(|it| it.address..it.address + it.bytes)
}

fn shared(name: &str, launch: &Launch, resources: &Resources) -> Option<Range<u64>> {
    let (_, range) = resources.shared.iter().find(|it| it.0 == name)?;
    Some(if range.is_empty() {
        range.start..range.start + u64::from(launch.dynamic_shared_bytes)
    } else {
        range.clone()
    })
}

/// Looks first where it was in the last launch, since a program may have very many allocations.
fn variable(name: &str, memory: &Memory, last: Option<&Range<u64>>) -> Option<Range<u64>> {
    let mut candidates = last.and_then(|it| memory.find(it.start)).into_iter().chain(memory.allocations());
    allocation(memory, candidates.find(|it| it.symbol.as_deref() == Some(name))?.address)
}
