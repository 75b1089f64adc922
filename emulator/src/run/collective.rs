//! Shuffles, votes and other exchanges inside a warp. Their members may come from different paths.

use super::paths::{Path, State};
use super::step::Step;
use crate::decode::{Collective, Exchange, Kind, Shuffle, Vote};
use crate::lanes::{each_lane, first_lane, has_lane, lanes_where, per_lane};
use crate::rows::Rows;
use crate::{Cause, LANES};

impl<'launch> Step<'_, 'launch> {
    /// Exchanges at once if all members are in the path, and tells whether they were.
    #[inline(always)]
    pub fn exchange_alone(&mut self, path: &Path, collective: &Collective, lanes: u32) -> bool {
        let is_complete = self.members(path, lanes) & !path.lanes == 0;
        if is_complete {
            let mut rows = self.rows(path.frame);
            let values = rows.values(collective.value);
            exchange(&mut rows, collective, &values, lanes, lanes);
        }
        is_complete
    }

    /// The live lanes for which the exchange at the path's position waits.
    #[inline(always)]
    pub fn members(&mut self, path: &Path, lanes: u32) -> u32 {
        let Some(members) = self.collective(path).and_then(|it| it.members) else { return lanes };
        let (live, rows) = (self.warp.paths.live, self.rows(path.frame));
        let members = rows.row(members.low);
        (0..LANES).fold(0, |all, lane| all | if has_lane(lanes, lane) { members[lane] } else { 0 }) & live
    }

    /// Completes the exchanges whose members have all come, and tells whether there were any.
    pub fn complete_exchanges(&mut self) -> bool {
        let mut parked = self.parked();
        loop {
            let (present, before) = (parked.iter().fold(0, |all, (path, _)| all | path.lanes), parked.len());
            parked.retain(|(path, lanes)| self.members(path, *lanes) & !present == 0);
            if parked.len() == before {
                return self.exchange_together(&parked);
            }
        }
    }

    /// Lets exchanges go on without members that will never come. PTX leaves that undefined, and it often works.
    pub fn force_exchange(&mut self) -> bool {
        let parked = self.parked();
        let present = parked.iter().fold(0, |all, (path, _)| all | path.lanes);
        for (path, lanes) in &parked {
            let absent = self.members(path, *lanes) & !present;
            self.warn(path, *lanes, |_| {
                Cause::Barrier(format!("its mask names the lanes {absent:#010x}, which do not come"))
            });
        }
        self.exchange_together(&parked)
    }

    fn parked(&self) -> Vec<(Path, u32)> {
        let enabled = |path: &Path| if let State::AtExchange(lanes) = path.state { Some((*path, lanes)) } else { None };
        self.warp.paths.waiting.iter().filter_map(enabled).collect()
    }

    fn exchange_together(&mut self, parked: &[(Path, u32)]) -> bool {
        let (mut values, present) = ([0; LANES], parked.iter().fold(0, |all, (_, lanes)| all | lanes));
        let collectives: Vec<_> =
            parked.iter().filter_map(|(path, lanes)| Some((path, *lanes, self.collective(path)?))).collect();
        for &(path, lanes, collective) in &collectives {
            each_lane(lanes).for_each(|lane| values[lane] = self.rows(path.frame).value(collective.value, lane));
        }
        for &(path, lanes, collective) in &collectives {
            exchange(&mut self.rows(path.frame), collective, &values, present, lanes);
            if self.context.options.reports_values {
                self.report_values(path, lanes);
            }
        }
        self.warp.paths.wake(|path| path.lanes & present != 0);
        present != 0
    }

    #[inline(always)]
    fn collective(&self, path: &Path) -> Option<&'launch Collective> {
        if let Kind::Collective(collective) = &self.context.kernel.ops[path.position].kind {
            Some(collective)
        } else {
            None
        }
    }
}

/// Gives `lanes` their results, from the `values` that the `present` lanes have brought.
#[inline(always)]
fn exchange(rows: &mut Rows, collective: &Collective, values: &[u64; LANES], present: u32, lanes: u32) {
    let members =
        collective.members.map_or([present; LANES], |members| per_lane(|lane| rows.row(members.low)[lane] & present));
    let (results, predicates) = match &collective.exchange {
        Exchange::Meet => return,
        &Exchange::Shuffle { mode, lane: operands, bounds } => {
            let (operands, bounds) = (rows.row(operands.low), rows.row(bounds.low));
            let sources = per_lane(|lane| source_lane(mode, lane as i32, operands[lane] as i32, bounds[lane] as i32));
            let source = |lane: usize| if sources[lane] < 0 { lane } else { sources[lane] as usize % LANES };
            // PTX leaves an absent lane's value undefined. NVIDIA's own reduction sample needs it to be 0.
            let offered = per_lane(|lane| if has_lane(present, lane) { values[lane] as u32 } else { 0 });
            (per_lane(|lane| offered[source(lane)]), lanes_where(|lane| sources[lane] >= 0))
        }
        &Exchange::Vote(vote) => {
            let ayes = lanes_where(|lane| values[lane] & 1 != 0);
            (per_lane(|lane| vote.among(ayes & members[lane], members[lane])), 0)
        }
        &Exchange::Match { is_all } => {
            let alike = per_lane(|lane| lanes_where(|other| values[other] == values[lane]) & members[lane]);
            let unanimous = lanes_where(|lane| alike[lane] == members[lane]);
            (per_lane(|lane| if is_all && !has_lane(unanimous, lane) { 0 } else { alike[lane] }), unanimous)
        }
        Exchange::Reduce(update) => {
            let reduce = |members| {
                each_lane(members).map(|lane| values[lane]).reduce(|a, b| update(a, b, 0)).unwrap_or(0) as u32
            };
            let (usual, result) = (members[first_lane(lanes)], reduce(members[first_lane(lanes)]));
            (per_lane(|lane| if members[lane] == usual { result } else { reduce(members[lane]) }), 0)
        }
        Exchange::Elect => (members.map(u32::trailing_zeros), lanes_where(|lane| first_lane(members[lane]) == lane)),
    };
    rows.set_row(collective.target.low, lanes, &results);
    rows.set_row(collective.predicate.low, lanes, &per_lane(|lane| has_lane(predicates, lane).into()));
}

/// The lane that `lane` reads, or -1 if that lies outside its segment.
#[inline(always)]
fn source_lane(mode: Shuffle, lane: i32, operand: i32, bounds: i32) -> i32 {
    let (operand, clamp, segment) = (operand & 31, bounds & 31, bounds >> 8 & 31);
    let limit = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => lane - operand,
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    if if mode == Shuffle::Up { source >= limit } else { source <= limit } { source } else { -1 }
}

impl Vote {
    #[inline(always)]
    fn among(self, ayes: u32, members: u32) -> u32 {
        if matches!(self, Vote::Ballot) { ayes } else { self.of_counts(ayes.count_ones(), members.count_ones()) }
    }

    #[inline(always)]
    pub(super) fn of_counts(self, ayes: u32, voters: u32) -> u32 {
        match self {
            Vote::All => (ayes == voters).into(),
            Vote::Any => (ayes != 0).into(),
            Vote::Same => (ayes == 0 || ayes == voters).into(),
            Vote::Count | Vote::Ballot => ayes,
        }
    }
}
