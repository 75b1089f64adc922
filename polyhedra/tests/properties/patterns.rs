//! Periodic, linearised and quadratic streams.

use fastrand::Rng;
use fold_polyhedra::{Folded, Motion, Touch, overlap};

use crate::expand::{Point, check};
use crate::isl::Set;
use crate::seeds;
use crate::streams::{Feed, damage, fold};

/// The points of a box that have a label.
fn stream(sides: &[i64], label: impl Fn(&[i64]) -> Option<i64>) -> Vec<Point> {
    let points = sides.iter().fold(vec![Vec::new()], |prefixes: Vec<Vec<i64>>, &side| {
        prefixes.iter().flat_map(|prefix| (0..side).map(move |x| [&prefix[..], &[x]].concat())).collect()
    });
    points.into_iter().filter_map(|point| label(&point).map(|label| (point, vec![label]))).collect()
}

fn folded(sides: &[i64], label: fn(&[i64]) -> Option<i64>) -> Folded {
    let stream = stream(sides, label);
    let folded = fold(&stream, sides.len(), 1, Feed::Points, &mut Rng::with_seed(0));
    check(&folded, &stream, "");
    assert!(folded.first_point().is_some(), "{folded}");
    folded
}

/// The name of a kind of loop, and its stream at random sizes.
fn pattern(rng: &mut Rng) -> (&'static str, Vec<Point>) {
    let (unit, base) = ([1, 4, 8, -8, 24][rng.usize(..5)], rng.i64(-5000..5000));
    let (p, phase, n, long) = (rng.i64(2..6), rng.i64(0..6), rng.i64(9..40), rng.i64(55..70));
    let buffers: Vec<_> = (0..p).map(|_| rng.i64(0..1 << 30)).collect();
    let buffer = |t: i64| buffers[(t % p) as usize];
    let triangle = |i: i64| i * (i + 1) / 2;
    let (name, mut stream) = match rng.u8(..17) {
        0 => ("buffers in turn", stream(&[long * p, 3, 4], |x| Some(buffer(x[0]) + 9 * x[1] + x[2]))),
        1 => ("a short table", stream(&[4, long * p], |x| Some(buffer(x[1]) + 50 * x[0]))),
        2 => ("one in a few", stream(&[3, long * p], |x| ((x[1] + phase) % p == 0).then_some(999 * x[0] + x[1]))),
        3 => ("all but one", stream(&[long * p, 3], |x| ((x[0] + phase) % p != 0).then_some(7 * x[0] + x[1]))),
        4 => ("one in many", stream(&[long * n], |x| (x[0] % n == phase).then_some(x[0]))),
        5 => ("a half warp", stream(&[2, 32 * long], |x| Some(i64::from((x[1] + phase) % 32 < 16)))),
        6 => ("red-black", stream(&[2, long, n + 20], |x| ((x[0] + x[1] + x[2]) % 2 == 0).then_some(99 * x[1] + x[2]))),
        7 => {
            let column = |x: &[i64]| 2 * x[2] + (x[0] + x[1]) % 2;
            ("red-black by twos", stream(&[2, long, n], |x| (column(x) < n).then_some(99 * x[1] + column(x))))
        }
        8 => ("linearised", stream(&[2, n * long + phase], |x| Some(x[1] / n + 100 * (x[1] % n)))),
        9 => (
            "linearised twice",
            stream(&[11 * 10 * 30], |x| Some(x[0] / 110 + 50 * (x[0] / 11 % 10) + 999 * (x[0] % 11))),
        ),
        10 => ("linearised interior", stream(&[n * long], |x| (1..n - 1).contains(&(x[0] % n)).then_some(x[0]))),
        11 => ("a ring", stream(&[n * long, 2], |x| Some(5 * ((x[0] + phase) % n) + x[1]))),
        12 => ("packed rows", stream(&[2, long, long], |x| (x[2] <= x[1]).then_some(triangle(x[1]) + x[2]))),
        13 => {
            let index = |x: &[i64]| triangle(x[0] + x[1] + phase) + x[0];
            ("packed columns", stream(&[long, long], |x| (x[0] + x[1] < long).then_some(index(x))))
        }
        14 => {
            ("packed, three deep", stream(&[n; 3], |x| (x[2] < x[1] && x[1] <= x[0]).then_some(triangle(x[1]) + x[2])))
        }
        15 => ("a product", stream(&[long, n], |x| Some(x[0] * x[1]))),
        _ => ("every other of a triangle", stream(&[long; 2], |x| (x[1] <= x[0] && x[1] % 2 == 0).then_some(x[1]))),
    };
    stream.iter_mut().for_each(|(_, labels)| labels[0] = base + unit * labels[0]);
    (name, stream)
}

