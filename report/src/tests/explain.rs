use super::*;
use crate::{Position, PositionError};

#[test]
fn positions_are_read_as_compilers_and_reports_print_them() {
    let line = |file: &str, line| Ok(Position::Line { file: file.into(), line });
    assert_eq!("src/a b.c:12".parse(), line("src/a b.c", 12));
    assert_eq!("a.c:12:5".parse(), line("a.c", 12));
    assert_eq!("grid::step+0x4c".parse(), Ok(Position::Offset("grid::step+0x4c".into())));
    for text in ["", "a.c", "a.c:", "a.c:0", ":3", "a.c:-1"] {
        assert_eq!(text.parse::<Position>(), Err(PositionError), "{text}");
    }
}

#[test]
fn a_position_finds_its_loop_or_suggests_one() {
    let mut sample = Sample::new();
    for at in ["one/util.c:10", "one/util.c:11", "two/util.c:10", "+0x40", "/usr/include/algo.h:7"] {
        sample.add_loop(MAIN, at, 20);
    }
    sample.last_loop().place.inlined_into.push(("main".into(), place("main.cpp:28").source.unwrap()));
    for (position, start) in [
        ("one/util.c:10", "one/util.c:10 in main: 10 iterations, 20.0% of the work"),
        ("./one/util.c:12", "one/util.c:11 in main"),
        ("main+0x40", "main+0x40: 10 iterations"),
        ("main.cpp:28", "algo.h:7 in main"),
        ("util.c:10", "util.c could be one/util.c or two/util.c"),
        ("one/util.c:20", "no loop ran at one/util.c:20; the nearest: one/util.c:10 and one/util.c:11"),
        ("til.c:10", "no loop ran in til.c"),
        ("main+0x4", "no loop ran at main+0x4"),
    ] {
        assert!(sample.explain(position).starts_with(start), "{position}: {}", sample.explain(position));
    }
}

#[test]
fn a_witness_is_underlined_in_the_source() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("scan.c");
    std::fs::write(&file, "for (i = 1; i < n; i++)\r\n\ta[i] = a[i - 1] + 1;\r\n").unwrap();
    let at = |line| format!("{}:{line}", file.display());
    let mut blocker = recurrence("a", &at(2), &at(2), Some(1));
    blocker.source.source.as_mut().unwrap().column = 7;
    blocker.sink.source.as_mut().unwrap().column = 10;
    let mut sample = Sample::new();
    sample.add_loop(MAIN, &at(1), 100);
    sample.block_last_loop(blocker);

    let text = sample.explain("scan.c:1");
    let marked = "
2 |     a[i] = a[i - 1] + 1;
  |     ^^^^   ^^^^^^^^ read here in the next iteration
  |     |
  |     written here
note: flow dependence;";
    assert_contains(&text, marked);
}

#[test]
fn colder_contexts_are_shown_on_request() {
    let mut sample = Sample::new();
    sample.add_loop(MAIN, "dot.c:3", 40);
    for (from, percent) in [("main.c:5", 30), ("main.c:6", 20), ("main.c:7", 10)] {
        let call = sample.call(MAIN, from, percent);
        sample.enter_last_loop(call, percent);
    }
    assert_contains(&sample.explain("dot.c:3"), "--all shows 2 colder contexts");
    let all = crate::explain(
        sample.profile(),
        &review(sample.profile()),
        &"dot.c:3".parse().unwrap(),
        &View { all: true, ..View::default() },
    );
    assert_contains(&all.unwrap(), "Context 4 of 4");
}

#[test]
fn each_context_shows_its_caller_and_domain() {
    let mut sample = Sample::new();
    let (cold, hot) = (sample.call(MAIN, "main.c:5", 10), sample.call(MAIN, "main.c:6", 90));
    sample.add_loop(cold, "dot.c:3", 10);
    sample.enter_last_loop(hot, 90);
    let text = sample.explain("dot.c:3");
    assert_contains(&text, "Context 1 of 2, 90.0% of the work, called from main.c:6");
    assert_contains(&text, "Context 2 of 2, 10.0% of the work, called from main.c:5");
    assert_contains(&text, "{ C4[i] : 0 <= i <= 9 }");
}
