//! One site's events in one launch, folded over (block, iteration, thread), and the form that the result shows.
//!
//! The addresses have a form if all pieces share one affine label. The outcomes are two streams, of the points that
//! jump and of the others, and have a form if some bounds and remainders hold the one and miss the other. Pieces cover
//! their points even when they are not exact, so a form that is read from them holds at every point.

use fold_polyhedra::{Folded, Folder, Piece, Step};

use super::lanes::coordinates;
use super::runs::{Content, Event, mask, rows};
use crate::formula::{Atom, Formula, Operator, gcd};

/// Fewer runs than this are quicker to fold than to look into.
const FIRST_LOOK: u64 = 256;

pub struct Stream {
    /// The addresses; or the points that jump and the others, labelled with their number along x in the grid.
    folders: Vec<Folder>,
    /// What each dimension counts. Calls have no atom.
    axes: Vec<Option<Atom>>,
    shape: [u32; 3],
    epoch: u64,
    /// The runs that each folder has had, and their sum at which to look for a form again.
    runs: [u64; 2],
    next_look: u64,
}

/// The values from `least` to `most` that are a multiple of `step` apart.
#[derive(Clone, Copy)]
struct Values {
    least: i64,
    most: i64,
    step: i64,
}

impl Stream {
    pub fn new(is_branch: bool, loops: &[Option<usize>], shape: [u32; 3]) -> Stream {
        let three = |atom: fn(usize) -> Atom| [2, 1, 0].map(|axis| Some(atom(axis)));
        let iterations = loops.iter().map(|looped| looped.map(Atom::Iteration));
        let axes: Vec<_> = three(Atom::Block).into_iter().chain(iterations).chain(three(Atom::Thread)).collect();
        Stream {
            folders: vec![Folder::new(axes.len(), 1); 1 + usize::from(is_branch)],
            axes,
            shape,
            epoch: 0,
            runs: [0; 2],
            next_look: FIRST_LOOK,
        }
    }

    /// Says whether there may still be a form. That is looked into ever more rarely, since it is slow.
    pub fn add_block(&mut self, block: [u32; 3], events: &[Event]) -> bool {
        let mut outer: Vec<i64> = block.iter().rev().map(|&it| it.into()).collect();
        outer.resize(self.axes.len() - 1, 0);
        let depth = outer.len() - 5;
        for event in events {
            outer[3..3 + depth].iter_mut().zip(event.iterations).for_each(|(it, count)| *it = count.into());
            match event.content {
                Content::Addresses { count, first, stride } => {
                    let x = self.enter_row(&mut outer, event.thread);
                    self.folders[0].run(self.epoch, &outer, x, count.into(), first, stride);
                    self.runs[0] += 1;
                }
                Content::Outcomes { lanes, taken } => {
                    self.add_outcomes(&mut outer, event.thread, [taken, lanes & !taken])
                }
            }
        }
        let runs = self.runs[0] + self.runs[1];
        if runs < self.next_look {
            return true;
        }
        self.next_look = 4 * runs;
        self.formula().is_some()
    }

    fn add_outcomes(&mut self, outer: &mut [i64], thread: u32, sides: [u32; 2]) {
        let before = outer[2] * i64::from(self.shape[0]);
        for row in rows(thread / 32, self.shape[0]) {
            let start = self.enter_row(outer, thread + row.start);
            for ((folder, runs), side) in self.folders.iter_mut().zip(&mut self.runs).zip(sides) {
                let mut lanes = u64::from((side & mask(&row)) >> row.start);
                while lanes != 0 {
                    let first = lanes.trailing_zeros();
                    let (x, count) = (start + i64::from(first), (lanes >> first).trailing_ones());
                    folder.run(self.epoch, outer, x, count.into(), before + x, 1);
                    *runs += 1;
                    lanes &= u64::MAX << (first + count);
                }
            }
        }
    }

    /// Gives the thread's x.
    fn enter_row(&mut self, outer: &mut [i64], thread: u32) -> i64 {
        let [x, y, z] = coordinates(thread, self.shape).map(i64::from);
        let start = outer.len() - 2;
        outer[start..].copy_from_slice(&[z, y]);
        self.epoch += 1;
        x
    }

    pub fn formula(&self) -> Option<Formula> {
        if self.folders.len() == 2 && self.runs.contains(&0) {
            return Some(i64::from(self.runs[0] > 0).into());
        }
        let folded: Vec<_> = self.folders.iter().map(|folder| folder.clone().finish()).collect();
        match &folded[..] {
            [taken, others] => {
                let (taken, others) = (boxes(taken), boxes(others));
                let candidates =
                    [self.separating(&taken, &others), self.separating(&others, &taken).map(|it| it.negated())];
                candidates.into_iter().flatten().min_by_key(Formula::size)
            }
            _ => self.address(&folded[0]),
        }
    }

