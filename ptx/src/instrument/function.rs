//! Rewrites one function, stretch by stretch.
//!
//! What a callee issues counts for the branches around its call. So every function that has a body takes the address
//! of a local word of the kernel's as a new first parameter, and leaves its count there when it returns.

use std::collections::BTreeMap;
use std::ops::Range;

use super::accesses::Access;
use super::branches::{Debt, choice, may_split};
use super::code::{Code, Lanes, Number, Value, WIDE, guard};
use super::{Counters, Measure, Surroundings, placed, word};
use crate::{Body, Flow, Function, Instruction, Operand, Space};

const TALLY: &str = "__fold_tally";

struct Rewriter<'a> {
    around: &'a Surroundings<'a>,
    function: &'a Function,
    plain: &'a Body,
    code: Code<'a>,
    /// The instructions that this thread has issued as a leader, since the function began.
    led: Value,
    /// The generic address of the word through which callees report theirs.
    tally: Value,
    /// By the position of the branch.
    debts: BTreeMap<usize, Debt>,
    /// By the position at which they are paid.
    due: BTreeMap<usize, Vec<Debt>>,
}

pub fn rewrite(index: usize, around: &Surroundings, counters: &mut Counters) -> Function {
    let function = &around.module.functions[index];
    let Some(plain) = &function.body else { return function.clone() };
    let mut code = Code::new(plain, index, counters);
    let (led, tally) = (code.variable(WIDE), code.variable(WIDE));
    let (debts, due) = Default::default();
    let body = Rewriter { around, function, plain, code, led, tally, debts, due }.body();
    let Function { name, is_kernel, linkage, results, parameters, directives, .. } = function;
    let added = (!is_kernel).then(|| word(TALLY, Space::Parameter));
    Function {
        name: name.clone(),
        is_kernel: *is_kernel,
        linkage: *linkage,
        results: results.clone(),
        parameters: added.into_iter().chain(parameters.iter().cloned()).collect(),
        directives: directives.clone(),
        body: Some(body),
    }
}

