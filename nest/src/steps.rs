//! The steps that change a nest.

use fold_profile::LoopId;

use crate::Obstacle;
use crate::model::{Level, Mark, Nest, Node, Term};

/// A level, as the one around a statement at some depth of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct At {
    pub statement: usize,
    pub level: usize,
}

/// A step that involves several levels takes them from [`At`] inwards, and needs them perfectly nested.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Gives the temporary of an [`Obstacle`] an element for each iteration of its loop.
    Expand(usize),
    /// Gives the part of the body that holds the statement a loop of its own.
    Distribute(At),
    /// With the loop that follows.
    Fuse(At),
    /// Makes a loop's iterations run so many later.
    Shift(At, i64),
    Reverse(At),
    /// Adds a multiple of the level `outer`.
    Skew {
        at: At,
        outer: usize,
        factor: i64,
    },
    /// For each new level, which of the old ones it is, counted from [`At`].
    Interchange(At, Vec<usize>),
    Tile(At, Vec<u32>),
    /// Runs through the sums of two levels, which makes the inner one a diagonal.
    Wavefront(At),
    /// Runs so many iterations together in the innermost loop.
    UnrollAndJam(At, u32),
    Parallelize(At),
    Vectorize(At),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Expand,
    Distribute,
    Fuse,
    Shift,
    Reverse,
    Skew,
    Interchange,
    Tile,
    UnrollAndJam,
    Parallelize,
    Vectorize,
    /// From an array of structs to a struct of arrays. It changes data, so no [`Step`] makes it.
    SplitFields,
}

/// A step in the source's terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    pub kind: StepKind,
    /// The outermost or earliest first.
    pub loops: Vec<LoopId>,
    /// The variable that is expanded or split, or else the counters: in their new order, or the skewed one first.
    pub names: Vec<String>,
    /// Tile sizes, or the one factor or offset.
    pub amounts: Vec<i64>,
}

impl Nest {
    pub fn apply(&self, step: &Step) -> Result<Nest, Obstacle> {
        let mut nest = self.clone();
        let applied = nest.change(step).ok_or(Obstacle::Shape)?;
        nest.steps.push(applied);
        nest.reassociates = nest.is_legal()?;
        Ok(nest)
    }

    fn change(&mut self, step: &Step) -> Option<Applied> {
        let (kind, sources, amounts) = match *step {
            Step::Expand(index) => return self.expand(index),
            Step::Distribute(at) => (StepKind::Distribute, vec![self.distribute(at)?], vec![]),
            Step::Fuse(at) => (StepKind::Fuse, self.fuse(at)?, vec![]),
            Step::Shift(at, offset) => (StepKind::Shift, vec![self.shift(at, offset)?], vec![offset]),
            Step::Reverse(at) => (StepKind::Reverse, self.rearrange(at, 1, reverse)?, vec![]),
            Step::Skew { at, outer, factor } => {
                let count = at.level.checked_sub(outer).filter(|&gap| gap > 0)? + 1;
                let all = self.rearrange(At { level: outer, ..at }, count, |band| skew(band, factor))?;
                (StepKind::Skew, vec![all[count - 1], all[0]], vec![factor])
            }
            Step::Interchange(at, ref order) => {
                (0..order.len()).all(|old| order.contains(&old)).then_some(())?;
                let permute = |band: Vec<Level>| Some(order.iter().map(|&old| band[old].clone()).collect());
                (StepKind::Interchange, self.rearrange(at, order.len(), permute)?, vec![])
            }
            Step::Tile(at, ref sizes) => {
                let all = self.rearrange(at, sizes.len(), |band| tile(band, sizes))?;
                (StepKind::Tile, all[..sizes.len()].to_vec(), sizes.iter().map(|&size| size.into()).collect())
            }
            Step::Wavefront(at) => (StepKind::Skew, self.rearrange(at, 2, wavefront)?, vec![]),
            Step::UnrollAndJam(at, factor) => {
                let count =
                    self.levels(at.statement).len().checked_sub(at.level).filter(|_| self.counts_plainly(at))?;
                let all = self.rearrange(at, count, |band| jam(band, factor))?;
                (StepKind::UnrollAndJam, vec![all[0]], vec![factor.into()])
            }
            Step::Parallelize(at) => (StepKind::Parallelize, self.rearrange(at, 1, marked(Mark::Threads))?, vec![]),
            Step::Vectorize(at) => (StepKind::Vectorize, self.rearrange(at, 1, marked(Mark::Vector))?, vec![]),
        };
        let names = sources.iter().map(|&source| self.original.loops[source].range.counter.clone()).collect();
        let mut sources = sources;
        sources.sort_unstable();
        Some(Applied { kind, loops: sources.iter().map(|&it| self.original.loops[it].id).collect(), names, amounts })
    }

