//! `--only` and `--gpu`, and what CUDA calls do to the verdicts of the host's loops.

mod device;
mod host;

use fold_profile::Profile;

use crate::support::Scratch;

fn saved(scratch: &Scratch) -> Profile {
    Profile::load(&scratch.path("fold.profile")).unwrap()
}
