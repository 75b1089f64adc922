//! Formulas compiled for the 32 lanes of a warp.
//!
//! What depends on the thread alone is tabulated once per shape of block, and what does not depend on it is one number
//! per event. Nearly every address and condition is the sum of two such parts, so testing it is a single pass over the
//! lanes, or less.

use std::array;
use std::collections::HashMap;
use std::sync::Arc;

use fold_emulator::{LANES, each_lane};

use crate::formula::{Atom, Formula, Operator};

const MOST_TABLES: usize = 256;

pub type Lanes = [i64; LANES];

/// Where a warp is. An [`Atom::Iteration`] is an index into `iterations` here.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub block: &'a [u32; 3],
    pub warp: usize,
    pub iterations: &'a [u32],
}

/// One warp's part of a table.
struct Row {
    values: Lanes,
    least: i64,
    most: i64,
    nonzero: u32,
}

/// The tables of one shape of block.
#[derive(Default)]
pub struct Tables {
    block: [u32; 3],
    by_formula: HashMap<Formula, Arc<[Row]>>,
}

pub struct Sum {
    uniform: Formula,
    table: Arc<[Row]>,
    /// Products that need both the thread and the point.
    mixed: Vec<(i64, Vec<Factor>)>,
}

enum Factor {
    Uniform(Formula),
    Plain(Sum),
    Applied(Operator, Vec<Sum>),
}

pub enum Test {
    Negative(Sum),
    Nonzero(Sum),
    Zero(Sum),
    Both(Box<[Test; 2]>),
    Either(Box<[Test; 2]>),
}

/// The coordinates of the thread with that number.
pub fn coordinates(thread: u32, block: [u32; 3]) -> [u32; 3] {
    [thread % block[0], thread / block[0] % block[1], thread / block[0] / block[1]]
}

impl Tables {
    /// Says whether the shape is new, which spoils all that was compiled.
    pub fn reshape(&mut self, block: [u32; 3]) -> bool {
        let is_new = std::mem::replace(&mut self.block, block) != block;
        if is_new || self.by_formula.len() > MOST_TABLES {
            self.by_formula.clear();
        }
        is_new
    }

    pub fn sum(&mut self, formula: &Formula) -> Sum {
        let (of_thread, uniform) = formula.split_by(Atom::is_thread);
        let (mixed, fixed) = of_thread.split_by(is_of_point);
        let mut factor = |atom: &Atom| match atom {
            Atom::Apply(operator, operands) if atom.any(&Atom::is_thread) && atom.any(&is_of_point) => {
                Factor::Applied(*operator, operands.iter().map(|operand| self.sum(operand)).collect())
            }
            _ if !atom.any(&Atom::is_thread) => Factor::Uniform(atom.clone().into()),
            _ => Factor::Plain(self.sum(&atom.clone().into())),
        };
        let mixed = mixed.terms().map(|(product, by)| (by, product.iter().map(&mut factor).collect())).collect();
        Sum { uniform, table: self.table(fixed), mixed }
    }

    pub fn test(&mut self, condition: &Formula) -> Test {
        match condition.as_applied().filter(|_| condition.any(&is_of_point)) {
            Some((Operator::IsNegative, [value])) => Test::Negative(self.sum(value)),
            Some((Operator::IsZero, [value])) => Test::Zero(self.sum(value)),
            Some((Operator::IsNonzero, [value])) => Test::Nonzero(self.sum(value)),
            Some((Operator::Both, [one, other])) => Test::Both(Box::new([self.test(one), self.test(other)])),
            Some((Operator::Either, [one, other])) => Test::Either(Box::new([self.test(one), self.test(other)])),
            _ => Test::Nonzero(self.sum(condition)),
        }
    }

    fn table(&mut self, formula: Formula) -> Arc<[Row]> {
        let block = self.block;
        let row = |formula: &Formula, warp: u32| {
            let values: Lanes = array::from_fn(|lane| {
                let thread = coordinates(warp * LANES as u32 + lane as u32, block);
                formula.at(&|atom| if let Atom::Thread(axis) = atom { thread[*axis].into() } else { 0 })
            });
            let (least, most) = values.iter().fold((i64::MAX, i64::MIN), |all, &it| (all.0.min(it), all.1.max(it)));
            Row { values, least, most, nonzero: mask(&values, |value| value != 0) }
        };
        let warps = block.iter().product::<u32>().div_ceil(LANES as u32);
        self.by_formula.entry(formula).or_insert_with_key(|it| (0..warps).map(|warp| row(it, warp)).collect()).clone()
    }
}

fn is_of_point(atom: &Atom) -> bool {
    matches!(atom, Atom::Block(_) | Atom::Iteration(_))
}

#[inline]
fn mask(values: &Lanes, test: impl Fn(i64) -> bool) -> u32 {
    values.iter().enumerate().fold(0, |mask, (lane, &value)| mask | u32::from(test(value)) << lane)
}

impl Point<'_> {
    #[inline]
    fn value(self, uniform: &Formula) -> i64 {
        uniform.at(&|atom| match atom {
            Atom::Block(axis) => self.block[*axis].into(),
            Atom::Iteration(depth) => self.iterations.get(*depth).map_or(0, |&it| it.into()),
            _ => 0,
        })
    }
}

#[inline]
fn combine(values: &mut Lanes, others: &Lanes, operation: impl Fn(i64, i64) -> i64) {
    (0..LANES).for_each(|lane| values[lane] = operation(values[lane], others[lane]));
}