    fn expand(&mut self, index: usize) -> Option<Applied> {
        let temporary = self.original.temporaries.get(index).filter(|it| it.is_scalar)?;
        let home = &self.original.loops[temporary.home];
        if self.expanded.contains(&index) || home.step != 1 || !self.original.is_rectangular(temporary.home) {
            return None;
        }
        self.expanded.push(index);
        Some(Applied {
            kind: StepKind::Expand,
            loops: vec![home.id],
            names: vec![temporary.name.clone()],
            amounts: vec![],
        })
    }

    /// The block that holds the level, and its place there.
    fn find(&mut self, at: At) -> Option<(&mut Vec<Node>, usize)> {
        let mut nodes = &mut self.tree;
        for _ in 0..at.level {
            let Node::Loop(level) = nodes.iter_mut().find(|node| node.holds(at.statement))? else { return None };
            nodes = &mut level.body;
        }
        let place = nodes.iter().position(|node| node.holds(at.statement))?;
        Some((nodes, place))
    }

    fn jumps_in(&self, at: At) -> bool {
        let level = self.levels(at.statement).get(at.level).map(|level| level.statements());
        level.into_iter().flatten().any(|statement| self.original.statements[statement].uses.jumps)
    }

    /// Whether a level runs through the values of one counter, upwards and between fixed bounds.
    fn counts_plainly(&self, at: At) -> bool {
        self.levels(at.statement).get(at.level).is_some_and(|level| {
            let (item, row) = (&self.original.loops[level.source], &level.terms[0].row);
            let is_own = |&statement: &usize| {
                self.original.statements[statement].path.contains(&level.source)
                    && self.shifts[statement][item.depth()] == 0
            };
            row.iter().enumerate().all(|(depth, &factor)| factor == i64::from(depth == item.depth()))
                && item.step == 1
                && self.original.is_rectangular(level.source)
                && level.statements().iter().all(is_own)
        })
    }

    fn distribute(&mut self, at: At) -> Option<usize> {
        let is_tied = self.jumps_in(at) && self.levels(at.statement).len() == at.level + 1;
        let (nodes, place) = self.find(at).filter(|_| !is_tied)?;
        let Node::Loop(level) = nodes[place].clone() else { return None };
        let own = level.body.iter().position(|node| node.holds(at.statement)).filter(|_| level.body.len() > 1)?;
        let parts = [&level.body[..own], &level.body[own..=own], &level.body[own + 1..]];
        let loops = parts.into_iter().filter(|part| !part.is_empty());
        nodes.splice(place..=place, loops.map(|part| Node::Loop(Level { body: part.to_vec(), ..level.clone() })));
        Some(level.source)
    }

    fn fuse(&mut self, at: At) -> Option<Vec<usize>> {
        let (original, jumps) = (self.original.clone(), self.jumps_in(at));
        let (nodes, place) = self.find(at).filter(|_| !jumps)?;
        let [Node::Loop(first), Node::Loop(second)] = nodes.get_mut(place..place + 2)? else { return None };
        let [one, other] = [first.source, second.source].map(|source| &original.loops[source]);
        (first.terms == second.terms && one.step == other.step && one.start == other.start).then_some(())?;
        first.body.append(&mut second.body);
        let sources = vec![first.source, second.source];
        nodes.remove(place + 1);
        Some(sources)
    }

