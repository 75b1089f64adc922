//! Dependence relations against the pairs that brute force finds.

use std::collections::BTreeSet;

use fastrand::Rng;
use fold_polyhedra::{Folded, Relation, Touch, edges, overlap};

use crate::expand::{Point, check};
use crate::isl::Set;
use crate::seeds;
use crate::streams::{Feed, damage, dot, fold, nest};

type Pair = (Vec<i64>, Vec<i64>);

struct Access {
    stream: Vec<Point>,
    folded: Folded,
    bytes: u32,
}

impl Access {
    /// Addresses so close together that two accesses often meet.
    fn random(rng: &mut Rng, dimensions: usize, damaged: bool) -> Access {
        let (bytes, strides): (_, &[i64]) = match rng.u8(..3) {
            0 => (8, &[0, 8, 8, -8, 16, 40, 40, 200]),
            1 => ([4, 8, 32][rng.usize(..3)], &[0, 4, 8, -8, 12, 32, 48]),
            _ => (rng.u32(1..4), &[0, 1, 2, 3, -5, 7, 11, -13, 19]),
        };
        let weights: Vec<_> = (0..dimensions).map(|_| strides[rng.usize(..strides.len())]).collect();
        let base = 4096 + strides[1] * rng.i64(-4..5);
        let longest = if damaged { [1, 100, 14, 5] } else { [1, 30, 6, 3] }[dimensions];
        let points = nest(rng, dimensions, longest).into_iter().take(80);
        let mut stream: Vec<_> = points.map(|point| (point.clone(), vec![base + dot(&weights, &point)])).collect();
        if damaged && rng.bool() {
            let (which, unit) = (rng.usize(..=dimensions), strides[rng.usize(1..4)]);
            let noise = |point: &[i64]| Rng::with_seed(dot(&[1, 101, 10_007], &point[..which]) as u64).i64(0..6);
            stream.iter_mut().for_each(|(point, labels)| labels[0] += unit * noise(point));
        }
        for _ in 0..if damaged { rng.usize(..3) } else { 0 } {
            damage(rng, &mut stream, dimensions);
        }
        Access { folded: fold(&stream, dimensions, 1, Feed::Mixed, rng), stream, bytes }
    }

    /// Long enough to pass the cap on pieces.
    fn periodic(rng: &mut Rng, dimensions: usize) -> Access {
        let (period, other_period) = (rng.i64(2..4), [2, 3, 10][rng.usize(..3)]);
        let (kind, base, stride) = (rng.u8(..3), 8 * rng.i64(0..4), 8 * rng.i64(0..3));
        let length = 27 * if kind == 2 { other_period } else { 2 * period };
        let pair = |(k, j): (i64, i64)| {
            let address = match kind {
                0 => Some(80 * (k % period)),
                1 => (k % period == 0).then_some(8 * k),
                _ => Some(8 * (k % other_period) + 88 * (k / other_period)),
            };
            Some(([k, j][..dimensions].to_vec(), vec![base + stride * j + address?]))
        };
        let points = (0..length).flat_map(|k| (0..dimensions as i64).map(move |j| (k, j)));
        let stream: Vec<_> = points.filter_map(pair).collect();
        Access { folded: fold(&stream, dimensions, 1, Feed::Runs, rng), stream, bytes: 8 }
    }

    fn touch(&self) -> Touch<'_> {
        Touch { addresses: &self.folded, bytes: self.bytes }
    }
}

fn brute_force(source: &Access, sink: &Access, shared: usize, same_iteration: bool) -> BTreeSet<Pair> {
    let mut pairs = BTreeSet::new();
    for (from, one) in &source.stream {
        for (to, other) in &sink.stream {
            let (one, other) = (i128::from(one[0]), i128::from(other[0]));
            let meet = one < other + i128::from(sink.bytes) && other < one + i128::from(source.bytes);
            if meet && (from[..shared] < to[..shared] || (same_iteration && from[..shared] == to[..shared])) {
                pairs.insert((from.clone(), to.clone()));
            }
        }
    }
    pairs
}

