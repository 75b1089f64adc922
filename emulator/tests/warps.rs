//! Splits, calls, exchanges and barriers.

use fold_emulator::{BlockObserver, Observer, Request, Visit};

use crate::support::Kernel;

fn each(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}

#[test]
fn a_split_leaves_the_other_side_idle() {
    let body = "setp.lt.u32 %p0, %t, 8; @%p0 bra FEW;
        mov.u32 %r0, 1; bra END;
        FEW: mov.u32 %r0, 2; add.u32 %r0, %r0, 1; add.u32 %r0, %r0, 2;
        END: st.global.u32 [%own], %r0;";
    let run = Kernel::new(1, 64, body).run();
    assert_eq!(run.result(), each(64, |thread| if thread < 8 { 5 } else { 1 }));
    let branch = run.counts("@%p0");
    assert_eq!((branch.issued, branch.divergent, branch.enabled, branch.idle), (2, 1, 8, 3 * 24 + 2 * 8));
    assert_eq!(run.counts("st.global").issued, 2);
}

#[test]
fn idle_lanes_add_up_over_nested_splits() {
    let body = "mov.u32 %r0, 0; mov.u32 %r1, 0;
        LOOP: and.b32 %r2, %t, 2; setp.eq.u32 %p1, %r2, 0; @%p1 bra SKIP; add.u32 %r1, %r1, %r0;
        SKIP: add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %t; @%p0 bra LOOP;
        st.global.u32 [%own], %r1;";
    let run = Kernel::new(1, 32, body).run();
    assert_eq!(run.result(), each(32, |thread| if thread & 2 == 0 { 0 } else { thread * (thread + 1) / 2 }));
    let sum =
        |count: fn(&fold_emulator::Counts) -> u64| run.outcome.counts.iter().map(|(_, it)| count(it)).sum::<u64>();
    assert_eq!(sum(|it| it.idle), 32 * sum(|it| it.issued) - sum(|it| it.active));
    assert_eq!(run.counts("@%p0").divergent, 31);
}

#[test]
fn functions_recurse_and_are_called_through_pointers() {
    let declarations = "
        .func (.param .b32 result) factorial(.param .b32 n) {
            .reg .b32 %r<3>; .reg .pred %p;
            ld.param.b32 %r0, [n]; st.param.b32 [result], 1; setp.lt.u32 %p, %r0, 2; @%p ret;
            { .param .b32 argument; .param .b32 inner;
              sub.u32 %r1, %r0, 1; st.param.b32 [argument], %r1; call (inner), factorial, (argument);
              ld.param.b32 %r2, [inner]; }
            mul.lo.u32 %r2, %r2, %r0; st.param.b32 [result], %r2; ret;
        }
        .func (.param .b32 result) twice(.param .b32 n) {
            .reg .b32 %r; ld.param.b32 %r, [n]; add.u32 %r, %r, %r; st.param.b32 [result], %r; ret;
        }
        .global .u64 table[2] = {factorial, twice};";
    let body = ".param .b32 n; .param .b32 result; SHAPE: .callprototype (.param .b32 _) _ (.param .b32 _);
        and.b32 %r0, %t, 1; mov.u64 %d0, table; mad.wide.u32 %d0, %r0, 8, %d0; ld.global.u64 %d0, [%d0];
        st.param.b32 [n], %t; call (result), %d0, (n), SHAPE; ld.param.b32 %r0, [result]; st.global.u32 [%own], %r0;";
    let run = Kernel { declarations, ..Kernel::new(1, 12, body) }.run();
    assert_eq!(run.result(), each(12, |thread| if thread % 2 == 0 { (1..=thread).product() } else { 2 * thread }));
    assert_eq!((run.counts("%d0, (").divergent, run.counts("st.global").issued), (1, 1));
}

#[test]
fn a_switch_has_many_sides() {
    let body = "CASES: .branchtargets A, B, C; rem.u32 %r0, %t, 3; mov.u32 %r1, 0; brx.idx %r0, CASES;
        A: add.u32 %r1, %r1, 1; B: add.u32 %r1, %r1, 10; C: st.global.u32 [%own], %r1;";
    let run = Kernel::new(1, 32, body).run();
    assert_eq!(run.result(), each(32, |thread| [11, 10, 0][thread as usize % 3]));
    assert_eq!((run.counts("brx").divergent, run.counts("st.global").issued), (1, 1));
}

