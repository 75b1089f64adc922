//! Dependence relations between the accesses of loop nests, computed after the run.

use std::collections::BTreeMap;

use fold_polyhedra::{Relation, Touch};
use fold_profile::{Access, AccessId, AccessKind, ContextId, Dependence, DependenceKind, Distance, Profile};

use crate::edges::Edges;

/// Nests are taken by falling share of the work, while the pairs of pieces that they have to compare fit into this many.
const MAX_PAIRS: usize = 6000;
/// A nest with more accesses is the program's outline rather than a kernel. Its inner nests are taken instead.
const MAX_NEST_ACCESSES: usize = 400;

/// By pairwise tests on the folded accesses of the hot nests.
pub(crate) fn from_accesses(profile: &Profile) -> Vec<Dependence> {
    let (mut found, mut pairs_left) = (Vec::new(), MAX_PAIRS);
    for nest in nests(profile) {
        let pairs = nest.iter().flat_map(|&source| nest.iter().map(move |&sink| (source, sink)));
        let pairs: Vec<_> = pairs.filter(|&(source, sink)| may_conflict(&profile[source], &profile[sink])).collect();
        let pieces = |id: AccessId| profile[id].addresses.pieces().len();
        let cost = pairs.iter().map(|&(source, sink)| pieces(source) * pieces(sink)).sum();
        let Some(left) = pairs_left.checked_sub(cost) else { continue };
        pairs_left = left;
        for (source, sink) in pairs {
            let (from, to) = (&profile[source], &profile[sink]);
            let touch = |access| Touch { addresses: addresses_of(access), bytes: access.bytes };
            let shared = shared_dimensions(profile, from.context, to.context);
            let order = order(profile, source, sink);
            let overlap = |may_be_first| fold_polyhedra::overlap(touch(from), touch(to), shared, may_be_first);
            if let Some(mut relation) = overlap(order != Some(false)) {
                let rests_on_order = order.is_none() && overlap(false).is_none_or(|other| other.isl != relation.isl);
                relation.exact &= !from.is_ragged && !to.is_ragged && !rests_on_order;
                let kind = match (from.kind, to.kind) {
                    (AccessKind::Load, _) => DependenceKind::Anti,
                    (_, AccessKind::Store) => DependenceKind::Output,
                    _ => DependenceKind::Flow,
                };
                found.push(dependence(kind, source, sink, relation));
            }
        }
    }
    found
}

/// From the edges of the reference method. `ids` has the access of each site that is in the profile.
pub(crate) fn from_edges(profile: &Profile, edges: Edges, ids: &[Option<AccessId>]) -> Vec<Dependence> {
    let relations = edges.streams.into_iter().filter_map(|((source, sink, kind), stream)| {
        let (source, sink) = (ids[source as usize]?, ids[sink as usize]?);
        let (from, to) = (&profile[source], &profile[sink]);
        let shared = shared_dimensions(profile, from.context, to.context);
        let relation = if stream.is_complete {
            fold_polyhedra::edges(&stream.folder.finish(), shared)
        } else {
            let touch = |access| Touch { addresses: addresses_of(access), bytes: access.bytes };
            Relation { exact: false, ..fold_polyhedra::overlap(touch(from), touch(to), shared, true)? }
        };
        Some(dependence(kind, source, sink, relation))
    });
    relations.collect()
}

/// Whether `source` comes before `sink` within an iteration, if that is known.
fn order(profile: &Profile, source: AccessId, sink: AccessId) -> Option<bool> {
    // Accesses are numbered as they first ran, which tells their order if both did so in the same iteration.
    let shared = shared_dimensions(profile, profile[source].context, profile[sink].context);
    let start = |id: AccessId| Some(profile[id].addresses.first_point()?[..shared].to_vec());
    (source == sink || (start(source).is_some() && start(source) == start(sink))).then_some(source < sink)
}

fn addresses_of(access: &Access) -> &fold_polyhedra::Folded {
    &access.addresses
}

fn dependence(kind: DependenceKind, source: AccessId, sink: AccessId, relation: Relation) -> Dependence {
    let distances = relation.distances.into_iter().map(|(least, most)| Distance { least, most }).collect();
    Dependence { kind, source, sink, exact: relation.exact, relation: relation.isl, distances }
}

fn may_conflict(one: &Access, other: &Access) -> bool {
    (one.kind, other.kind) != (AccessKind::Load, AccessKind::Load) && one.may_meet(other)
}

fn shared_dimensions(profile: &Profile, one: ContextId, other: ContextId) -> usize {
    let pairs = profile.dimensions(one).into_iter().zip(profile.dimensions(other));
    pairs.take_while(|(one, other)| one == other).count()
}

/// The accesses of each nest, hottest nest first.
fn nests(profile: &Profile) -> Vec<Vec<AccessId>> {
    let mut below = vec![0; profile.contexts.len()];
    let paths: Vec<_> = profile.accesses.iter().map(|access| profile.dimensions(access.context)).collect();
    paths.iter().flatten().for_each(|id| below[id.0 as usize] += 1);
    let mut nests = BTreeMap::<ContextId, Vec<AccessId>>::new();
    for (index, path) in (0..).zip(paths) {
        if let Some(nest) = path.into_iter().find(|id| below[id.0 as usize] <= MAX_NEST_ACCESSES) {
            nests.entry(nest).or_default().push(AccessId(index));
        }
    }
    let mut nests: Vec<_> = nests.into_iter().collect();
    nests.sort_by_key(|(id, _)| std::cmp::Reverse(profile[*id].instructions));
    nests.into_iter().map(|(_, accesses)| accesses).collect()
}
