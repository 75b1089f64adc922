//! Tells the user's own code from that of the system's and the toolchain's libraries.

use fold_profile::{ContextId, ContextKind, Place, Profile, SourceLine};

/// Whether the user can be expected to know and edit the code at `place`.
pub fn is_users(place: &Place) -> bool {
    place.source.as_ref().is_some_and(SourceLine::is_users)
}

/// The innermost line of the user's that leads to `place` in `context`, through calls inlined or not.
pub fn users_call<'a>(profile: &'a Profile, place: &'a Place, context: Option<ContextId>) -> Option<&'a SourceLine> {
    let contexts = context.into_iter().flat_map(|context| profile.ancestry(context));
    let calls = contexts.filter_map(|id| match &profile[id].kind {
        ContextKind::Call { from, .. } => from.as_ref(),
        _ => None,
    });
    let frames = |place: &'a Place| place.source.iter().chain(place.inlined_into.iter().map(|(_, call)| call));
    [place].into_iter().chain(calls).flat_map(frames).find(|at| at.is_users())
}