#[test]
fn patterns_fold_exactly() {
    for seed in seeds(120) {
        let rng = &mut Rng::with_seed(seed);
        let (name, mut stream) = pattern(rng);
        let (dimensions, labels) = (stream[0].0.len(), usize::from(rng.u8(..8) != 0));
        stream.iter_mut().for_each(|point| point.1.truncate(labels));
        for &feed in Feed::all_for(labels) {
            let folded = fold(&stream, dimensions, labels, feed, rng);
            // Runs that are cut at random may leave shapes that do not repeat.
            let is_cut = matches!(feed, Feed::Runs | Feed::Mixed);
            assert!(folded.is_exact() || is_cut, "seed {seed}, {name}, {feed:?}: {folded}");
            check(&folded, &stream, &format!("seed {seed}, {name}, {feed:?}"));
        }
    }
}

#[test]
fn a_pattern_that_breaks_is_still_covered() {
    let mut outcomes = [0; 2];
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let (name, mut stream) = pattern(rng);
        let dimensions = stream[0].0.len();
        let mut tail = stream.split_off(rng.usize(..stream.len()) * rng.usize(..2));
        damage(rng, &mut tail, dimensions);
        stream.append(&mut tail);
        let feed = Feed::all_for(1)[rng.usize(..4)];
        let folded = fold(&stream, dimensions, 1, feed, rng);
        check(&folded, &stream, &format!("seed {seed}, {name}, {feed:?}"));
        outcomes[usize::from(folded.is_exact())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 30), "the streams miss a kind of result: {outcomes:?}");
}

#[test]
fn patterns_have_these_covers_and_read_so_in_isl() {
    let table = [
        (
            folded(&[100, 10], |x| Some(4096 * (x[0] % 2) + 8 * x[1])),
            "[0, 99] [0, 9] -> ?*x0 + 8*x1 + 0..4096/4096 in 0..4168/8",
            "{ S[i, j] -> [8*j] : 0 <= i <= 98 and i mod 2 = 0 and 0 <= j <= 9; \
             S[i, j] -> [8*j + 4096] : 1 <= i <= 99 and i mod 2 = 1 and 0 <= j <= 9 }",
        ),
        (
            folded(&[100], |x| (x[0] % 3 == 0).then_some(8 * x[0])),
            "[0, 99] -> 8*x0 + 0 in 0..792/24",
            "{ S[i] -> [8*i] : 0 <= i <= 99 and i mod 3 = 0 }",
        ),
        (
            folded(&[5, 3000], |x| Some(30_000 * x[0] + 8 * (x[1] / 100) + 240 * (x[1] % 100))),
            "[0, 4] [0, 2999] -> 30000*x0 + ?*x1 + 0..23992/8 in 0..143992/8",
            "{ S[i, j] -> [30000*i + 8*floor(j/100) + 240*(j mod 100)] : \
             0 <= i <= 4 and 0 <= floor(j/100) <= 29 and 0 <= (j mod 100) <= 99 }",
        ),
        (
            folded(&[100, 100], |x| (x[1] <= x[0]).then_some(4 * x[0] * (x[0] + 1) + 8 * x[1])),
            "[0, 99] [0, x0] -> ?*x0 + 8*x1 + 0..39600/8 in 0..40392/8",
            "{ S[i, j] -> (4*i*(i + 1) + 8*j) : 0 <= i <= 99 and 0 <= j <= i }",
        ),
        (
            folded(&[100, 50], |x| Some(800 * x[0] + 16 * x[1] + 8 * (x[0] % 2))),
            "[0, 99] [0, 49] -> 800*x0 + 16*x1 + 0..8/8 in 0..79992/8",
            "{ S[i, j] -> [800*i + 16*j] : 0 <= i <= 98 and i mod 2 = 0 and 0 <= j <= 49; \
             S[i, j] -> [800*i + 16*j + 8] : 1 <= i <= 99 and i mod 2 = 1 and 0 <= j <= 49 }",
        ),
    ];
    for (folded, cover, isl) in table {
        assert_eq!(folded.pieces().iter().map(ToString::to_string).collect::<Vec<_>>(), [cover]);
        assert_eq!(folded.to_isl("S", &["i".into(), "j".into()]), isl);
    }
}

