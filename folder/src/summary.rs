//! One record for a whole execution of an affine loop.
//!
//! The formulas give each touch a first address and a slope. The machine copies of one access then join into a
//! *run*: an address that moves by a constant stride in each source iteration.
//!
//! Runs that cannot meet, or meet only within an iteration, go to the shadow whole, under one stamp. Runs with equal
//! strides that meet do so at a constant distance, so the first iteration has an instance of every dependence among
//! them: it goes alone, then the middle, then the last iteration, each in the order in which the runs reach an
//! address. Anything else is replayed iteration by iteration.

use crate::analysis::Replay;
use crate::clock::Stamp;
use crate::code::{Code, LoadedBlock};
use crate::deferred::Column;
use crate::evidence::Hit;
use crate::facts::{Effect, Formula, Step, Summary};

/// No loop that ends has more iterations, so a larger count comes from a fault inside the loop.
const MAX_TRIPS: i64 = 1 << 40;

/// `first + slope * iteration`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Line {
    first: i64,
    slope: i64,
}

#[derive(Clone, Copy)]
struct Run {
    site: u32,
    effect: Effect,
    /// In source iterations.
    line: Line,
    bytes: i64,
    /// How many of the source iterations in one machine iteration are accounted for.
    covered: u32,
    is_watched: bool,
    /// The lowest address, and the one past the highest.
    extent: (i64, i64),
}

/// The part of a run that the shadow is being told of.
pub(crate) struct Bulk {
    line: Line,
    first_stamp: Stamp,
}

/// Space that each record reuses.
#[derive(Default)]
pub(crate) struct Scratch {
    lines: Vec<Line>,
    runs: Vec<Run>,
    pub news: Vec<Hit>,
    pub bulk: Option<Bulk>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Meeting {
    WithinIterations,
    AtDistance,
    Irregular,
}

impl Bulk {
    pub fn distance(&self, stamp: Stamp, address: u64) -> Option<u64> {
        let iteration = (address as i64).wrapping_sub(self.line.first).checked_div(self.line.slope).unwrap_or(1);
        (stamp == self.first_stamp).then_some(iteration.unsigned_abs())
    }
}

impl Line {
    #[inline]
    fn at(self, iteration: i64) -> i64 {
        self.first.wrapping_add(self.slope.wrapping_mul(iteration))
    }
}

#[inline]
fn extend(value: i64, bits: u32, signed: bool) -> i64 {
    let spare = 64 - bits;
    if signed { value << spare >> spare } else { ((value as u64) << spare >> spare) as i64 }
}

/// Finds the line of each formula. With `at`, it finds only the values in that iteration.
#[inline(always)]
fn evaluate(formulas: &[Formula], words: &[u64], at: Option<i64>, lines: &mut Vec<Line>) {
    if lines.len() < formulas.len() {
        lines.resize(formulas.len(), Line::default());
    }
    for (index, formula) in formulas.iter().enumerate() {
        let line = |index: u32| lines[index as usize];
        lines[index] = match *formula {
            Formula::Word(index) => Line { first: words[index as usize] as i64, slope: 0 },
            Formula::Constant(first) => Line { first, slope: 0 },
            Formula::Induction { first, step } => {
                let moving = Line { first: line(first).first, slope: line(step).first };
                at.map_or(moving, |iteration| Line { first: moving.at(iteration), slope: 0 })
            }
            Formula::Add(one, other) => {
                let (one, other) = (line(one), line(other));
                Line { first: one.first.wrapping_add(other.first), slope: one.slope.wrapping_add(other.slope) }
            }
            Formula::Multiply(one, other) => {
                let (one, other) = (line(one), line(other));
                let slope = one.slope.wrapping_mul(other.first).wrapping_add(other.slope.wrapping_mul(one.first));
                Line { first: one.first.wrapping_mul(other.first), slope }
            }
            Formula::Extend { value, bits, signed } => {
                Line { first: extend(line(value).first, bits, signed), slope: extend(line(value).slope, bits, true) }
            }
        };
    }
}

impl Summary {
    #[inline]
    fn trips(&self, words: &[u64], lines: &[Line]) -> Option<i64> {
        let counter = lines[self.counter as usize];
        let step = extend(counter.slope, self.counter_bits, true);
        let travel = (*words.last()? as i64).wrapping_sub(counter.first).wrapping_mul(step.signum());
        let (travel, step) = (extend(travel, self.counter_bits, false) as u64, step.unsigned_abs());
        let trips = if step.is_power_of_two() { travel >> step.trailing_zeros() } else { travel.checked_div(step)? };
        Some(trips as i64).filter(|trips| (0..MAX_TRIPS).contains(trips))
    }

