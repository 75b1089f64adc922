//! Where variables lie in their spaces, and spaces among generic addresses.

use std::collections::HashSet;
use std::ops::Range;

use fold_ptx::{Module, Operand, Space, Variable};

use crate::Resources;

/// A thread's stack on a GPU can be no larger.
pub const MAX_LOCAL_BYTES: u64 = 512 << 10;
/// Keeps sums of sizes from overflowing. No launch can have so much.
const MAX_BYTES: u64 = 1 << 31;

/// The generic address of a space's address 0. Global and constant addresses are generic already.
pub const fn window(space: Space) -> u64 {
    match space {
        Space::Shared => 0xf1 << 48,
        Space::Local => 0xf2 << 48,
        Space::Parameter => 0xf3 << 48,
        Space::Global | Space::Constant | Space::Register => 0,
    }
}

pub fn function_address(function: usize) -> u64 {
    (0xf4 << 48) + 16 * function as u64
}

/// Lays variables out in order, from address 0.
pub fn pack<'a>(variables: impl IntoIterator<Item = &'a Variable>) -> Vec<Range<u64>> {
    let mut end = 0_u64;
    let place = |variable: &Variable| {
        let start = end.next_multiple_of(variable.alignment.clamp(variable.kind.bytes(), MAX_BYTES));
        end = start + variable.bytes().min(MAX_BYTES);
        start..end
    };
    variables.into_iter().map(place).collect()
}

/// The shared variables that a kernel uses, each with the function that declares it.
pub struct SharedLayout {
    variables: Vec<(Option<usize>, String, Range<u64>)>,
    bytes: u64,
}

impl SharedLayout {
    pub fn of(module: &Module, functions: &[usize]) -> SharedLayout {
        let bodies = functions.iter().filter_map(|&index| Some((index, module.functions[index].body.as_ref()?)));
        let operands = bodies.clone().flat_map(|(_, body)| &body.instructions).flat_map(|it| &it.operands);
        let used: HashSet<&str> = operands.filter_map(symbol).collect();
        let in_bodies = bodies.flat_map(|(index, body)| body.variables.iter().map(move |it| (Some(index), it)));
        let declared = module.variables.iter().map(|it| (None, it)).chain(in_bodies);
        let shared = declared.filter(|(_, it)| it.space == Space::Shared && used.contains(it.name.as_str()));
        let (dynamic, fixed): (Vec<_>, Vec<_>) = shared.partition(|(_, it)| it.elements == Some(0));
        let places = pack(fixed.iter().map(|(_, it)| *it));
        let alignment = dynamic.iter().map(|(_, it)| it.alignment.clamp(16, MAX_BYTES)).max().unwrap_or(1);
        let bytes = places.last().map_or(0, |last| last.end).next_multiple_of(alignment);
        let placed = fixed.into_iter().zip(places).chain(dynamic.into_iter().map(|it| (it, bytes..bytes)));
        SharedLayout { variables: placed.map(|((owner, it), place)| (owner, it.name.clone(), place)).collect(), bytes }
    }

    pub fn address(&self, owner: Option<usize>, name: &str) -> Option<u64> {
        self.variables.iter().find(|it| it.0 == owner && it.1 == name).map(|(.., place)| place.start)
    }

    pub fn resources(&self, local_bytes: u64) -> Resources {
        let shared = self.variables.iter().map(|(_, name, place)| (name.clone(), place.clone())).collect();
        Resources { shared, shared_bytes: self.bytes, local_bytes }
    }
}

fn symbol(operand: &Operand) -> Option<&str> {
    match operand {
        Operand::Symbol(name, _) => Some(name),
        Operand::Address(base, _) => symbol(base),
        _ => None,
    }
}
