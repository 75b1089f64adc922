//! The two fast paths against the plain meaning of their results.

use std::array;

use fold_emulator::{LANES, Visit, each_lane};
use fold_ptx::Site;

use super::lanes::{Point, Tables, coordinates};
use super::runs::Runs;
use super::stream::Stream;
use crate::formula::tests::{BLOCK, Tree, position};
use crate::formula::{Atom, Formula};

#[test]
fn a_warp_at_once_agrees_with_each_lane_alone() {
    let (mut random, mut tables) = (fastrand::Rng::with_seed(2), Tables::default());
    tables.reshape(BLOCK);
    for _ in 0..1000 {
        let (address, condition) = (Tree::number(&mut random, 3), Tree::condition(&mut random, 3));
        let (block, warp, iteration) = (random.u32(..5), random.u32(..2), random.u32(..7));
        let point = Point { block: &[block, 0, 0], warp: warp as usize, iterations: &[iteration] };
        let at = |lane: usize| {
            let [x, y, _] = coordinates(32 * warp + lane as u32, BLOCK);
            position(x, y, block, iteration)
        };
        let expected = (0..LANES).map(|lane| (condition.at(&at(lane)) as u32) << lane).sum::<u32>();
        assert_eq!(tables.test(&condition.formula()).mask(point), expected, "{}", condition.formula());

        let (sum, lanes) = (tables.sum(&address.formula()), if random.bool() { u32::MAX } else { random.u32(1..) });
        let mut addresses = array::from_fn(|lane| address.at(&at(lane)) as u64);
        assert!(sum.matches(point, lanes, &addresses, 0), "{}", address.formula());
        let lane = random.usize(..LANES);
        addresses[lane] = addresses[lane].wrapping_add(8);
        assert_eq!(sum.matches(point, lanes, &addresses, 0), lanes >> lane & 1 == 0);
        assert_eq!(sum.matches(point, lanes, &addresses, 16), lanes >> lane & 1 == 0);
        assert!(sum.matches(point, lanes, &addresses, 4));
    }
}

/// Folds 4 blocks of 64 × 2 threads over 3 iterations. `label` is absent where a thread makes no access.
fn fold(is_branch: bool, label: impl Fn([i64; 4]) -> Option<i64>) -> Option<Formula> {
    let (shape, mut points) = ([64, 2, 1], Vec::new());
    let mut stream = Stream::new(is_branch, &[Some(0)], shape);
    for block in 0..4 {
        let mut runs = Runs::default();
        for (warp, iteration) in (0..4).flat_map(|warp| (0..3).map(move |iteration| (warp, iteration))) {
            let point = |lane| {
                let [x, y, _] = coordinates(32 * warp + lane as u32, shape);
                [x, y, block, iteration]
            };
            let labels: [_; LANES] = array::from_fn(|lane| label(point(lane).map(i64::from)));
            let mask =
                |test: fn(Option<i64>) -> bool| (0..LANES).map(|lane| u32::from(test(labels[lane])) << lane).sum();
            let (site, lanes) = (Site { function: 0, instruction: 0 }, mask(|it| it.is_some()));
            let visit = Visit { site, index: 0, warp, lanes, iterations: &[iteration] };
            points.extend(each_lane(lanes).map(|lane| (point(lane), labels[lane])));
            match is_branch {
                true => runs.add_outcomes(&visit, mask(|it| it == Some(1))),
                false => runs.add_addresses(&visit, &labels.map(|it| it.unwrap_or(0) as u64), shape[0], true),
            }
        }
        stream.add_block([block, 0, 0], &runs.sorted()?);
    }
    let formula = stream.formula()?;
    for ([x, y, block, iteration], label) in points {
        let value = |atom: &Atom| match atom {
            Atom::Thread(2) | Atom::Block(1 | 2) => 0,
            _ => position(x, y, block, iteration)(atom),
        };
        assert_eq!(Some(formula.at(&value)), label, "{formula}");
    }
    Some(formula)
}

#[test]
fn addresses_fold_under_any_guard() {
    let text = |label: fn([i64; 4]) -> Option<i64>| fold(false, label).map(|it| it.to_string());
    let expected = Some("4096*blockIdx.x + 1024*iter + 256*tid.y + 4*tid.x".to_owned());
    assert_eq!(text(|[x, y, block, n]| Some(4096 * block + 1024 * n + 256 * y + 4 * x)), expected);
    let ragged = |[x, y, block, n]: [i64; 4]| {
        ((x * x + 7 * y + block + n) % 5 < 3).then_some(4096 * block + 1024 * n + 256 * y + 4 * x)
    };
    assert_eq!(text(ragged), expected);
    assert_eq!(text(|[x, y, block, n]| Some(4 * x + i64::from([x, y, block, n] == [40, 1, 3, 2]))), None);
    assert_eq!(text(|[x, _, block, _]| Some(4 * x + block * block)), None);
}

#[test]
fn outcomes_fold_into_bounds_and_remainders() {
    let text = |holds: fn([i64; 4]) -> bool| fold(true, |point| Some(holds(point).into())).map(|it| it.to_string());
    assert_eq!(text(|[x, ..]| x % 4 == 1).unwrap(), "tid.x % 4 == 1");
    assert_eq!(text(|[x, _, block, _]| 64 * block + x < 200).unwrap(), "64*blockIdx.x + tid.x < 200");
    assert_eq!(text(|[x, ..]| x != 5).unwrap(), "tid.x != 5");
    assert_eq!(text(|[x, y, block, n]| (x * x * x + y + block * n) % 7 < 3), None);
}

#[test]
fn a_form_that_is_found_holds_everywhere() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut found = 0;
    for case in 0..100 {
        let tree = if case % 2 == 0 { Tree::number(&mut random, 2) } else { Tree::condition(&mut random, 2) };
        let guard = Tree::condition(&mut random, 1);
        let label = |point: [i64; 4]| {
            let [x, y, block, iteration] = point.map(|it| it as u32);
            let at = position(x, y, block, iteration);
            (guard.at(&at) == 1).then(|| tree.at(&at))
        };
        found += usize::from(fold(case % 2 == 1, label).is_some());
    }
    assert!(found > 40, "{found}");
}
