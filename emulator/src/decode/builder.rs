//! Decodes one function: its frame, its operands, and the loop over its instructions.

use std::collections::HashMap;

use fold_ptx::{Body, Flow, Instruction, Operand, RegisterId, Site, Space, Type, Variable};

use super::layout::{function_address, pack};
use super::{CALL_COUNTER, Kind, Op, Place, Routine, Special, Unit, registers};
use crate::LANES;
use crate::compute::{Action, MAX_SOURCES, Slots};
use crate::rows::{Row, RowId, Slot};

/// The rows that hold a kernel's immediates.
pub struct Constants {
    pub rows: Vec<Row>,
    known: HashMap<[u32; LANES], RowId>,
}

impl Constants {
    pub fn new() -> Constants {
        Constants { rows: vec![Row::default()], known: [([0; LANES], RowId::ZERO)].into() }
    }

    pub fn row(&mut self, values: [u32; LANES]) -> RowId {
        *self.known.entry(values).or_insert_with(|| {
            self.rows.push(Row(values));
            RowId::constant(self.rows.len() as u32 - 1)
        })
    }
}

/// Where a name leads.
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    Fixed(Space, u64),
    Frame { offset: u64, bytes: u64 },
}

/// Its methods that give an `Option` give `None` for what cannot be emulated.
pub struct Builder<'a> {
    pub unit: &'a Unit<'a>,
    pub routine: usize,
    pub body: &'a Body,
    pub flow: Flow,
    pub position: usize,
    pub constants: &'a mut Constants,
    /// The condition code of `add.cc`.
    pub carry: Slot,
    /// The operations of the present instruction.
    pub emitted: Vec<Kind>,
    symbols: HashMap<&'a str, Symbol>,
    first_rows: Vec<u32>,
    next_temporary: u32,
}

static NO_BODY: Body = Body { registers: vec![], variables: vec![], instructions: vec![], locations: vec![] };

impl<'a> Builder<'a> {
    pub fn routine(unit: &'a Unit<'a>, routine: usize, ops: &mut Vec<Op>, constants: &'a mut Constants) -> Routine {
        let function = &unit.module.functions[unit.functions[routine]];
        let body = function.body.as_ref().unwrap_or(&NO_BODY);
        let flow = Flow::of(body);
        let carry_row = 1 + flow.loops().len() as u32;
        let interface = function.parameters.iter().chain(&function.results).filter(|it| it.space == Space::Register);
        let (first_rows, next_temporary) = registers::allocate(body, &interface.collect::<Vec<_>>(), carry_row + 1);

        let (in_space, in_frame): (&[_], &[_]) =
            if routine == 0 { (&function.parameters, &[]) } else { (&[], &function.parameters) };
        let in_frame = function.results.iter().chain(in_frame).chain(&body.variables);
        let in_frame = in_frame.filter(|it| matches!(it.space, Space::Local | Space::Parameter));
        let places = pack(in_frame.clone());
        let local_bytes = places.last().map_or(0, |last| last.end).next_multiple_of(16);
        let fixed = in_space.iter().zip(pack(in_space)).map(|(it, at)| (it, Symbol::Fixed(Space::Parameter, at.start)));
        let framed =
            in_frame.zip(places).map(|(it, at)| (it, Symbol::Frame { offset: at.start, bytes: at.end - at.start }));
        let symbols = fixed.chain(framed).map(|(it, symbol)| (it.name.as_str(), symbol)).collect();

        let (carry, emitted) = (Slot::narrow(RowId::register(carry_row)), Vec::new());
        let mut builder = Builder {
            unit,
            routine,
            body,
            flow,
            position: 0,
            constants,
            carry,
            emitted,
            symbols,
            first_rows,
            next_temporary,
        };
        let start = ops.len();
        let rows = carry_row as usize..builder.instructions(ops) as usize;
        let places = |variables: &[Variable]| variables.iter().filter_map(|it| builder.place_of(it)).collect();
        let (parameters, results) = (places(&function.parameters), places(&function.results));
        Routine { function: unit.functions[routine], start, rows, local_bytes, parameters, results }
    }

