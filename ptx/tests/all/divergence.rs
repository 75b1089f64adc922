//! What the analysis proves, and what it must not claim.

use fold_ptx::{Claim, Divergence, Module, Operand, Reason, Site, Verdict};

use crate::{body, kernel};

const ANY: Option<[u32; 3]> = None;
const ROW: Option<[u32; 3]> = Some([256, 1, 1]);
const TILE: Option<[u32; 3]> = Some([16, 16, 1]);
const WIDE: Option<[u32; 3]> = Some([32, 8, 1]);

/// `x` and `y` are the thread id, `u` and `a` are uniform, `r1` is the index in the grid, and `r2` is loaded by it.
const START: &str = "mov.u32 x, %tid.x; mov.u32 y, %tid.y; ld.param.u32 u, [n]; ld.param.u64 a, [data];
    mov.u32 r1, %ctaid.x; mov.u32 r2, %ntid.x; mad.lo.s32 r1, r1, r2, x;
    mad.wide.s32 a1, r1, 4, a; ld.global.u32 r2, [a1];";

const CALLEES: &str = "
    .func (.param .b32 out) next(.param .b32 in) { .reg .b32 v; ld.param.b32 v, [in]; add.s32 v, v, 1;
        st.param.b32 [out], v; ret; }
    .func (.reg .b32 out) sign(.reg .b32 in) { .reg .pred p; mov.b32 out, 0; setp.lt.s32 p, in, 9; @p ret;
        mov.b32 out, 1; ret; }
    .func (.reg .b32 out) forever(.reg .b32 in) { .reg .pred p; mov.b32 out, in; setp.lt.s32 p, in, 9; @p ret;
        call (out), forever, (%tid.x); ret; }
    .global .u64 table[1] = {sign};";

/// What is claimed of the last instruction's result.
fn last_claim(statements: &str, block: Option<[u32; 3]>) -> Claim {
    let module = kernel(&format!("{START} {statements}"), CALLEES);
    let instruction = body(&module, 0).instructions.len() - 1;
    let Operand::Register(register) = body(&module, 0).instructions[instruction].operands[0] else { panic!() };
    Divergence::of(&module, 0, block).value(Site { function: 0, instruction }, register)
}

#[track_caller]
fn check(cases: &[(Option<[u32; 3]>, &str, &str)]) {
    for (block, statements, expected) in cases {
        assert_eq!(last_claim(statements, *block).to_string(), *expected, "{statements} in {block:?}");
    }
}

#[test]
fn arithmetic_keeps_the_affine_form() {
    check(&[
        (ANY, "mov.b32 r, r1;", "tid.x + uniform"),
        (ANY, "mad.lo.s32 r, y, 16, x; shl.b32 r, r, 2; sub.s32 r, u, r;", "-4*tid.x - 64*tid.y + uniform"),
        (ANY, "mad.lo.s32 r, y, u, x;", "divergent"),
        (WIDE, "mad.lo.s32 r, y, u, x;", "tid.x + uniform"),
        (ANY, "sub.s32 r, r1, x;", "uniform"),
        (ANY, "mul.lo.s32 r, x, x;", "divergent"),
        (ROW, "mov.u32 r, %laneid;", "tid.x + uniform"),
        (ROW, "shl.b32 r, u, 8; or.b32 r, r, x;", "tid.x + uniform"),
        (ROW, "or.b32 r, u, x;", "divergent"),
    ]);
}

#[test]
fn widening_keeps_all_bits_only_without_wrap_around() {
    let bits = |statements, block| match last_claim(statements, block) {
        Claim::Affine { strides: [4, 0, 0], bits } => bits,
        other => panic!("{other}"),
    };
    assert_eq!(bits("mul.wide.u32 b, x, 4;", ANY), 64);
    assert_eq!(bits("mul.wide.s32 b, r1, 4;", ROW), 64);
    assert_eq!(bits("mul.wide.s32 b, r1, 4;", ANY), 32);
    assert_eq!(bits("add.s32 r, x, -1; mul.wide.s32 b, r, 4;", ANY), 64);
    assert_eq!(bits("add.s32 r, x, -1; mul.wide.u32 b, r, 4;", ANY), 32);
}