impl Sum {
    /// Lanes are computed in place, since copying them would cost as much as the arithmetic.
    fn fill(&self, point: Point, sum: &mut Lanes) {
        let uniform = point.value(&self.uniform);
        combine(sum, &self.table[point.warp].values, |_, value| value.wrapping_add(uniform));
        if !self.mixed.is_empty() {
            self.add_mixed(point, sum);
        }
    }

    fn add_mixed(&self, point: Point, sum: &mut Lanes) {
        let mut product = [0; LANES];
        for (coefficient, factors) in &self.mixed {
            let (mut scale, mut is_first) = (*coefficient, true);
            for factor in factors {
                match factor {
                    Factor::Uniform(formula) => scale = scale.wrapping_mul(point.value(formula)),
                    _ if std::mem::take(&mut is_first) => factor.fill(point, &mut product),
                    _ => {
                        let mut more = [0; LANES];
                        factor.fill(point, &mut more);
                        combine(&mut product, &more, i64::wrapping_mul);
                    }
                }
            }
            combine(sum, &product, |sum, product| sum.wrapping_add(product.wrapping_mul(scale)));
        }
    }

    /// Whether each of `lanes` has its address, give or take a multiple of `slack`.
    #[inline]
    pub fn matches(&self, point: Point, lanes: u32, addresses: &[u64; LANES], slack: i64) -> bool {
        if let Some((row, uniform)) = self.separated(point) {
            return agree(&row.values, uniform, lanes, addresses, slack);
        }
        let mut values = [0; LANES];
        self.fill(point, &mut values);
        agree(&values, 0, lanes, addresses, slack)
    }

    /// The table's row and what is added to it, unless it has mixed terms.
    #[inline]
    fn separated(&self, point: Point) -> Option<(&Row, i64)> {
        self.mixed.is_empty().then(|| (&self.table[point.warp], point.value(&self.uniform)))
    }

    fn lanes_where(&self, point: Point, test: impl Fn(i64) -> bool) -> u32 {
        let mut values = [0; LANES];
        self.fill(point, &mut values);
        mask(&values, test)
    }

    fn negative(&self, point: Point) -> u32 {
        match self.separated(point) {
            Some((row, uniform)) if row.most.saturating_add(uniform) < 0 => u32::MAX,
            Some((row, uniform)) if row.least.saturating_add(uniform) >= 0 => 0,
            _ => self.lanes_where(point, |value| value < 0),
        }
    }

    fn nonzero(&self, point: Point) -> u32 {
        match self.separated(point) {
            Some((row, 0)) => row.nonzero,
            Some((row, uniform)) if !(row.least..=row.most).contains(&uniform.wrapping_neg()) => u32::MAX,
            _ => self.lanes_where(point, |value| value != 0),
        }
    }
}

#[inline]
fn agree(values: &Lanes, uniform: i64, lanes: u32, addresses: &[u64; LANES], slack: i64) -> bool {
    let miss = |lane: usize, by: i64| (addresses[lane] as i64).wrapping_sub(values[lane]).wrapping_sub(by);
    let all_miss_by = |by: i64| match lanes {
        u32::MAX => (0..LANES).fold(0, |bits, lane| bits | miss(lane, by)) == 0,
        _ => each_lane(lanes).fold(0, |bits, lane| bits | miss(lane, by)) == 0,
    };
    if slack == 0 {
        return all_miss_by(uniform);
    }
    let is_near = |lane: usize| miss(lane, uniform).wrapping_rem(slack) == 0;
    let first = lanes.trailing_zeros() as usize % LANES;
    if all_miss_by(miss(first, 0)) { is_near(first) } else { each_lane(lanes).all(is_near) }
}

impl Factor {
    fn fill(&self, point: Point, values: &mut Lanes) {
        let (operator, operands) = match self {
            Factor::Uniform(formula) => return values.fill(point.value(formula)),
            Factor::Plain(sum) => return sum.fill(point, values),
            Factor::Applied(operator, operands) => (*operator, operands),
        };
        let mut others = [0; LANES];
        operands[0].fill(point, values);
        operands.iter().skip(1).take(1).for_each(|second| second.fill(point, &mut others));
        match operator {
            Operator::Min => combine(values, &others, i64::min),
            Operator::Max => combine(values, &others, i64::max),
            Operator::Xor => combine(values, &others, |one, other| one ^ other),
            Operator::Quotient | Operator::Remainder => divide(values, &others, operator == Operator::Quotient),
            Operator::Select => {
                let mut thirds = [0; LANES];
                operands[2].fill(point, &mut thirds);
                (0..LANES).for_each(|lane| values[lane] = if values[lane] != 0 { others[lane] } else { thirds[lane] });
            }
            _ => combine(values, &others, |one, other| operator.compute(one, other, 0)),
        }
    }
}

/// Neighbours mostly share their quotient, and a division is slow.
fn divide(values: &mut Lanes, divisors: &Lanes, wants_quotient: bool) {
    let mut quotient = 0_i64;
    for (value, &divisor) in values.iter_mut().zip(divisors) {
        let rest = |quotient: i64| value.wrapping_sub(quotient.wrapping_mul(divisor));
        if !(0..divisor).contains(&rest(quotient)) {
            quotient = Operator::Quotient.compute(*value, divisor, 0);
        }
        *value = if wants_quotient { quotient } else { rest(quotient) };
    }
}

impl Test {
    /// The lanes for which it holds.
    pub fn mask(&self, point: Point) -> u32 {
        match self {
            Test::Negative(sum) => sum.negative(point),
            Test::Nonzero(sum) => sum.nonzero(point),
            Test::Zero(sum) => !sum.nonzero(point),
            Test::Both(tests) => tests[0].mask(point) & tests[1].mask(point),
            Test::Either(tests) => tests[0].mask(point) | tests[1].mask(point),
        }
    }
}