    /// Gives the rows that the frame needs.
    fn instructions(&mut self, ops: &mut Vec<Op>) -> u32 {
        let (first_temporary, mut rows, mut starts) = (self.next_temporary, self.next_temporary, Vec::new());
        let headers: HashMap<_, _> =
            self.flow.loops().iter().enumerate().map(|(id, it)| (it.header, Some(id))).collect();
        ops.push(self.hidden(self.count_iteration(None)));
        for (position, instruction) in self.body.instructions.iter().enumerate() {
            (self.position, self.next_temporary) = (position, first_temporary);
            starts.push(ops.len());
            ops.extend(headers.get(&position).map(|&id| self.hidden(self.count_iteration(id))));
            if self.instruction(instruction).is_none() {
                self.emitted = vec![Kind::Unsupported(self.unit.module.text(self.site()))];
            }
            self.finish_instruction(instruction, ops);
            rows = rows.max(self.next_temporary);
        }
        starts.push(ops.len());
        ops.push(self.hidden(Kind::End));
        for op in &mut ops[starts[0]..] {
            let (targets, join) = match &mut op.kind {
                Kind::Branch { target, join, .. } => (std::slice::from_mut(target), join),
                Kind::Switch { targets, join, .. } => (&mut targets[..], join),
                _ => continue,
            };
            targets.iter_mut().chain([&mut join.position]).for_each(|position| *position = starts[*position]);
        }
        rows
    }

    fn finish_instruction(&mut self, instruction: &Instruction, ops: &mut Vec<Op>) {
        let guard =
            instruction.guard.map(|it| (self.register(it.predicate).low, u32::from(it.is_negated).wrapping_neg()));
        let call = (self.routine != 0).then_some(CALL_COUNTER);
        let counters: Box<[_]> =
            call.into_iter().chain(self.flow.loops_around(self.position).into_iter().map(counter)).collect();
        let written = instruction.written().into_iter().map(|id| (id, self.register(id), self.kind_of(id))).collect();
        let emitted = std::mem::take(&mut self.emitted);
        ops.extend(emitted.into_iter().map(|kind| Op { guard, counters: counters.clone(), ..self.hidden(kind) }));
        if let Some(last) = ops.last_mut() {
            (last.is_counted, last.written) = (true, written);
        }
    }

    /// Steps the counter of a loop, or starts the function, and puts the loops directly inside before their start.
    fn count_iteration(&self, id: Option<usize>) -> Kind {
        let inner = self.flow.loops().iter().enumerate().filter(|(_, it)| it.parent == id);
        let (own, inner): (_, Vec<RowId>) = (id.map(counter), inner.map(|(id, _)| counter(id)).collect());
        let step =
            own.map(|row| self.slots(Slot::narrow(row), &[Slot::narrow(row)]).unary(|it: u32| it.wrapping_add(1)));
        Kind::Compute(Box::new(move |rows, lanes| {
            step.iter().for_each(|step| step(rows, lanes));
            inner.iter().for_each(|&row| rows.set_row(row, lanes, &[u32::MAX; LANES]));
        }))
    }

    fn hidden(&self, kind: Kind) -> Op {
        Op { kind, guard: None, site: self.site(), is_counted: false, counters: [].into(), written: [].into() }
    }

    fn site(&self) -> Site {
        Site { function: self.unit.functions[self.routine], instruction: self.position }
    }

    pub fn emit(&mut self, kind: Kind) -> Option<()> {
        self.emitted.push(kind);
        Some(())
    }

    /// Emits the action that `make` builds from these operands, and gives its target.
    pub fn compute(&mut self, target: Slot, sources: &[Slot], make: impl FnOnce(Slots) -> Action) -> Slot {
        self.emitted.push(Kind::Compute(make(self.slots(target, sources))));
        target
    }

    pub fn slots(&self, target: Slot, used: &[Slot]) -> Slots {
        let sources = std::array::from_fn(|index| used.get(index).copied().unwrap_or(Slot::ZERO));
        Slots { target, sources, count: used.len().min(MAX_SOURCES), simd: self.unit.simd }
    }

    /// 64 bits that last until the end of the instruction.
    pub fn temporary(&mut self) -> Slot {
        self.next_temporary += 2;
        Slot::wide(self.next_temporary - 2)
    }

    pub fn narrow_temporary(&mut self) -> Slot {
        Slot::narrow(self.temporary().low)
    }