/// Whether other lanes may be together after it than before.
fn regroups(instruction: &Instruction) -> bool {
    matches!(&*instruction.opcode, "call" | "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "elect")
}

fn at(base: impl Into<Operand>) -> Operand {
    Operand::Address(Box::new(base.into()), 0)
}

fn symbol(name: &str) -> Operand {
    Operand::Symbol(name.into(), 0)
}

impl Rewriter<'_> {
    fn body(mut self) -> Body {
        let (flow, end) = (Flow::of(self.plain), self.plain.instructions.len());
        self.prologue(&flow);
        let mut moved = vec![0; end + 1];
        for block in flow.blocks() {
            moved[block.start] = self.code.body.instructions.len();
            self.reconverge(block.start);
            let mut start = block.start;
            for stretch in self.plain.instructions[block].split_inclusive(regroups) {
                self.stretch(start..start + stretch.len());
                start += stretch.len();
            }
        }
        moved[end] = self.code.body.instructions.len();
        self.leave(None, true);
        let mut body = self.code.body;
        for operand in body.instructions.iter_mut().flat_map(|instruction| &mut instruction.operands) {
            match operand {
                Operand::Label(target) => *target = moved[*target],
                Operand::Labels(targets) => targets.iter_mut().for_each(|target| *target = moved[*target]),
                _ => {}
            }
        }
        body.variables = body.variables.iter().map(|variable| variable.with_addresses(self.around.placed)).collect();
        body
    }

    fn prologue(&mut self, flow: &Flow) {
        self.code.set(self.led, "mov.u64", [Number(0)]);
        if !self.function.is_kernel {
            self.code.emit("ld.param.u64", vec![self.tally.into(), at(symbol(TALLY))]);
        } else if self.plain.instructions.iter().any(|instruction| self.calls_counted(instruction)) {
            self.code.body.variables.push(word(TALLY, Space::Local));
            self.code.emit("cvta.local.u64", vec![self.tally.into(), symbol(TALLY)]);
        }
        for (position, branch) in self.plain.instructions.iter().enumerate().filter(|(_, it)| may_split(it)) {
            self.code.site.instruction = position;
            let debt = Debt::new(&mut self.code);
            self.debts.insert(position, debt);
            if branch.opcode != "call" {
                self.due.entry(flow.reconvergence(position)).or_default().push(debt);
            }
        }
    }

    fn reconverge(&mut self, position: usize) {
        for debt in self.due.get(&position).into_iter().flatten() {
            self.code.release();
            debt.pay(&mut self.code, self.led, None);
            debt.clear(&mut self.code);
        }
    }

    /// The lanes where `condition` holds are about to return or exit.
    fn leave(&mut self, condition: Option<Value>, returns: bool) {
        for debt in self.due.get(&self.plain.instructions.len()).into_iter().flatten() {
            debt.pay(&mut self.code, self.led, condition);
        }
        if returns && !self.function.is_kernel {
            self.code.emit("st.u64", vec![at(self.tally), self.led.into()]).guard = condition.and_then(guard);
        }
    }

    fn stretch(&mut self, positions: Range<usize>) {
        self.turn_to(positions.start);
        let code = &mut self.code;
        code.regroup();
        code.set(self.led, "add.u64", [self.led, Number(positions.len() as i64)]).guard = guard(code.group.is_leader);
        let lanes = code.size(code.group.mask);
        let (issued, active) = (code.count(Measure::Issued, Number(1)), code.count(Measure::Active, lanes));
        for position in positions.clone() {
            self.turn_to(position);
            if position != positions.start {
                self.code.tells(issued, Measure::Issued);
                self.code.tells(active, Measure::Active);
            }
            if self.plain.instructions[position].guard.is_none() {
                self.code.tells(active, Measure::Enabled);
            }
            self.instruction(position);
        }
    }

    fn turn_to(&mut self, position: usize) {
        let instruction = &self.plain.instructions[position];
        (self.code.site.instruction, self.code.origin) = (position, (instruction.location, instruction.line));
        self.code.release();
    }

    fn instruction(&mut self, position: usize) {
        let (function, plain, around) = (self.function, self.plain, self.around);
        let own = |name: &str| {
            function.parameters.iter().chain(&function.results).chain(&plain.variables).find(|it| it.name == name)
        };
        let address = |name: &str| around.placed.get(name).copied().filter(|_| own(name).is_none());
        let instruction = placed::instruction(&mut self.code, &plain.instructions[position], address);
        let (access, debt) = (Access::of(&instruction), self.debts.get(&position).copied());
        let needs_lanes = instruction.guard.is_some() || access.is_some() || debt.is_some();
        let enabled = needs_lanes.then(|| self.enabled(&instruction));
        if let Some((access, enabled)) = access.zip(enabled) {
            let home = |name: &str| own(name).map(|it| it.space).or_else(|| around.spaces.get(name).copied());
            access.count(&mut self.code, enabled, home);
        }
        if let Some((debt, enabled)) = debt.zip(enabled) {
            debt.split(&mut self.code, &instruction, enabled, self.led);
        }
        if matches!(&*instruction.opcode, "ret" | "exit") {
            self.leave(enabled.map(|lanes| lanes.is_in), instruction.opcode == "ret");
        }
        if self.calls_counted(&instruction) {
            self.call(instruction, debt);
        } else {
            self.code.body.instructions.push(instruction);
        }
    }

    fn enabled(&mut self, instruction: &Instruction) -> Lanes {
        let enabled = self.code.enabled(instruction.guard);
        if instruction.guard.is_some() {
            let lanes = self.code.size(enabled.mask);
            self.code.count(Measure::Enabled, lanes);
        }
        enabled
    }

    /// The functions that have no body are the driver's, such as `vprintf`.
    fn calls_counted(&self, instruction: &Instruction) -> bool {
        let has_body = |operand: &Operand| match operand {
            Operand::Symbol(name, _) if let Some(&index) = self.around.functions.get(name.as_str()) => {
                self.around.module.functions[index].body.is_some()
            }
            _ => false,
        };
        instruction.opcode == "call" && (choice(instruction).is_some() || instruction.operands.iter().any(has_body))
    }

    fn call(&mut self, mut call: Instruction, debt: Option<Debt>) {
        let argument = word(&format!("{TALLY}{}", self.code.site.instruction), Space::Parameter);
        let callee = call.operands.iter().position(|operand| !matches!(operand, Operand::List(_))).unwrap_or(0);
        match call.operands.get_mut(callee + 1) {
            Some(Operand::List(arguments)) => arguments.insert(0, symbol(&argument.name)),
            _ => call.operands.insert(callee + 1, Operand::List(vec![symbol(&argument.name)])),
        }
        if let Some(Operand::Prototype(prototype)) = call.operands.last_mut() {
            prototype.parameters.insert(0, word("_", Space::Parameter));
        }
        let (code, guard) = (&mut self.code, call.guard);
        code.emit("st.param.u64", vec![at(symbol(&argument.name)), self.tally.into()]);
        code.body.variables.push(argument);
        code.body.instructions.push(call);
        let issued = code.get(WIDE, "ld.u64", [at(self.tally)]);
        code.set(self.led, "add.u64", [self.led, issued]).guard = guard;
        if let Some(debt) = debt {
            debt.pay(code, self.led, None);
            debt.clear(code);
        }
    }
}
