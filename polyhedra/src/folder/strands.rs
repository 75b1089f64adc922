//! Predicts the points of a row that has a short period or a curved label, where a line would break at every step.
//!
//! Under the guard `j % 3 != 1`, the points 0, 2, 3, 5, 6 form two strands of period 3, which take turns.
//!
//! Invariant: the strands start within one period, so no two have a coordinate in common.

use super::fit::Stretch;
use super::open::Values;
use super::run::Run;

/// The most residues of one period that are folded apart.
pub(super) const MAX_STRANDS: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Strands {
    /// Never empty, and in the order of their first points.
    strands: Vec<Strand>,
    /// The one that should have the next point.
    turn: usize,
    period: i64,
    /// By how much each rise of a strand's label exceeds the one before.
    curve: i64,
    values: Values,
}

/// Points that lie a period apart.
#[derive(Clone, Copy, Debug)]
struct Strand {
    all: Stretch,
    last: i64,
    last_label: i64,
    last_rise: i64,
}

impl Strand {
    fn new(inner: i64, label: i64) -> Strand {
        let all = Stretch { first: inner, count: 1, label, stride: 0 };
        Strand { all, last: inner, last_label: label, last_rise: 0 }
    }
}

impl Strands {
    pub fn new((period, curve): (i64, i64), inner: i64, label: i64) -> Strands {
        Strands { strands: vec![Strand::new(inner, label)], turn: 0, period, curve, values: Values::of(label) }
    }

    /// Starts again, with the same period and curve.
    pub fn restart(&mut self, inner: i64, label: i64) {
        self.strands.clear();
        self.strands.push(Strand::new(inner, label));
        (self.turn, self.values) = (0, self.values.restarted(label));
    }

    #[inline]
    pub fn take(&mut self, inner: i64, label: i64) -> Option<()> {
        let strand = self.strands.get_mut(self.turn)?;
        if strand.last.checked_add(self.period) != Some(inner) {
            return self.begin(inner, label);
        }
        let rise = label.checked_sub(strand.last_label)?;
        if strand.all.count == 1 {
            strand.all.stride = rise;
        } else if strand.last_rise.checked_add(self.curve) != Some(rise) {
            return None;
        }
        (strand.last, strand.last_label, strand.last_rise) = (inner, label, rise);
        strand.all.count += 1;
        self.turn = if self.turn + 1 == self.strands.len() { 0 } else { self.turn + 1 };
        self.values.admit(label);
        Some(())
    }

    /// Gives a point a strand of its own, if the first period is not over.
    #[inline(never)]
    fn begin(&mut self, inner: i64, label: i64) -> Option<()> {
        let (first, newest) = (self.strands.first()?.all, self.strands.last()?.all);
        let is_early = first.count == 1 && newest.first < inner && inner.checked_sub(first.first)? < self.period;
        (is_early && self.strands.len() < MAX_STRANDS).then(|| {
            self.strands.push(Strand::new(inner, label));
            self.values.admit(label);
        })
    }

    pub fn stretches(&self) -> impl Iterator<Item = Stretch> {
        self.strands.iter().map(|strand| strand.all)
    }

    /// All the points as one run, if they leave no gap.
    pub fn as_run(&self) -> Option<Run> {
        let (first, last) = (self.strands[0].all.first, self.strands.iter().map(|strand| strand.last).max()?);
        let count: i64 = self.stretches().map(|stretch| stretch.count).sum();
        (last.checked_sub(first)? == count - 1).then(|| Run::scattered(first, last, self.values.spread()))
    }

    /// The first, second and last point of each strand. Where there are gaps there is no curve, so an interval with a
    /// congruence that holds for an affine function of these holds for all points.
    pub fn landmarks(&self) -> impl Iterator<Item = (i64, i64)> {
        self.strands.iter().flat_map(|&Strand { all, last, last_label, .. }| {
            let second = (all.count > 2).then(|| (all.first + self.period, all.label + all.stride));
            [Some((all.first, all.label)), second, (all.count > 1).then_some((last, last_label))].into_iter().flatten()
        })
    }
}
