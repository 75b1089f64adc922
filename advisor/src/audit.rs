//! Races in loops that are under an OpenMP directive.

use fold_profile::{Blocker, LoopId, Profile};
use fold_source::Files;

pub struct Race {
    pub looped: LoopId,
    pub directive: String,
    pub witness: Blocker,
    pub help: String,
}

pub(crate) fn races(_: &Profile, _: &Files) -> Vec<Race> {
    Vec::new()
}
