//! The observer of one launch. It adds what each block saw to the kernel's record, in the order of the blocks.

mod block;
mod lanes;
mod predict;
mod runs;
mod stream;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fold_emulator::{Launch, Memory, Observer, Outcome, Resources};
use fold_profile::{LaunchShape, MemorySpace};

pub use self::block::BlockWatch;
pub(crate) use self::block::space;
use self::block::{Detail, MOST_SPLITS, Order, Plan, Sight};
pub(crate) use self::predict::Predictions;
use self::stream::Stream;
use crate::binding::{Agreed, Binding};
use crate::guess::Role;
use crate::record::{Probe, Record};

pub struct Watch<'a> {
    record: &'a mut Record,
    shape: LaunchShape,
    plan: Arc<Plan>,
    tallies: Vec<Tally>,
}

/// What the launch has seen of one probe.
#[derive(Default)]
struct Tally {
    is_seen: bool,
    is_sampled: bool,
    reach: Option<(u64, u64)>,
    stream: Option<Box<Stream>>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(record: &'a mut Record, launch: &Launch, resources: &Resources, memory: &Memory) -> Self {
        let Launch { grid, block, .. } = *launch;
        record.binding = Binding::of(&record.inputs, launch, resources, memory, &record.binding);
        record.predictions.reshape(block);
        let order = |(index, probe): (usize, &Probe)| {
            let evidence = &probe.evidence;
            Order {
                prediction: record.predictions.of(index, probe, &record.binding, block),
                wants_samples: (evidence.requests.is_empty() && evidence.splits.len() < MOST_SPLITS).into(),
                wants_runs: evidence.formula.is_open().into(),
                wants_stride: evidence.stride.is_open().into(),
            }
        };
        let orders = record.probes.iter().enumerate().map(order).collect();
        let divergence = record.divergence(launch.kernel, block);
        Watch {
            shape: LaunchShape {
                grid,
                block,
                shared_bytes: resources.shared_bytes + u64::from(launch.dynamic_shared_bytes),
            },
            plan: Arc::new(Plan { layout: record.layout.clone(), block, divergence, orders }),
            tallies: record.probes.iter().map(|_| Tally::default()).collect(),
            record,
        }
    }

    pub fn finish(self, outcome: &Outcome) {
        let Watch { record, shape, plan, tallies } = self;
        for ((probe, tally), order) in record.probes.iter_mut().zip(tallies).zip(&plan.orders) {
            if tally.is_seen {
                tally.finish(probe, order, &record.binding);
            }
        }
        record.add_launch(shape, outcome, &plan.divergence);
    }
}

impl Observer for Watch<'_> {
    type Block = BlockWatch;

    fn begin(&self, block: [u32; 3]) -> BlockWatch {
        BlockWatch::new(&self.plan, block)
    }

    fn end(&mut self, block: BlockWatch) {
        for (index, sight) in block.sights.into_iter().enumerate().filter(|(_, sight)| sight.is_seen) {
            let (probe, order) = (&mut self.record.probes[index], &self.plan.orders[index]);
            self.tallies[index].add(sight, probe, order, (block.block, self.shape.block));
        }
        for (number, _) in block.tested.into_iter().enumerate().filter(|(_, is_tested)| *is_tested) {
            let failure = self.record.claims.entry(number).or_default();
            *failure = failure.take().or_else(|| block.contradicted.get(&number).map(ToString::to_string));
        }
    }
}

impl Tally {
    fn add(&mut self, sight: Sight, probe: &mut Probe, order: &Order, (block, shape): ([u32; 3], [u32; 3])) {
        let evidence = &mut probe.evidence;
        self.is_seen = true;
        self.reach = self.reach.into_iter().chain(sight.reach).reduce(|all, it| (all.0.min(it.0), all.1.max(it.1)));
        evidence.space.join(sight.space);
        if sight.is_mispredicted {
            evidence.formula = Agreed::Not;
        }
        let Some(detail) = sight.detail else { return };
        let Detail { requests, splits, runs, .. } = *detail;
        if order.wants_samples.load(Relaxed) {
            self.is_sampled = !requests.is_empty();
            evidence.requests = requests;
            evidence.splits.extend(splits.into_iter().take(MOST_SPLITS - evidence.splits.len()));
            order.wants_samples.store(!self.is_sampled && evidence.splits.len() < MOST_SPLITS, Relaxed);
        }
        if order.prediction.is_some() {
            return;
        }
        evidence.stride.join(runs.stride.clone());
        if evidence.space.value() == Some(&MemorySpace::Local) {
            // A thread's own memory has no array to name, and costs no sectors.
            (evidence.formula, evidence.stride) = (Agreed::Not, Agreed::Not);
        }
        if evidence.formula.is_open() {
            let is_branch = probe.guess.role == Role::Branch;
            let may_have_form = runs.sorted().filter(|_| evidence.stride.is_open()).is_some_and(|events| {
                let stream = self.stream.get_or_insert_with(|| Box::new(Stream::new(is_branch, &probe.loops, shape)));
                stream.add_block(block, &events)
            });
            if !may_have_form {
                (evidence.formula, self.stream) = (Agreed::Not, None);
            }
        }
        order.wants_runs.store(evidence.formula.is_open(), Relaxed);
        order.wants_stride.store(evidence.stride.is_open(), Relaxed);
    }

    fn finish(self, probe: &mut Probe, order: &Order, binding: &Binding) {
        let (guess, evidence) = (&probe.guess, &mut probe.evidence);
        let is_within = |base: &&_| self.reach.is_none_or(|(least, _)| binding.regions[*base].contains(&least));
        let named = binding.named_base(&guess.formula).filter(is_within);
        let base = named.or_else(|| self.reach.and_then(|(least, most)| binding.base_of(least, most)));
        let origin = base.map_or(0, |base| binding.values[base]);
        let is_as_before = evidence.base.value() == base && order.prediction.is_some() && evidence.is_guessed;
        evidence.is_guessed = order.prediction.is_some();
        evidence.base.see(base.cloned());
        if self.is_sampled {
            evidence.origin = origin as u64;
        }
        if evidence.formula.is_open() && !is_as_before {
            evidence.formula.see(match (&order.prediction, base) {
                (Some(_), Some(base)) => Some(&guess.formula - &base.clone().into()),
                (Some(_), None) => Some(guess.formula.clone()),
                (None, _) => self.stream.and_then(|stream| stream.formula()).map(|it| &it + origin.wrapping_neg()),
            });
        }
    }
}
