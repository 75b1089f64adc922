//! Judges each value that a machine loop carries in a register or a promoted slot.
//!
//! At `-O2`, `a[i] = a[i - 1] * 3` loads nothing from `a`, so no trace of addresses shows its recurrence. Each phi of
//! the header is therefore taken for a recurrence unless it is shown to be an induction, a last value, a reduction
//! or a kept load.

use fold_folder::facts::{Effect, Finding, UNNAMED};
use fold_profile::{Blocker, BlockerClass, DependenceKind, Doubt, Operator, Place, Reduction};

use super::Scope;
use super::accumulations::{Accumulations, results};
use super::source::Source;
use super::web::Web;
use crate::binary::Variable;
use crate::registers::{self, ARGUMENTS, RSP};
use crate::ssa::{Id, Linear, Liveness, Op};

/// A finding in terms of nodes.
pub(crate) struct Found {
    pub finding: Finding,
    /// Unless empty, one of these nodes must have run.
    pub if_ran: Vec<usize>,
    /// Unless empty, the callee of one of these nodes must use that argument.
    pub if_passed: Vec<(usize, u8)>,
    /// It is a recurrence in a vector register.
    pub is_vector: bool,
}

/// What judging a loop tells about its loads, stores and calls.
#[derive(Default)]
pub(crate) struct Judged {
    pub found: Vec<Found>,
    /// The verdict holds only if these see the same in each iteration.
    pub bounds: Vec<Id>,
    /// Values that would be kept loads in this copy, but for a variable that is bound to them.
    pub has_bound_load: bool,
    pub has_kept_load: bool,
    /// How many kept loads and recurrences it carries.
    pub values: u32,
    /// The longest of their latencies.
    pub cycles: u32,
    pub steps_memory: bool,
}

