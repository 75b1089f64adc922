//! Small functions, with what the reader must find in them.

use std::fs;
use std::rc::Rc;

use fold_profile::SourceLine;
use fold_source::{Files, Function, Loop, Sum, Uses};

fn read(name: &str, text: impl AsRef<[u8]>, line: u32) -> Option<Rc<Function>> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    fs::write(&path, text).unwrap();
    Files::default().function_at(&SourceLine { file: path.to_str().unwrap().to_owned(), line, column: 0 })
}

fn loop_at(name: &str, text: impl AsRef<[u8]>, line: u32) -> Loop {
    read(name, text, line).unwrap().path_to_loop(line, 0).unwrap().pop().unwrap().as_loop().unwrap().clone()
}

/// The loop that `code` starts with.
fn in_function(name: &str, code: &str) -> Loop {
    match name.ends_with("f90") {
        true => loop_at(name, format!("subroutine f(a, n)\nreal a(n), w(3)\n{code}\nend"), 3),
        false => loop_at(name, format!("void f(double *a, int n, double r) {{ int i; double t, w[3];\n{code}\n}}"), 2),
    }
}

/// Each written variable with `?` if it is exposed, `!` if it is killed and its operator, then `^` for a jump.
fn summary(uses: &Uses) -> String {
    let describe = |name: &String| {
        let operator = uses.accumulated.iter().find(|(it, _)| it == name).map(|(_, it)| format!(":{it:?}"));
        let [exposed, killed] =
            [(&uses.exposed, "?"), (&uses.killed, "!")].map(|(set, mark)| if set.contains(name) { mark } else { "" });
        format!("{name}{exposed}{killed}{}", operator.unwrap_or_default())
    };
    uses.written.iter().map(describe).chain(uses.jumps.then(|| "^".to_owned())).collect::<Vec<_>>().join(" ")
}

fn range(looped: &Loop) -> String {
    let sum = |it: &Sum| {
        it.terms.iter().fold(it.constant.to_string(), |text, (term, by)| format!("{text}{by:+}{}", term.text))
    };
    let step = |it: Option<i64>| it.map_or("?".to_owned(), |it| it.to_string());
    looped
        .range
        .as_ref()
        .map_or(String::new(), |it| format!("{} {} {} {}", it.counter, sum(&it.first), sum(&it.last), step(it.step)))
}

#[test]
fn follows_variables_in_c() {
    for (body, expected) in [
        ("t = a[i]; a[i] = t * t;", "t!"),
        ("if (a[i]) t = 1; a[i] = t;", "t?"),
        ("if (a[i]) t = 1; else t = 2; a[i] = t;", "t!"),
        ("if (a[i]) t = 1; else continue; a[i] = t;", "t"),
        ("for (j = 0; j < n; j++) t = j; a[i] = t;", "j! t?"),
        ("a[i] && (t = 1); a[i] = t;", "t?"),
        ("{ double t = 1; a[i] = t; } u = 2;", "u!"),
        ("s.x = 1; a[i] = s.x;", "s"),
        ("s.x = 1; a[i] = s.y;", "s?"),
        ("t += a[i]; t = a[0] + t - 1;", "t?!:Add"),
        ("t = 1 - t;", "t?!"),
        ("t += a[i]; t *= 2;", "t?!"),
        ("t += a[i]; a[i] = t;", "t?!"),
        ("if (a[i] > t) { t = a[i]; }", "t?:Max"),
        ("if (a[i] > t) { t = a[i]; k = i; }", "k t?"),
        ("t = t < a[i] ? t : a[i];", "t?!:Min"),
        ("g(&t);", "t?"),
        ("EXCHANGE(t, u);", "t? u?"),
        ("switch (n) { case 1: t = 1; break; default: t = 2; } a[i] = t;", "t!"),
        ("switch (n) { case 1: t = 1; break; } a[i] = t;", "t?"),
        ("if (n) goto on; t = 1; on: a[i] = t;", "t?"),
        ("if (n) return; t = 1;", "t ^"),
        ("static int calls; calls++;", "calls?!:Add"),
        ("\n#ifdef SET\nt = 1;\n#endif\na[i] = t;", "t?"),
        ("\n#if 0\nt = 1; {\n#else\nu = 1;\n#endif\n", "u!"),
        ("__asm__(\"\" : \"+r\"(t));", "t? ^"),
    ] {
        for name in ["a.c", "a.cpp"] {
            assert_eq!(
                summary(&in_function(name, &format!("for (i = 0; i < n; i++) {{ {body} }}")).iteration),
                expected,
                "{name}: {body}"
            );
        }
    }
}

