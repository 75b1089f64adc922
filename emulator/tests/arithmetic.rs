//! Single instructions against values worked out from the PTX manual.

use crate::support::{apply, evaluate};

const ALL: u64 = u32::MAX as u64;

fn single(value: f32) -> u64 {
    value.to_bits().into()
}

#[track_caller]
fn check(bits: u32, cases: &[(&str, &[u64], u64)]) {
    for &(instruction, sources, expected) in cases {
        let inputs = [0, 1, 2].map(|index| sources.get(index).copied().unwrap_or(0));
        assert_eq!(
            apply(instruction, bits, &vec![bits; sources.len()], &[inputs]),
            [expected],
            "{instruction} {sources:x?}"
        );
    }
}

#[test]
fn integers() {
    check(
        32,
        &[
            ("add.sat.s32", &[0x7fff_fff0, 0x20], 0x7fff_ffff),
            ("sub.sat.s32", &[0x8000_0000, 1], 0x8000_0000),
            ("mul.hi.s32", &[ALL, 2], ALL),
            ("mul.hi.u32", &[ALL, 2], 1),
            ("mad.hi.u32", &[ALL, 4, 5], 8),
            ("mul24.lo.s32", &[0x1ff_ffff, 3], ALL - 2),
            ("mul24.hi.u32", &[0xff_ffff, 0x10_0000], 0xfff_fff0),
            ("sad.s32", &[ALL, 4, 10], 15),
            ("div.s32", &[0x8000_0000, ALL], 0x8000_0000),
            ("div.u32", &[7, 0], ALL),
            ("rem.s32", &[ALL - 6, 4], ALL - 2),
            ("abs.s32", &[ALL], 1),
            ("min.u32", &[ALL, 1], 1),
            ("min.relu.s32", &[ALL, 1], 0),
            ("max.s16x2", &[0xffff_0005, 0x0001_0002], 0x0001_0005),
            ("dp4a.s32.u32", &[0x01ff_0203, 0x0102_03ff, 1000], 1000 + 1 - 2 + 6 + 765),
            ("dp2a.hi.u32.u32", &[0x0002_0003, 0x0405_0607, 0], 23),
        ],
    );
    check(64, &[("mul.hi.u64", &[u64::MAX, u64::MAX], u64::MAX - 1), ("mul.hi.s64", &[u64::MAX, 5], u64::MAX)]);
    check(16, &[("div.s16", &[0xfff8, 2], 0xfffc), ("max.u16", &[0xfff8, 2], 0xfff8)]);
}

#[test]
fn bits() {
    check(
        32,
        &[
            ("shl.b32", &[1, 32], 0),
            ("shr.s32", &[0x8000_0000, 99], ALL),
            ("shr.b32", &[0x8000_0000, 31], 1),
            ("shf.l.wrap.b32", &[0x8000_0000, 1, 33], 3),
            ("shf.r.clamp.b32", &[5, 6, 40], 6),
            ("bfe.s32", &[0xf0, 4, 4], ALL),
            ("bfe.s32", &[0x8000_0000, 40, 4], ALL),
            ("bfe.u32", &[0xabcd, 4, 8], 0xbc),
            ("bfe.u32", &[0xabcd, 4, 0], 0),
            ("bfind.u32", &[0], ALL),
            ("bfind.s32", &[ALL - 8], 3),
            ("bfind.shiftamt.u32", &[1], 31),
            ("bmsk.clamp.b32", &[30, 40], 0xc000_0000),
            ("bmsk.wrap.b32", &[33, 2], 6),
            ("szext.wrap.s32", &[0x1f, 4], ALL),
            ("fns.b32", &[0b1011_0000, 0, 3], 7),
            ("fns.b32", &[0b1011_0000, 6, ALL], 5),
            ("prmt.b32", &[0x4433_2211, 0x8877_6655, 0xf540], 0xff66_5511),
            ("prmt.b32.b4e", &[0x4433_2211, 0x8877_6655, 1], 0x7788_1122),
            ("brev.b32", &[6], 0x6000_0000),
            ("clz.b32", &[0], 32),
            ("cnot.b32", &[0], 1),
        ],
    );
    assert_eq!(evaluate("bfi.b64 %z, %a, %c, 60, 8", &[[0xa5, 1, 0]]), [0x5000_0000_0000_0001]);
    let majority = "cvt.u32.u64 %r1, %a; lop3.b32 %r0, %r1, 0xc, 0xa, 0xe8; cvt.u64.u32 %z, %r0";
    assert_eq!(evaluate(majority, &[[0x5, 0, 0]]), [0xc]);
}

#[test]
fn carries_chain() {
    let add = "add.cc.u64 %a, %a, %c; addc.u64 %z, %e, 0";
    assert_eq!(evaluate(add, &[[u64::MAX, 1, 7], [5, 1, 7]]), [8, 7]);
    let subtract = "sub.cc.u64 %a, %a, %c; subc.u64 %z, %e, 0";
    assert_eq!(evaluate(subtract, &[[0, 1, 7], [5, 1, 7]]), [6, 7]);
    assert_eq!(evaluate("sub.cc.u64 %a, %a, %c; addc.u64 %z, 0, 0", &[[0, 1, 0], [1, 1, 0]]), [0, 1]);
    let multiply = "mad.lo.cc.u64 %d0, %a, %c, %e; madc.hi.u64 %z, %a, %c, 0";
    assert_eq!(evaluate(multiply, &[[u64::MAX, 2, 2], [u64::MAX, 2, 1]]), [2, 1]);
}

