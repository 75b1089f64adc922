//! Draws kernels at random. The odds are set so that each verdict is common.

use fastrand::Rng;

use super::kernel::*;

pub fn tables(rng: &mut Rng) -> Tables {
    let mut shuffle: Vec<usize> = (0..TABLE_LENGTH).collect();
    rng.shuffle(&mut shuffle);
    let mut below = |limit| (0..TABLE_LENGTH).map(|_| rng.usize(..limit)).collect();
    Tables { shuffle, bucket: below(7), coin: below(2) }
}

pub fn kernel(rng: &mut Rng) -> Kernel {
    let depth = rng.choice([1, 1, 2, 2, 2, 3]).unwrap();
    let mut pointer = || (rng.usize(..2), rng.choice([0, 0, 1, 3]).unwrap());
    let kernel = Kernel {
        pointers: [pointer(), pointer()],
        element: rng.choice([Element::Unsigned, Element::UnsignedLong, Element::Double]).unwrap(),
        size: rng.i64([20..200, 6..45, 5..14][depth - 1].clone()),
        hidden_row: rng.bool(),
        body: Vec::new(),
        loops: 0,
        temporaries: 0,
    };
    let mut generator = Generator { rng, kernel, deepest: depth };
    let nest = generator.nest(Scope { depth: 0, has_locals: true, temporary: None });
    Kernel { body: vec![nest], ..generator.kernel }
}

struct Generator<'a> {
    rng: &'a mut Rng,
    kernel: Kernel,
    deepest: usize,
}

#[derive(Clone, Copy)]
struct Scope {
    /// How many loops are open.
    depth: usize,
    has_locals: bool,
    /// A temporary that has been assigned in this iteration.
    temporary: Option<usize>,
}