    /// Whether the lines hold up to iteration `last`. They do not if a narrow value wraps around on the way.
    #[inline]
    fn is_linear(&self, lines: &[Line], last: i64) -> bool {
        self.formulas.iter().zip(lines).all(|(formula, narrow)| {
            let &Formula::Extend { value, bits, signed } = formula else { return true };
            let end = i128::from(narrow.first) + i128::from(narrow.slope) * i128::from(last);
            i128::from(extend(lines[value as usize].at(last), bits, signed)) == end
        })
    }
}

impl Run {
    fn extent(&self, count: i64) -> (i64, i64) {
        let (first, last) = (self.line.first, self.line.at(count - 1));
        (first.min(last), first.max(last).wrapping_add(self.bytes))
    }

    #[inline]
    fn meeting(&self, other: &Run) -> Meeting {
        let ((start, end), (other_start, other_end)) = (self.extent, other.extent);
        let (slope, lead) = (self.line.slope.abs(), other.line.first.wrapping_sub(self.line.first));
        if end <= other_start || other_end <= start {
            Meeting::WithinIterations
        } else if self.line.slope != other.line.slope || (slope != 0 && slope < self.bytes.max(other.bytes)) {
            Meeting::Irregular
        } else if slope == 0 {
            Meeting::AtDistance
        } else if lead == 0 || (self.bytes..=slope - other.bytes).contains(&lead.rem_euclid(slope)) {
            Meeting::WithinIterations
        } else if lead % slope == 0 {
            Meeting::AtDistance
        } else {
            Meeting::Irregular
        }
    }
}

impl Replay {
    #[inline(never)]
    pub fn summarised(&mut self, code: &Code, block: &LoadedBlock, summary: &Summary, words: &[u64]) {
        let (mut lines, mut runs) = (std::mem::take(&mut self.scratch.lines), std::mem::take(&mut self.scratch.runs));
        evaluate(&summary.formulas, words, None, &mut lines);
        match summary.trips(words, &lines) {
            None => self.doubt_open_loops(fold_profile::Doubt::UnfollowedCode),
            Some(0) => {}
            Some(trips) => {
                self.instructions += u64::from(block.facts.instructions) * trips as u64;
                runs.clear();
                let count = trips * i64::from(block.facts.pace.width);
                let is_regular = summary.is_linear(&lines, trips - 1) && self.join_runs(code, block, &lines, &mut runs);
                let meeting = if is_regular { worst_meeting(&mut runs, count) } else { Meeting::Irregular };
                if meeting != Meeting::WithinIterations {
                    self.watch_loop();
                }
                match meeting {
                    Meeting::Irregular => self.expand(code, block, summary, words, trips, &mut lines),
                    Meeting::AtDistance => self.apply_in_parts(code, &mut runs, count),
                    Meeting::WithinIterations => self.apply_whole(code, &runs, count),
                }
            }
        }
        (self.scratch.lines, self.scratch.runs) = (lines, runs);
    }

    /// Says whether every touch is part of a run that covers all source iterations.
    fn join_runs(&mut self, code: &Code, block: &LoadedBlock, lines: &[Line], runs: &mut Vec<Run>) -> bool {
        let width = block.facts.pace.width;
        for step in &block.steps {
            let Step::Touch(touch) = &step.step else { return false };
            let (machine, site) = (lines[touch.word as usize], self.site(code, step.slot, touch.access, touch.effect));
            let machine = Line { first: machine.first.wrapping_add(touch.offset.into()), ..machine };
            self.shadow.prefetch(machine.first as u64);
            let is_watched = self.contexts.sites[site as usize].is_watched;
            let mut run = Run {
                site,
                is_watched,
                effect: touch.effect,
                line: machine,
                bytes: touch.bytes.into(),
                covered: 1,
                extent: (0, 0),
            };
            if width > 1 {
                let slope = machine.slope / i64::from(width);
                (run.bytes, run.covered) = ((touch.bytes / touch.lanes).into(), touch.lanes);
                let lowest = touch.iteration + if touch.backwards { touch.lanes - 1 } else { 0 };
                run.line = Line { first: machine.first.wrapping_sub(slope.wrapping_mul(lowest.into())), slope };
                let lane_step = if touch.backwards { -run.bytes } else { run.bytes };
                if slope * i64::from(width) != machine.slope || (touch.lanes > 1 && slope != lane_step) {
                    return false;
                }
                if let Some(same) = runs.iter_mut().find(|known| known.site == site && known.line == run.line) {
                    same.covered += run.covered;
                    continue;
                }
            }
            runs.push(run);
        }
        let is_whole = |run: &Run| run.covered >= width || run.line.slope == 0;
        // A bound that is loaded again in each iteration needs only one look for each part of the execution.
        let may_skip_look = |run: &Run| !run.is_watched || (run.effect == Effect::Read && run.line.slope == 0);
        runs.iter().all(|run| is_whole(run) && may_skip_look(run) && run.line.slope.unsigned_abs() < 1 << 40)
    }

