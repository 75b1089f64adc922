//! Threads that wait for each other, and blocks on several cores. [`Kernel::run`] compares with one core.

use std::sync::atomic::AtomicBool;

use fold_emulator::Options;

use crate::support::{FAST, Kernel};

/// Enough work for a launch to run in waves.
const WORK: &str = "mov.u32 %r7, 0; WORK: add.u32 %r7, %r7, 1; setp.lt.u32 %p7, %r7, 100; @%p7 bra WORK;";

#[test]
fn independent_blocks_run_on_all_cores() {
    let run = Kernel::new(
        600,
        64,
        &format!("{WORK} ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, %i; st.global.u32 [%own], %r0;"),
    )
    .run();
    assert_eq!(run.result(), (0..600 * 64).collect::<Vec<_>>());
    assert_eq!(run.counts("ld.global").sectors, 600 * 8);
}

#[test]
fn racing_blocks_give_the_result_of_their_order() {
    let body = format!(
        "{WORK} mov.u32 %r0, 0; setp.ne.u32 %p0, %b, 0; @%p0 ld.global.u32 %r0, [%own+-128];
        ld.global.u32 %r1, [%own]; add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, 1; st.global.u32 [%own], %r0;"
    );
    assert_eq!(Kernel::new(600, 32, &body).run().result(), (0..600 * 32).map(|it| it / 32 + 1).collect::<Vec<_>>());
}

#[test]
fn atomics_hand_out_numbers_in_order() {
    let body = format!("{WORK} atom.global.add.u32 %r0, [next], 1; st.global.u32 [%own], %r0;");
    let run = Kernel { declarations: ".global .u32 next;", ..Kernel::new(600, 32, &body) }.run();
    assert_eq!(run.result(), (0..600 * 32).collect::<Vec<_>>());
}

#[test]
fn a_write_that_the_first_block_does_not_make_is_made_once() {
    let body =
        format!("{WORK} ld.global.u32 %r0, [%own]; setp.ge.u32 %p0, %b, 300; @%p0 red.global.add.u32 [%own], 1;");
    assert_eq!(Kernel::new(600, 32, &body).run().result(), (0..600 * 32).map(|it| it / (300 * 32)).collect::<Vec<_>>());
}

#[test]
fn lanes_of_one_warp_take_turns_at_a_lock() {
    let tried_first = "atom.global.cas.b32 %r0, [lock], 0, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra HELD;";
    for (start, backoff) in [("", ""), (tried_first, ""), ("", "add.u32 %r2, %r2, 1; nanosleep.u32 %r2;")] {
        let body = format!(
            "{start} TRY: {backoff} atom.global.cas.b32 %r0, [lock], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra TRY;
            HELD: ld.global.u32 %r1, [%data]; add.u32 %r1, %r1, 1; st.global.u32 [%data], %r1;
            atom.global.exch.b32 %r0, [lock], 0; bar.sync 0; neg.s32 %r3, %t;"
        );
        let run = Kernel { declarations: ".global .u32 lock;", ..Kernel::new(3, 64, &body) }.run();
        assert_eq!(run.result()[0], 3 * 64);
        assert_eq!(run.counts("neg").issued, 6, "the barrier joins the lanes again");
    }
}

#[test]
fn blocks_wait_for_later_ones() {
    let body = "setp.ne.u32 %p0, %t, 0; @%p0 bra PASS; red.global.add.u32 [arrived], 1;
        WAIT: ld.acquire.gpu.u32 %r0, [arrived]; setp.lt.u32 %p1, %r0, 50; @%p1 bra WAIT;
        PASS: bar.sync 0; ld.global.u32 %r0, [arrived]; st.global.u32 [%own], %r0;";
    let run = Kernel { declarations: ".global .u32 arrived;", ..Kernel::new(50, 64, body) }.run();
    assert_eq!(run.result(), [50; 50 * 64]);
    assert_eq!(run.counts("bar.sync").issued, 100, "no lane goes ahead of the one that waits");
}

#[test]
fn a_loop_that_polls_while_it_works_is_no_endless_wait() {
    let body = "mov.u32 %r0, 0;
        LOOP: ld.volatile.global.u32 %r1, [stop]; add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 20000; @%p0 bra LOOP;
        st.global.u32 [%own], %r0;";
    assert_eq!(Kernel { declarations: ".global .u32 stop;", ..Kernel::new(2, 32, body) }.run().result(), [20000; 64]);
}

#[test]
fn a_cancelled_launch_ends() {
    static CANCEL: AtomicBool = AtomicBool::new(true);
    let kernel = Kernel { options: Options { cancel: Some(&CANCEL), ..FAST }, ..Kernel::new(9, 32, "LOOP: bra LOOP;") };
    assert_eq!(kernel.observe(&mut fold_emulator::Unobserved).outcome.fault, None);
}

#[test]
fn a_late_write_reaches_only_later_blocks() {
    let body = format!(
        "{WORK} ld.global.u32 %r0, [flag]; st.global.u32 [%own], %r0; setp.eq.u32 %p0, %b, 299; @%p0 st.global.u32 [flag], 1;"
    );
    let run = Kernel { declarations: ".global .u32 flag;", ..Kernel::new(600, 32, &body) }.run();
    assert_eq!(run.result(), (0..600 * 32).map(|it| it / (300 * 32)).collect::<Vec<_>>());
}

#[test]
fn a_loop_that_counts_in_memory_alone_is_no_endless_wait() {
    let body = "LOOP: ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, 1; st.global.u32 [%own], %r0;
        setp.lt.u32 %p0, %r0, 20000; mov.u32 %r0, 0; @%p0 bra LOOP;";
    assert_eq!(Kernel::new(1, 32, body).run().result(), [20000; 32]);
}
