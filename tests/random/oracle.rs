//! Decides verdicts by brute force, straight from their definitions. It shares no code or method with fold.
//!
//! The oracle walks through a kernel and notes, for each open loop, what every iteration does to every cell. A cell
//! *carries* a dependence if two iterations of one execution touch it and one writes it. Over all executions of the
//! loop, an object with such cells is
//!
//! - a *reduction* if nothing but accumulations with one operator touches those cells;
//! - *private* if every read of the object follows a write of that cell in the same iteration, and either the object
//!   dies unread or the last iteration writes all that earlier ones wrote;
//! - otherwise what makes the loop serial.

use std::collections::{HashMap, HashSet};

use super::kernel::*;
use crate::support::Verdict;

pub struct Truth {
    /// By loop id.
    pub loops: Vec<LoopTruth>,
    /// One past the last element touched in any global array.
    pub array_length: i64,
    /// A compiler could drop a store, and with it a dependence.
    pub has_dead_store: bool,
    /// Some statement runs in only one iteration of a loop around it. Then a dependence that is in the code is not in
    /// the run, and two verdicts can be defended.
    pub has_rare_statement: bool,
}

#[derive(Clone, Copy)]
pub struct LoopTruth {
    pub verdict: Verdict,
    pub iterations: u64,
}

