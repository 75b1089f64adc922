//! Mistakes of kernels, each with the block and thread that made it.

use crate::support::Kernel;

fn fault(body: &str) -> String {
    Kernel::new(2, 64, body).run().fault()
}

#[test]
fn wild_accesses_end_the_launch() {
    assert_eq!(
        fault("st.global.u32 [%own+16], 1;"),
        "1/60 writes 4 bytes out of bounds, at offset 512 in an allocation of 512 bytes"
    );
    assert_eq!(fault("ld.global.u32 %r0, [8];"), "0/0 reads 4 bytes out of bounds, at 0x8, through a null pointer");
    assert_eq!(fault("ld.global.u64 %d0, [%own];").split(" at ").next(), Some("0/1 accesses 8 bytes"));
    assert_eq!(
        fault(".shared .u32 words[40]; mov.u32 %r0, words; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [%r0], 1;"),
        "0/40 writes 4 bytes out of bounds, at offset 160 in the block's 160 bytes of shared memory"
    );
    assert_eq!(
        fault(".local .u32 word; ld.local.u32 %r0, [word+64];"),
        "0/0 reads 4 bytes out of bounds, at offset 64 in the thread's local memory"
    );
}

#[test]
fn a_read_just_outside_is_reported_once_and_gives_zero() {
    let run = Kernel {
        data: vec![9; 64],
        ..Kernel::new(1, 64, "ld.global.u32 %r0, [%own+-8]; bar.sync 0; st.global.u32 [%own], %r0;")
    }
    .run();
    let strays: Vec<_> = run.outcome.strays.iter().map(|it| it.cause.to_string()).collect();
    assert_eq!(strays, ["reads 4 bytes out of bounds, at offset -8 in an allocation of 256 bytes"]);
    assert_eq!((run.outcome.fault, &run.data[..4]), (None, &[0, 0, 9, 9][..]));
}

#[test]
fn barriers_that_cannot_complete_are_named() {
    let start = "waits at a barrier that can never complete";
    assert_eq!(
        fault("bar.sync 1, 96;"),
        format!("0/0 {start}: 2 of 3 warps have reached barrier 1, and no other is left")
    );
    assert_eq!(
        fault("shr.u32 %r0, %t, 5; bar.sync %r0;"),
        format!("0/0 {start}: 1 of 2 warps have reached barrier 0, and the others wait at another barrier")
    );
}

#[test]
fn a_wait_for_nothing_is_named() {
    let body = "setp.lt.u32 %p0, %i, 70; @%p0 ret; WAIT: ld.volatile.global.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;";
    assert_eq!(fault(body), "1/6 loops for ever, since nothing that it reads will change");
    assert_eq!(
        fault("setp.eq.u32 %p0, %i, 3; AGAIN: @%p0 bra AGAIN;"),
        "0/3 loops for ever, since nothing that it reads will change"
    );
}

#[test]
fn an_unknown_instruction_fails_only_when_it_runs() {
    let body = |thread| format!("setp.eq.u32 %p0, %i, {thread}; @%p0 frobnicate.u32 %r0, %t;");
    assert_eq!(Kernel::new(2, 64, &body(999)).run().outcome.fault, None);
    assert!(fault(&body(67)).starts_with("1/3 executes `@%p0 frobnicate.u32"));
}

#[test]
fn endless_recursion_overflows() {
    let run = Kernel { declarations: ".func again() { call again; ret; }", ..Kernel::new(1, 1, "call again;") }.run();
    assert_eq!(run.fault(), "0/0 overflows its stack");
}

#[test]
fn malformed_instructions_never_panic() {
    let opcodes = "ld st atom red mov cvt cvta add mad mul setp set selp shfl vote match redux bar bfe bfi prmt lop3 fma min cp \
                   mbarrier call slct testp dp4a addc szext elect activemask";
    let modifiers = "u8 s16 b32 s32 u64 b128 f16 f16x2 bf16 f32 f64 pred v2 v4 global shared local param const sync add cas \
                     lt and hi wide rn rzi sat cc up red popc any async init arrive to";
    let operands = "%r0 %t %d0 %own %p0 !%p0 %h0 %wide 0 -1 16 0f7F800000 [%own] [%t] [data+4] [word] {%r0,%r1} {%d0,%d1,%own,%d2} \
                    %r0|%p0 _ %tid.x word (%r0)";
    let mut random = fastrand::Rng::with_seed(5);
    let mut pick = |words: &'static str, counts| {
        let words: Vec<_> = words.split_whitespace().collect();
        (0..random.usize(counts)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>()
    };
    let mut ran = 0;
    for _ in 0..6000 {
        let name = [pick(opcodes, 1..2), pick(modifiers, 1..4)].concat().join(".");
        let body = format!(".reg .b128 %wide; .local .u64 word; {name} {};", pick(operands, 1..5).join(", "));
        let kernel = Kernel::new(1, 33, &body);
        if kernel.parses() {
            ran += usize::from(kernel.observe(&mut fold_emulator::Unobserved).outcome.fault.is_none());
        }
    }
    assert!(ran > 100, "{ran}");
}
