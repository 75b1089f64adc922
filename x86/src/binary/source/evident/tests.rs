//! Loop bodies, each with what its text must show.

use super::super::{Scanner, c, fortran, scan};
use crate::binary::{EvidentKind, SourceLoop};

fn outermost(scanner: Scanner, text: &str) -> SourceLoop {
    scan(scanner, text.as_bytes()).unwrap().remove(0)
}

fn in_c(body: &str) -> SourceLoop {
    outermost(c::loops, &format!("for (i = 0; i < n; i++) {{ {body} }}"))
}

fn claims(found: &SourceLoop) -> String {
    let claim = |it: &crate::binary::Evident| match it.kind {
        EvidentKind::Reduction(operator) => format!("{} {operator:?}", it.variable),
        EvidentKind::Carried { kind, distance } => format!("{} {kind:?} {distance}", it.variable),
        EvidentKind::Likely => format!("{}?", it.variable),
    };
    found.evident.iter().map(claim).collect::<Vec<_>>().join(", ")
}

fn check(cases: &[(&str, &str)]) {
    let found: Vec<_> = cases.iter().map(|&(body, _)| (body, claims(&in_c(body)))).collect();
    let wrong: Vec<_> = found.iter().zip(cases).filter(|(found, case)| found.1 != case.1).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn scalars_that_every_iteration_sets() {
    check(&[
        ("a[i] = t; t = -t;", "t Flow 1"),
        ("s += a[i];", "s Add"),
        ("p = p * a[i];", "p Multiply"),
        ("s += a[i]; b[i] = s;", "s Flow 1"),
        ("t = a[i]; b[i] = t * t;", ""),
        ("int t = a[i]; t += 2; b[i] = t;", ""),
        ("b[k] = a[i]; k += 2;", ""),
        ("p = q[i]; b[i] = p->x; p->x = 0;", ""),
        ("if (a[i]) continue; b[i] = c[i]; s += a[i];", ""),
        ("for (j = 0; j < i; j++) b[k++] = j;", "k Flow 1"),
    ]);
}

#[test]
fn scalars_that_some_iterations_set() {
    check(&[
        ("b[i] = t; if (a[i]) t = i;", "t?"),
        ("if (a[i]) t = i; b[i] = t;", "t?"),
        ("if (i & 1) b[i] = t; else t = a[i];", "t?"),
        ("if (a[i]) { f = 0; } else if (!f) { f = 1; g(); }", "f?"),
        ("if (i & 1) s += a[i]; else s *= a[i];", "s?"),
        ("if (a[i]) t = 1; else t = 2; b[i] = t;", ""),
        ("if (a[i]) { t = a[i]; b[i] = t; } else { t = 2; c[i] = t; }", ""),
        ("if (a[i]) t = i; if (a[i]) b[i] = t;", ""),
        ("if (a[i] > m) m = a[i];", ""),
    ]);
}

#[test]
fn array_elements() {
    check(&[
        ("a[i + 1] = a[i];", "a Flow 1"),
        ("a[i] = a[i + 2];", "a Anti 2"),
        ("a[i] = x; a[i + 3] = y;", "a Output 3"),
        ("a[i][j] = a[i - 1][j];", "a Flow 1"),
        ("a[k] += b[i];", "a Add"),
        ("a[i / 2] = b[i];", "a?"),
        ("if (c[i]) a[0] = i; b[i] = a[0];", "a?"),
        ("for (j = 0; j < m; j++) a[i][j] = a[i - 1][j];", "a?"),
        ("a[i] = a[i] + 1;", ""),
        ("a[2 * i] = a[2 * i + 1];", ""),
        ("a[i] = a[i + 9];", ""),
        ("a[i] = a[i + k];", ""),
        ("if (c[i]) a[i + 1] = a[i];", ""),
    ]);
}

#[test]
fn distances_follow_the_step() {
    for (step, expected) in [("i--", "a Anti 2"), ("i += 2", "a Flow 1"), ("i += 3", ""), ("i += k", "")] {
        assert_eq!(claims(&outermost(c::loops, &format!("for (; i; {step}) a[i + 2] = a[i];"))), expected, "{step}");
    }
}

#[test]
fn a_claim_has_the_lines_of_both_statements() {
    let found = &in_c("\nb[i] = t;\nt = a[i];").evident[0];
    assert_eq!((found.source_line, found.sink_line), (3, 2));
}

#[test]
fn fortran_bodies() {
    for (body, expected) in [
        ("a(i + 1) = a(i)", "a Flow 1"),
        ("s = s + a(i)", "s Add"),
        ("call f(t)\nb(i) = t\nt = 0", ""),
        ("if (a(i) == 0) then\nt = 0\nelse\nb(i) = t\nt = 1\nend if", "t?"),
        ("if (a(i) == 0) then\nt = 0\nelse\nt = 1\nend if\nb(i) = t", ""),
    ] {
        let found = outermost(fortran::free_form_loops, &format!("do i = 1, n\n{body}\nend do"));
        assert_eq!(claims(&found), expected, "{body}");
    }
}

#[test]
fn temporaries_are_set_before_any_use() {
    let found = in_c("t = a[i]; b[i] = u + t; u = 1; if (t) v = 1; w = 2; f(&w); x = x + 1; y = y * y + 1;");
    assert_eq!(found.temporaries, ["t"]);
    assert_eq!(in_c("t = i ? (u = 1) : 2; if (t) { v = t ? 1 : 2; }").temporaries, ["t"]);
}

#[test]
fn unset_variables_are_declared_without_a_value() {
    for (before, is_unset) in [
        ("int best;", true),
        ("unsigned k, best, j = 0; f();", true),
        ("int best = 0;", false),
        ("int best; best = last;", false),
        ("int best; f(a, best, b);", false),
        ("static int best;", false),
        ("int j = best;", false),
        ("", false),
    ] {
        let found = outermost(c::loops, &format!("{{ {before} for (k = 0; k < n; k++) if (a[k]) best = k; }}"));
        assert_eq!(found.unset == ["best"], is_unset, "{before}");
    }
}
