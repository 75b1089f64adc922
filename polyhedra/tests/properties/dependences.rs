//! The dependences of well-known loops, at sizes that brute force cannot reach.

use fold_polyhedra::{Folded, Relation, Touch, overlap};

/// An exact stream from its pieces, each as bounds and an address.
fn stream(pieces: &[(&str, &str)]) -> Folded {
    let dimensions = pieces[0].0.matches('[').count();
    let values = format!("{}..{}/1", i64::MIN, i64::MAX);
    let pieces: Vec<_> = pieces.iter().map(|(bounds, address)| format!("{bounds} -> {address} in {values}")).collect();
    format!("exact {dimensions} -> 1 {{ {} }}", pieces.join("; ")).parse().unwrap()
}

fn between(source: &Folded, sink: &Folded) -> Option<Relation> {
    let [from, to] = [source, sink].map(|addresses| Touch { addresses, bytes: 8 });
    overlap(from, to, source.dimensions(), false)
}

/// Such as `1 0..9`, with `~` in front if the relation is inexact.
fn distances(relation: Option<Relation>) -> String {
    let Some(relation) = relation else { return "none".to_owned() };
    let each = relation.distances.iter().map(|&ends| match ends {
        (Some(least), Some(most)) if least == most => least.to_string(),
        (Some(least), Some(most)) => format!("{least}..{most}"),
        _ => "*".to_owned(),
    });
    (!relation.exact).then(|| "~".to_owned()).into_iter().chain(each).collect::<Vec<_>>().join(" ")
}

#[test]
fn kernels_have_these_distances() {
    let (square, cube, lu) =
        ("[1, 998] [1, 998]", "[0, 999] [0, 999] [0, 999]", "[0, 998] [x0 + 1, 999] [x0 + 1, 999]");
    for (kernel, bounds, source, sink, expected) in [
        ("copy", square, "8000*x0 + 8*x1", "8000*x0 + 8*x1", "none"),
        ("stencil", square, "8000*x0 + 8*x1", "8000*x0 + 8*x1 - 7992", "1 -1"),
        ("transpose", square, "8000*x0 + 8*x1", "8*x0 + 8000*x1", "1..997 -997..-1"),
        ("gemm", cube, "8000*x0 + 8*x1", "8000*x0 + 8*x1", "0 0 1..999"),
        ("lu, pivot row", lu, "8000*x1 + 8*x2", "8000*x0 + 8*x2", "1..998 1..998 0"),
        ("odd and even", "[0, 999999]", "16*x0", "16*x0 + 8", "none"),
        ("misaligned", "[0, 999999]", "8*x0 + 4", "8*x0", "1"),
        ("doubling", "[0, 999999]", "16*x0", "8*x0", "1..499999"),
        ("steep triangle", "[2, 7] [x0 - 2, 2*x0 - 2]", "8*x0 + 4*x1", "8*x0 + 4*x1", "0..2 -3..1"),
        ("reversal", "[0, 999999]", "8*x0", "-8*x0 + 7999992", "1..999999"),
    ] {
        let relation = between(&stream(&[(bounds, source)]), &stream(&[(bounds, sink)]));
        assert_eq!(distances(relation), expected, "{kernel}");
    }
}

#[test]
fn a_relation_reads_in_subscripts() {
    let [rows, columns] = ["800*x0 + 8*x1", "8*x0 + 800*x1"].map(|address| stream(&[("[0, 99] [0, 99]", address)]));
    let isl = between(&rows, &columns).unwrap().isl;
    assert!(isl.contains("i0 = j1 and ") && isl.contains("i1 = j0 and "), "{isl}");
}

#[test]
fn a_widened_access_keeps_the_distances_that_its_strides_prove() {
    let parse = |text: &str| text.parse::<Folded>().unwrap();
    let in_own_row = parse("widened 2 -> 1 { [0, 99] [0, 99] -> 800*x0 + ?*x1 + 0..792/8 in 0..79992/8 }");
    assert_eq!(distances(between(&in_own_row, &in_own_row)), "~ 0 1..99");
    let in_any_row = parse("widened 2 -> 1 { [0, 99] [0, 99] -> ?*x0 + 8*x1 + 0..79200/800 in 0..79992/8 }");
    assert_eq!(distances(between(&in_any_row, &in_any_row)), "~ 1..99 0");
    let unlabelled = parse("exact 2 -> 0 { [0, 99] [0, 99] }");
    assert_eq!(distances(between(&unlabelled, &in_any_row)), "~ 0..99 -99..99");
}

#[test]
fn many_cases_merge_into_one_per_carrying_loop() {
    let bounds: Vec<_> = (0..20).map(|piece| format!("[{}, {}] [0, 9]", 10 * piece, 10 * piece + 4)).collect();
    let folded = stream(&bounds.iter().map(|bounds| (bounds.as_str(), "8*x1")).collect::<Vec<_>>());
    let relation = between(&folded, &folded).unwrap();
    assert!(!relation.isl.contains(';'), "{}", relation.isl);
    assert_eq!(distances(Some(relation)), "~ 1..194 0");
}

/// Unrelated strides make a knapsack problem. One pair is planted: (1, 2, 3, 4) and (900, 5, 700, 8).
#[test]
fn a_hard_question_gets_an_inexact_answer_that_covers_it() {
    for copies in [1, 24] {
        let access = |strides: [i64; 4], planted: [i64; 4]| {
            let terms: String = strides.iter().enumerate().map(|(k, stride)| format!("{stride}*x{k} + ")).collect();
            let address = format!("{terms}{}", -crate::streams::dot(&strides, &planted));
            stream(&vec![("[0, 999] [0, 999] [0, 999] [0, 999]", address.as_str()); copies])
        };
        let source = access([982_451_653_017, 472_882_049_131, 715_225_741_009, 160_481_183_323], [1, 2, 3, 4]);
        let sink = access([879_190_841_207, 334_214_467_111, 613_651_369_403, 256_203_221_707], [900, 5, 700, 8]);
        let relation = between(&source, &sink).unwrap();
        assert!(!relation.exact && crate::isl::Set::read(&relation.isl).holds(&[1, 2, 3, 4], &[900, 5, 700, 8]));
        for ((least, most), planted) in relation.distances.into_iter().zip([899, 3, 697, 4]) {
            assert!(least <= Some(planted) && Some(planted) <= most);
        }
    }
}

#[test]
fn the_deepest_nest_is_solved() {
    let bounds = "[3, 3] ".repeat(fold_polyhedra::MAX_DIMENSIONS - 2) + "[0, 99] [0, 99]";
    let folded = stream(&[(&bounds, "8*x31")]);
    assert_eq!(distances(between(&folded, &folded)), "0 ".repeat(30) + "1..99 0");
}
