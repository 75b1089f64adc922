//! Whether a tree of levels keeps the dependences of its nest.
//!
//! Going down the levels that two statements share, the distance of a dependence must not be negative until it is
//! positive. If it never is, the source must stand before the sink. The distance (1, -1) passes `[i][j]`, fails
//! `[j][i]`, and passes `[i + j][i]`.

use crate::At;
use crate::model::{Bounds, Dependence, Level, Mark, Nest, Temporary, Term, ZERO};

/// Why a step cannot be taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The loops are not nested or placed as the step needs them.
    Shape,
    /// It would break a dependence, whose least and greatest distance is given for each depth.
    Dependence { variable: String, distances: Vec<(Option<i64>, Option<i64>)> },
    /// It would interleave iterations that share a temporary. [`Step::Expand`](crate::Step::Expand) may help.
    Temporary { variable: String, index: usize },
}

#[derive(PartialEq)]
enum Outcome {
    Kept,
    Reordered,
    Racing,
}

impl Nest {
    /// If so, says whether an accumulation is reordered.
    pub(crate) fn is_legal(&self) -> Result<bool, Obstacle> {
        let levels = self.all_levels();
        let order: Vec<_> = self.tree.iter().flat_map(|node| node.statements()).collect();
        let position = |statement| order.iter().position(|&it| it == statement);
        let mut reassociates = false;
        for dependence in &self.original.dependences {
            let common = common(&levels[dependence.source], &levels[dependence.sink]);
            match self.outcome(dependence, common, position(dependence.source) < position(dependence.sink)) {
                Outcome::Kept => {}
                Outcome::Reordered if dependence.is_reduction => reassociates = true,
                Outcome::Reordered | Outcome::Racing => {
                    let Dependence { variable, distances, .. } = dependence.clone();
                    return Err(Obstacle::Dependence { variable, distances });
                }
            }
        }
        let mut temporaries = self.original.temporaries.iter().enumerate();
        match temporaries.find(|&(index, it)| !self.is_intact(it, self.expanded.contains(&index), &levels)) {
            Some((index, temporary)) => Err(Obstacle::Temporary { variable: temporary.name.clone(), index }),
            None => Ok(reassociates),
        }
    }

    /// Whether `count` levels from `at` on may be put in any order, and so be tiled, without a change to rounding.
    pub fn is_permutable(&self, at: At, count: usize) -> bool {
        self.open_distances(at, count).iter().flatten().all(|&(least, _)| least >= Some(0))
    }

    /// The least distance of the dependences that a level carries, other than accumulations. Absent if it carries none.
    pub fn least_distance(&self, at: At) -> Option<u64> {
        let (levels, level) = (self.all_levels(), self.levels(at.statement)[at.level]);
        let open = self.original.dependences.iter().filter(|it| !it.is_reduction && self.is_open(it, at, &levels));
        let carried = open.map(|it| self.distance(it, &level.terms[0])).filter(|&distance| distance != ZERO);
        carried.map(|(least, _)| least.unwrap_or(1).max(1) as u64).min()
    }

    /// For each dependence that no level outside `at` settles, its distances in `count` levels.
    fn open_distances(&self, at: At, count: usize) -> Vec<Vec<Bounds>> {
        let levels = self.all_levels();
        let band = &levels[at.statement][at.level..at.level + count];
        let distances = |dependence: &Dependence| {
            let inside = common(common(&levels[dependence.source], &levels[dependence.sink]), &levels[at.statement]);
            band.iter().take(inside.len() - at.level).map(|level| self.distance(dependence, &level.terms[0])).collect()
        };
        self.original.dependences.iter().filter(|it| self.is_open(it, at, &levels)).map(distances).collect()
    }

    fn is_open(&self, dependence: &Dependence, at: At, levels: &[Vec<&Level>]) -> bool {
        let shared = common(common(&levels[dependence.source], &levels[dependence.sink]), &levels[at.statement]);
        let settles = |level: &&Level| level.terms.iter().any(|term| self.distance(dependence, term).0 > Some(0));
        shared.len() > at.level && !shared[..at.level].iter().any(settles)
    }

    fn all_levels(&self) -> Vec<Vec<&Level>> {
        (0..self.original.statements.len()).map(|statement| self.levels(statement)).collect()
    }

    fn outcome(&self, dependence: &Dependence, levels: &[&Level], is_in_order: bool) -> Outcome {
        let (mut equal, mut outcome) = (Vec::<&Term>::new(), Outcome::Kept);
        for level in levels {
            let terms = level.terms.iter().filter(|term| !equal.contains(term));
            let distances: Vec<_> = terms.map(|term| self.distance(dependence, term)).collect();
            if matches!(level.mark, Mark::Threads | Mark::Vector) && distances.iter().any(|&it| it != ZERO) {
                return Outcome::Racing;
            }
            if distances.iter().any(|&(least, _)| least < Some(0)) {
                outcome = Outcome::Reordered;
            } else if distances.iter().any(|&(least, _)| least > Some(0)) {
                return outcome;
            }
            // Only the pairs with no distance here are left. Without a negative term, none has made up for another.
            if outcome == Outcome::Kept || level.terms.len() == 1 {
                equal.extend(&level.terms);
            }
        }
        if is_in_order { outcome } else { Outcome::Reordered }
    }

    fn distance(&self, dependence: &Dependence, term: &Term) -> Bounds {
        let (from, to) = (&self.shifts[dependence.source], &self.shifts[dependence.sink]);
        let (mut least, mut most) = ZERO;
        for (depth, (&factor, &(low, high))) in term.row.iter().zip(&dependence.distances).enumerate() {
            let (low, high) = if factor < 0 { (high, low) } else { (low, high) };
            let add = |sum: Option<i64>, end: Option<i64>| {
                sum?.checked_add(end?.checked_add(to[depth] - from[depth])?.checked_mul(factor)?)
            };
            if factor != 0 {
                (least, most) = (add(least, low), add(most, high));
            }
        }
        let size = i64::from(term.size);
        (
            least.map(|least| least.div_euclid(size)),
            most.and_then(|most| Some(most.checked_add(size - 1)?.div_euclid(size))),
        )
    }

    /// Whether the statements of one iteration of a temporary's home still run together. If it is expanded, only
    /// those of the loop around its home need to.
    fn is_intact(&self, temporary: &Temporary, is_expanded: bool, levels: &[Vec<&Level>]) -> bool {
        let Some((&first, others)) = temporary.statements.split_first() else { return true };
        let home = self.original.loops[temporary.home].path.len();
        let needed = home - usize::from(is_expanded);
        let shared = others.iter().fold(&levels[first][..], |shared, &other| common(shared, &levels[other]));
        let is_within =
            |level: &Level, depth: usize| level.terms.iter().all(|it| it.row[depth..].iter().all(|&it| it == 0));
        let outer = shared.iter().take_while(|level| is_within(level, home));
        outer.filter(|level| level.size() == 1 && is_within(level, needed)).count() == needed
            && others.iter().all(|&other| self.shifts[other][..needed] == self.shifts[first][..needed])
    }
}

fn common<'s, 'l>(one: &'s [&'l Level], other: &[&Level]) -> &'s [&'l Level] {
    &one[..one.iter().zip(other).take_while(|(one, other)| std::ptr::eq(**one, **other)).count()]
}
