//! Runs random kernels in the emulator, and tests every claim of the analysis against every write and branch.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use fold_emulator::{BlockObserver, LANES, Launch, Memory, Observer, Options, Program, Visit};
use fold_ptx::{Claim, Divergence, RegisterId, Site};

use crate::module;

const SHAPES: [[u32; 3]; 10] = [
    [64, 1, 1],
    [128, 1, 1],
    [48, 1, 1],
    [16, 8, 1],
    [32, 3, 1],
    [5, 7, 3],
    [2, 1, 1],
    [1, 40, 1],
    [8, 4, 2],
    [33, 2, 1],
];

/// With the edges of warps and of wrap-around.
const NUMBERS: [i32; 16] = [0, 0, 1, 2, 3, 16, 31, 32, 63, 64, 96, -1, -32, -7, i32::MAX - 9, i32::MIN];

/// `R`, `W` and `P` stand for a register of 32 bits, of 64 bits and of one, `N` for a number, `V` for `R` or `N`,
/// `S` for a shift, and `T` for `s` or `u`. Of `<a|b>`, one is chosen.
const STATEMENTS: &[&str] = &[
    "mov.u32 R, %<tid.x|tid.x|tid.y|tid.z|laneid|ctaid.x|ntid.x>;",
    "mov.u32 R, %tid.x;",
    "mad.lo.s32 R, block, width, x;",
    "mov.b32 R, <V|u>;",
    "shl.b32 R, u, S;",
    "<add|sub|mul.lo|mul.hi|mul24.lo|min|max>.T32 R, R, V;",
    "<add|sub>.s32 R, R, V;",
    "<mad.lo|mad24.lo|mad.hi>.T32 R, R, V, V;",
    "<div|rem>.T32 R, R, <3|16|32|64>;",
    "<and|or|xor>.b32 R, R, V;",
    "<neg.s32|not.b32|abs.s32|popc.b32|cvt.s32.s8|cvt.u32.u16|cvt.u8.s32|cvt.s16.u32> R, R;",
    "<shl.b32|shr.s32|shr.u32> R, R, <S|S|R>;",
    "bfe.T32 R, R, S, S;",
    "<cvt.T64.T32 W, R|mul.wide.T32 W, R, V|mad.wide.T32 W, R, N, W>;",
    "<add.s64 W, W, W|shr.T64 W, W, S|shl.b64 W, W, S|and.b64 W, W, N|mul.lo.s64 W, W, N|cvt.u32.u64 R, W>;",
    "<mov.b64 W, {R, R}|mov.b64 {r0, r1}, W|setp.lt.T64 P, W, W|setp.eq.s64 P, W, N>;",
    "setp.<eq|ne|lt|le|gt|ge>.T32 P, R, V;",
    "setp.<eq|ne|lt|ge>.T32 P, x, V;",
    "setp.lt.and.s32 P, R, V, !P;",
    "<and.pred P, P, P|or.pred P, P, P|xor.pred P, P, P|xor.pred P, P, 1|not.pred P, P>;",
    "selp.b32 R, V, V, P;",
    "add.cc.u32 R, R, V; addc.u32 R, V, 0;",
    "and.b32 index, R, 63; mad.wide.u32 address, index, 4, table; ld.global.<u32|s8> R, [address];",
    "activemask.b32 t; vote.sync.ballot.b32 R, P, t;",
];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

fn expand(template: &str, random: &mut Rng) -> String {
    let mut choose = |part: &str| pick(random, &part.split('|').collect::<Vec<_>>()).to_owned();
    let chosen: String = template.split(['<', '>']).map(&mut choose).collect();
    let letter = |letter| match if letter == 'V' { pick(random, &['R', 'N']) } else { letter } {
        'R' => format!("r{}", random.u8(..4)),
        'W' => format!("w{}", random.u8(..2)),
        'P' => format!("p{}", random.u8(..3)),
        'N' => pick(random, &NUMBERS).to_string(),
        'S' => pick(random, &[0, 1, 2, 4, 5, 5, 6, 8, 31, 33]).to_string(),
        'T' => pick(random, &["s", "u"]).into(),
        other => other.into(),
    };
    chosen.chars().map(letter).collect()
}

/// Jumps go anywhere. Each backward one has a counter, so that the function ends.
fn statements(random: &mut Rng, may_call: bool) -> String {
    let (length, mut counters, mut text) = (random.usize(4..40), String::new(), String::new());
    for at in 0..length {
        let guard = pick(random, &["@P", "@!P"]);
        let template = match random.u8(..40) {
            0..6 => format!("{guard} bra l{};", random.usize(at + 1..=length)),
            6 => format!("bra l{};", random.usize(at + 1..=length.min(at + 4))),
            7..10 => {
                counters += &format!("mov.b32 c{at}, 0;");
                let test = pick(random, &["", "and.pred q, q, P;"]);
                format!("add.s32 c{at}, c{at}, 1; setp.lt.s32 q, c{at}, 4; {test} @q bra l{};", random.usize(..=at))
            }
            10 => format!("{guard} ret;"),
            11 | 12 if may_call => format!("<{guard}||> call (R), callee, (R, R);"),
            13..17 => format!("{guard} {}", pick(random, STATEMENTS)),
            _ => pick(random, STATEMENTS).into(),
        };
        text += &format!("l{at}: {}\n", expand(&template, random));
    }
    format!(
        "mov.u32 x, %tid.x; mov.u32 block, %ctaid.x; mov.u32 width, %ntid.x; mov.u64 table, numbers;
        mov.b32 index, 0; mov.b32 r0, x; mov.b32 r2, u; mad.lo.s32 r3, block, width, x; cvt.u64.u32 w0, x; cvt.s64.s32 w1, u;
        setp.lt.s32 p0, x, 32; setp.gt.s32 p1, u, 5; setp.eq.s32 p2, x, u; {counters}\n{text} l{length}: ret;"
    )
}