#[test]
fn the_shape_of_the_block_decides_what_a_warp_shares() {
    check(&[
        (ANY, "setp.eq.s32 p, y, u;", "divergent"),
        (TILE, "setp.eq.s32 p, y, u;", "divergent"),
        (WIDE, "setp.eq.s32 p, y, u;", "uniform"),
        (TILE, "shr.u32 r, y, 1;", "uniform"),
        (ROW, "shr.u32 r, r1, 5;", "uniform"),
        (ROW, "shr.u32 r, r1, 4;", "divergent"),
        (Some([48, 1, 1]), "shr.u32 r, r1, 5;", "divergent"),
        (ROW, "setp.lt.s32 p, x, 64;", "uniform"),
        (ROW, "setp.le.s32 p, x, 64;", "divergent"),
        (Some([48, 2, 1]), "setp.lt.s32 p, x, 32;", "divergent"),
        (ROW, "setp.lt.s32 p, r1, u;", "divergent"),
        (ROW, "shl.b32 r, u, 5; setp.lt.s32 p, r1, r;", "uniform"),
        (ROW, "and.b32 r, r1, 96;", "uniform"),
        (ANY, "add.s32 r, x, u; setp.eq.s32 p, r, r1;", "uniform"),
        (ANY, "add.s32 r, x, u; setp.lt.s32 p, r, r1;", "divergent"),
    ]);
}

#[test]
fn what_split_lanes_set_is_divergent_where_they_meet() {
    check(&[
        (ANY, "mov.b32 r, 1; setp.lt.s32 p, u, 9; @p bra L; mov.b32 r, 2; L: mov.b32 s, r;", "uniform"),
        (ANY, "mov.b32 r, 1; setp.lt.s32 p, x, 9; @p bra L; mov.b32 r, 2; L: mov.b32 s, r;", "divergent"),
        (ANY, "mov.b32 r, 1; setp.lt.s32 p, x, 9; @p bra L; mov.b32 s, 2; L: mov.b32 s, r;", "uniform"),
        (ANY, "mov.b32 r, 1; setp.lt.s32 p, x, 9; @p mov.b32 r, 2; mov.b32 s, r;", "divergent"),
        (ANY, "setp.lt.s32 p, x, 9; selp.b32 r, 1, 2, p;", "divergent"),
        (ANY, "mov.b32 r, 0; L: add.s32 r, r, 1; setp.lt.s32 p, r, x; @p bra L; mov.b32 s, r;", "divergent"),
        (
            ANY,
            "mov.b32 r, 0; L: setp.lt.s32 p, r, x; @p bra M; ret; M: add.s32 r, r, 1; setp.lt.s32 q, r, u; @q bra L; mov.b32 s, r;",
            "uniform",
        ),
        // The emulator would keep these lanes apart until they return, but a GPU need not.
        (ANY, "mov.b32 r, 1; setp.lt.s32 p, x, 9; @p bra L; @q ret; mov.b32 r, 2; L: mov.b32 s, r;", "divergent"),
        (ANY, "mov.b32 r, 0; L: @q ret; add.s32 r, r, 1; setp.lt.s32 p, r, x; @p bra L; mov.b32 s, r;", "divergent"),
    ]);
}

#[test]
fn a_lane_that_runs_alone_agrees_with_itself() {
    check(&[
        (ROW, "setp.ne.s32 p, x, 0; @p ret; mov.b32 r, r2;", "uniform"),
        (TILE, "setp.ne.s32 p, x, 0; @p ret; mov.b32 r, r2;", "divergent"),
        (ANY, "setp.ne.s32 p, x, 0; @p ret; mov.b32 r, r2;", "divergent"),
        (ROW, "setp.ne.s32 p, r1, u; @p ret; mov.b32 r, r2;", "uniform"),
        (ROW, "setp.eq.s32 p, r1, u; setp.gt.s32 q, r2, 0; and.pred p, p, q; @!p ret; mov.b32 r, r2;", "uniform"),
        (ROW, "setp.eq.s32 p, r1, u; setp.eq.s32 q, x, 0; or.pred p, p, q; @!p ret; mov.b32 r, r2;", "divergent"),
        (ROW, "setp.ne.s32 p, r1, u; @p bra L; mov.b32 r, 1; L: mov.b32 r, r2;", "divergent"),
        (Some([1, 1, 1]), "mov.b32 r, r2;", "uniform"),
    ]);
}

#[test]
fn memory_and_warp_instructions() {
    check(&[
        (ANY, "ld.global.u32 r, [a+4];", "uniform"),
        (ANY, "ld.u32 r, [a];", "uniform"),
        (ANY, ".local .b32 own; ld.local.u32 r, [own];", "divergent"),
        (ANY, ".local .b32 own; mov.u64 b, own; cvta.local.u64 b, b; ld.u32 r, [b];", "divergent"),
        (ANY, "atom.global.add.u32 r, [a], 1;", "divergent"),
        (ANY, "setp.lt.s32 p, r2, 0; vote.sync.ballot.b32 r, p, -1;", "uniform"),
        (ANY, "setp.lt.s32 p, r2, 0; vote.sync.ballot.b32 r, p, r2;", "divergent"),
        (ANY, "setp.lt.s32 p, r2, 0; bar.red.popc.u32 r, 0, p;", "uniform"),
        (ANY, "shfl.sync.idx.b32 r, r2, u, 31, -1;", "uniform"),
        (ANY, "shfl.sync.idx.b32 r, r2, u, 0x101f, -1;", "divergent"),
        (ANY, "shfl.sync.down.b32 r, r2, 1, 31, -1;", "divergent"),
        (ANY, "add.cc.u32 r, x, u; addc.u32 r, u, 0;", "divergent"),
        (ANY, "frobnicate.b32 r, u;", "divergent"),
    ]);
}