pub fn interpret(kernel: &Kernel, tables: &Tables) -> Truth {
    let mut machine = Machine {
        kernel,
        tables,
        open: Vec::new(),
        evidence: (0..kernel.loops).map(|_| Evidence::default()).collect(),
        unread: HashMap::new(),
        array_length: 0,
        has_dead_store: false,
    };
    machine.run(&kernel.body);
    let verdict = |evidence: &Evidence| evidence.objects.iter().map(|(object, usage)| usage.verdict(*object)).max();
    let loop_truth = |evidence: &Evidence| LoopTruth {
        verdict: verdict(evidence).unwrap_or(Verdict::Unknown),
        iterations: evidence.iterations,
    };
    Truth {
        loops: machine.evidence.iter().map(loop_truth).collect(),
        array_length: machine.array_length,
        has_dead_store: machine.has_dead_store || machine.unread.keys().any(|(object, _)| object.dies_unread()),
        has_rare_statement: machine.has_rare(&kernel.body, &[]),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Object {
    Global(usize),
    Static,
    Stack,
    Heap,
    Scalar(usize),
    Temporary(usize),
}

impl Object {
    fn dies_unread(self) -> bool {
        matches!(self, Self::Stack | Self::Heap | Self::Temporary(_))
    }
}

type Cell = (Object, i64);
/// Statements are told apart by their addresses.
type Site = *const Statement;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Touch {
    Read,
    Write,
    Accumulate(Operator),
}

/// One execution of a loop, so far.
struct Execution {
    counter: i64,
    iteration: u64,
    /// Each touch with its iteration, in order.
    history: HashMap<Cell, Vec<(u64, Touch)>>,
    first_run: HashMap<Site, u64>,
    repeated: HashSet<Site>,
}

/// All executions of a loop.
#[derive(Default)]
struct Evidence {
    iterations: u64,
    objects: HashMap<Object, Usage>,
    /// The statements that ran in two iterations of one execution.
    repeated: HashSet<Site>,
}

#[derive(Default)]
struct Usage {
    /// All that happens to the cells that carry a dependence.
    carrying: HashSet<Touch>,
    reads_older_value: bool,
    outlives_last_iteration: bool,
}

impl Usage {
    fn add(&mut self, touches: &[(u64, Touch)], last_iteration: u64) {
        let mut last_write = None;
        for &(iteration, touch) in touches {
            self.reads_older_value |= touch != Touch::Write && last_write != Some(iteration);
            if touch != Touch::Read {
                last_write = Some(iteration);
            }
        }
        self.outlives_last_iteration |= last_write.is_some_and(|iteration| iteration != last_iteration);
        if last_write.is_some() && touches[0].0 != touches[touches.len() - 1].0 {
            self.carrying.extend(touches.iter().map(|&(_, touch)| touch));
        }
    }

    fn verdict(&self, object: Object) -> Verdict {
        let is_private = !self.reads_older_value && (object.dies_unread() || !self.outlives_last_iteration);
        match Vec::from_iter(&self.carrying)[..] {
            [] => Verdict::Parallel,
            [Touch::Accumulate(_)] => Verdict::Reduction,
            _ if is_private => Verdict::Parallel,
            _ => Verdict::Serial,
        }
    }
}

struct Machine<'a> {
    kernel: &'a Kernel,
    tables: &'a Tables,
    open: Vec<Execution>,
    evidence: Vec<Evidence>,
    /// The cells whose last value nothing has read yet, and who wrote it.
    unread: HashMap<Cell, Site>,
    array_length: i64,
    has_dead_store: bool,
}

impl Machine<'_> {
    fn run(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign(target, value) => self.update(statement, target, Touch::Write, value),
                Statement::Accumulate(target, operator, value) => {
                    self.update(statement, target, Touch::Accumulate(*operator), value);
                }
                Statement::Loop(item) => self.run_loop(item),
                Statement::If(body) => {
                    if self.tables.coin[self.open.iter().map(|open| open.counter as usize).sum::<usize>()] == 1 {
                        self.run(body);
                    }
                }
                Statement::Call { body, .. } => self.run(body),
            }
        }
    }

    fn run_loop(&mut self, item: &Loop) {
        let Range { lower, upper, step, downwards } = item.range;
        let mut counters: Vec<i64> = (self.bound(lower)..self.bound(upper)).collect();
        if downwards {
            counters.reverse();
        }
        let (history, first_run, repeated) = Default::default();
        self.open.push(Execution { counter: 0, iteration: 0, history, first_run, repeated });
        for counter in counters.into_iter().step_by(step as usize) {
            let execution = self.open.last_mut().unwrap();
            execution.counter = counter;
            execution.iteration += 1;
            self.run(&item.body);
        }
        let (execution, evidence) = (self.open.pop().unwrap(), &mut self.evidence[item.id]);
        evidence.iterations += execution.iteration;
        evidence.repeated.extend(execution.repeated);
        if execution.iteration >= 2 {
            for ((object, _), touches) in &execution.history {
                evidence.objects.entry(*object).or_default().add(touches, execution.iteration);
            }
        }
    }

    fn bound(&self, bound: Bound) -> i64 {
        let outer = || self.open.last().unwrap().counter;
        match bound {
            Bound::Constant(value) => value,
            Bound::Size => self.kernel.size,
            Bound::Outer => outer(),
            Bound::PastOuter => outer() + 1,
            Bound::SizeLessOuter => self.kernel.size - outer(),
        }
    }

    fn update(&mut self, site: Site, target: &Place, touch: Touch, value: &Value) {
        for operand in &value.0 {
            let cell = self.touch(operand, Touch::Read);
            self.unread.remove(&cell);
        }
        let cell = self.touch(target, touch);
        if let (Some(writer), Touch::Write) = (self.unread.insert(cell, site), touch) {
            // No compiler can tell when a scatter overwrites itself.
            let innermost = self.open.len() - 1;
            let scatters = matches!(target, Place::Element(_, at) if at.table.is_some() && at.terms[0].1 == innermost);
            self.has_dead_store |= !(writer == site && scatters);
        }
        for execution in &mut self.open {
            if *execution.first_run.entry(site).or_insert(execution.iteration) != execution.iteration {
                execution.repeated.insert(site);
            }
        }
    }

    fn touch(&mut self, place: &Place, touch: Touch) -> Cell {
        let cell = self.cell(place);
        assert!(cell.1 >= 0, "the generator keeps subscripts inside their arrays");
        self.array_length = self.array_length.max(cell.1 + 1);
        for execution in &mut self.open {
            execution.history.entry(cell).or_default().push((execution.iteration, touch));
        }
        cell
    }

    fn cell(&self, place: &Place) -> Cell {
        let (array, index) = match place {
            Place::Scalar(number) => return (Object::Scalar(*number), 0),
            Place::Temporary(number) => return (Object::Temporary(*number), 0),
            Place::Element(array, subscript) => (*array, self.index(subscript)),
        };
        match array {
            Array::Global(number) => (Object::Global(number), index),
            Array::Pointer(number) => {
                let (global, offset) = self.kernel.pointers[number];
                (Object::Global(global), index + offset)
            }
            Array::Static => (Object::Static, index),
            Array::Stack => (Object::Stack, index),
            Array::Heap => (Object::Heap, index),
        }
    }

    fn index(&self, subscript: &Subscript) -> i64 {
        let factor = |factor| match factor {
            Factor::Constant(value) => value,
            Factor::Row => self.kernel.row(),
            Factor::Plane => self.kernel.row() * self.kernel.row(),
        };
        let sum: i64 = subscript.terms.iter().map(|&(by, depth)| factor(by) * self.open[depth].counter).sum();
        let index = match subscript.table {
            None => sum,
            Some(Table::Shuffle) => self.tables.shuffle[sum as usize] as i64,
            Some(Table::Bucket) => self.tables.bucket[sum as usize] as i64,
        };
        index + subscript.offset
    }

    fn has_rare(&self, statements: &[Statement], around: &[usize]) -> bool {
        statements.iter().any(|statement| match statement {
            Statement::Loop(item) => self.has_rare(&item.body, &[around, &[item.id]].concat()),
            Statement::If(body) | Statement::Call { body, .. } => self.has_rare(body, around),
            Statement::Assign(..) | Statement::Accumulate(..) => {
                around.iter().any(|&id| !self.evidence[id].repeated.contains(&(statement as Site)))
            }
        })
    }
}
