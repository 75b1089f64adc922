//! What well-known loops fold to, and the text forms.

use fold_polyhedra::{Exactness, Folded, Folder, edges};

type Address = fn(i64, i64) -> Option<i64>;

/// Folds the points of a 100 × 100 square that have an address.
fn square(address: Address) -> Folded {
    let mut folder = Folder::new(2, 1);
    for (i, j) in (0..100).flat_map(|i| (0..100).map(move |j| (i, j))) {
        if let Some(address) = address(i, j) {
            folder.point(i as u64, &[i], j, address);
        }
    }
    folder.finish()
}

fn noise(seed: i64) -> i64 {
    fastrand::Rng::with_seed(seed as u64).i64(0..4)
}

#[test]
fn loops_fold_to_these_pieces() {
    let table: [(Address, &str); 7] = [
        (
            |i, j| (j >= i).then_some(800 * i + 8 * j),
            "exact 2 -> 1 { [0, 99] [x0, 99] -> 800*x0 + 8*x1 + 0 in 0..79992/8 }",
        ),
        (
            |i, j| (j != i).then_some(8 * j),
            "exact 2 -> 1 { [0, 98] [x0 + 1, 99] -> 8*x1 + 0 in 8..792/8; \
             [1, 99] [0, x0 - 1] -> 8*x1 + 0 in 0..784/8 }",
        ),
        (
            |_, j| Some(8 * ((j + 99) % 100)),
            "exact 2 -> 1 { [0, 99] [0, 0] -> 8*x1 + 792 in 792; [0, 99] [1, 99] -> 8*x1 + -8 in 0..784/8 }",
        ),
        (
            |i, j| Some(800 * noise(i) + 8 * j),
            "widened 2 -> 1 { [0, 99] [0, 99] -> ?*x0 + 8*x1 + 0..2400/800 in 0..3192/8 }",
        ),
        (
            |i, j| Some(800 * i + 8 * noise(100 * i + j)),
            "widened 2 -> 1 { [0, 99] [0, 99] -> 800*x0 + ?*x1 + 0..24/8 in 0..79224/8 }",
        ),
        (
            |i, j| (noise(100 * i + j) != 0).then_some(800 * i + 8 * j),
            "hull 2 -> 1 { [0, 99] [0, 99] -> 800*x0 + 8*x1 + 0 in 0..79976/8 }",
        ),
        (|_, _| None, "exact 2 -> 1 { }"),
    ];
    for (address, expected) in table {
        let folded = square(address);
        assert_eq!(Ok(&folded), expected.parse().as_ref(), "{folded}");
    }
}

#[test]
fn a_nest_that_keeps_repeating_stays_exact() {
    let mut folder = Folder::new(2, 1);
    for epoch in 0..25_000 {
        folder.run(epoch as u64, &[epoch % 5], 0, 5, 40 * (epoch % 5), 8);
    }
    assert_eq!(folder.finish().to_string(), "exact 2 -> 1 { [0, 4] [0, 4] -> 40*x0 + 8*x1 + 0 in 0..192/8 }");
}

#[test]
fn a_run_may_be_too_long_to_expand() {
    let fold = |first, count, stride| {
        let mut folder = Folder::new(1, 1);
        folder.run(0, &[], first, count, 0, stride);
        folder.finish().to_string()
    };
    let (min, max) = (i64::MIN, i64::MAX);
    assert_eq!(fold(0, 1 << 63, 1), format!("exact 1 -> 1 {{ [0, {max}] -> 1*x0 + 0 in 0..{max}/1 }}"));
    assert_eq!(
        fold(1, u64::MAX, 8),
        format!("hull 1 -> 1 {{ [{min}, {max}] -> ?*x0 + {min}..{max}/1 in {min}..{max}/1 }}")
    );
}

#[test]
fn irregular_edges_keep_their_least_and_greatest_distance() {
    let mut folder = Folder::new(2, 2);
    for (i, j) in (0..50).flat_map(|i| (4..50).map(move |j| (i, j))).filter(|(i, j)| noise(77 * i + j) != 0) {
        folder.labelled(&[i, j], &[i, j - 1 - noise(100 * i + j)]);
    }
    let folded = folder.finish();
    assert_eq!(folded.exactness(), Exactness::Hull);
    assert_eq!(edges(&folded, 2).distances, [(Some(0), Some(0)), (Some(1), Some(4))]);
}

#[test]
fn a_folder_is_small() {
    assert!(size_of::<Folder>() <= 128);
}

#[test]
fn names_are_mended_for_isl() {
    let folded: Folded = "exact 4 -> 0 { [0, 1] [0, 1] [0, 1] [2, 2] }".parse().unwrap();
    assert_eq!(
        folded.to_isl("a.b", &["Max", "i", "i"].map(String::from)),
        "{ a_b[_Max, i, i_, i3] : 0 <= _Max <= 1 and 0 <= i <= 1 and 0 <= i_ <= 1 and i3 = 2 }"
    );
}

#[test]
fn malformed_text_is_refused() {
    for text in [
        "",
        "exact 1 -> 0 { [0, 9]",
        "exact 2 -> 0 { [0, 9] }",
        "exact 1 -> 0 { [0, x0] }",
        "exact 99 -> 0 { }",
        "exact 1 -> 1 { [0, 9] -> ?*x0 + 0..8/8 in 0..8/8 }",
        "widened 1 -> 1 { [0, 9] -> 0..9/8 in 0..8/8 }",
        "exact 1 -> 0 { [0, 9] } exactly { x0 % 2 = 0: [0, 4] }",
        "hull 1 -> 0 { [0, 9] } exactly { x0 % 2 = 2: [0, 4] }",
        "hull 1 -> 0 { [0, 9] } exactly { x1 % 2 = 0: [0, 4] }",
        "hull 1 -> 0 { [0, 9] } exactly { x0 / 0: [0, 4] [0, 0] }",
        "hull 1 -> 0 { [0, 9] } exactly { x0 / 2: [0, 4] }",
        "hull 1 -> 0 { [0, 9] } exactly { 8 * x0 * x0: [0, 4] }",
        "vague 0 -> 0 { }",
    ] {
        assert!(text.parse::<Folded>().is_err(), "{text}");
    }
}
