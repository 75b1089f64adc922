//! Sets of lanes, with a bit for each.

use crate::LANES;

/// Lowest first.
#[inline]
pub fn each_lane(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first_lane(lanes));
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub fn first_lane(lanes: u32) -> usize {
    lanes.trailing_zeros() as usize % LANES
}

#[inline(always)]
pub fn has_lane(lanes: u32, lane: usize) -> bool {
    lanes & (1 << lane) != 0
}

#[inline(always)]
pub fn lanes_where(holds: impl Fn(usize) -> bool) -> u32 {
    let mut lanes = 0;
    for lane in 0..LANES {
        lanes |= u32::from(holds(lane)) << lane;
    }
    lanes
}

/// Unlike `array::from_fn`, this is always inlined, and so vectorized.
#[inline(always)]
pub fn per_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}
