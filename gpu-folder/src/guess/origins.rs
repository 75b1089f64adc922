//! Which registers depend on data, and on which load. Without this, a branch on data could not be told from one that
//! is a function of the thread with no simple form.

use std::collections::VecDeque;

use fold_ptx::{Body, Flow, Function, Instruction, Operand, Space};

use super::rewritten_registers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The position of the nearest load that it needs.
    Load(usize),
    /// A parameter of a device function, or the result of one.
    Call,
}

pub fn of_registers(function: &Function, body: &Body, flow: &Flow) -> Vec<Option<Origin>> {
    let mut readers = vec![Vec::new(); body.registers.len()];
    let mut seeds = Vec::new();
    for (position, instruction) in body.instructions.iter().enumerate() {
        let mut read: Vec<_> = instruction.guard.iter().map(|guard| guard.predicate).collect();
        let sources = instruction.operands.iter().skip(usize::from(!instruction.written().is_empty()));
        read.extend(sources.flat_map(Operand::registers));
        read.into_iter().for_each(|register| readers[register.0 as usize].push(position));
        seeds.extend(own_origin(function, instruction, position).map(|origin| (position, origin)));
    }
    let is_rewritten = rewritten_registers(body);
    let mut origins = vec![None; body.registers.len()];
    let mut is_decided = vec![false; body.instructions.len()];
    let (mut pending, mut calls): (VecDeque<_>, VecDeque<_>) = seeds.into_iter().partition(|it| it.1 != Origin::Call);
    // Branches wait, since a load whose value a register holds says more than one that only chose the value.
    let mut branches = VecDeque::new();
    while let Some((position, origin)) =
        pending.pop_front().or_else(|| branches.pop_front().or_else(|| calls.pop_front()))
    {
        let mut registers = body.instructions[position].written();
        if !body.instructions[position].targets().is_empty() {
            let region =
                is_decided.iter_mut().zip(&body.instructions).take(flow.reconvergence(position)).skip(position);
            for (is_decided, decided) in region {
                if !std::mem::replace(is_decided, true) {
                    registers
                        .extend(decided.written().into_iter().filter(|register| is_rewritten[register.0 as usize]));
                }
            }
        }
        for register in registers.into_iter().map(|register| register.0 as usize) {
            if origins[register].is_none() {
                origins[register] = Some(origin);
                for &reader in &readers[register] {
                    let is_branch = !body.instructions[reader].targets().is_empty();
                    if is_branch { &mut branches } else { &mut pending }.push_back((reader, origin));
                }
            }
        }
    }
    origins
}

fn own_origin(function: &Function, instruction: &Instruction, position: usize) -> Option<Origin> {
    match &*instruction.opcode {
        "ld" if instruction.space() == Some(Space::Parameter) => {
            let is_argument = function.is_kernel && !super::semantics::reads_result(function, instruction);
            (!is_argument).then_some(Origin::Call)
        }
        "call" => Some(Origin::Call),
        "ld" | "ldu" | "ldmatrix" | "atom" | "tex" | "tld4" | "suld" => Some(Origin::Load(position)),
        _ => None,
    }
}
