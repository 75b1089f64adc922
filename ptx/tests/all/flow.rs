//! Post-dominators and loops, against their definitions.

use std::collections::BTreeSet;

use fold_ptx::{Body, Flow};

use crate::{body, kernel};

fn successors(body: &Body, at: usize) -> Vec<usize> {
    let Some(instruction) = body.instructions.get(at) else { return Vec::new() };
    let mut next =
        if instruction.opcode == "ret" { vec![body.instructions.len()] } else { instruction.targets().into() };
    next.extend((instruction.guard.is_some() || instruction.opcode == "mov").then_some(at + 1));
    next
}

fn reaches(body: &Body, from: usize, to: usize, avoiding: Option<usize>) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(at) = pending.pop() {
        if Some(at) != avoiding && seen.insert(at) {
            pending.extend(successors(body, at));
        }
    }
    seen.contains(&to)
}

fn reconvergence(body: &Body, branch: usize) -> usize {
    let end = body.instructions.len();
    let is_unavoidable = |from, at| reaches(body, from, end, None) && !reaches(body, from, end, Some(at));
    let all: Vec<_> = (0..=end).filter(|&at| at != branch && is_unavoidable(branch, at)).collect();
    all.iter().copied().find(|&first| all.iter().all(|&other| is_unavoidable(first, other))).unwrap_or(end)
}

fn is_in_loop(body: &Body, header: usize, at: usize) -> bool {
    let dominates = |node| reaches(body, 0, node, None) && !reaches(body, 0, node, Some(header));
    let mut latches =
        (0..body.instructions.len()).filter(|&it| successors(body, it).contains(&header) && dominates(it));
    dominates(at) && latches.any(|latch| at == header || reaches(body, at, latch, Some(header)))
}

#[test]
fn random_graphs_agree_with_the_definitions() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..600 {
        let length = random.usize(1..18);
        let statement = |at| match random.u8(..12) {
            0..6 => format!("L{at}: @p bra L{};\n", random.usize(..=length)),
            6 => format!("L{at}: bra L{};\n", random.usize(..=length)),
            7 => format!("L{at}: {};\n", ["ret", "@p ret", "trap", "@p trap"][random.usize(..4)]),
            _ => format!("L{at}: mov.b32 r, 0;\n"),
        };
        let text = (0..length).map(statement).collect::<String>() + &format!("L{length}:");
        let module = kernel(&text, "");
        let (body, flow) = (body(&module, 0), Flow::of(body(&module, 0)));
        for at in 0..length {
            if body.instructions[at].may_branch() {
                assert_eq!(flow.reconvergence(at), reconvergence(body, at), "at {at} of\n{text}");
            }
            let mut expected: Vec<_> = (0..length).filter(|&header| is_in_loop(body, header, at)).collect();
            expected.sort_by_key(|&header| (0..length).filter(|&outer| is_in_loop(body, outer, header)).count());
            let around = flow.loops_around(at);
            assert_eq!(
                around.iter().map(|&it| flow.loops()[it].header).collect::<Vec<_>>(),
                expected,
                "{at} of\n{text}"
            );
            assert!(around.is_sorted());
        }
    }
}

#[test]
fn loops_may_nest_deeper_than_a_stack() {
    let depth = 30_000;
    let headers: String = (0..depth).map(|level| format!("L{level}: mov.b32 r, 0;")).collect();
    let latches: String = (0..depth).rev().map(|level| format!("@p bra L{level};")).collect();
    let flow = Flow::of(body(&kernel(&(headers + &latches), ""), 0));
    assert_eq!(flow.loops_around(depth).len(), depth);
}
