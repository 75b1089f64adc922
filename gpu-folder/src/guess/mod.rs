//! Reads each address and each condition of a function off its data flow. These are only guesses: they ignore
//! wrap-around, signs and irreducible loops.

mod merges;
mod origins;
mod semantics;
mod trips;
mod values;

use std::collections::BTreeMap;

use fold_profile::AccessKind;
use fold_ptx::{Body, Flow, Function, Instruction, LocationId, Operand, Space};

pub use self::origins::Origin;
use crate::formula::{Atom, Formula};

/// A formula with more terms and atoms than this counts as unknown.
const LARGEST_FORMULA: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Access(AccessKind),
    /// A `bra` with a guard.
    Branch,
    /// A jump or call through a register.
    Indirect,
}

pub struct Guess {
    pub role: Role,
    /// The address, or the condition for jumping.
    pub formula: Formula,
    /// The same in terms that events give, if it has such a form. Only an address may keep multiples of trips.
    pub testable: Option<Formula>,
    /// What it depends on besides the thread's position.
    pub origin: Option<Origin>,
}

impl Role {
    fn of(instruction: &Instruction) -> Option<Role> {
        let is_register = |operand: &Operand| matches!(operand, Operand::Register(_));
        match &*instruction.opcode {
            "bra" => instruction.guard.map(|_| Role::Branch),
            "brx" => Some(Role::Indirect),
            "call" => instruction.operands.iter().any(is_register).then_some(Role::Indirect),
            _ if instruction.space() == Some(Space::Parameter) => None,
            "ld" | "ldu" | "ldmatrix" => Some(Role::Access(AccessKind::Load)),
            "st" | "stmatrix" => Some(Role::Access(AccessKind::Store)),
            "atom" | "red" => Some(Role::Access(AccessKind::Atomic)),
            "cp" => address(instruction).map(|_| Role::Access(AccessKind::Load)),
            _ => None,
        }
    }
}

/// By the position of the instruction.
pub fn guesses(function: &Function, body: &Body, flow: &Flow) -> BTreeMap<usize, Guess> {
    let origins = origins::of_registers(function, body, flow);
    let sites = values::of_sites(function, body, flow);
    let trips = trips::of_loops(body, flow, &sites);
    let guess = |(position, formula): (usize, Formula)| {
        let instruction = &body.instructions[position];
        let role = Role::of(instruction)?;
        let inputs: Vec<_> = match role {
            Role::Branch => instruction.guard.iter().map(|guard| guard.predicate).collect(),
            Role::Access(_) => address(instruction).into_iter().flat_map(Operand::registers).collect(),
            Role::Indirect => instruction.operands.iter().flat_map(Operand::registers).collect(),
        };
        let origin = inputs.iter().find_map(|register| origins[register.0 as usize]);
        Some((position, Guess { role, testable: testable(&formula, role, &trips), formula, origin }))
    };
    sites.into_iter().filter_map(guess).collect()
}

/// The location of each instruction. One that was moved away from its line takes that of the next that uses its result,
/// or else that of the one before it.
pub fn locations(body: &Body) -> Vec<Option<LocationId>> {
    const REACH: usize = 64;
    let own = |it: &Instruction| it.location.filter(|id| body.locations[id.0 as usize].line > 0);
    let mut locations: Vec<_> = body.instructions.iter().map(own).collect();
    for (position, instruction) in body.instructions.iter().enumerate().rev().filter(|it| it.1.location.is_some()) {
        let results = if locations[position].is_none() { instruction.written() } else { continue };
        let uses = |&later: &usize| {
            body.instructions[later].operands.iter().flat_map(Operand::registers).any(|it| results.contains(&it))
        };
        locations[position] = (position + 1..locations.len()).take(REACH).find(uses).and_then(|later| locations[later]);
    }
    (1..locations.len()).for_each(|position| locations[position] = locations[position].or(locations[position - 1]));
    locations
}

fn testable(formula: &Formula, role: Role, trips: &BTreeMap<usize, Formula>) -> Option<Formula> {
    let hides_trips = |formula: &Formula| {
        formula.any(&|atom| matches!(atom, Atom::Apply(..)) && atom.any(&|inner| matches!(inner, Atom::Trips(_))))
    };
    let mut formula = formula.clone();
    // The trips of a loop may depend on those of the one before it.
    for _ in 0..2 {
        if hides_trips(&formula) && formula.size() <= LARGEST_FORMULA {
            formula =
                formula.replaced(&mut |atom| if let Atom::Trips(it) = atom { trips.get(it).cloned() } else { None });
        }
    }
    let is_open = hides_trips(&formula) || formula.any(&|atom| matches!(atom, Atom::Unknown(_) | Atom::Merge(_)));
    (!is_open && role != Role::Indirect).then_some(formula)
}

/// If a branch may leave its innermost loop: that loop, and whether it stays in it by jumping.
pub fn staying_side(body: &Body, flow: &Flow, position: usize) -> Option<(usize, bool)> {
    let instruction = &body.instructions[position];
    let target = *instruction.targets().first().filter(|_| instruction.guard.is_some())?;
    let looped = flow.loops_around(position).pop()?;
    let [jumping, falling] = [target, position + 1].map(|next| flow.loops_around(next).contains(&looped));
    (jumping != falling).then_some((looped, jumping))
}

fn address(instruction: &Instruction) -> Option<&Operand> {
    instruction.operands.iter().rev().find(|operand| matches!(operand, Operand::Address(..)))
}

/// For each register, whether it may get different values by different paths.
fn rewritten_registers(body: &Body) -> Vec<bool> {
    let mut writes = vec![0_u8; body.registers.len()];
    for instruction in &body.instructions {
        for register in instruction.written() {
            let count = &mut writes[register.0 as usize];
            *count = count.saturating_add(if instruction.guard.is_some() { 2 } else { 1 });
        }
    }
    writes.into_iter().map(|count| count > 1).collect()
}

/// Whether control may pass to the next instruction.
pub fn falls_through(instruction: &Instruction) -> bool {
    instruction.guard.is_some() || !matches!(&*instruction.opcode, "bra" | "brx" | "ret" | "exit" | "trap")
}

/// The arguments that may be addresses, whether or not a formula shows their use.
pub fn pointers(function: &Function, body: &Body) -> Vec<Atom> {
    let mut pointers = Vec::new();
    for instruction in body.instructions.iter().filter(|it| it.opcode == "ld" && it.space() == Some(Space::Parameter)) {
        let step = semantics::Step { function, instruction, register: &|_| None };
        for value in (0..instruction.written().len()).filter_map(|part| step.result(part)) {
            value.visit(&mut |atom| pointers.push(atom.clone()));
        }
    }
    pointers.retain(|atom| matches!(atom, Atom::Argument(argument) if argument.bytes == 8));
    pointers
}