impl Scope<'_> {
    pub fn judge_registers(&self, source: &Source, accumulations: &mut Accumulations, judged: &mut Judged) {
        for &phi in &self.ssa.phis[self.machine.header] {
            if self.ssa[phi].op != Op::Phi(RSP) && !self.inductions.contains_key(&phi) {
                self.judge(phi, source, accumulations, judged);
            }
        }
        // With a variable that it keeps in a register, gcc keeps a flag that says whether to store it afterwards.
        let is_flag = |found: &Found| match &found.finding {
            Finding::Blocker(it) => it.class == BlockerClass::SameValueWrite && it.variable.starts_with(UNNAMED),
            _ => false,
        };
        if self.function.has_variables() && self.function.is_optimised() && !judged.found.iter().all(is_flag) {
            judged.found.retain(|found| !is_flag(found));
        }
    }

    fn judge(&self, phi: Id, source: &Source, accumulations: &mut Accumulations, judged: &mut Judged) {
        let ssa = self.ssa;
        let is_copy = |id: Id| self.holds(id) && matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. });
        let copies = ssa.ahead(phi, is_copy);
        let is_looked_at = copies.iter().any(|&id| self.holds(id) && !is_copy(id));
        let survives = self.next_values(phi).any(|next| copies.contains(&next));
        // After a loop that tests last, a phi holds what the iteration before the last made.
        let is_late = self.machine.exits.iter().all(|(from, _)| self.machine.latches.contains(from));
        if !(is_looked_at || survives || (is_late && ssa.liveness(phi) == Liveness::Used)) {
            return;
        }
        if (!is_looked_at && self.is_leftover(phi, source))
            || self.is_padding(phi, source, &copies)
            || self.is_unset(phi, source)
            || self.is_constant(phi)
        {
            return;
        }
        let (web, computable) = (
            Web::of(self.function, phi, Some(self)),
            self.as_collapsed(phi, source).or_else(|| self.as_computable(phi, source)),
        );
        let is_counter = |web: &Web| !web.calls.is_empty() && computable.as_ref().is_some_and(Vec::is_empty);
        if let Some(web) = web.filter(|web| self.is_reduction(web) && !is_counter(web)) {
            return self.reduction(phi, source, &web, accumulations, judged);
        }
        if let Some(loads) = computable {
            return judged.bounds.extend(loads);
        }
        judged.values += u32::from(is_looked_at && !self.is_reloaded(phi));
        if let Some(passed) = self.as_kept(phi) {
            let is_bound = passed.iter().any(|&id| self.variable(id, source).is_some()) && !self.is_reloaded(phi);
            judged.has_bound_load |= is_bound;
            if !is_bound {
                judged.has_kept_load = true;
                if !self.function.has_variables() && !self.is_reloaded(phi) {
                    judged.found.push(Found {
                        finding: Finding::Doubt(Doubt::CarriedRegister),
                        ..self.blocker(phi, source, true)
                    });
                }
                return;
            }
        }
        judged.cycles = judged.cycles.max(self.latency(phi));
        judged.found.push(self.blocker(phi, source, is_looked_at));
    }

    fn is_reduction(&self, web: &Web) -> bool {
        let is_partial_result = |&store: &Id| self.is_steady(self.ssa[store].args[0]);
        // Within a leaf, lanes are mixed only to pass a value from one variable to another.
        let mixes =
            |&id: &Id| self.ssa[id].op == Op::Shuffle && !self.machine.has_children && !self.has_only_scalars(web);
        web.stores.iter().all(is_partial_result) && !web.members.iter().any(mixes)
    }

    /// Whether the web starts in a general register, so that its lanes are those of an inner loop that is unrolled.
    fn has_only_scalars(&self, web: &Web) -> bool {
        let is_vector = |&id: &Id| matches!(self.ssa[id].op, Op::Phi(location) if registers::is_vector(location));
        !web.members.iter().any(is_vector)
    }

    fn reduction(&self, phi: Id, source: &Source, web: &Web, accumulations: &mut Accumulations, judged: &mut Judged) {
        accumulations.extend(
            web.stores.iter().map(|&store| (store, (Effect::Accumulate(web.operator), results(self.function, web)))),
        );
        let update =
            web.members.iter().copied().filter(|&id| matches!(self.ssa[id].op, Op::Arithmetic { .. } | Op::Select(_)));
        let place = self.place(update.chain(self.next_values(phi)), source);
        let variable = self.name(phi, source, &web.members);
        let finding =
            Finding::Reduction(Reduction { variable, operator: web.operator, floating_point: web.is_float, place });
        judged.found.push(Found { finding, if_ran: Vec::new(), if_passed: Vec::new(), is_vector: false });
        if !web.calls.is_empty() {
            let if_passed = self.arguments(&web.calls, |arg| web.has(arg) || web.passed.contains(&arg));
            judged.found.push(Found { if_passed, ..self.blocker(phi, source, true) });
        }
    }

    /// If `phi` follows from the iteration's number, the loads that must not change for that.
    fn as_computable(&self, phi: Id, source: &Source) -> Option<Vec<Id>> {
        let ssa = self.ssa;
        // With a different value on each way back, the branches between these have a say.
        let first = self.next_values(phi).next().map(|next| ssa.linear(next));
        let differs = self.next_values(phi).any(|next| Some(ssa.linear(next)) != first);
        let leaves = |node: usize| self.machine.exits.iter().any(|&(from, _)| from == node);
        let forks = self.machine.nodes.iter().filter(|&node| differs && self.is_own(node) && !leaves(node));
        let forks = forks.filter_map(|node| ssa.ends[node]).filter(|&end| matches!(ssa[end].op, Op::Branch(_)));
        let slice = self.slice(self.next_values(phi).chain(forks), |id| id == phi || self.inductions.contains_key(&id));
        let loads: Vec<_> = slice.iter().copied().filter(|&id| ssa[id].op == Op::Load).collect();
        if slice.iter().any(|&id| ssa[id].op == Op::Result)
            || loads.iter().any(|&load| !self.is_steady(ssa[load].args[0]))
        {
            return None;
        }
        let is_compilers = self.function.has_variables() && self.function.is_optimised() && !self.is_users(phi, source);
        let data = ssa.behind(self.next_values(phi), |id| self.holds(id) && !self.is_header_phi(id));
        if !data.contains(&phi) {
            let only_counts = !data.iter().any(|&id| self.is_header_phi(id) && !self.inductions.contains_key(&id));
            let is_own_bound = slice.contains(&phi);
            let is_plain = loads.is_empty() && (only_counts || !is_own_bound);
            return (is_plain && (is_compilers || self.trails(phi))).then_some(loads);
        }
        let own: Vec<_> = ssa.ahead(phi, |id| data.contains(&id)).into_iter().filter(|id| data.contains(id)).collect();
        let is_sum = |&id: &Id| match ssa[id].op {
            Op::ADD => !ssa[id].args.iter().all(|arg| own.contains(arg)),
            Op::Phi(_) => id == phi || (!self.is_header_phi(id) && ssa[id].args.iter().all(|arg| own.contains(arg))),
            // clang counts in floating point where a counter is only converted.
            Op::Arithmetic { operator: Operator::Add, .. } => {
                is_compilers && ssa[id].args.iter().any(|&arg| matches!(ssa[arg].op, Op::Literal(_)))
            }
            op => matches!(op, Op::Extend { .. }),
        };
        let forest = &self.function.forest;
        let is_inner_exit = |id: Id| !self.is_own(ssa[id].node);
        let decides_itself = ssa
            .ahead(phi, |id| slice.contains(&id))
            .into_iter()
            .any(|id| matches!(ssa[id].op, Op::Branch(_)) && slice.contains(&id) && !is_inner_exit(id));
        let is_uniform = !slice.iter().any(|&id| id != phi && self.is_header_phi(id) && !self.is_reloaded(id));
        let is_unconditional = |&id: &Id| {
            !matches!(ssa[id].op, Op::Arithmetic { .. })
                || is_inner_exit(id)
                || forest.always_runs(self.index, ssa[id].node)
        };
        let is_regular = is_uniform || (is_compilers && own.iter().all(is_unconditional));
        let is_added_to = own.iter().any(|&id| matches!(ssa[id].op, Op::Arithmetic { .. }))
            && self.next_values(phi).all(|next| own.contains(&next));
        (is_added_to && own.iter().all(is_sum) && (!decides_itself || is_compilers) && is_regular).then_some(loads)
    }

    /// As [`Scope::as_computable`], for the counters of collapsed loops, which gcc steps like the wheels of an odometer.
    fn as_collapsed(&self, phi: Id, source: &Source) -> Option<Vec<Id>> {
        (!source.collapsed().is_empty() && self.function.has_variables()).then_some(())?;
        let (ssa, names) = (self.ssa, &self.function.names);
        let slice = self.slice([phi], |_| false);
        let is_counter = |it: &Variable| source.collapsed().iter().any(|counter| **counter == *it.name);
        let is_wheel = |&id: &Id| {
            let is_own = |it: &Variable| source.is_outlived_by(it) && !it.artificial && !source.sets_first(it);
            !self.is_header_phi(id)
                || self.inductions.contains_key(&id)
                || names.bound(id).any(is_counter)
                || !names.bound(id).any(is_own)
        };
        let counts = slice.iter().any(|&id| names.bound(ssa.stripped(id)).any(is_counter));
        // With several ways back, branches that the slice does not show would choose among them.
        let is_decided = self.next_values(phi).all(|next| Some(next) == self.next_values(phi).next())
            || names.bound(phi).any(is_counter);
        (counts && is_decided && slice.iter().all(|id| is_wheel(id) && !self.is_data(*id)))
            .then(|| slice.into_iter().filter(|&id| ssa[id].op == Op::Load).collect())
    }

    /// Whether `id` comes from a call, or from memory at an address that changes.
    fn is_data(&self, id: Id) -> bool {
        self.ssa[id].op == Op::Result || (self.ssa[id].op == Op::Load && !self.is_steady(self.ssa[id].args[0]))
    }

    /// Whether `phi` is an induction that takes its next value from others.
    fn trails(&self, phi: Id) -> bool {
        let ssa = self.ssa;
        let before_first = |next: Linear| {
            next.terms.clone().into_iter().try_fold(next, |sum, (term, factor)| match self.inductions.get(&term) {
                Some(step) => {
                    let first = ssa.linear(self.first_values(term).next()?);
                    Some(sum.plus(factor, &first.plus(-1, step).plus(-1, &Linear::of(term))))
                }
                None => self.is_invariant(term).then_some(sum),
            })
        };
        self.next_values(phi)
            .all(|next| before_first(ssa.linear(next)) == self.first_values(phi).next().map(|first| ssa.linear(first)))
    }

    /// The variable from outside the body that holds `id`.
    pub fn variable(&self, id: Id, source: &Source) -> Option<&Variable> {
        self.function.names.bound(self.ssa.stripped(id)).find(|variable| source.is_outlived_by(variable))
    }

    fn is_users(&self, phi: Id, source: &Source) -> bool {
        let is_counter = |variable: &Variable| {
            source.text.as_ref().is_some_and(|text| text.counter.as_deref() == Some(&variable.name))
        };
        let mut bound = self.function.names.bound(phi);
        bound.any(|variable| source.is_outlived_by(variable) && !is_counter(variable) && !source.sets_first(variable))
    }

    /// What the user calls `phi`: a variable, or else the memory that it comes from or goes to.
    fn name(&self, phi: Id, source: &Source, related: &[Id]) -> String {
        let (ssa, names) = (self.ssa, &self.function.names);
        let values = || [phi].into_iter().chain(self.next_values(phi)).chain(related.iter().copied());
        let variable = values().find_map(|id| self.variable(id, source));
        let memory = || {
            let users =
                values().flat_map(|id| ssa.ahead(id, |id| matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. })));
            let ends = users
                .filter(|&id| ssa[id].op == Op::Store)
                .chain(self.first_values(phi).map(|first| ssa.stripped(first)));
            ends.filter(|&id| matches!(ssa[id].op, Op::Load | Op::Store))
                .find_map(|id| self.function.memory_name(ssa[id].args[0]))
        };
        let inner = || {
            values()
                .find_map(|id| names.bound(ssa.stripped(id)).chain(names.derived(ssa.stripped(id))).next())
                .map(|variable| variable.name.to_string())
        };
        let register = match ssa[phi].op {
            Op::Phi(location) => registers::register(location).map(|register| format!("{register:?}").to_lowercase()),
            _ => None,
        };
        let unnamed = || format!("{UNNAMED}{}", register.as_deref().unwrap_or("the stack frame"));
        variable.map(|variable| variable.name.to_string()).or_else(memory).or_else(inner).unwrap_or_else(unnamed)
    }

    /// The nodes from which a new value of `phi` comes.
    fn updates(&self, phi: Id) -> Vec<usize> {
        let is_join =
            |id: Id| self.holds(id) && matches!(self.ssa[id].op, Op::Phi(_)) && (id == phi || !self.is_header_phi(id));
        let joins = self.ssa.behind([phi], |id| is_join(self.ssa.stripped(id))).into_iter().filter(|&id| is_join(id));
        let edges = joins.flat_map(|join| self.incoming(join)).filter(|&(from, _)| self.machine.nodes.contains(from));
        edges.filter(|&(_, arg)| !is_join(self.ssa.stripped(arg))).map(|(from, _)| from).collect()
    }

    /// The place of the first of `values` that has a line in the loop, or else the loop's.
    fn place(&self, values: impl Iterator<Item = Id> + Clone, source: &Source) -> Place {
        let mut instructions = values.filter(|&id| self.holds(id)).filter_map(|id| self.ssa[id].instruction);
        let in_body = instructions.clone().find(|&it| source.is_body(self.function.frames(it)));
        let anywhere = || instructions.find(|&it| source.frames.is_empty() || source.holds(self.function.frames(it)));
        in_body.or_else(anywhere).map_or_else(|| source.place(self.function), |it| self.function.place(it))
    }

    fn arguments(&self, calls: &[Id], is_wanted: impl Fn(Id) -> bool) -> Vec<(usize, u8)> {
        let all = calls.iter().flat_map(|&call| (0..ARGUMENTS.len()).map(move |register| (&self.ssa[call], register)));
        all.filter(|(call, register)| is_wanted(call.args[*register]))
            .map(|(call, register)| (call.node, register as u8))
            .collect()
    }

    fn blocker(&self, phi: Id, source: &Source, is_looked_at: bool) -> Found {
        let ssa = self.ssa;
        let is_copy = |id: Id| self.holds(id) && matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. });
        let mut news = ssa.behind(self.next_values(phi), |id| is_copy(id) && !self.is_header_phi(id));
        news.retain(|&id| !is_copy(id));
        let uses = ssa.ahead(phi, is_copy);
        let written = self.place(news.iter().copied(), source);
        let (kind, class, sink) = match () {
            () if is_looked_at => {
                let sink = self.place(uses.iter().copied().filter(|&id| !is_copy(id)), source);
                (DependenceKind::Flow, BlockerClass::Recurrence, sink)
            }
            () if news.iter().all(|&id| ssa.constant(id).is_some() && ssa.constant(id) == ssa.constant(news[0])) => {
                (DependenceKind::Output, BlockerClass::SameValueWrite, written.clone())
            }
            () => (DependenceKind::Output, BlockerClass::LastWrite, written.clone()),
        };
        let if_passed = match ssa.liveness(phi) {
            Liveness::Used => Vec::new(),
            // Nothing is computed from what is only left over.
            _ if uses.iter().any(|&id| !is_copy(id) && matches!(ssa[id].op, Op::Arithmetic { .. })) => Vec::new(),
            _ => {
                let all = ssa.ahead(phi, |_| true);
                let calls: Vec<_> = all.iter().copied().filter(|&id| ssa[id].op == Op::Call).collect();
                self.arguments(&calls, |arg| all.contains(&arg))
            }
        };
        let (variable, distance) = (self.name(phi, source, &[]), is_looked_at.then_some(1));
        let finding = Finding::Blocker(Blocker { variable, kind, class, source: written, sink, distance });
        let is_vector = matches!(ssa[phi].op, Op::Phi(location) if registers::is_vector(location));
        Found { finding, if_ran: self.updates(phi), if_passed, is_vector }
    }
}
