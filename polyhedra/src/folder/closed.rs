//! All that a folder holds beside its open run: shapes while they fit under the cap, and then a hull.

use super::finish;
use super::hull::Hull;
use super::levels::{Levels, Overflow};
use super::run::Run;
use crate::Folded;

#[derive(Clone, Debug)]
pub(super) enum Closed {
    Levels(Levels),
    Hull(Hull),
}

impl Default for Closed {
    fn default() -> Closed {
        Closed::Levels(Levels::default())
    }
}

impl Closed {
    #[inline]
    pub fn add_run(&mut self, outer: &[i64], run: &Run) {
        match (&mut *self, run.last.checked_sub(run.first)) {
            (Closed::Levels(levels), Some(extent)) => {
                if let Err(Overflow) = levels.add_run(outer, run, extent) {
                    *self = Closed::Hull(Hull::around(levels.shapes()));
                }
            }
            (Closed::Levels(_), None) => self.add_box(outer, run),
            (Closed::Hull(hull), _) => hull.add_run(outer, run),
        }
    }

    pub fn add_point(&mut self, outer: &[i64], inner: i64, labels: &[i64]) {
        match self {
            Closed::Levels(levels) => {
                if let Err(Overflow) = levels.add_point(outer, inner, labels) {
                    *self = Closed::Hull(Hull::around(levels.shapes()));
                }
            }
            Closed::Hull(hull) => hull.add_point(outer, inner, labels),
        }
    }

    /// Covers a run that no shape can hold, by giving up every slope.
    #[cold]
    pub fn add_box(&mut self, outer: &[i64], run: &Run) {
        self.add_point(outer, run.first, &[run.values.least]);
        if let Closed::Levels(levels) = self {
            *self = Closed::Hull(Hull::around(levels.shapes()));
        }
        if let Closed::Hull(hull) = self {
            hull.scatter();
            hull.extend_row(run.first, run.last, run.values);
        }
    }

    pub fn finish(self, dimensions: u32, labels: u32) -> Folded {
        match self {
            Closed::Levels(levels) => finish::from_shapes(&levels.finish(), dimensions, labels),
            Closed::Hull(hull) => finish::from_hull(hull, dimensions, labels),
        }
    }
}
