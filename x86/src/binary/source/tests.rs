//! Source text with its loops marked in it.
//!
//! `«` stands before a loop's keyword and `»` after its last character. `¦` follows the end of its header and `¬`
//! precedes its trailer. Each test removes the marks, scans the rest and expects to get the same marks back.

use super::{MAX_NESTING, Scanner, SourceLoop, c, fortran, rust, scan};

fn unmarked(marked: &str) -> String {
    marked.replace(['«', '»', '¦', '¬'], "")
}

fn loops(scanner: Scanner, marked: &str) -> Vec<SourceLoop> {
    scan(scanner, unmarked(marked).as_bytes()).unwrap()
}

fn check(scanner: Scanner, cases: &[&str]) {
    for marked in cases {
        let found = loops(scanner, marked);
        let plain = unmarked(marked);
        let mut text = Vec::new();
        for (line, bytes) in (1..).zip(plain.as_bytes().split_inclusive(|&byte| byte == b'\n')) {
            for (column, &byte) in (1..).zip(bytes) {
                let marks = |mark: &str, place: fn(&SourceLoop) -> Option<(u32, u32)>| {
                    mark.repeat(found.iter().filter(|found| place(found) == Some((line, column))).count()).into_bytes()
                };
                text.extend(marks("«", |found| Some(found.start)));
                text.extend(marks("¬", |found| found.trailer));
                text.push(byte);
                text.extend(marks("¦", |found| Some(found.header_end)));
                text.extend(marks("»", |found| Some(found.end)));
            }
        }
        assert_eq!(String::from_utf8_lossy(&text), *marked);
        for variant in [plain.replace('\n', "\r\n"), plain.replace('\n', "\r"), format!("\u{feff}{plain}")] {
            assert_eq!(scan(scanner, variant.as_bytes()).unwrap(), found, "{variant:?}");
        }
        for length in 0..plain.len() {
            scan(scanner, &plain.as_bytes()[..length]);
        }
    }
}

fn check_counters(scanner: Scanner, cases: &[(&str, Option<&str>)]) {
    for (text, counter) in cases {
        assert_eq!(loops(scanner, text)[0].counter.as_deref(), *counter, "{text}");
    }
}

#[test]
fn c_bodies() {
    check(
        c::loops,
        &[
            "«for (i = 0; i < n; i++)¦ { a[i] = f(i); }» done();",
            "«for (;;)¦\n\t«while (a)¦\n\t\tb();»»\nc();",
            "«while (*p++)¦;» x;",
            "«d¦o { x(); } ¬while (a);» «while (b)¦ y();»",
            "«d¦o «d¦o x(); ¬while (a);» ¬while (b);»",
            "«d¦o «while (a)¦ x();» ¬while (b);»",
            "do { «for (;;)¦ x();» } while (0);",
            "«for (;;)¦ if (a) x(); else if (b) { y(); } else z();» w();",
            "if (a) «for (;;)¦ if (b) x(); else y();» else z();",
            "if (a) «for (;;)¦ x();» else z();",
            "«for (;;)¦ again: switch (a) case 1: default: { x(); }» y();",
            "«for (;;)¦ [[likely]] if constexpr (a) x(); else y();» z();",
            "«for (;;)¦ try { x(); } catch (A) { } catch (...) { }» y();",
            "«for (auto v : {1, 2})¦ std::run([&] { «for (;;)¦ x();» }, T{1});» y();",
            "«for (;;)¦ EACH(item) { x(); }» y();",
            "«for (;;)¦ UNROLL _Pragma(\"ivdep\") «for (;;)¦ { x(); }»» y();",
            "{ «for (;;)¦ STEP(x)» } y();",
        ],
    );
}

#[test]
fn c_text_that_is_not_code() {
    check(
        c::loops,
        &[
            "/* for (;;) { */ // while (é) \\\n for (;;);\n«for (;;)¦ { s = \"}\\\" for (;;)\"; c = '}'; d = '\\''; }»",
            "«for (n = 1'000; n; n--)¦ s = R\"x(\n)\" ; })x\";» before(format);",
            "#define EACH for (;;) { /*\n*/ \\\n while (1) {\n«for (;;)¦\n#pragma omp simd\n«for (;;)¦ x();»»",
            "#error can't\n«for (;;)¦ x('a');»",
        ],
    );
}

#[test]
fn c_conditionals() {
    check(
        c::loops,
        &[
            "#if A\n«for (;;)¦ x();»\n#else\n«for (;;)¦ y();»\n#endif",
            "#ifdef A\n«for (;a;)¦ {\n#elif B\nfor (;b;) {\n#else\nfor (;;) {\n#endif\nx(); }» y();",
            "#ifdef A\n«for (;a;)¦\n#else\nfor (;b;)\n#endif\n{ x(); }»",
            "#if 0 /* old */\nfor (;a;) { isn't\n# else\n«for (;b;)¦ {\n#endif\nx(); }»",
            "«for (;;)¦ {\n#if A\nif (a) {\n#endif\nx();\n#if A\n}\n#endif\n}»",
        ],
    );
}