#[test]
fn lanes_exchange_values() {
    let check = |instructions: &str, expected: fn(u32) -> u32| {
        let body = format!("and.b32 %r1, %t, 3; setp.eq.u32 %p1, %r1, 0; {instructions}; st.global.u32 [%own], %r0;");
        assert_eq!(Kernel::new(1, 32, &body).run().result(), each(32, expected), "{instructions}");
    };
    check("shfl.sync.down.b32 %r0, %t, 3, 31, -1", |lane| if lane < 29 { lane + 3 } else { lane });
    check("shfl.sync.up.b32 %r0|%p0, %t, 2, 0x1800, -1; @!%p0 mov.u32 %r0, 99", |lane| {
        if lane % 8 < 2 { 99 } else { lane - 2 }
    });
    check("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1", |lane| lane ^ 5);
    check("shfl.sync.idx.b32 %r0, %t, 9, 0x181f, -1", |lane| lane / 8 * 8 + 1);
    check("vote.sync.ballot.b32 %r0, !%p1, -1", |_| 0xeeee_eeee);
    check("vote.sync.uni.pred %p0, %p1, -1; selp.u32 %r0, 1, 2, %p0", |_| 2);
    check("match.any.sync.b32 %r0, %r1, -1", |lane| 0x1111_1111 << (lane % 4));
    check("match.any.sync.b32 %r2, %r1, -1; redux.sync.add.u32 %r0, %t, %r2", |lane| 112 + 8 * (lane % 4));
    check("mov.u32 %r0, 0; @%p1 activemask.b32 %r0", |lane| if lane % 4 == 0 { 0x1111_1111 } else { 0 });
}

#[test]
fn both_sides_of_a_split_meet_in_one_shuffle() {
    let body = "setp.lt.u32 %p0, %t, 16; @%p0 bra LOW;
        add.u32 %r1, %t, 100; shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; bra END;
        LOW: shfl.sync.bfly.b32 %r0, %t, 16, 31, -1;
        END: st.global.u32 [%own], %r0;";
    assert_eq!(
        Kernel::new(1, 32, body).run().result(),
        each(32, |lane| if lane < 16 { lane + 116 } else { lane - 16 })
    );
}

#[test]
fn threads_that_return_early_are_not_waited_for() {
    let body = "setp.ge.u32 %p0, %t, 40; @%p0 bra END;
        setp.lt.u32 %p1, %t, 35; bar.red.popc.u32 %r0, 0, %p1; vote.sync.ballot.b32 %r1, %p1, -1;
        popc.b32 %r1, %r1; add.u32 %r0, %r0, %r1; st.global.u32 [%own], %r0;
        END:";
    let expected = each(96, |thread| [35 + 32, 35 + 3, 0][usize::from(thread >= 32) + usize::from(thread >= 40)]);
    assert_eq!(Kernel::new(1, 96, body).run().result(), expected);
}

#[test]
fn a_producer_hands_over_through_a_named_barrier() {
    let body = ".shared .u32 box; setp.lt.u32 %p0, %t, 32; @%p0 bra CONSUME;
        st.shared.u32 [box], 7; bar.arrive 1, 64; ret;
        CONSUME: bar.sync 1, 64; ld.shared.u32 %r0, [box]; st.global.u32 [%own], %r0;";
    assert_eq!(Kernel::new(1, 64, body).run().result(), each(64, |thread| if thread < 32 { 7 } else { 0 }));
}