    fn address(&self, folded: &Folded) -> Option<Formula> {
        let label = &folded.pieces().first()?.labels[0];
        let is_same = |piece: &Piece| {
            (&piece.labels[0].coefficients, piece.labels[0].offset) == (&label.coefficients, label.offset)
        };
        let mut terms = vec![(Vec::new(), label.constant().filter(|_| folded.pieces().iter().all(is_same))?)];
        for (axis, coefficient) in self.axes.iter().zip(&label.coefficients).filter(|it| *it.1 != Some(0)) {
            terms.push((vec![axis.clone()?], (*coefficient)?));
        }
        Some(Formula::sum(terms))
    }

    /// A short condition that holds in all of `inside` and nowhere in `outside`.
    fn separating(&self, inside: &[Vec<Values>], outside: &[Vec<Values>]) -> Option<Formula> {
        const MOST_TESTS: usize = 3;
        let Some(first) = inside.first() else { return Some(0.into()) };
        let grid_x = &(&Formula::from(Atom::Block(0)) * i64::from(self.shape[0])) + &Atom::Thread(0).into();
        let features = self.axes.iter().map(|axis| axis.clone().map(Formula::from)).chain([Some(grid_x)]);
        let mut tests = Vec::new();
        for (index, feature) in features.enumerate() {
            let Some(feature) = feature else { continue };
            let hull = inside.iter().fold(first[index], |hull, it| hull.union(it[index]));
            for (condition, misses) in hull.tests(&feature) {
                tests.push((condition, outside.iter().map(|it| misses(it[index])).collect::<Vec<_>>()));
            }
        }
        let (mut left, mut condition): (Vec<_>, _) = ((0..outside.len()).collect(), Formula::from(1));
        for _ in 0..MOST_TESTS {
            let worth = |test: &&(Formula, Vec<bool>)| (left.iter().filter(|&&it| !test.1[it]).count(), test.0.size());
            let Some((test, misses)) = tests.iter().min_by_key(worth).filter(|_| !left.is_empty()) else { break };
            left.retain(|&it| !misses[it]);
            condition = Operator::Both.of_two(&condition, test);
        }
        left.is_empty().then_some(condition)
    }
}

/// For each piece, the values of each dimension and then those of the label.
fn boxes(folded: &Folded) -> Vec<Vec<Values>> {
    let of_piece = |piece: &Piece, steps: &[Step]| {
        let extents = (0..piece.bounds.len()).map(|dimension| piece.extent(dimension));
        let mut values: Vec<_> =
            extents.map(|(least, most)| Values { least, most, step: (least != most).into() }).collect();
        for step in steps.iter().rev() {
            let Step::Class { dimension, period, residue } = *step else { return None };
            let Values { least, most, step } = values[usize::from(dimension)];
            let at = |quotient: i64| quotient.checked_mul(period)?.checked_add(residue);
            values[usize::from(dimension)] = Values { least: at(least)?, most: at(most)?, step: step * period };
        }
        let label = piece.labels[0].values;
        values.push(Values { least: label.least, most: label.most, step: label.modulus as i64 });
        Some(values)
    };
    let patches: Option<Vec<_>> = folded.patches().iter().map(|patch| of_piece(&patch.piece, &patch.steps)).collect();
    patches
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| folded.pieces().iter().filter_map(|it| of_piece(it, &[])).collect())
}

/// A condition, and whether it fails for all of some values.
type Candidate = (Formula, Box<dyn Fn(Values) -> bool>);

impl Values {
    fn union(self, other: Values) -> Values {
        let step = gcd(gcd(self.step, other.step), self.least - other.least);
        Values { least: self.least.min(other.least), most: self.most.max(other.most), step }
    }

    /// The conditions that `feature` meets at all these values.
    fn tests(self, feature: &Formula) -> Vec<Candidate> {
        let Values { least, most, step } = self;
        let mut tests: Vec<Candidate> = Vec::new();
        let is_off =
            move |other: Values| (other.least - least).checked_rem(gcd(step, other.step)).is_some_and(|it| it != 0);
        if step == 0 {
            let misses = move |it: Values| it.most < least || it.least > most || is_off(it);
            tests.push((feature.equals(&least.into()), Box::new(misses)));
            return tests;
        }
        tests.push((feature.is_below(&(most + 1).into()), Box::new(move |other| other.least > most)));
        tests.push((feature.is_below(&least.into()).negated(), Box::new(move |other| other.most < least)));
        if step > 1 {
            let remainder = Operator::Remainder.of_two(feature, &step.into());
            tests.push((remainder.equals(&least.rem_euclid(step).into()), Box::new(is_off)));
        }
        tests
    }
}
