use fold_advisor::Review;

use super::*;

#[test]
fn nests_come_hottest_first_with_their_reasons() {
    let mut sample = Sample::new();
    sample.add_loop(MAIN, "main.c:30", 15);
    sample.last_loop().parallel.private = ["a", "b", "c", "d", "e"].map(String::from).into();
    let outer = sample.add_loop(MAIN, "main.c:10", 80);
    sample.block_last_loop(recurrence("u", "main.c:12", "grid.h:5", Some(2)));
    sample.block_last_loop(recurrence("v", "main.c:12", "main.c:12", None));
    sample.add_loop(outer, "main.c:14", 20);
    let sum =
        Reduction { variable: "s".into(), operator: Operator::Add, floating_point: true, place: place("main.c:15") };
    (sample.last_loop().parallel.verdict, sample.last_loop().parallel.reductions) = (Verdict::Reduction, vec![sum]);
    sample.add_loop(outer, "main.c:11", 60);
    (sample.last_loop().executions, sample.last_loop().iterations) = (10, 12_345);
    sample.add_loop(MAIN, "main.c:40", 0);

    let expected = "\
./app: 100 M instructions, 5 loops

 work  verdict    loop
80.0%  serial     main.c:10                               in main, 10 iterations
                  │ `u` is written at line 12 and read at grid.h:5, 2 iterations
                  │   later (recurrence), and 1 more
60.0%  parallel   ├ main.c:11                             10 × ~1,235 iterations
20.0%  reduction  └ main.c:14                                      10 iterations
                      sum into `s` at line 15; floating-point results may change
15.0%  parallel   main.c:30                               in main, 10 iterations
                    each iteration needs a private copy of `a`, `b`, `c` and 2
                      more

These verdicts hold for this run; other inputs may have other dependences.
1 more loop: fold report --all
One loop in depth: fold explain main.c:11
";
    let without_advice = Review { advice: Vec::new(), cautions: Vec::new(), ..review(sample.profile()) };
    let text = crate::text(sample.profile(), &without_advice, &View { width: 80, ..View::default() });
    assert_eq!(strip_str(&text).to_string(), expected);
    let all = sample.text(&View { all: true, ..View::default() });
    for part in ["main.c:40", "`v` is written at line 12 and read there in a later iteration", "`d` and `e`"] {
        assert_contains(&all, part);
    }
}

#[test]
fn colder_loops_make_way_until_the_text_fits() {
    let mut sample = Sample::new();
    for line in 1..=13 {
        sample.add_loop(MAIN, &format!("main.c:{line}"), line);
        sample.block_last_loop(recurrence("x", "main.c:1", "main.c:2", Some(1)));
    }
    for height in [13, 22, 40] {
        let text = sample.text(&View { height, ..View::default() });
        assert!(text.lines().count() <= height, "{text}");
        assert_eq!(text.matches("serial").count(), ((height - 7) / 2).min(13), "{text}");
        assert_contains(&text, "13.0%  serial     main.c:13");
    }
    assert_eq!(sample.text(&View { height: 0, ..View::default() }).matches("serial").count(), 3);
}

#[test]
fn a_loop_with_two_callers_appears_under_both() {
    let mut sample = Sample::new();
    let (one, other) = (sample.add_loop(MAIN, "main.c:10", 60), sample.add_loop(MAIN, "main.c:20", 40));
    sample.add_loop(one, "dot.c:3", 50);
    sample.enter_last_loop(other, 30);
    let text = sample.text(&View::default());
    assert_contains(&text, "50.0%  parallel   └ dot.c:3");
    assert_contains(&text, "30.0%  parallel   └ dot.c:3");
    assert_contains(&text, "as above");
}

#[test]
fn a_library_shows_its_first_loop_and_the_users_call() {
    let mut sample = Sample::new();
    let call = sample.call(MAIN, "main.cpp:28", 100);
    let first = sample.add_loop(call, "/usr/include/c++/12/stl_algo.h:1912", 100);
    let inner = sample.add_loop(first, "/usr/include/c++/12/stl_algo.h:1865", 90);
    sample.add_loop(inner, "main.cpp:5", 70);
    let text = sample.text(&View::default());
    assert_contains(&text, "stl_algo.h:1912  from main.cpp:28");
    assert_contains(&text, "70.0%  parallel   └ main.cpp:5");
    assert!(!text.contains("1865"), "{text}");
    assert_contains(&sample.text(&View { all: true, ..View::default() }), "stl_algo.h:1865");
}

#[test]
fn a_loop_that_does_not_repeat_is_shown_only_with_its_source() {
    for (at, is_shown) in [("main.c:3", true), ("+0x30", false)] {
        let mut sample = Sample::new();
        let outer = sample.add_loop(MAIN, at, 100);
        let item = sample.last_loop();
        (item.iterations, item.parallel.verdict) = (1, Verdict::Unknown);
        item.parallel.doubts.push(Doubt::TooFewIterations);
        sample.add_loop(outer, "+0x40", 99);
        let text = sample.text(&View::default());
        assert_eq!(text.contains("never ran two iterations"), is_shown, "{text}");
        assert_eq!(text.matches("-g").count(), 1, "{text}");
    }
}

#[test]
fn work_outside_loops_is_located() {
    let mut sample = Sample::new();
    sample.context(MAIN, ContextKind::Recursion { function: "fib".into() }, 97);
    assert_contains(&sample.text(&View::default()), "100% of the work is in no loop: 97.0% in the recursion of fib\n");
}

#[test]
fn files_with_one_name_are_told_apart() {
    let mut sample = Sample::new();
    sample.add_loop(MAIN, "solver/util.c:3", 50);
    sample.add_loop(MAIN, "io/util.c:3", 50);
    let text = sample.text(&View::default());
    assert_contains(&text, " solver/util.c:3");
    assert_contains(&text, " io/util.c:3");
}

#[test]
fn names_cannot_drive_the_terminal() {
    let mut sample = Sample::new();
    sample.add_loop(MAIN, "a\x07.c:3", 100);
    sample.last_loop().place.function = "f\x07".into();
    sample.block_last_loop(recurrence("x\x07", "a\x07.c:4", "b\x07.c:4", None));
    (sample.0.run.command, sample.0.run.notes) = (vec!["\x07".into()], vec!["\x07".into()]);
    let (profile, view) = (sample.profile(), View::default());
    let explained = crate::explain(profile, &review(profile), &"a\x07.c:3".parse().unwrap(), &view).unwrap();
    assert!(!(crate::text(profile, &review(profile), &view) + &explained).contains('\x07'));
}
