//! Gives registers their rows.
//!
//! A compiler names thousands of registers, most of which live for a few instructions. Those that never leave their
//! basic block share rows, which keeps the registers of a whole block of threads in the processor's cache.

use fold_ptx::{Body, Operand, RegisterId, Variable};

/// The first row of each register, counted from `first_row`, and the row after them all. `interface` holds the
/// parameters and results that are registers.
pub fn allocate(body: &Body, interface: &[&Variable], first_row: u32) -> (Vec<u32>, u32) {
    let width = |register: usize| body.registers[register].kind.bits().div_ceil(32);
    let lives = short_lives(body);
    let mut events = Vec::new();
    let (mut rows, mut end) = (vec![0; body.registers.len()], first_row);
    for (register, life) in lives.into_iter().enumerate() {
        match life.filter(|_| interface.iter().all(|it| it.name != body.registers[register].name)) {
            // A birth sorts before a death, so no result shares a row with its own sources.
            Some((first, last)) => events.extend([(first, false, register), (last, true, register)]),
            None => (rows[register], end) = (end, end + width(register)),
        }
    }
    events.sort_unstable();
    let mut free: [Vec<u32>; 5] = Default::default();
    for (_, dies, register) in events {
        let free = &mut free[width(register) as usize];
        if dies {
            free.push(rows[register]);
        } else if let Some(row) = free.pop() {
            rows[register] = row;
        } else {
            (rows[register], end) = (end, end + width(register));
        }
    }
    (rows, end)
}

/// For each register that one basic block writes before it reads, and no other uses: its first and last instruction.
fn short_lives(body: &Body) -> Vec<Option<(usize, usize)>> {
    let mut starts_block = vec![false; body.instructions.len() + 1];
    for (position, instruction) in body.instructions.iter().enumerate() {
        for operand in &instruction.operands {
            let targets = match operand {
                Operand::Label(target) => std::slice::from_ref(target),
                Operand::Labels(targets) => targets,
                _ => continue,
            };
            targets.iter().chain([&(position + 1)]).for_each(|&target| starts_block[target] = true);
        }
    }
    let (mut lives, mut is_seen) = (vec![None; body.registers.len()], vec![false; body.registers.len()]);
    let mut block_start = 0;
    for (position, instruction) in body.instructions.iter().enumerate() {
        block_start = if starts_block[position] { position } else { block_start };
        let mut mention = |RegisterId(register), is_born: bool| {
            let life: &mut Option<(usize, usize)> = &mut lives[register as usize];
            *life = match std::mem::replace(&mut is_seen[register as usize], true) {
                true => life.filter(|&(first, _)| first >= block_start).map(|(first, _)| (first, position)),
                false => is_born.then_some((position, position)),
            };
        };
        let sources = &instruction.operands[usize::from(instruction.destination().is_some())..];
        instruction.guard.iter().for_each(|guard| mention(guard.predicate, false));
        sources.iter().flat_map(Operand::registers).for_each(|id| mention(id, false));
        instruction.written().into_iter().for_each(|id| mention(id, instruction.guard.is_none()));
    }
    lives
}
