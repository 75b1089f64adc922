//! Formulas compiled for the 32 lanes of a warp.
//!
//! What depends on the thread alone is tabulated once per shape of block, and what does not depend on it is one number
//! per event. Nearly every address and condition is the sum of two such parts, so testing it is a single pass over the
//! lanes, or less.

use std::array;
use std::collections::HashMap;
use std::sync::Arc;

use fold_emulator::LANES;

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

/// The lanes of a mask, lowest first.
#[inline]
pub fn each(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % LANES)?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

impl Sum {
    #[inline]
    fn uniform(&self, point: Point) -> i64 {
        self.uniform.at(&|atom| match atom {
            Atom::Block(axis) => point.block[*axis].into(),
            Atom::Iteration(depth) => point.iterations.get(*depth).map_or(0, |&it| it.into()),
            _ => 0,
        })
    }

    fn lanes(&self, point: Point) -> Lanes {
        let uniform = self.uniform(point);
        let mut sum = self.table[point.warp].values.map(|value| value.wrapping_add(uniform));
        for (coefficient, factors) in &self.mixed {
            let mut product = [*coefficient; LANES];
            for factor in factors {
                product.iter_mut().zip(factor.lanes(point)).for_each(|(it, by)| *it = it.wrapping_mul(by));
            }
            sum.iter_mut().zip(product).for_each(|(it, more)| *it = it.wrapping_add(more));
        }
        sum
    }

    /// Whether each of `lanes` has its address, give or take a multiple of `slack`.
    #[inline]
    pub fn matches(&self, point: Point, lanes: u32, addresses: &[u64; LANES], slack: i64) -> bool {
        let computed;
        let (values, uniform) = if self.mixed.is_empty() {
            (&self.table[point.warp].values, self.uniform(point))
        } else {
            computed = self.lanes(point);
            (&computed, 0)
        };
        let miss = |lane: usize, by: i64| (addresses[lane] as i64).wrapping_sub(values[lane]).wrapping_sub(by);
        let all_miss_by = |by: i64| match lanes {
            u32::MAX => (0..LANES).fold(0, |bits, lane| bits | miss(lane, by)) == 0,
            _ => each(lanes).fold(0, |bits, lane| bits | miss(lane, by)) == 0,
        };
        if slack == 0 {
            return all_miss_by(uniform);
        }
        let is_near = |lane: usize| miss(lane, uniform).wrapping_rem(slack) == 0;
        let first = lanes.trailing_zeros() as usize % LANES;
        if all_miss_by(miss(first, 0)) { is_near(first) } else { each(lanes).all(is_near) }
    }

    /// The table's row and what is added to it, unless it has mixed terms.
    #[inline]
    fn separated(&self, point: Point) -> Option<(&Row, i64)> {
        self.mixed.is_empty().then(|| (&self.table[point.warp], self.uniform(point)))
    }

    fn negative(&self, point: Point) -> u32 {
        match self.separated(point) {
            Some((row, uniform)) if row.most.saturating_add(uniform) < 0 => u32::MAX,
            Some((row, uniform)) if row.least.saturating_add(uniform) >= 0 => 0,
            _ => mask(&self.lanes(point), |value| value < 0),
        }
    }

    fn nonzero(&self, point: Point) -> u32 {
        match self.separated(point) {
            Some((row, 0)) => row.nonzero,
            Some((row, uniform)) if !(row.least..=row.most).contains(&uniform.wrapping_neg()) => u32::MAX,
            _ => mask(&self.lanes(point), |value| value != 0),
        }
    }
}

impl Factor {
    fn lanes(&self, point: Point) -> Lanes {
        let (operator, operands) = match self {
            Factor::Plain(sum) => return sum.lanes(point),
            Factor::Applied(operator, operands) => (*operator, operands),
        };
        let [one, other, third] = [0, 1, 2].map(|index| operands.get(index).map_or([0; LANES], |it| it.lanes(point)));
        if !matches!(operator, Operator::Quotient | Operator::Remainder) {
            return array::from_fn(|lane| operator.compute(one[lane], other[lane], third[lane]));
        }
        // Neighbours mostly share their quotient, and a division is slow.
        let mut quotient = 0_i64;
        array::from_fn(|lane| {
            let rest = |quotient: i64| one[lane].wrapping_sub(quotient.wrapping_mul(other[lane]));
            if !(0..other[lane]).contains(&rest(quotient)) {
                quotient = Operator::Quotient.compute(one[lane], other[lane], 0);
            }
            if operator == Operator::Quotient { quotient } else { rest(quotient) }
        })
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