#[test]
fn follows_references_and_lambdas_in_cpp() {
    for (body, expected) in [
        ("unknown(t);", "t?"),
        ("a[i] = std::max(t, a[i]) + v.size();", ""),
        ("v.push_back(1);", "v?"),
        ("double &alias = t; alias = 1;", "t?"),
        ("auto set = [&](double x) { t = x; return 1; }; set(2);", "t"),
    ] {
        assert_eq!(
            summary(&in_function("a.cpp", &format!("for (i = 0; i < n; i++) {{ {body} }}")).iteration),
            expected,
            "{body}"
        );
    }
}

#[test]
fn follows_variables_in_fortran() {
    for (body, expected) in [
        ("T = a(i); a(i) = t**2", "t!"),
        ("if (a(i).gt.1.e0.and.1.eq.i) t = 1\na(i) = t", "t?"),
        ("if (i > 1) then\nt = 1\nelse if (i < 0) then\nt = 2\nelse\nt = 3\nendif\na(i) = t", "t!"),
        ("select case (i)\ncase (1)\nt = 1\ncase default\nt = 2\nend select", "t!"),
        ("if (a(i) > t) then\nt = a(i)\nend if", "t?:Max"),
        ("t = t + &\n ! no code\n & a(i)", "t?!:Add"),
        ("w = [1., 2., t]\na(i) = sum(w(1:2))", "w!"),
        ("inner: do j = 1, n\nif (j > i) exit inner\nend do inner", "j!"),
        ("if (i > 2) exit", "^"),
        ("if (i > 2) goto 5\nt = 1\n5 a(i) = t", "t?"),
        ("call g(t, 2 * u)", "t?"),
        ("block\nreal :: t\nt = 1\nend block", ""),
        ("do10j = 1.5", "do10j!"),
    ] {
        assert_eq!(
            summary(&in_function("a.f90", &format!("do i = 1, n\n{body}\nend do")).iteration),
            expected,
            "{body}"
        );
    }
}

#[test]
fn gives_a_range_to_canonical_loops_only() {
    for (name, code, expected) in [
        ("a.c", "for (i = 1; i < _PB_N - 1; i++);", "i 1 -2+1_PB_N 1"),
        ("a.c", "for (long k = 2 * (n) - 1; 0 <= k; k -= 2);", "k -1+2n 0 -2"),
        ("a.c", "for (i = 0; i < n * m; i = i + n);", "i 0 -1+1(n * m) ?"),
        ("a.cpp", "for (size_t k = 0; k != v.size(); ++k);", "k 0 -1+1v.size() 1"),
        ("a.cpp", "for (auto k = l.begin(); k != l.end(); ++k);", ""),
        ("a.c", "for (i = 0; i < r; i++);", ""),
        ("a.c", "for (i = 0; i < n; i--);", ""),
        ("a.c", "for (i = 1; i < n; i *= 2);", ""),
        ("a.c", "for (i = 0; i < n; i++) n--;", ""),
        ("a.c", "for (i = 0; i < n; i++) i += 2;", ""),
        ("a.c", "for (i = 0; i < n; i++) if (a[i]) break;", ""),
        ("a.f90", "do i = n - 1, 2 * m, -1\nend do", "i -1+1n 0+2m -1"),
        ("a.f90", "do while (i < n)\nend do", ""),
    ] {
        assert_eq!(range(&in_function(name, code)), expected, "{code}");
    }
}