#[test]
fn asynchronous_copies_arrive_at_a_memory_barrier() {
    let body = ".shared .align 16 .u32 copies[64]; .shared .u64 barrier;
        setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [barrier], 64; bar.sync 0;
        mov.u32 %r0, copies; mad.lo.u32 %r1, %t, 4, %r0; rem.u32 %r2, %t, 5; cp.async.ca.shared.global [%r1], [%own], 4, %r2;
        cp.async.wait_all; mbarrier.arrive.shared.b64 %d0, [barrier];
        WAIT: mbarrier.test_wait.shared.b64 %p0, [barrier], %d0; @!%p0 bra WAIT;
        xor.b32 %r1, %r1, 128; ld.shared.u32 %r0, [%r1]; st.global.u32 [%own], %r0;";
    let run = Kernel { data: vec![u32::MAX; 64], ..Kernel::new(1, 64, body) }.run();
    assert_eq!(run.result(), each(64, |thread| !u32::MAX.unbounded_shl((thread ^ 32) % 5 * 8)));
}

#[test]
fn a_generic_access_reaches_each_lanes_space() {
    let body = ".shared .u32 words[32]; .local .u32 own; rem.u32 %r0, %t, 3;
        cvta.shared.u64 %d0, words; mad.wide.u32 %d0, %t, 4, %d0; cvta.local.u64 %d1, own;
        setp.eq.u32 %p0, %r0, 1; selp.u64 %d0, %d1, %d0, %p0; setp.eq.u32 %p0, %r0, 2; selp.u64 %d0, %own, %d0, %p0;
        st.u32 [%d0], %t; ld.u32 %r1, [%d0]; isspacep.shared %p0, %d0; @%p0 add.u32 %r1, %r1, 100; st.global.u32 [%own], %r1;";
    let run = Kernel::new(1, 32, body).run();
    assert_eq!(run.result(), each(32, |lane| if lane % 3 == 0 { lane + 100 } else { lane }));
    let load = run.counts("ld.u32");
    assert_eq!((load.requests, load.sectors, load.wavefronts), (1, 4, 1));
}

#[test]
fn printf_formats_as_c_does() {
    let declarations = ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
        .global .b8 format[17] = {37,48,51,100,32,37,46,49,102,32,37,115,37,37,37,110,0};
        .global .b8 word[3] = {111,107,0};";
    let body = ".local .align 8 .b8 values[24]; .param .b64 first; .param .b64 second; .param .b32 count;
        st.local.u32 [values], %i; st.local.f64 [values+8], 2.25; cvta.global.u64 %d0, word; st.local.u64 [values+16], %d0;
        cvta.global.u64 %d0, format; st.param.b64 [first], %d0; cvta.local.u64 %d0, values; st.param.b64 [second], %d0;
        call (count), vprintf, (first, second);";
    let run = Kernel { declarations, ..Kernel::new(2, 1, body) }.run();
    assert_eq!(String::from_utf8(run.outcome.stdout).unwrap(), "000 2.2 ok%%n001 2.2 ok%%n");
}

#[derive(Default)]
struct Iterations(Vec<Vec<u32>>);

impl BlockObserver for Iterations {
    fn access(&mut self, visit: &Visit, _: &Request) {
        self.0.push(visit.iterations.into());
    }
}

impl Observer for Iterations {
    type Block = Iterations;

    fn begin(&self, _: [u32; 3]) -> Iterations {
        Iterations::default()
    }

    fn end(&mut self, block: Iterations) {
        self.0.extend(block.0);
    }
}

#[test]
fn events_carry_the_iteration_of_each_loop() {
    let body = "mov.u32 %r0, 0;
        OUTER: mov.u32 %r1, 0;
        INNER: st.global.u32 [%own], %r1; add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %r0; @%p0 bra INNER;
        add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; @%p0 bra OUTER;";
    let mut seen = Iterations::default();
    Kernel::new(1, 32, body).observe(&mut seen);
    assert_eq!(seen.0, [[0, 0], [1, 0], [1, 1], [2, 0], [2, 1], [2, 2]]);
}

#[test]
fn a_shuffle_from_an_absent_lane_gives_zero() {
    let body = "add.u32 %r1, %t, 1; setp.ge.u32 %p0, %t, 4; @%p0 bra END;
        shfl.sync.down.b32 %r0, %r1, 2, 31, 15; st.global.u32 [%own], %r0; END:";
    assert_eq!(Kernel::new(1, 32, body).run().result()[..4], [3, 4, 0, 0]);
}
