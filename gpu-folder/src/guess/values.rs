//! One pass over a function that gives each register a formula. Where paths meet with different ones, and at the
//! head of a loop, the register gets an atom that [`Merges`] resolves afterwards.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use fold_ptx::{Body, Flow, Function, Instruction, RegisterId};

use super::merges::Merges;
use super::semantics::Step;
use super::{LARGEST_FORMULA, Role, address, falls_through, rewritten_registers};
use crate::formula::{Formula, Operator};

/// A function with more blocks times rewritten registers than this gets no formulas for those registers.
const MOST_STATES: usize = 1 << 23;

/// Absent before the first write.
type Value = Option<Rc<Formula>>;

struct Pass<'a> {
    function: &'a Function,
    body: &'a Body,
    flow: &'a Flow,
    /// The registers that are written more than once. The others have one value everywhere.
    tracked: Vec<usize>,
    /// For each loop, the tracked registers that it writes, sorted.
    carried: Vec<Vec<usize>>,
    values: Vec<Value>,
    merges: Merges<'a>,
    sites: Vec<(usize, Formula)>,
}

/// The formula of each access and branch that control can reach.
pub fn of_sites(function: &Function, body: &Body, flow: &Flow) -> Vec<(usize, Formula)> {
    let blocks: Vec<_> = flow.blocks().collect();
    let is_rewritten = rewritten_registers(body);
    let mut tracked: Vec<_> = (0..body.registers.len()).filter(|&register| is_rewritten[register]).collect();
    tracked.truncate(MOST_STATES / blocks.len().max(1));
    let (carried, values) = (carried(body, flow, &blocks, &tracked), vec![None; body.registers.len()]);
    let mut pass = Pass { function, body, flow, tracked, carried, values, merges: Merges::new(flow), sites: vec![] };

    let successors: Vec<_> = blocks.iter().map(|block| successors(body, flow, block)).collect();
    let mut arrivals: Vec<Vec<Rc<[Value]>>> = vec![Vec::new(); blocks.len()];
    // For each loop's first block, the merge that stands for each register that it carries.
    let mut heads = BTreeMap::new();
    for block in reverse_postorder(&successors) {
        pass.join(blocks[block].start, &std::mem::take(&mut arrivals[block]));
        heads.insert(block, pass.open_loop(blocks[block].start));
        blocks[block].clone().for_each(|position| pass.execute(position));
        let state: Rc<[Value]> = pass.tracked.iter().map(|&register| pass.values[register].clone()).collect();
        for &next in &successors[block] {
            match heads.get(&next) {
                Some(head) => head.iter().for_each(|&(register, merge)| {
                    pass.merges.close(merge, pass.values[register].as_deref().cloned().unwrap_or_default());
                }),
                None => arrivals[next].push(state.clone()),
            }
        }
    }
    let Pass { mut merges, sites, .. } = pass;
    sites.into_iter().map(|(position, formula)| (position, merges.seen_from(position, &formula))).collect()
}

impl Pass<'_> {
    fn join(&mut self, position: usize, arrivals: &[Rc<[Value]>]) {
        for (slot, &register) in self.tracked.iter().enumerate() {
            let mut inputs: Vec<_> = arrivals.iter().filter_map(|state| state[slot].clone()).collect();
            inputs.dedup_by(|one, other| Rc::ptr_eq(one, other));
            self.values[register] = match inputs.len() {
                0 | 1 => inputs.pop(),
                _ => Some(Rc::new(self.merges.join(position, inputs))),
            };
        }
    }

    fn open_loop(&mut self, position: usize) -> Vec<(usize, usize)> {
        let around = self.flow.loops_around(position);
        let Some(&looped) = around.last().filter(|&&it| self.flow.loops()[it].header == position) else {
            return vec![];
        };
        let open = |&register: &usize| {
            let (merge, formula) = self.merges.open(looped, self.values[register].take()?);
            self.values[register] = Some(Rc::new(formula));
            Some((register, merge))
        };
        self.carried[looped].iter().filter_map(open).collect()
    }

    fn execute(&mut self, position: usize) {
        let instruction = &self.body.instructions[position];
        let values = &self.values;
        let register = |register: RegisterId| values[register.0 as usize].as_deref().cloned();
        let step = Step { function: self.function, instruction, register: &register };
        if let Some(role) = Role::of(instruction) {
            let formula = match role {
                Role::Access(_) => address(instruction).and_then(|operand| step.value(operand)),
                Role::Branch => step.guard(),
                Role::Indirect => None,
            };
            self.sites.push((position, formula.unwrap_or_else(|| self.merges.unknown())));
        }
        let result = |(part, target): (usize, RegisterId)| {
            let value = step.result(part).and_then(|new| match (instruction.guard, register(target)) {
                (Some(_), Some(old)) => Some(Operator::Select.of(vec![step.guard()?, new, old])),
                _ => Some(new),
            });
            (target, value.filter(|value| value.size() <= LARGEST_FORMULA))
        };
        let results: Vec<_> = instruction.written().into_iter().enumerate().map(result).collect();
        for (target, value) in results {
            self.values[target.0 as usize] = Some(Rc::new(value.unwrap_or_else(|| self.merges.unknown())));
        }
    }
}

fn carried(body: &Body, flow: &Flow, blocks: &[Range<usize>], tracked: &[usize]) -> Vec<Vec<usize>> {
    let mut carried = vec![Vec::new(); flow.loops().len()];
    for block in blocks {
        let writes =
            body.instructions[block.clone()].iter().flat_map(Instruction::written).map(|register| register.0 as usize);
        let writes: Vec<_> = writes.filter(|register| tracked.binary_search(register).is_ok()).collect();
        flow.loops_around(block.start).into_iter().for_each(|looped| carried[looped].extend(&writes));
    }
    for registers in &mut carried {
        registers.sort_unstable();
        registers.dedup();
    }
    carried
}

fn successors(body: &Body, flow: &Flow, block: &Range<usize>) -> Vec<usize> {
    let last = &body.instructions[block.end - 1];
    let next = last.targets().iter().copied().chain(falls_through(last).then_some(block.end));
    next.filter(|&position| position < body.instructions.len()).map(|position| flow.block_of(position)).collect()
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut is_seen: Vec<_> = (0..successors.len()).map(|block| block == 0).collect();
    let mut stack: Vec<_> = successors.first().map(|first| (0, first.iter())).into_iter().collect();
    let mut order = Vec::new();
    while let Some((block, rest)) = stack.last_mut() {
        match rest.find(|&&next| !is_seen[next]) {
            Some(&next) => {
                is_seen[next] = true;
                stack.push((next, successors[next].iter()));
            }
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