#[test]
fn spells_equal_references_alike() {
    let looped = in_function("a.c", "for (;;) p[ col[k+1] ].x += (*q)[i] [j] * s->y;");
    let found =
        looped.iteration.references.iter().map(|it| (&*it.text, &*it.array, it.member.as_deref(), it.is_written));
    let expected = [
        ("(*q)[i][j]", "q", None, false),
        ("s->y", "s", Some("y"), false),
        ("col[k + 1]", "col", None, false),
        ("p[col[k + 1]].x", "p", Some("x"), true),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn knows_what_is_read_after_a_loop() {
    for (before, after, expected) in [
        ("", "", false),
        ("", "g(t);", true),
        ("", "t = 0; g(t);", false),
        ("", "{ double t = 0; } g(t);", true),
        ("", "\n#ifdef RESET\nt = 0;\n#endif\ng(t);", true),
        ("while (n) { g(t);", "}", true),
        ("for (t = 1; t > 0;) {", "}", true),
        ("do { t = 0;", "} while (t);", true),
        ("while (n) {", "if (n) break; t = 0; } g(t);", true),
        ("double *p = &t;", "g(*p);", true),
        ("again: g(t);", "if (n) goto again;", true),
    ] {
        let text = format!("void f(int n) {{ double t; {before}\nfor (int i = 0; i < n; i++) t = i;\n{after} }}");
        let function = read("a.c", text, 2).unwrap();
        assert_eq!(function.is_live_after(&function.path_to_loop(2, 1).unwrap(), "t"), expected, "{before} {after}");
    }
}

#[test]
fn reads_old_and_foreign_spellings() {
    let plain = "\nfloat *f(a, n)\nfloat *a; {\n#ifdef OPEN\n#pragma omp parallel for /* c */ \\\n private(t)\n#endif\n\
        \tfor (i = 0; i < n; i++) // \u{e9}\n\t{\n\t\tt = g(\"\u{e9}\");\n\t}\n}\n";
    let latin_1 = plain.chars().map(|it| it as u8).collect();
    let variants = [
        plain.into(),
        plain.replace('\n', "\r\n").into(),
        format!("\u{feff}{plain}").into_bytes(),
        latin_1,
        plain.replace("float *f", "\nf").replacen('\n', " ", 1).into(),
    ];
    for text in variants {
        let looped = loop_at("a.c", text, 8);
        assert_eq!((looped.keyword, &*summary(&looped.iteration)), ((8, 2), "t!"));
        assert_eq!(looped.directive.unwrap().text, "#pragma omp parallel for private(t)");
    }
}

#[test]
fn reads_fixed_form() {
    let text = "      SUBROUTINE S(A, N)\n      DIMENSION A(N, N)\nC$OMP PARALLELDO\nC$OMP&PRIVATE(T)\n      DO 10 J = 1, N\n\
        C     NO CODE\n      DO 10 I = 1, N\n      T = A(I,\n     &  J)\n   10 A(I, J) = T\n      END\n";
    let looped = loop_at("a.f", text, 5);
    assert_eq!((&*summary(&looped.iteration), &*looped.iteration.references[0].text), ("i! t", "a(i, j)"));
    let directive = looped.directive.unwrap();
    assert!(directive.shares_work && directive.clauses.iter().any(|it| it.name == "private" && it.items == ["t"]));
}

#[test]
fn survives_bad_input() {
    let deep = |open: &str, close: &str| open.repeat(20_000) + "x" + &close.repeat(20_000);
    assert!(read("a.c", format!("void f() {{ x = {}; }}", deep("(", ")")), 1).is_none());
    assert!(read("a.f90", deep("do\n", "\nend do"), 1).is_none());
    assert!(read("a.f90", format!("x = {}\nend", deep("(", ")")), 1).unwrap().uses.is_obscure);
    assert!(read("a.rs", "fn f() {}", 1).is_none());
    for (name, whole) in
        [("a.c", include_str!("../../tests/openmp/races.c")), ("a.f90", include_str!("../../tests/openmp/clauses.f90"))]
    {
        for cut in (0..whole.len()).step_by(37) {
            let line = whole[..cut].lines().count() as u32;
            read(name, &whole[..cut], line);
            read(name, [&whole[..cut], whole.get(cut + 3..).unwrap_or_default()].concat(), line);
        }
    }
}