fn program(random: &mut Rng) -> String {
    let numbers: Vec<_> = (0..64).map(|_| pick(random, &NUMBERS).to_string()).collect();
    let registers =
        ".reg .pred q, p<3>; .reg .b32 x, t, index, block, width, c<40>, r2, r3; .reg .b64 table, address, w<2>;";
    format!(
        ".global .s32 numbers[64] = {{{}}};
        .func (.reg .b32 r0) callee(.reg .b32 u, .reg .b32 r1) {{ {registers} {} }}
        .entry k(.param .u32 n) {{ {registers} .reg .b32 u, r<2>; ld.param.u32 u, [n]; mov.u32 r1, %tid.y; {} }}",
        numbers.join(", "),
        statements(random, false),
        statements(random, true),
    )
}

#[derive(Clone)]
struct Checker<'a> {
    analyses: &'a [Divergence; 2],
    shape: [u32; 3],
    /// Claims other than `Divergent` about more than one lane.
    tested: u64,
    failure: Option<(Site, String)>,
}

impl Observer for Checker<'_> {
    type Block = Self;

    fn begin(&self, _block: [u32; 3]) -> Self {
        Checker { tested: 0, failure: None, ..*self }
    }

    fn end(&mut self, block: Self) {
        self.tested += block.tested;
        self.failure = self.failure.take().or(block.failure);
    }
}

impl BlockObserver for Checker<'_> {
    fn value(&mut self, visit: &Visit, register: RegisterId, values: &[u64; LANES]) {
        for claim in self.analyses.iter().map(|analysis| analysis.value(visit.site, register)) {
            self.tested += u64::from(visit.lanes.count_ones() > 1 && !matches!(claim, Claim::Divergent(_)));
            if !claim.holds(visit.lanes, values, visit.warp, self.shape) {
                self.failure.get_or_insert((visit.site, format!("{claim:?} in {visit:x?}: {values:x?}")));
            }
        }
    }
}

#[test]
fn the_emulator_contradicts_no_claim() {
    let mut tested = 0;
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let (text, shape, mut memory) = (program(random), pick(random, &SHAPES), Memory::default());
        let module = Arc::new(module(&text));
        let analyses = [None, Some(shape)].map(|shape| Divergence::of(&module, 1, shape));
        let mut program = Program::load(module.clone(), &mut memory, &HashMap::new()).unwrap();
        for _ in 0..3 {
            let arguments = [pick(random, &NUMBERS).to_le_bytes().to_vec()];
            let launch =
                Launch { kernel: 1, grid: [2, 1, 1], block: shape, dynamic_shared_bytes: 0, arguments: &arguments };
            let options = Options { workers: 1, reports_values: true, ..Options::default() };
            let mut checker = Checker { analyses: &analyses, shape, tested: 0, failure: None };
            let outcome = program.launch(&launch, &mut memory, &options, &mut checker);
            assert_eq!(outcome.fault, None, "seed {seed}:\n{text}");
            let is_uniform = |site| analyses.iter().any(|analysis| analysis.branch(site).is_uniform());
            let split = outcome.counts.iter().find(|(site, counts)| counts.divergent > 0 && is_uniform(*site));
            if let Some((site, claim)) = checker.failure.or(split.map(|(site, _)| (*site, "a uniform branch".into()))) {
                panic!("seed {seed}, {shape:?}, {arguments:?}: `{}` contradicts {claim}\n{text}", module.text(site));
            }
            tested += checker.tested;
        }
    }
    assert!(tested > 500_000, "only {tested} claims were tested");
}

/// Lanes pass a lock one by one, and meet again only at the barrier.
#[test]
fn what_lanes_read_under_a_lock_is_not_uniform() {
    let text = ".global .b32 lock, counter;
        .entry k() { .reg .pred p; .reg .b32 old, ticket;
            wait: atom.global.cas.b32 old, [lock], 0, 1; setp.ne.s32 p, old, 0; @p bra wait;
            ld.global.b32 ticket, [counter]; add.s32 old, ticket, 1; st.global.b32 [counter], old;
            atom.global.exch.b32 old, [lock], 0; bar.sync 0;
            setp.eq.s32 p, ticket, 0; @p bra first; mov.b32 old, 1; first: ret; }";
    let (module, mut memory) = (Arc::new(module(text)), Memory::default());
    let mut program = Program::load(module.clone(), &mut memory, &HashMap::new()).unwrap();
    let launch = Launch { kernel: 0, grid: [1; 3], block: [32, 1, 1], dynamic_shared_bytes: 0, arguments: &[] };
    let outcome = program.launch(&launch, &mut memory, &Options::default(), &mut fold_emulator::Unobserved);
    let (site, counts) = outcome.counts[9];
    assert_eq!((counts.divergent, Divergence::of(&module, 0, None).branch(site).is_uniform()), (1, false));
}