#[test]
fn floats() {
    let (nan, tiny) = (0x7fff_ffff, 1);
    check(
        32,
        &[
            ("sub.f32", &[single(f32::INFINITY), single(f32::INFINITY)], nan),
            ("add.ftz.f32", &[tiny, tiny], 0),
            ("add.f32", &[tiny, tiny], 2),
            ("add.sat.f32", &[single(0.75), single(0.75)], single(1.0)),
            ("add.rm.f32", &[single(1.0), single(-1.0)], single(-0.0)),
            ("min.f32", &[nan, single(2.0)], single(2.0)),
            ("min.NaN.f32", &[nan, single(2.0)], nan),
            ("min.f32", &[single(0.0), single(-0.0)], single(-0.0)),
            ("max.xorsign.abs.f32", &[single(-3.0), single(2.0)], single(-3.0)),
            ("copysign.f32", &[single(-1.0), single(2.0)], single(-2.0)),
            ("ex2.approx.ftz.f32", &[single(-140.0)], 0),
            ("rsqrt.approx.f32", &[single(4.0)], single(0.5)),
            ("cvt.rni.f32.f32", &[single(2.5)], single(2.0)),
            ("cvt.rmi.s32.f32", &[single(-2.5)], ALL - 2),
            ("cvt.rzi.u32.f32", &[single(-2.5)], 0),
            ("cvt.rzi.s32.f32", &[nan], 0),
            ("cvt.rzi.s8.f32", &[single(-300.0)], ALL - 127),
            ("cvt.sat.u8.s32", &[300], 255),
            ("cvt.s32.s8", &[0x180], ALL - 127),
            ("cvt.rna.tf32.f32", &[0x3f80_1000], 0x3f80_2000),
            ("cvt.rn.f16x2.f32", &[single(1.0), single(-2.0)], 0x3c00_c000),
            ("cvt.rn.relu.satfinite.f16x2.f32", &[single(1e9), single(-2.0)], 0x7bff_0000),
            ("fma.rn.f16x2", &[0x4000_3c00, 0x4000_4000, 0x3c00_3c00], 0x4500_4200),
            ("mul.bf16x2", &[0x4000_3f80, 0x4040_c000], 0x40c0_c000),
            ("set.ltu.f32.f32", &[nan, 0], single(1.0)),
            ("set.lt.u32.f32", &[nan, 0], 0),
            ("set.gt.f16x2.f16x2", &[0x4000_0000, 0x3c00_3c00], 0x3c00_0000),
            ("set.hs.u32.u32", &[ALL, 1], ALL),
            ("slct.u32.f32", &[1, 2, single(-0.0)], 1),
        ],
    );
    check(
        64,
        &[("cvt.rzi.s64.f64", &[f64::NAN.to_bits()], 1 << 63), ("cvt.rz.f64.u64", &[u64::MAX], 0x43ef_ffff_ffff_ffff)],
    );
}

#[test]
fn a_comparison_can_give_two_predicates() {
    let text =
        "setp.ne.u64 %p0, %e, 0; setp.lt.and.s64 %p0|%p1, %a, %c, !%p0; selp.u64 %z, 1, 0, %p0; @%p1 add.u64 %z, %z, 2";
    assert_eq!(evaluate(text, &[[1, 2, 0], [2, 1, 0], [1, 2, 1]]), [1, 2, 0]);
}

#[test]
fn vectors_pack_and_unpack() {
    let text =
        "mov.b64 {%h0, %h1, %h2, %h3}, %a; mov.b32 %r0, {%h3, %h0}; mov.b64 {%r1, _}, %c; mov.b64 %z, {%r0, %r1}";
    assert_eq!(evaluate(text, &[[0x4444_3333_2222_1111, 0x6666_6666_5555_5555, 0]]), [0x5555_5555_1111_4444]);
}

/// [`apply`] compares the two.
#[test]
fn vector_code_agrees_with_scalar_code() {
    let mut random = fastrand::Rng::with_seed(7);
    let edges =
        [0, 1, 31, 32, ALL, 1 << 31, single(0.5), single(-2.5), single(3e9), 0x7f80_0000, 0x7fc0_0001, 0x0080_0000];
    let mut value = || if random.bool() { random.u64(..) } else { edges[random.usize(..edges.len())] };
    let inputs: Vec<_> = (0..500).map(|_| [value(), value(), value()]).collect();
    let groups = [
        (1, "neg.f32 abs.ftz.f32 rcp.rn.f32 sqrt.rn.ftz.f32 rsqrt.approx.f32 ex2.approx.ftz.f32 cvt.sat.f32.f32"),
        (1, "cvt.rn.f32.s32 cvt.rn.f32.u32 cvt.rzi.s32.f32 cvt.rni.s32.f32 cvt.rpi.f32.f32 popc.b32"),
        (2, "add.f32 add.ftz.f32 sub.f32 mul.f32 div.rn.f32 min.f32 max.ftz.f32 shr.s32 rem.s32"),
        (3, "fma.rn.f32 fma.rn.ftz.f32 fma.rm.f32 prmt.b32 shf.l.clamp.b32"),
    ];
    for (sources, instructions) in groups {
        for instruction in instructions.split(' ') {
            let results = apply(instruction, 32, &vec![32; sources], &inputs);
            assert!(results.iter().any(|&result| result != results[0]), "{instruction}");
        }
    }
}