    fn shift(&mut self, at: At, offset: i64) -> Option<usize> {
        let level = *self.levels(at.statement).get(at.level)?;
        let (source, statements) = (level.source, level.statements());
        let depth = self.original.loops[source].depth();
        statements.into_iter().for_each(|statement| self.shifts[statement][depth] += offset);
        Some(source)
    }

    /// Replaces `count` perfectly nested levels, and gives the source loops of the new ones. `change` gets the levels
    /// without their bodies.
    fn rearrange(
        &mut self,
        at: At,
        count: usize,
        change: impl FnOnce(Vec<Level>) -> Option<Vec<Level>>,
    ) -> Option<Vec<usize>> {
        let (nodes, place) = self.find(at).filter(|_| count > 0)?;
        let (mut band, mut body) = (Vec::new(), vec![nodes[place].clone()]);
        for _ in 0..count {
            let [Node::Loop(mut level)] = <[Node; 1]>::try_from(body).ok()? else { return None };
            body = std::mem::take(&mut level.body);
            band.push(level);
        }
        let band = change(band)?;
        let sources = band.iter().map(|level| level.source).collect();
        nodes[place] = band.into_iter().rfold(body, |body, level| vec![Node::Loop(Level { body, ..level })]).pop()?;
        Some(sources)
    }
}

fn is_point(level: &Level) -> bool {
    level.size() == 1 && level.terms.len() == 1 && level.mark == Mark::Plain
}

fn add(to: &mut [i64], factor: i64, other: &[i64]) {
    to.iter_mut().zip(other).for_each(|(own, other)| *own += factor * other);
}

fn reverse(mut band: Vec<Level>) -> Option<Vec<Level>> {
    let level = band.first_mut().filter(|level| is_point(level))?;
    level.terms[0].row.iter_mut().chain(&mut level.direction).for_each(|entry| *entry = -*entry);
    Some(band)
}

/// The last level by the first.
fn skew(mut band: Vec<Level>, factor: i64) -> Option<Vec<Level>> {
    let [outer, .., inner] = &mut band[..] else { return None };
    [&*outer, &*inner].into_iter().all(|level| is_point(level) && level.tile.is_none()).then_some(())?;
    add(&mut inner.terms[0].row, factor, &outer.terms[0].row);
    add(&mut outer.direction, -factor, &inner.direction);
    Some(band)
}

fn tile(band: Vec<Level>, sizes: &[u32]) -> Option<Vec<Level>> {
    (band.iter().all(is_point) && sizes.iter().all(|&size| size > 1)).then_some(())?;
    let outer = band.iter().zip(sizes).map(|(level, &size)| {
        let terms = vec![Term { size, ..level.terms[0].clone() }];
        Level { terms, direction: level.direction.iter().map(|it| it * i64::from(size)).collect(), ..level.clone() }
    });
    let inner = band.iter().zip(sizes).map(|(level, &size)| Level { tile: Some(size), ..level.clone() });
    Some(outer.chain(inner).collect())
}

fn wavefront(mut band: Vec<Level>) -> Option<Vec<Level>> {
    let [outer, inner] = &mut band[..] else { return None };
    [&*outer, &*inner].into_iter().all(|level| level.size() > 1 && level.terms.len() == 1).then_some(())?;
    outer.terms.push(inner.terms[0].clone());
    Some(band)
}

fn jam(mut band: Vec<Level>, factor: u32) -> Option<Vec<Level>> {
    let inner = band.split_off(1);
    let [groups, members] = <[Level; 2]>::try_from(tile(band, &[factor])?).ok().filter(|_| !inner.is_empty())?;
    Some([vec![groups], inner, vec![Level { mark: Mark::Unrolled, ..members }]].concat())
}

fn marked(mark: Mark) -> impl FnOnce(Vec<Level>) -> Option<Vec<Level>> {
    move |mut band| (std::mem::replace(&mut band[0].mark, mark) == Mark::Plain).then_some(band)
}