impl Scope {
    fn inner(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl Generator<'_> {
    fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(..100) < chance
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn nest(&mut self, scope: Scope) -> Statement {
        let (range, scope) = (self.range(scope), scope.inner());
        let mut body = Vec::new();
        if scope.depth == self.deepest {
            for _ in 0..self.pick(&[1, 1, 1, 2, 2, 3]) {
                body.extend(self.statements(scope));
            }
        } else {
            if self.percent(15) {
                body.extend(self.statements(scope));
            }
            body.extend(self.inner_loops(scope));
        }
        self.looped(range, body)
    }

    fn looped(&mut self, range: Range, body: Vec<Statement>) -> Statement {
        self.kernel.loops += 1;
        Statement::Loop(Loop { id: self.kernel.loops - 1, range, body })
    }

    fn range(&mut self, scope: Scope) -> Range {
        let (lower, upper) = if scope.depth > 0 && self.percent(30) {
            let zero = Bound::Constant(0);
            self.pick(&[(zero, Bound::PastOuter), (Bound::Outer, Bound::Size), (zero, Bound::SizeLessOuter)])
        } else {
            (Bound::Constant(self.pick(&[0, 0, 1])), Bound::Size)
        };
        Range { lower, upper, step: self.pick(&[1, 1, 1, 1, 1, 2]), downwards: self.percent(10) }
    }

    fn inner_loops(&mut self, scope: Scope) -> Vec<Statement> {
        match self.rng.u32(..100) {
            0..12 => self.through_scratch(scope),
            12..24 if scope.has_locals => self.row_sum(scope),
            24..36 => vec![self.call(scope, |generator, callee| vec![generator.nest(callee)])],
            36..44 => vec![self.nest(scope), self.nest(scope)],
            _ => vec![self.nest(scope)],
        }
    }

    fn statements(&mut self, scope: Scope) -> Vec<Statement> {
        match self.rng.u32(..100) {
            0..12 => vec![Statement::If(vec![self.statement(scope)])],
            12..20 => vec![self.call(scope, |generator, callee| vec![generator.statement(callee)])],
            20..35 if scope.has_locals => {
                let temporary = self.temporary();
                let first = Statement::Assign(Place::Temporary(temporary), self.value(scope));
                vec![first, self.statement(Scope { temporary: Some(temporary), ..scope })]
            }
            _ => vec![self.statement(scope)],
        }
    }

    fn statement(&mut self, scope: Scope) -> Statement {
        let mut value = self.value(scope);
        let scalar = Place::Scalar(self.rng.usize(..SCALARS));
        match self.rng.u32(..100) {
            0..14 if scope.has_locals => {
                let operator =
                    if self.percent(30) { self.pick(&[Operator::Min, Operator::Max]) } else { self.operator() };
                Statement::Accumulate(scalar, operator, value)
            }
            14..18 if scope.has_locals => {
                value.0.push(scalar.clone());
                Statement::Assign(scalar, value)
            }
            18..45 => Statement::Accumulate(self.target(scope, 35), self.operator(), value),
            _ => {
                if scope.has_locals && self.percent(10) {
                    value.0.push(scalar);
                }
                Statement::Assign(self.target(scope, 70), value)
            }
        }
    }

    /// Leaves out min and max: whether they store to an array depends on values, which the oracle does not have.
    fn operator(&mut self) -> Operator {
        let operators = [Operator::Add, Operator::Add, Operator::Add, Operator::Multiply, Operator::Xor, Operator::Or];
        self.pick(if self.kernel.element == Element::Double { &operators[..4] } else { &operators })
    }

    fn temporary(&mut self) -> usize {
        self.kernel.temporaries += 1;
        self.kernel.temporaries - 1
    }

    fn call(&mut self, scope: Scope, body: impl FnOnce(&mut Self, Scope) -> Vec<Statement>) -> Statement {
        let callee = Scope { has_locals: false, temporary: None, ..scope };
        Statement::Call { inline: self.percent(40), body: body(self, callee) }
    }

    /// `t = ...; for (j) t += ...; a[i] = t`
    fn row_sum(&mut self, scope: Scope) -> Vec<Statement> {
        let sum = Place::Temporary(self.temporary());
        let step = Statement::Accumulate(sum.clone(), self.operator(), self.value(scope.inner()));
        let range = self.range(scope);
        vec![
            Statement::Assign(sum.clone(), Value(Vec::new())),
            self.looped(range, vec![step]),
            Statement::Assign(self.target(scope, 80), Value(vec![sum])),
        ]
    }

    /// `for (j) scratch[j] = ...; for (j) a[i][j] = scratch[j]`
    fn through_scratch(&mut self, scope: Scope) -> Vec<Statement> {
        let array =
            if scope.has_locals { self.pick(&[Array::Static, Array::Stack, Array::Heap]) } else { Array::Static };
        let terms = vec![(Factor::Constant(1), scope.depth)];
        let cell = Place::Element(array, Subscript { terms, table: None, offset: 0 });
        let range = self.range(scope);
        let fill = Statement::Assign(cell.clone(), self.value(scope.inner()));
        let drain = Statement::Assign(self.target(scope.inner(), 90), Value(vec![cell]));
        vec![self.looped(range, vec![fill]), self.looped(range, vec![drain])]
    }

    /// The first operand changes with the innermost counter, so that no accumulation has a closed form.
    fn value(&mut self, scope: Scope) -> Value {
        let mut operands = Vec::new();
        for position in 0..self.rng.usize(1..=2) {
            // The last two global arrays are never written.
            let array =
                if self.percent(65) { Array::Global(self.rng.usize(2..GLOBAL_ARRAYS)) } else { self.writable() };
            operands.push(Place::Element(array, self.subscript(scope, 55, position == 0)));
        }
        operands.extend(scope.temporary.map(Place::Temporary));
        Value(operands)
    }

    fn writable(&mut self) -> Array {
        let index = self.rng.usize(..2);
        if self.percent(35) { Array::Pointer(index) } else { Array::Global(index) }
    }

    fn target(&mut self, scope: Scope, row_major_percent: u32) -> Place {
        Place::Element(self.writable(), self.subscript(scope, row_major_percent, false))
    }

    fn subscript(&mut self, scope: Scope, row_major_percent: u32, must_vary: bool) -> Subscript {
        let (innermost, row) = (scope.depth - 1, self.kernel.row());
        let any_counter = if must_vary { innermost } else { self.rng.usize(..scope.depth) };
        let (one, strides) = (Factor::Constant(1), [Factor::Constant(1), Factor::Row, Factor::Plane]);
        // The margin keeps every neighbour inside the array.
        let mut offset = row + 4 + self.pick(&[0, 0, 0, 0, 0, 0, 1, -1, 2, -4, row, -row]);
        let mut table = None;
        let terms = match self.rng.u32(..100) {
            _ if self.percent(row_major_percent) => strides.into_iter().zip((0..scope.depth).rev()).collect(),
            0..15 => strides.into_iter().zip(0..scope.depth).collect(),
            15..45 => vec![(one, any_counter)],
            45..55 => vec![(Factor::Constant(self.pick(&[2, 3])), any_counter)],
            55..63 => {
                offset += self.kernel.size - 1;
                vec![(Factor::Constant(-1), any_counter)]
            }
            63..72 => (0..scope.depth).map(|depth| (one, depth)).collect(),
            72..78 if !must_vary => Vec::new(),
            _ => {
                table = Some(self.pick(&[Table::Shuffle, Table::Bucket]));
                vec![(one, any_counter)]
            }
        };
        Subscript { terms, table, offset }
    }
}