    pub fn constant(&mut self, value: u64) -> Slot {
        Slot { low: self.constants.row([value as u32; LANES]), high: self.constants.row([(value >> 32) as u32; LANES]) }
    }

    pub fn kind_of(&self, register: RegisterId) -> Type {
        self.body.registers[register.0 as usize].kind
    }

    fn register(&self, register: RegisterId) -> Slot {
        let row = self.first_rows[register.0 as usize];
        if self.kind_of(register).bits() > 32 { Slot::wide(row) } else { Slot::narrow(RowId::register(row)) }
    }

    /// The low and high half of a 128-bit register.
    pub fn halves(&self, operand: &Operand) -> Option<[Slot; 2]> {
        let Operand::Register(register) = *operand else { return None };
        let row = self.first_rows[register.0 as usize];
        (self.kind_of(register).bits() == 128).then(|| [Slot::wide(row), Slot::wide(row + 2)])
    }

    pub fn target(&self, operand: &Operand) -> Option<Slot> {
        match operand {
            Operand::Register(register) => Some(self.register(*register)),
            Operand::Sink => Some(Slot::ZERO),
            _ => None,
        }
    }

    /// The targets of `a` or `a|b`.
    pub fn targets(&self, operand: &Operand) -> Option<(Slot, Slot)> {
        match operand {
            Operand::Pair(first, second) => Some((self.target(first)?, self.target(second)?)),
            _ => Some((self.target(operand)?, Slot::ZERO)),
        }
    }

    pub fn source(&mut self, operand: &Operand) -> Option<Slot> {
        let kind = self.body.instructions[self.position].types().next_back();
        Some(match *operand {
            Operand::Register(register) => self.register(register),
            Operand::Negated(register) => {
                let target = self.narrow_temporary();
                self.compute(target, &[self.register(register)], |slots| slots.unary(|it: bool| !it))
            }
            Operand::Integer(value) => self.constant(value as u64),
            Operand::Single(bits) if kind == Some(Type::F64) => {
                self.constant(f64::from(f32::from_bits(bits)).to_bits())
            }
            Operand::Single(bits) => self.constant(bits.into()),
            Operand::Double(bits) if kind == Some(Type::F32) => {
                self.constant((f64::from_bits(bits) as f32).to_bits().into())
            }
            Operand::Double(bits) => self.constant(bits),
            Operand::Special(ref name) => self.special(name)?,
            Operand::Symbol(ref name, offset) => match self.symbol(name)? {
                Symbol::Fixed(_, address) => self.constant(address.wrapping_add_signed(offset)),
                Symbol::Frame { offset: start, .. } => self.read(Special::Frame(start.wrapping_add_signed(offset))),
            },
            _ => return None,
        })
    }

    pub fn sources(&mut self, operands: &[Operand]) -> Option<Vec<Slot>> {
        operands.iter().map(|operand| self.source(operand)).collect()
    }

    pub fn read(&mut self, special: Special) -> Slot {
        let target = self.temporary();
        self.emitted.push(Kind::Special(special, target));
        target
    }

    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        let declared_in = |owner| {
            let shared = self.unit.shared.address(owner, name).map(|address| Symbol::Fixed(Space::Shared, address));
            shared
                .or_else(|| Some(Symbol::Fixed(Space::Global, self.unit.symbols.get(&(owner, name.to_owned()))?.start)))
        };
        let own = self.symbols.get(name).copied().or_else(|| declared_in(Some(self.site().function)));
        let function = || Some(Symbol::Fixed(Space::Global, function_address(*self.unit.by_name.get(name)?)));
        own.or_else(|| declared_in(None)).or_else(function)
    }

    fn place_of(&self, variable: &Variable) -> Option<Place> {
        if let Some(&Symbol::Frame { offset, bytes }) = self.symbols.get(variable.name.as_str()) {
            return Some(Place::Frame { offset, bytes });
        }
        let register = self.body.registers.iter().position(|it| it.name == variable.name);
        Some(Place::Register(register.map_or(Slot::ZERO, |index| self.register(RegisterId(index as u32)))))
    }
}

fn counter(id: usize) -> RowId {
    RowId::register(1 + id as u32)
}
