//! What the folder promises for any stream.

use fastrand::Rng;
use fold_polyhedra::Exactness;

use crate::expand::check;
use crate::seeds;
use crate::streams::{Feed, fold, irregular, regular};

#[test]
fn every_result_contains_its_stream_and_exact_means_equal() {
    let mut outcomes = [0; 3];
    for seed in seeds(1500) {
        let rng = &mut Rng::with_seed(seed);
        let (dimensions, labels) = (rng.usize(..5), [0, 1, 1, 1, 3][rng.usize(..5)]);
        let stream = irregular(rng, dimensions, labels);
        for &feed in Feed::all_for(labels) {
            let folded = fold(&stream, dimensions, labels, feed, rng);
            check(&folded, &stream, &format!("seed {seed}, {feed:?}"));
            assert!(folded.pieces().len() <= 25, "seed {seed}, {feed:?}: {folded}");
            outcomes[folded.exactness() as usize] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "the streams miss a kind of result: {outcomes:?}");
}

#[test]
fn an_affine_nest_folds_to_one_exact_piece() {
    for seed in seeds(600) {
        let rng = &mut Rng::with_seed(seed);
        let (dimensions, labels) = (rng.usize(..5), rng.usize(..4));
        let stream = regular(rng, dimensions, labels);
        for &feed in Feed::all_for(labels) {
            let folded = fold(&stream, dimensions, labels, feed, rng);
            check(&folded, &stream, &format!("seed {seed}, {feed:?}"));
            let outcome = (folded.exactness(), folded.pieces().len());
            assert_eq!(outcome, (Exactness::Exact, 1), "seed {seed}, {feed:?}: {folded}");
        }
    }
}