#[test]
fn each_call_has_its_own_result() {
    let next = |argument| {
        format!("{{ .param .b32 i, o; st.param.b32 [i], {argument}; call (o), next, (i); ld.param.b32 r, [o]; }}")
    };
    check(&[
        (ANY, &(next("r2") + &next("u")), "uniform"),
        (ANY, &(next("u") + &next("x")), "tid.x + uniform"),
        (ANY, "call (r), sign, (u); mov.b32 s, r;", "uniform"),
        (ANY, "call (r), sign, (x); mov.b32 s, r;", "divergent"),
        (ANY, "call (r), forever, (u); mov.b32 s, r;", "divergent"),
    ]);
}

fn verdicts(module: &Module) -> Vec<(usize, Verdict)> {
    let mut branches: Vec<_> = Divergence::of(module, 0, None).branches().collect();
    branches.sort();
    branches.into_iter().map(|(site, verdict)| (site.function, verdict)).collect()
}

#[test]
fn branches_come_with_their_reason() {
    let of = |statements: &str| verdicts(&kernel(&format!("{START} {statements}"), CALLEES));
    let divergent = Verdict::Divergent;
    assert_eq!(of("setp.lt.s32 p, r2, x; @p exit;"), [(0, divergent(Reason::Load))]);
    assert_eq!(
        of("T: .branchtargets L, M; brx.idx x, T; L: brx.idx u, T; M:"),
        [(0, divergent(Reason::ThreadId)), (0, Verdict::Uniform)]
    );
    assert_eq!(of("call (r), sign, (u);"), [(2, Verdict::Uniform)]);
    assert_eq!(of("call (r), sign, (u); call (r), sign, (x);"), [(2, divergent(Reason::ThreadId))]);
    assert_eq!(of("call (r), a, (u);"), [(0, Verdict::Uniform), (2, divergent(Reason::Call))]);
    let earlier = Reason::Paths(Site { function: 0, instruction: 10 });
    assert_eq!(
        of("setp.lt.s32 p, x, 9; @p bra L; mov.b32 u, 2; L: setp.eq.s32 q, u, 1; @q exit;")[1].1,
        divergent(earlier)
    );
}

#[test]
fn a_claim_is_tested_on_the_lanes_that_ran() {
    let values =
        std::array::from_fn(|lane| (lane as u64 % 16 * 4 + lane as u64 / 16 * 100 + 0xffff_fff0) & 0xffff_ffff);
    let holds = |claim: Claim, lanes| claim.holds(lanes, &values, 3, [16, 16, 1]);
    assert!(holds(Claim::Affine { strides: [4, 100, 0], bits: 32 }, u32::MAX));
    assert!(!holds(Claim::Affine { strides: [4, 100, 0], bits: 64 }, u32::MAX));
    assert!(holds(Claim::Affine { strides: [4, 0, 0], bits: 32 }, 0xffff));
    assert!(!holds(Claim::Affine { strides: [4, 0, 0], bits: 32 }, 0x1ffff));
    assert!(holds(Claim::Uniform, 4) && !holds(Claim::Uniform, 6));
}

#[test]
fn long_kernels_are_analysed_and_deep_ones_are_given_up() {
    let start = format!("{START} setp.lt.s32 p, x, u;");
    let guarded = |at| format!("@p bra L{at}; add.s32 r1, r1, 1; L{at}:");
    for long in ["@p ret;".repeat(20_000), (0..20_000).map(guarded).collect()] {
        assert_eq!(verdicts(&kernel(&format!("{start} {long}"), "")).len(), 20_000);
    }
    let deep = (0..65).fold(String::new(), |inner, at| format!("L{at}: add.s32 u, u, 1; {inner} @p bra L{at};"));
    let analysis = Divergence::of(&kernel(&format!("{start} {deep}"), ""), 0, None);
    assert_eq!(analysis.branch(Site { function: 0, instruction: 75 }), Verdict::Divergent(Reason::TooLarge));
}