#[test]
fn c_counters() {
    check_counters(
        c::loops,
        &[
            ("for (int i = 0; i < n; ++i);", Some("i")),
            ("for (; k; k >>= 1);", Some("k")),
            ("for (p = head; p; p = p->next);", Some("p")),
            ("for (; more(j); s += a[j], j--);", Some("j")),
            ("for (const std::string &name : names);", Some("name")),
            ("for (; s->i < n; s->i++);", None),
            ("for (;;);", None),
            ("while (i++);", None),
        ],
    );
}

#[test]
fn rust_loops() {
    check(
        rust::loops,
        &[
            "'outer: «for i in 0.. {¦ «loop {¦ break 'outer; }» }»",
            "impl<'a> X for Y<'a> where F: for<'b> Fn(&'b u8) { fn f() { «while a < b {¦}» } } impl Z for W {}",
            "«while let Item { key: 0..=9 } = match next() { _ => x } {¦ y() }»",
            "«for Point { x, y } in if a { b } else if c { d } else { e } {¦}»",
            "«while { step(); more() } {¦}» «while a && unsafe { b() } {¦}»",
            "/* /* */ loop {} */ «loop {¦ f('}', '\\'', b'{', 'é', r#\"\" }\"#, \"\n}\", r#loop); // }\n}»",
        ],
    );
    check_counters(rust::loops, &[("for (mut i, x) in v {}", Some("i")), ("for _ in v {}", None)]);
}

#[test]
fn fortran_free_form() {
    check(
        fortran::free_form_loops,
        &[
            "«do i = 1, n¦ ! do j = 1, 2\n  «DO WHILE (a(i) == 'end do')¦\n  ¬ENDDO»\n¬end do»",
            "rows: «do i = 1, &\n ! note\n  & n¦\n ¬end do rows»",
            "«do¦; «do concurrent (i = 1:n, j = 1:m) local(t)¦; ¬end do»; ¬end do»",
            "«do 10, i = 1, n¦\n«do 10 j = 1, n¦\n10 ¬¬continue»»",
            "do = 1\ndot = [1, 2]\ndone = f(a, b)\ndouble precision :: a = 1, b\nenddo = 2\ndowhile(1) = 2",
            "«do i = 1, n¦\nprint *, 'it''s &\n&; end do'\n¬end do»",
            "#ifdef A\n«do i = 1, n¦\n#else\ndo i = 2, n\n#endif\n¬end do»",
        ],
    );
    check_counters(
        fortran::free_form_loops,
        &[("DO Row = 1, 2\nend do", Some("row")), ("do concurrent (integer :: k = 1:2)\nend do", Some("k"))],
    );
}

#[test]
fn fortran_fixed_form() {
    check(
        fortran::fixed_form_loops,
        &[
            "C     DO 5 I = 1, 2\n      «DO 10 I = 1,\n* note\n     &  N¦\n      «DO10J=1,N¦\n   10 A(I,J) =\n     1 0»»",
            "      DO 10 I = 1.5\n     0«D O 20 K = 1, 2¦\n20    ¬CONTINUE»",
            "\t«do 30 i = 1,\n\t1 n¦\n30\t¬end do»",
            &format!("{:74}SUB00010\n{:74}SUB00020", "      «DO 10 I = 1, N¦", "   10 ¬CONTINUE»"),
        ],
    );
}

#[test]
fn parents_are_the_enclosing_loops() {
    let found = loops(c::loops, "for (;;) { for (;;) for (;;); for (;;); } for (;;);");
    assert_eq!(found.iter().map(|found| found.parent).collect::<Vec<_>>(), [None, Some(0), Some(1), Some(0), None]);
}

#[test]
fn nesting_is_limited_but_chains_are_not() {
    let nest = |depth| format!("{}{}", "for (;;) {".repeat(depth), "}".repeat(depth));
    assert_eq!(loops(c::loops, &nest(MAX_NESTING)).len(), MAX_NESTING);
    for text in [nest(MAX_NESTING + 1), "for (;;) ".repeat(100_000), "do ".repeat(100_000), "#if A\n".repeat(1000)] {
        assert_eq!(scan(c::loops, text.as_bytes()), None);
    }
    assert_eq!(loops(c::loops, &format!("for (;;) {} y();", "if (a) x(); else ".repeat(10_000))).len(), 1);
}

#[test]
fn directives_belong_to_the_loop_after_them() {
    let directive = |scanner, text: &str| {
        loops(scanner, text).remove(0).directive.map(|it| format!("{} {}", it.line, it.collapsed.join(" ")))
    };
    let nest = "for (i = 0;; i++) for (j = 0;; j++) for (k = 0;; k++);";
    for (before, expected) in [
        ("f();\n#pragma omp parallel for\n", Some("2 ")),
        ("#if A\n # pragma omp for \\\n collapse( 2 )\n#endif\n// note\n\n", Some("2 i j")),
        ("#pragma omp parallel\n{\n", None),
        ("#pragma omp barrier\nf(); ", None),
        ("#pragma unroll\n", None),
    ] {
        assert_eq!(directive(c::loops, &format!("{before}{nest}")).as_deref(), expected, "{before}");
    }
    let fortran = "!$omp end do\n!$OMP do &\n!$omp collapse(2)\ndo i = 1, n\ndo j = 1, n\nend do\nend do";
    assert_eq!(directive(fortran::free_form_loops, fortran).as_deref(), Some("2 i j"));
}