    #[inline(never)]
    fn expand(
        &mut self,
        code: &Code,
        block: &LoadedBlock,
        summary: &Summary,
        words: &[u64],
        trips: i64,
        lines: &mut Vec<Line>,
    ) {
        let is_linear = summary.is_linear(lines, trips - 1);
        let mut addresses = vec![0; summary.formulas.len()];
        for iteration in 0..trips {
            if !is_linear {
                evaluate(&summary.formulas, words, Some(iteration), lines);
            }
            addresses.iter_mut().zip(&*lines).for_each(|(address, line)| *address = line.at(iteration) as u64);
            self.pace(block.facts.pace);
            self.steps(code, block, &addresses);
        }
    }

    #[inline(always)]
    fn apply_whole(&mut self, code: &Code, runs: &[Run], count: i64) {
        self.pace_together(count);
        for run in runs {
            self.fold_run(code, run, count);
        }
        for run in runs.iter().filter(|run| run.effect != Effect::Nothing) {
            self.shade_run(code, run, count);
        }
    }

    #[inline(never)]
    fn apply_in_parts(&mut self, code: &Code, runs: &mut [Run], count: i64) {
        runs.sort_by_key(|run| run.line.first.wrapping_mul(-run.line.slope.signum()));
        let parts = [0, 1, (count - 1).max(1), count];
        let mut first_stamp = None;
        for part in parts.windows(2).filter(|part| part[0] < part[1]) {
            self.pace_together(part[1] - part[0]);
            if first_stamp.is_none() {
                runs.iter().for_each(|run| self.fold_run(code, run, count));
            }
            let first_stamp = *first_stamp.get_or_insert(self.thread.clock.now);
            for run in runs.iter().filter(|run| run.effect != Effect::Nothing) {
                if run.is_watched {
                    self.watch(code, run.site, run.effect, run.line.first as u64..(run.line.first + run.bytes) as u64);
                }
                self.scratch.bulk = Some(Bulk { line: run.line, first_stamp });
                let line = Line { first: run.line.at(part[0]), slope: run.line.slope };
                self.shade_run(code, &Run { line, ..*run }, part[1] - part[0]);
            }
        }
        self.scratch.bulk = None;
    }

    #[inline(always)]
    fn fold_run(&mut self, code: &Code, run: &Run, count: i64) {
        if i64::from(self.contexts.sites[run.site as usize].bytes) != run.bytes {
            self.size_site(code, run.site, run.line.first as u64, run.bytes as u64);
        }
        let (at, site) = (self.thread.at, &mut self.contexts.sites[run.site as usize]);
        site.count += count as u64;
        site.addresses.run(
            at.epoch,
            &self.thread.outer[at.base..],
            at.inner,
            count as u64,
            run.line.first,
            run.line.slope,
        );
    }

    #[inline(always)]
    fn shade_run(&mut self, code: &Code, run: &Run, count: i64) {
        if run.line.slope.abs() <= run.bytes {
            let (start, end) = run.extent(count);
            return self.shade_row(code, run.site, run.effect, start as u64, end.wrapping_sub(start) as u64);
        }
        self.shade_column(code, run, count);
    }

    #[inline(never)]
    fn shade_column(&mut self, code: &Code, run: &Run, count: i64) {
        let column = Column { first: run.line.first as u64, stride: run.line.slope, count, bytes: run.bytes as u64 };
        if self.is_unobserved() || (run.effect == Effect::Read && self.defer(code, column)) {
            return;
        }
        for iteration in 0..count {
            self.shade_element(code, run.site, run.effect, run.line.at(iteration) as u64, run.bytes as u64);
        }
    }
}

#[inline]
fn worst_meeting(runs: &mut [Run], count: i64) -> Meeting {
    runs.iter_mut().for_each(|run| run.extent = run.extent(count));
    let mut worst = if runs.iter().any(|run| run.is_watched) { Meeting::AtDistance } else { Meeting::WithinIterations };
    for run in runs.iter().filter(|run| !matches!(run.effect, Effect::Read | Effect::Nothing)) {
        for other in runs.iter().filter(|other| other.effect != Effect::Nothing) {
            worst = worst.max(run.meeting(other));
        }
    }
    worst
}
