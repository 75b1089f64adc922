//! The events of one block. This is the hot path.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fold_emulator::{BlockObserver, LANES, Request, Visit, each_lane};
use fold_profile::{self as model, MemorySpace, Split};
use fold_ptx::{Claim, Divergence, RegisterId, Space};

use super::lanes::Point;
use super::predict::Prediction;
use super::runs::Runs;
use crate::binding::Agreed;
use crate::record::Layout;

pub const MOST_SPLITS: usize = 32;
/// The requests with the numbers 0, 1, 2, 4 and so on up to this are kept.
const LAST_SAMPLE: u32 = 64;

/// What the blocks of a launch are to do.
pub struct Plan {
    pub layout: Arc<Layout>,
    pub block: [u32; 3],
    pub divergence: Arc<Divergence>,
    pub orders: Vec<Order>,
}

/// The flags only save work: once one is cleared, what blocks still bring back is ignored.
pub struct Order {
    pub prediction: Option<Arc<Prediction>>,
    pub wants_samples: AtomicBool,
    pub wants_runs: AtomicBool,
    pub wants_stride: AtomicBool,
}

/// What one block saw of one probe.
#[derive(Default)]
pub struct Sight {
    pub is_seen: bool,
    pub is_mispredicted: bool,
    pub space: Agreed<MemorySpace>,
    /// The least and the greatest address of a request's first lane, where there is no prediction.
    pub reach: Option<(u64, u64)>,
    pub detail: Option<Box<Detail>>,
}

#[derive(Default)]
pub struct Detail {
    pub requests: Vec<model::Request>,
    pub splits: Vec<Split>,
    pub runs: Runs,
    count: u32,
}

pub struct BlockWatch {
    plan: Arc<Plan>,
    pub(super) block: [u32; 3],
    pub(super) sights: Vec<Sight>,
    /// By the layout's numbers: whether a claim was tested. Empty unless values are reported.
    pub(super) tested: Vec<bool>,
    pub(super) contradicted: BTreeMap<usize, Claim>,
}

impl BlockWatch {
    pub(super) fn new(plan: &Arc<Plan>, block: [u32; 3]) -> BlockWatch {
        let sights = plan.orders.iter().map(|_| Sight::default()).collect();
        BlockWatch { plan: plan.clone(), block, sights, tested: Vec::new(), contradicted: BTreeMap::new() }
    }
}

impl BlockObserver for BlockWatch {
    #[inline]
    fn access(&mut self, visit: &Visit, request: &Request) {
        let Some(index) = self.plan.layout.probe(visit.site) else { return };
        let (order, sight) = (&self.plan.orders[index], &mut self.sights[index]);
        sight.is_seen = true;
        sight.space.see(Some(space(request.space)));
        if order.wants_samples.load(Relaxed) {
            sight.detail.get_or_insert_default().sample(self.block, visit, request);
        }
        if let Some(Prediction::Address { sum, slack }) = order.prediction.as_deref() {
            let point = Point { block: &self.block, warp: visit.warp as usize, iterations: visit.iterations };
            sight.is_mispredicted |= !sum.matches(point, visit.lanes, request.addresses, *slack);
            return;
        }
        let first = request.addresses[visit.lanes.trailing_zeros() as usize % LANES];
        sight.reach = Some(sight.reach.map_or((first, first), |(least, most)| (least.min(first), most.max(first))));
        if order.wants_stride.load(Relaxed) {
            let runs = &mut sight.detail.get_or_insert_default().runs;
            runs.add_addresses(visit, request.addresses, self.plan.block[0], order.wants_runs.load(Relaxed));
        }
    }

    #[inline]
    fn branch(&mut self, visit: &Visit, taken: u32) {
        let Some(index) = self.plan.layout.probe(visit.site) else { return };
        let (order, sight, taken) = (&self.plan.orders[index], &mut self.sights[index], taken & visit.lanes);
        sight.is_seen = true;
        if taken != 0 && taken != visit.lanes && order.wants_samples.load(Relaxed) {
            let splits = &mut sight.detail.get_or_insert_default().splits;
            if splits.len() < MOST_SPLITS {
                splits.push(Split { block: self.block, warp: visit.warp, lanes: visit.lanes, taken });
            }
        }
        if let Some(Prediction::Outcome(test)) = order.prediction.as_deref() {
            let point = Point { block: &self.block, warp: visit.warp as usize, iterations: visit.iterations };
            sight.is_mispredicted |= test.mask(point) & visit.lanes != taken;
        } else if order.wants_runs.load(Relaxed) {
            sight.detail.get_or_insert_default().runs.add_outcomes(visit, taken);
        }
    }

    fn value(&mut self, visit: &Visit, register: RegisterId, values: &[u64; LANES]) {
        let claim = self.plan.divergence.value(visit.site, register);
        let number = self.plan.layout.number(visit.site).filter(|_| !matches!(claim, Claim::Divergent(_)));
        let Some(number) = number else { return };
        self.tested.resize(self.plan.layout.len(), false);
        self.tested[number] = true;
        if !claim.holds(visit.lanes, values, visit.warp, self.plan.block) {
            self.contradicted.entry(number).or_insert(claim);
        }
    }
}

impl Detail {
    #[cold]
    fn sample(&mut self, block: [u32; 3], visit: &Visit, request: &Request) {
        if self.count <= LAST_SAMPLE && self.count.count_ones() <= 1 {
            let addresses = each_lane(visit.lanes).map(|lane| request.addresses[lane]).collect();
            let bytes = request.bytes.clamp(1, 32);
            self.requests.push(model::Request { block, warp: visit.warp, lanes: visit.lanes, bytes, addresses });
        }
        self.count = self.count.saturating_add(1);
    }
}

pub fn space(space: Space) -> MemorySpace {
    match space {
        Space::Global => MemorySpace::Global,
        Space::Shared => MemorySpace::Shared,
        Space::Constant => MemorySpace::Constant,
        Space::Local => MemorySpace::Local,
        Space::Register | Space::Parameter => MemorySpace::Generic,
    }
}