/// The points, and those one step from them, where a wrong bound would show.
fn surroundings<'a>(points: impl Iterator<Item = &'a Vec<i64>>) -> BTreeSet<Vec<i64>> {
    let mut all = BTreeSet::new();
    for point in points {
        all.insert(point.clone());
        for (dimension, step) in (0..point.len()).flat_map(|k| [(k, -1), (k, 1)]) {
            let mut near = point.clone();
            near[dimension] = near[dimension].saturating_add(step);
            all.insert(near);
        }
    }
    all
}

/// Checks all that `relation` claims. Pairs that it should not hold are sought among `candidates`.
fn check_relation(relation: &Relation, pairs: &BTreeSet<Pair>, candidates: [BTreeSet<Vec<i64>>; 2], context: &str) {
    let set = Set::read(&relation.isl);
    for (from, to) in pairs {
        assert!(set.holds(from, to), "{context}: {from:?} -> {to:?} is not in {relation:?}");
    }
    for (k, &(least, most)) in relation.distances.iter().enumerate() {
        let distances = || pairs.iter().map(|(from, to)| i128::from(to[k]) - i128::from(from[k]));
        let within = |d: i128| least.is_none_or(|end| d >= end.into()) && most.is_none_or(|end| d <= end.into());
        assert!(distances().all(within), "{context}: distance {k} of {relation:?}");
        let tight = [distances().min(), distances().max()].map(|end| end.and_then(|end| end.try_into().ok()));
        assert!(!relation.exact || tight == [least, most], "{context}: distance {k} is {tight:?} in {relation:?}");
    }
    if relation.exact {
        let [sources, sinks] = &candidates;
        let held = sources.iter().map(|from| sinks.iter().filter(|to| set.holds(from, to)).count());
        assert_eq!(held.sum::<usize>(), pairs.len(), "{context}: more in {relation:?}");
    }
}

/// Counts the results that are empty, exact and inexact.
fn check_overlaps(count: u64, access: impl Fn(&mut Rng, usize) -> Access) -> [usize; 3] {
    let mut outcomes = [0; 3];
    for seed in seeds(count) {
        let rng = &mut Rng::with_seed(seed);
        let (from, to) = (rng.usize(..4), rng.usize(..4));
        let (source, other) = (access(rng, from), access(rng, to));
        let sink = if rng.u8(..4) == 0 { &source } else { &other };
        let shared = source.folded.dimensions().min(sink.folded.dimensions()).min(rng.usize(..8));
        let same_iteration = rng.bool();
        let context = format!(
            "seed {seed}: {} bytes at {}, {} bytes at {}, sharing {shared}, {same_iteration}",
            source.bytes, source.folded, sink.bytes, sink.folded
        );
        let pairs = brute_force(&source, sink, shared, same_iteration);
        let Some(relation) = overlap(source.touch(), sink.touch(), shared, same_iteration) else {
            assert!(pairs.is_empty(), "{context}: {pairs:?}");
            outcomes[0] += 1;
            continue;
        };
        assert_eq!(relation.distances.len(), shared, "{context}");
        assert!(!relation.exact || !pairs.is_empty(), "{context}: {relation:?} is empty");
        let candidates = [&source, sink].map(|access| surroundings(access.stream.iter().map(|point| &point.0)));
        check_relation(&relation, &pairs, candidates, &context);
        outcomes[2 - usize::from(relation.exact)] += 1;
    }
    outcomes
}

#[test]
fn affine_accesses_give_their_dependences_and_no_others() {
    let [empty, exact, inexact] = check_overlaps(3000, |rng, dimensions| Access::random(rng, dimensions, false));
    assert!(empty > 100 && exact > 100 && inexact * 100 <= exact, "{empty} empty, {exact} exact, {inexact} inexact");
}