#[test]
fn a_motion_tells_the_strides_of_a_pattern() {
    let motions = |folded: Folded| [0, 1].map(|dimension| folded.motion(dimension));
    let periodic =
        |changes: &[(i64, i64)]| Some(Motion::Periodic(changes.iter().map(|it| (it.0, Some(it.1))).collect()));
    assert_eq!(motions(folded(&[100, 10], |x| Some(4096 * (x[0] % 2) + 8 * x[1]))), [periodic(&[(2, 0)]), None]);
    assert_eq!(
        motions(folded(&[2, 3000], |x| Some(8 * (x[1] / 100) + 240 * (x[1] % 100)))),
        [None, periodic(&[(1, 240), (100, 8)])]
    );
    assert_eq!(motions(folded(&[100, 9], |x| Some(x[0] * x[0] + x[1]))), [Some(Motion::Quadratic), None]);
}

#[test]
fn patterns_have_these_distances() {
    let distances = |source: &Folded, sink: &Folded| {
        let [from, to] = [source, sink].map(|addresses| Touch { addresses, bytes: 8 });
        let relation = overlap(from, to, 2, false)?;
        Some((relation.exact, relation.distances.iter().map(|it| it.0.zip(it.1).unwrap()).collect::<Vec<_>>()))
    };
    let written = folded(&[100, 10], |x| Some(4096 * (x[0] % 2) + 8 * x[1]));
    let read = folded(&[100, 10], |x| Some(4096 * (1 - x[0] % 2) + 8 * x[1] + 8));
    assert_eq!(distances(&written, &read), Some((true, vec![(1, 99), (-1, -1)])));
    let red = folded(&[60, 60], |x| ((x[0] + x[1]) % 2 == 0).then_some(800 * x[0] + 8 * x[1]));
    let above = folded(&[60, 60], |x| ((x[0] + x[1]) % 2 == 0).then_some(800 * (x[0] - 1) + 8 * x[1]));
    assert_eq!(distances(&red, &above), None);
    let packed = folded(&[100, 100], |x| (x[1] <= x[0]).then_some(4 * x[0] * (x[0] + 1) + 8 * x[1]));
    assert!(distances(&packed, &packed).is_none_or(|(exact, _)| !exact));
}

/// A profile may hold any well-formed patch, not only those that the folder makes.
#[test]
fn extreme_patches_cause_no_panic() {
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        let number = |rng: &mut Rng| rng.choice([0, 0, 1, -1, 8, (1 << 62) + 1, i64::MAX, i64::MIN]).unwrap();
        let function = |rng: &mut Rng, terms| {
            (0..terms).map(|k| format!("{}*x{k} + ", number(rng))).collect::<String>() + &number(rng).to_string()
        };
        let (mut steps, mut dimensions) = (Vec::new(), 2);
        for _ in 0..rng.usize(..4) {
            let (k, period) = (rng.usize(..dimensions), rng.choice([1, 2, 7, 1 << 16]).unwrap());
            steps.push(match rng.u8(..5) {
                0 => format!("{} * x{k} * x{}", number(rng), rng.usize(..dimensions)),
                1 | 2 => format!("x{k} % {period} = {}", period - 1),
                _ => format!("x{k} / {period}"),
            });
            dimensions += usize::from(steps[steps.len() - 1].contains('/'));
        }
        let bounds: String =
            (0..dimensions).map(|k| format!("[{}, {}] ", function(rng, k), function(rng, k))).collect();
        let patch = format!("{}: {bounds}-> {} in 0..8/8", steps.join(", "), function(rng, dimensions));
        let text = format!("hull 2 -> 1 {{ [0, 9] [0, 9] -> 0..8/8 in 0..8/8 }} exactly {{ {patch} }}");
        let folded: Folded = text.parse().unwrap();
        Set::read(&folded.to_isl("S", &[]));
        let _ = (folded.first_point(), folded.motion(0), folded.motion(1));
        let touch = Touch { addresses: &folded, bytes: 8 };
        overlap(touch, touch, 2, true).inspect(|relation| drop(Set::read(&relation.isl)));
    }
}
