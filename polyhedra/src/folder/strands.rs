//! Predicts the points of a row that has a short period or a curved label, where a line would break at every step.
//!
//! Under the guard `j % 3 != 1`, the points 0, 2, 3, 5, 6 form two strands of period 3, which take turns.
//!
//! Invariant: the strands start within one period, so no two have a coordinate in common.

use super::fit::Stretch;
use super::run::Run;
use crate::spread::{Spread, gcd};

/// The most residues of one period that are folded apart.
pub(super) const MAX_STRANDS: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Strands {
    /// Never empty, and in the order of their first points.
    strands: Vec<Strand>,
    /// The one that should have the next point.
    turn: usize,
    period: i64,
    /// By how much each rise of a strand's label exceeds the one before. Unless it is 0, the period is 1.
    curve: i64,
}

/// Points that lie a period apart. Its rises mean nothing while it has only one.
#[derive(Clone, Copy, Debug)]
struct Strand {
    first: i64,
    first_label: i64,
    first_rise: i64,
    last: i64,
    last_label: i64,
    next_rise: i64,
}

impl Strand {
    fn new(inner: i64, label: i64) -> Strand {
        Strand { first: inner, first_label: label, first_rise: 0, last: inner, last_label: label, next_rise: 0 }
    }
}

impl Strands {
    pub fn new((period, curve): (i64, i64), inner: i64, label: i64) -> Strands {
        Strands { strands: vec![Strand::new(inner, label)], turn: 0, period, curve }
    }

    /// Starts again, with the same period and curve.
    pub fn restart(&mut self, inner: i64, label: i64) {
        self.strands.clear();
        self.strands.push(Strand::new(inner, label));
        self.turn = 0;
    }

    /// Takes a point if it is the predicted one.
    #[inline]
    pub fn take(&mut self, inner: i64, label: i64) -> Option<()> {
        let strand = self.strands.get_mut(self.turn)?;
        if strand.last.checked_add(self.period)? != inner || strand.last_label.checked_add(strand.next_rise)? != label {
            return None;
        }
        (strand.last, strand.last_label, strand.next_rise) = (inner, label, strand.next_rise.checked_add(self.curve)?);
        self.turn = if self.turn + 1 == self.strands.len() { 0 } else { self.turn + 1 };
        Some(())
    }

    /// Also takes the second point of a strand, and the first of a new one while the first period is not over.
    pub fn extend(&mut self, inner: i64, label: i64) -> Option<()> {
        let strand = &mut self.strands[self.turn];
        if strand.last.checked_add(self.period) == Some(inner) {
            if strand.first == strand.last {
                strand.first_rise = label.checked_sub(strand.first_label)?;
                strand.next_rise = strand.first_rise;
            }
            return self.take(inner, label);
        }
        let (oldest, newest) = (self.strands.first()?, self.strands.last()?);
        let is_early = newest.first < inner && inner.checked_sub(oldest.first)? < self.period;
        (is_early && self.strands.len() < MAX_STRANDS).then(|| self.strands.push(Strand::new(inner, label)))
    }

    /// No run of a program has the time to take 2^63 points one by one.
    fn count(&self, strand: &Strand) -> i64 {
        (strand.last.abs_diff(strand.first) / self.period.unsigned_abs()) as i64 + 1
    }

    pub fn stretches(&self) -> impl Iterator<Item = Stretch> {
        let stretch = |it: &Strand| Stretch {
            first: it.first,
            count: self.count(it),
            label: it.first_label,
            stride: it.first_rise,
        };
        self.strands.iter().map(stretch)
    }

    /// All the points as one run, if they leave no gap.
    pub fn as_run(&self) -> Option<Run> {
        let (first, last) = (self.strands[0].first, self.strands.iter().map(|strand| strand.last).max()?);
        let count: i64 = self.strands.iter().map(|strand| self.count(strand)).sum();
        let values = || self.strands.iter().map(|strand| self.values(strand)).reduce(Spread::union);
        (last.checked_sub(first)? == count - 1).then(values)?.map(|values| Run::scattered(first, last, values))
    }

    fn values(&self, strand: &Strand) -> Spread {
        let (rise, curve) = (i128::from(strand.first_rise), i128::from(self.curve));
        // A parabola turns after the last rise that has the sign of the first.
        let steps = if rise * curve < 0 { (1 - rise / curve).min(i128::from(self.count(strand)) - 1) } else { 0 };
        let turning = (i128::from(strand.first_label) + steps * (2 * rise + (steps - 1) * curve) / 2) as i64;
        let (least, most) = (strand.first_label.min(strand.last_label), strand.first_label.max(strand.last_label));
        Spread::between(
            least.min(turning),
            most.max(turning),
            gcd(self.curve.unsigned_abs(), strand.first_rise.unsigned_abs()),
        )
    }

    /// The first, second and last point of each strand. Where there are gaps there is no curve, so an interval with a
    /// congruence that holds for an affine function of these holds for all points.
    pub fn landmarks(&self) -> impl Iterator<Item = (i64, i64)> {
        self.strands.iter().flat_map(|it| {
            let second = (it.first < it.last).then(|| (it.first + self.period, it.first_label + it.first_rise));
            [Some((it.first, it.first_label)), second, second.map(|_| (it.last, it.last_label))].into_iter().flatten()
        })
    }
}