#[test]
fn irregular_accesses_give_at_least_their_dependences() {
    let outcomes = check_overlaps(1500, |rng, dimensions| Access::random(rng, dimensions, true));
    assert!(outcomes.iter().all(|&count| count > 100), "the accesses miss a kind of result: {outcomes:?}");
}

#[test]
fn periodic_accesses_give_their_dependences_and_no_others() {
    let [_, exact, inexact] = check_overlaps(80, |rng, dimensions| match dimensions {
        0 => Access::random(rng, 2, false),
        _ => Access::periodic(rng, dimensions.min(2)),
    });
    assert!(exact > 30 && inexact * 10 <= exact, "{exact} exact, {inexact} inexact");
}

#[test]
fn folded_edges_give_at_least_their_pairs() {
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        let (dimensions, labels) = (rng.usize(..4), rng.usize(..4));
        let steps: Vec<_> = (0..labels).map(|_| (rng.usize(..8), rng.i64(-2..3))).collect();
        let source = |sink: &[i64]| {
            let coordinate = |(k, &(other, step)): (usize, &(usize, i64))| {
                sink.get(other).or(sink.get(k)).map_or(step, |coordinate| coordinate - step)
            };
            steps.iter().enumerate().map(coordinate).collect()
        };
        let sinks = nest(rng, dimensions, [1, 100, 9, 3][dimensions]).into_iter().take(100);
        let mut stream: Vec<Point> = sinks.map(|sink| (sink.clone(), source(&sink))).collect();
        for _ in 0..rng.usize(..3) {
            damage(rng, &mut stream, dimensions);
        }
        let folded = fold(&stream, dimensions, labels, Feed::Labelled, rng);
        let context = format!("seed {seed}: {folded}");
        check(&folded, &stream, &context);
        let relation = edges(&folded, dimensions.min(labels));
        assert_eq!(relation.exact, folded.is_affine(), "{context}");
        let pairs: BTreeSet<_> = stream.into_iter().map(|(sink, source)| (source, sink)).collect();
        let candidates = [surroundings(pairs.iter().map(|it| &it.0)), surroundings(pairs.iter().map(|it| &it.1))];
        check_relation(&relation, &pairs, candidates, &context);
    }
}

/// A profile may hold any well-formed value, not only those that the folder makes.
#[test]
fn extreme_pieces_cause_no_panic() {
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        let numbers = [0, 0, 0, 1, -1, 2, 8, 1000, (1 << 62) + 1, i64::MAX, i64::MIN];
        let function = |rng: &mut Rng, terms| {
            (0..terms).map(|k| format!("{}*x{k} + ", rng.choice(numbers).unwrap())).collect::<String>()
        };
        let spread = |rng: &mut Rng| {
            let ends = [0; 2].map(|_| rng.choice(numbers).unwrap());
            format!("{}..{}/{}", ends[0].min(ends[1]), ends[0].max(ends[1]), u8::from(ends[0] != ends[1]))
        };
        let [source, sink] = [0; 2].map(|_| {
            let dimensions = rng.usize(..4);
            let mut piece = String::new();
            for k in 0..dimensions {
                let [lower, upper] = [0; 2].map(|_| function(rng, k) + &rng.choice(numbers).unwrap().to_string());
                piece += &format!("[{lower}, {upper}] ");
            }
            let label = format!("{}{} in {}", function(rng, dimensions), spread(rng), spread(rng));
            format!("widened {dimensions} -> 1 {{ {piece} -> {label} }}").parse::<Folded>().unwrap()
        });
        let shared = rng.usize(..5);
        let [from, to] = [&source, &sink].map(|addresses| Touch { addresses, bytes: rng.u32(..) >> rng.u32(..32) });
        for relation in overlap(from, to, shared, rng.bool()).into_iter().chain([edges(&source, shared)]) {
            Set::read(&relation.isl);
            assert_eq!((relation.exact, relation.distances.len()), (false, shared), "seed {seed}");
        }
    }
}
