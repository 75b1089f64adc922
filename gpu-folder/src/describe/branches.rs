//! The branches of the source. The PTX mostly jumps when the source's condition fails, but not always.

use fold_profile::{Branch, BranchKind, Pattern, Place, Split};
use fold_ptx::Site;
use fold_source::{Kind, Statement};

use super::loops::one_back;
use super::statement::{Spot, holder};
use super::{Describer, grouped, simple};
use crate::formula::{Atom, Formula, Operator};
use crate::guess::Role;
use crate::record::Probe;

const MOST_SPLITS: usize = 32;

impl Describer<'_> {
    pub(super) fn branches(&self, probes: &[&Probe]) -> Vec<Branch> {
        let key = |probe: &Probe| (self.statement_key(probe.site), probe.guess.role == Role::Indirect);
        grouped(probes, key).iter().map(|group| self.branch(group)).collect()
    }

    fn branch(&self, probes: &[&Probe]) -> Branch {
        let kind = self.kind(probes);
        let known: Vec<_> = probes.iter().map(|probe| self.holds_by_jumping(probe.site, kind)).collect();
        let kind = if kind == BranchKind::If && known.contains(&None) { BranchKind::Choice } else { kind };
        let senses: Vec<_> = known.into_iter().map(|jumps| jumps.unwrap_or(false)).collect();
        let sensed = || probes.iter().copied().zip(senses.iter().copied());
        let conditions = self.conditions(sensed(), kind).unwrap_or_default();
        let taken = |(probe, jumps): (&Probe, bool)| {
            let counts = self.record.layout.number(probe.site).map(|it| self.record.counts[it]).unwrap_or_default();
            if jumps { counts.enabled } else { counts.active.saturating_sub(counts.enabled) }
        };
        let splits = sensed().flat_map(|(probe, jumps)| {
            probe
                .evidence
                .splits
                .iter()
                .map(move |&it| if jumps { it } else { Split { taken: it.lanes & !it.taken, ..it } })
        });
        let texts = simple(conditions.iter().map(|condition| self.worded(condition)).collect());
        let is_invariant = |probe: &&Probe| {
            let formula =
                probe.evidence.formula.value().filter(|_| kind != BranchKind::Loop && probe.guess.testable.is_some());
            formula
                .zip(probe.loops.last())
                .is_some_and(|(it, looped)| looped.is_some_and(|looped| !it.has(&Atom::Iteration(looped))))
        };
        let invariant_in = self.innermost(probes[0]).filter(|_| probes.iter().all(is_invariant));
        Branch {
            place: self.place_id(probes[0].site),
            instructions: probes.iter().map(|probe| self.index(probe.site) as u32).collect(),
            kind,
            counts: probes.iter().map(|probe| self.counts(probe.site)).sum(),
            taken: sensed().map(taken).sum(),
            is_uniform: probes.iter().all(|probe| !probe.evidence.may_diverge),
            cause: self.cause(probes),
            conditions: texts,
            pattern: conditions.iter().map(pattern).max().unwrap_or_default(),
            axes: [0, 1, 2].map(|axis| conditions.iter().any(|it| it.has(&Atom::Thread(axis)))),
            invariant_in: invariant_in.map(|rolled| self.place_id(rolled.latch)),
            splits: splits.take(MOST_SPLITS).collect(),
        }
    }

    fn worded(&self, condition: &Formula) -> String {
        match condition.as_constant() {
            Some(value) => (value != 0).to_string(),
            None => self.named(condition).to_string(),
        }
    }

    fn conditions<'p>(
        &self,
        sensed: impl Iterator<Item = (&'p Probe, bool)>,
        kind: BranchKind,
    ) -> Option<Vec<Formula>> {
        let condition = |(probe, jumps): (&'p Probe, bool)| {
            let formula = self.settled(probe.evidence.formula.value()?);
            Some((probe, if jumps { formula } else { formula.negated() }))
        };
        let copies: Vec<_> = sensed.map(condition).collect::<Option<_>>()?;
        if kind == BranchKind::Loop {
            return self.loop_conditions(copies);
        }
        // The tests that a compiler adds around an unrolled loop can carry the line of a test inside it.
        let mut conditions = self.rolled_up(&copies, 1);
        if conditions.iter().any(|it| *it != conditions[0]) {
            conditions.retain(|it| it.as_constant().is_none());
        }
        Some(conditions)
    }

    /// When an iteration starts, unless the loop is unrolled. The first has a test of its own before the loop, and each
    /// other is decided at the end of the one before.
    fn loop_conditions(&self, copies: Vec<(&Probe, Formula)>) -> Option<Vec<Formula>> {
        let own = |probe: &Probe| {
            self.innermost(probe).filter(|it| self.statement_key(it.latch) == self.statement_key(probe.site))
        };
        let (latches, guards): (Vec<_>, Vec<_>) = copies.into_iter().partition(|copy| own(copy.0).is_some());
        if latches.iter().filter_map(|it| own(it.0)).any(|rolled| rolled.factor > 1) {
            return None;
        }
        let counter = &own(latches.first()?.0)?.counter;
        if latches.iter().all(|it| self.is_before_body(it.0.site)) {
            return Some(self.rolled_up(&latches, 1));
        }
        let mut later: Vec<_> =
            self.rolled_up(&latches, 1).iter().map(|it| one_back(it, counter)).collect::<Option<_>>()?;
        let mut first = self.rolled_up(&guards, 1);
        if later.is_empty() || first.is_empty() != guards.is_empty() {
            return None;
        }
        first.retain(|guard| {
            guard.as_constant() != Some(1) && later.iter().all(|it| it.with(counter, &0.into()) != *guard)
        });
        later.retain(|it| first.is_empty() || it.as_constant() != Some(0));
        Some([first, later].concat())
    }

    /// Whether a loop tests at its start, as those of a `-G` build do.
    fn is_before_body(&self, test: Site) -> bool {
        let (flow, code) = (self.record.flow(test.function), &self.record.body(test.function).instructions);
        let Some(looped) = flow.loops_around(test.instruction).pop() else { return false };
        let line = |instruction| self.place_of(Site { instruction, ..test }).shown_line().map(|at| at.line);
        let is_body =
            |at: usize, effects: &[&str]| line(at) != line(test.instruction) || effects.contains(&&*code[at].opcode);
        let (header, effects) = (flow.loops()[looped].header, ["st", "atom", "red", "call", "ld"]);
        let mut rest = (test.instruction + 1..code.len()).take_while(|&at| flow.loops_around(at).contains(&looped));
        header <= test.instruction
            && !(header..test.instruction).any(|at| is_body(at, &effects[..3]))
            && rest.any(|at| is_body(at, &effects) && !matches!(&*code[at].opcode, "mov" | "bra"))
    }

    fn kind(&self, probes: &[&Probe]) -> BranchKind {
        let spot = self.spot(probes[0].site).filter(|_| self.is_in_users_code(probes[0].site));
        let is_loop = match spot.as_ref().and_then(|spot| spot.statement()).map(|it| &it.kind) {
            Some(Kind::Loop(_)) => true,
            Some(Kind::Branching(_)) => false,
            // A macro may hide a loop.
            _ => probes.iter().any(|probe| self.innermost(probe).is_some_and(|it| it.latch == probe.site)),
        };
        match probes[0].guess.role {
            Role::Indirect => BranchKind::Indirect,
            _ if is_loop => BranchKind::Loop,
            _ => BranchKind::If,
        }
    }

    fn is_in_users_code(&self, site: Site) -> bool {
        self.place_of(site).source.as_ref().is_some_and(|at| at.is_users())
    }

    /// Whether the jump, and not the next instruction, is where the source's condition holds. The lines of the two sides
    /// tell, unless they share one or come from a macro or a `?:`.
    fn holds_by_jumping(&self, site: Site, kind: BranchKind) -> Option<bool> {
        let Some(&target) = self.record.instruction(site).targets().first().filter(|_| kind != BranchKind::Indirect)
        else {
            return Some(true);
        };
        if let Some(stays) = self.staying_side(site).filter(|_| kind == BranchKind::Loop) {
            return Some(stays);
        }
        let spot = self.spot(site).filter(|_| self.is_in_users_code(site));
        let arms = match kind {
            BranchKind::Loop => &[],
            _ => spot.as_ref()?.arms()?,
        };
        let [jumping, falling] = [target, site.instruction + 1].map(|start| self.likeness_to_true(site, start, arms));
        (jumping != falling && !self.is_inside_condition(site, spot.as_ref())).then_some(jumping > falling)
    }

    /// Whether the sides only compute an operand of `&&` or `||`, and meet again before the condition is tested.
    fn is_inside_condition(&self, site: Site, spot: Option<&Spot>) -> bool {
        let header = spot.and_then(|spot| spot.statement()?.text.lines().next()).unwrap_or_default();
        let meeting = Site { instruction: self.record.flow(site.function).reconvergence(site.instruction), ..site };
        (header.contains("&&") || header.contains("||"))
            && meeting.instruction < self.record.body(site.function).instructions.len()
            && self.statement_key(meeting) == self.statement_key(site)
    }

    /// How much the code from `start` looks like what runs when the condition of the branch at `site` holds.
    fn likeness_to_true(&self, site: Site, start: usize, arms: &[Vec<Statement>]) -> i8 {
        let (flow, code) = (self.record.flow(site.function), &self.record.body(site.function).instructions);
        let start = match code.get(start).filter(|it| it.guard.is_none()).map(|it| it.targets()) {
            Some(&[target]) => target,
            _ => start,
        };
        let only_jumps = |arm: &Vec<Statement>| matches!(&arm[..], [it] if it.uses.jumps && it.uses.references.is_empty() && it.uses.calls.is_empty());
        if start == flow.reconvergence(site.instruction) || start == code.len() {
            return if arms.first().is_some_and(|arm| arm.is_empty() || only_jumps(arm)) { 1 } else { -1 };
        }
        let file = self.place_of(site).source.as_ref().map(|at| &at.file);
        let block = (start..code.len()).take_while(|&it| flow.block_of(it) == flow.block_of(start));
        let places = block.map(|instruction| self.place_of(Site { instruction, ..site }));
        let line = |place: &Place| place.shown_line().map(|at| at.line);
        let is_on_own_line = places.clone().all(|place| line(place) == line(self.place_of(site)));
        let frames = places.flat_map(|place| place.source.iter().chain(place.inlined_into.iter().map(|it| &it.1)));
        let mut positions = frames.filter(|at| Some(&at.file) == file).map(|at| (at.line, at.column));
        match positions.find_map(|position| arms.iter().position(|arm| holder(arm, position).is_some())) {
            Some(0) => 2,
            Some(_) => -2,
            // Code on the line of an `if (...) return;` may be the jump as well as what follows it.
            None if is_on_own_line && arms.first().is_some_and(only_jumps) => 1,
            None => 0,
        }
    }
}

fn pattern(condition: &Formula) -> Pattern {
    let repeats = |atom: &Atom| {
        matches!(atom, Atom::Apply(Operator::Remainder | Operator::And | Operator::Xor, _))
            && atom.any(&Atom::is_thread)
    };
    match condition.as_applied().filter(|_| condition.any(&Atom::is_thread)) {
        None => Pattern::Uniform,
        Some((Operator::Both | Operator::Either, operands)) => operands.iter().map(pattern).max().unwrap_or_default(),
        Some(_) if condition.any(&repeats) => Pattern::Periodic,
        Some((Operator::IsNegative, _)) => Pattern::Range,
        Some(_) => Pattern::Point,
    }
}
