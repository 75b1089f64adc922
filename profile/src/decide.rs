//! From what was found in a loop, in one run or in several, to its one verdict.

use std::collections::{BTreeSet, HashSet};

use crate::{Blocker, BlockerClass, DependenceKind, Doubt, Parallelism, Place, Reduction, Verdict};

/// How the name of a variable starts if the source has none for it.
pub const UNNAMED: &str = "a value in ";

const MAX_BLOCKERS: usize = 8;

impl Parallelism {
    /// The most cautious verdict that the findings call for, with each finding named once.
    pub fn decide(
        private: BTreeSet<String>,
        reductions: Vec<Reduction>,
        blockers: Vec<Blocker>,
        doubts: BTreeSet<Doubt>,
    ) -> Self {
        let verdict = match () {
            () if !blockers.is_empty() => Verdict::Serial,
            () if !doubts.is_empty() => Verdict::Unknown,
            () if !reductions.is_empty() => Verdict::Reduction,
            () => Verdict::Parallel,
        };
        Self {
            verdict,
            private: private.into_iter().collect(),
            reductions: distinct_reductions(reductions),
            blockers: most_telling(blockers),
            doubts: if verdict == Verdict::Serial { Vec::new() } else { doubts.into_iter().collect() },
        }
    }
}

impl Blocker {
    /// A variable that is accumulated into with two operators.
    pub fn of_mixed_operators(reductions: &[Reduction]) -> Option<Self> {
        let mut pairs = reductions.iter().flat_map(|one| reductions.iter().map(move |other| (one, other)));
        let (one, other) = pairs.find(|(one, other)| {
            one.variable == other.variable && one.operator != other.operator && !is_unnamed(&one.variable)
        })?;
        Some(Self::of_mixed_roles(&one.place, other))
    }

    /// A variable that `reduction` accumulates into, and that has another role at `source`.
    pub(crate) fn of_mixed_roles(source: &Place, reduction: &Reduction) -> Self {
        Self {
            variable: reduction.variable.clone(),
            kind: DependenceKind::Flow,
            class: BlockerClass::Recurrence,
            source: source.clone(),
            sink: reduction.place.clone(),
            distance: None,
        }
    }
}

fn is_unnamed(variable: &str) -> bool {
    variable.starts_with(UNNAMED)
}

/// One blocker for each variable. An anti-dependence says nothing new about one that has a flow.
fn most_telling(mut blockers: Vec<Blocker>) -> Vec<Blocker> {
    blockers.sort_by_key(|it| (it.class, is_unnamed(&it.variable), it.kind, it.distance.unwrap_or(u64::MAX)));
    let mut seen = HashSet::new();
    blockers.retain(|blocker| seen.insert(blocker.variable.clone()));
    blockers.truncate(MAX_BLOCKERS);
    blockers
}

fn distinct_reductions(mut reductions: Vec<Reduction>) -> Vec<Reduction> {
    let (mut names, mut lines) = (HashSet::new(), HashSet::new());
    reductions.sort_by_key(|reduction| is_unnamed(&reduction.variable));
    reductions.retain(|reduction| {
        let is_new_line = lines.insert((reduction.place.source.as_ref().map(|at| at.line), reduction.operator));
        names.insert((reduction.variable.clone(), reduction.operator))
            && (is_new_line || !is_unnamed(&reduction.variable))
    });
    reductions
}
