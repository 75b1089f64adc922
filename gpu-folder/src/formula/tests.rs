//! Each rule must keep the value of a formula, which is compared with that of the operations as they were asked for.

use super::Operator::*;
use super::*;

pub const BLOCK: [u32; 3] = [24, 3, 1];

/// A tree of operations that no rule has touched.
pub enum Tree {
    Leaf(Formula),
    Sum(Box<[Tree; 2]>),
    Product(Box<Tree>, i64),
    Applied(Operator, Vec<Tree>),
}

impl Tree {
    pub fn number(random: &mut fastrand::Rng, depth: u32) -> Tree {
        let constant = |value: i64| Tree::Leaf(value.into());
        let choice = random.u32(if depth == 0 { 0..2 } else { 0..10 });
        let [small, divisor, mask] = [random.i64(-9..40), random.i64(1..9), [1, 3, 6, 16, -4, 5][random.usize(..6)]];
        let atom = [Atom::Thread(0), Atom::Thread(1), Atom::Block(0), Atom::Iteration(0)][random.usize(..4)].clone();
        let mut inner = || Tree::number(random, depth - 1);
        match choice {
            0 => constant(small),
            1 => Tree::Leaf(atom.into()),
            2 | 3 => Tree::Sum(Box::new([inner(), inner()])),
            4 => Tree::Product(Box::new(inner()), small),
            5 => Tree::Applied([Quotient, Remainder][small as usize % 2], vec![inner(), constant(divisor)]),
            6 => Tree::Applied([And, Or, Xor][divisor as usize % 3], vec![inner(), constant(mask)]),
            7 => Tree::Applied([Min, Max, Or, Xor][divisor as usize % 4], vec![inner(), inner()]),
            8 => Tree::Applied(
                Remainder,
                vec![inner(), Tree::Applied(Power, vec![Tree::Leaf(Atom::Iteration(0).into())])],
            ),
            _ => {
                let (yes, no) = (inner(), inner());
                Tree::Applied(Select, vec![Tree::condition(random, depth - 1), yes, no])
            }
        }
    }

    pub fn condition(random: &mut fastrand::Rng, depth: u32) -> Tree {
        let operator = [IsNegative, IsZero, IsNonzero, Both, Either][random.usize(..if depth == 0 { 3 } else { 5 })];
        match operator {
            Both | Either => Tree::Applied(operator, (0..2).map(|_| Tree::condition(random, depth - 1)).collect()),
            _ => Tree::Applied(operator, vec![Tree::number(random, depth)]),
        }
    }

    pub fn formula(&self) -> Formula {
        match self {
            Tree::Leaf(formula) => formula.clone(),
            Tree::Sum(parts) => &parts[0].formula() + &parts[1].formula(),
            Tree::Product(tree, factor) => &tree.formula() * *factor,
            Tree::Applied(operator, operands) => operator.of(operands.iter().map(Tree::formula).collect()),
        }
    }

    pub fn at(&self, value: &impl Fn(&Atom) -> i64) -> i64 {
        match self {
            Tree::Leaf(formula) => formula.at(value),
            Tree::Sum(parts) => parts[0].at(value) + parts[1].at(value),
            Tree::Product(tree, factor) => tree.at(value) * factor,
            Tree::Applied(operator, operands) => {
                let operand = |index: usize| operands.get(index).map_or(0, |it| it.at(value));
                operator.compute(operand(0), operand(1), operand(2))
            }
        }
    }
}

pub fn position(x: u32, y: u32, block: u32, iteration: u32) -> impl Fn(&Atom) -> i64 {
    move |atom| match atom {
        Atom::Thread(0) => x.into(),
        Atom::Thread(_) => y.into(),
        Atom::Block(_) => block.into(),
        _ => iteration.into(),
    }
}

#[test]
fn rules_keep_values() {
    let mut random = fastrand::Rng::with_seed(1);
    let extents = Extents { grid: [5, 1, 1], block: BLOCK, ..Extents::default() };
    for case in 0..3000 {
        let tree = if case % 2 == 0 { Tree::number(&mut random, 3) } else { Tree::condition(&mut random, 3) };
        let plain = tree.formula();
        let tight = extents.tighten(&plain).with_remainders();
        for _ in 0..10 {
            let at = position(random.u32(..BLOCK[0]), random.u32(..BLOCK[1]), random.u32(..5), random.u32(..7));
            assert_eq!([plain.at(&at), tight.at(&at)], [tree.at(&at); 2], "{plain} and {tight}");
            assert!(case % 2 == 0 || tight.negated().at(&at) == 1 - tree.at(&at), "{tight}");
        }
    }
}

#[test]
fn formulas_read_as_a_programmer_writes_them() {
    let [x, block, t] = [Atom::Thread(0), Atom::Block(0), Atom::Name("t".into())].map(Formula::from);
    let index = &(&block * 128) + &x;
    let seventh = Quotient.of_two(&High.of_two(&index, &0x9249_2493.into()), &4.into());
    for (formula, text) in [
        (index.is_below(&500.into()), "128*blockIdx.x + tid.x < 500"),
        (index.is_below(&500.into()).negated(), "128*blockIdx.x + tid.x >= 500"),
        (And.of_two(&index, &1.into()).equals(&1.into()).negated(), "tid.x % 2 == 0"),
        (And.of_two(&x, &16.into()).equals(&0.into()), "tid.x / 16 % 2 == 0"),
        (&index - &(&seventh * 7), "(128*blockIdx.x + tid.x) % 7"),
        (&x * &Power.of(vec![&t + 1]), "(2 << t)*tid.x"),
        (Below.of_two(&(&x + -1), &14.into()), "tid.x > 0 && tid.x < 15"),
        (&-&x + 15, "15 - tid.x"),
        (t.is_below(&x).negated(), "tid.x <= t"),
    ] {
        assert_eq!(formula.with_remainders().to_string(), text);
    }
}
