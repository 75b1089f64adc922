//! Steps together with those that enable them.

use fold_nest::{At, Nest, Node, Obstacle, Step};

/// Of a skew and of a shift.
const MAX_FACTOR: i64 = 4;

/// The step, after expanding the temporaries that stand in its way.
pub(crate) fn forced(nest: &Nest, step: &Step) -> Result<Nest, Obstacle> {
    match nest.apply(step) {
        Err(obstacle @ Obstacle::Temporary { index, .. }) => {
            forced(&nest.apply(&Step::Expand(index)).or(Err(obstacle))?, step)
        }
        other => other,
    }
}

/// With nothing between the outermost `count` levels around a statement.
pub(crate) fn perfect(nest: &Nest, statement: usize, count: usize) -> Result<Nest, Obstacle> {
    (0..count - 1).rev().try_fold(nest.clone(), |nest, level| match nest.levels(statement)[level].body.len() {
        1 => Ok(nest),
        _ => forced(&nest, &Step::Distribute(At { statement, level })),
    })
}

/// With the outermost `count` levels, which are perfectly nested, skewed as little as lets them take any order.
pub(crate) fn permutable(nest: &Nest, statement: usize, count: usize) -> Option<Nest> {
    let top = At { statement, level: 0 };
    (1..count).try_fold(nest.clone(), |nest, level| {
        let base = MAX_FACTOR + 1;
        let mut choices: Vec<Vec<i64>> = (0..base.pow(level as u32))
            .map(|all| (0..level as u32).map(|it| all / base.pow(it) % base).collect())
            .collect();
        choices.sort_by_key(|factors| factors.iter().sum::<i64>());
        choices.into_iter().find_map(|factors| {
            let mut skews = factors.into_iter().enumerate().filter(|&(_, factor)| factor > 0);
            let skew =
                |nest: Nest, (outer, factor)| nest.apply(&Step::Skew { at: At { statement, level }, outer, factor });
            skews.try_fold(nest.clone(), skew).ok().filter(|skewed| skewed.is_permutable(top, level + 1))
        })
    })
}

/// A loop with the next, which is shifted as little as need be.
pub(crate) fn fused(nest: &Nest, at: At) -> Option<Nest> {
    let block = if at.level == 0 { nest.tree() } else { &nest.levels(at.statement)[at.level - 1].body };
    let next =
        block.iter().skip_while(|node| !node.holds(at.statement)).nth(1).filter(|it| matches!(it, Node::Loop(_)))?;
    let later = At { statement: *next.statements().first()?, ..at };
    (0..=MAX_FACTOR).find_map(|offset| {
        let shifted = if offset == 0 { nest.clone() } else { nest.apply(&Step::Shift(later, offset)).ok()? };
        shifted.apply(&Step::Fuse(at)).ok()
    })
}

/// All the orders of so many levels, the present one first.
pub(crate) fn orders(count: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |starts, _| {
        let longer = |start: &Vec<usize>| {
            (0..count)
                .filter(|next| !start.contains(next))
                .map(|next| [&start[..], &[next]].concat())
                .collect::<Vec<_>>()
        };
        starts.iter().flat_map(longer).collect()
    })
}
