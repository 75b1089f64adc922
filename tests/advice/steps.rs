//! Whatever steps a nest accepts, isl confirms them and the printed code computes what the source does.
//!
//! `FOLD_TEST_SEED` and `FOLD_TEST_KERNELS` choose other and more kernels.

use fastrand::Rng;
use fold_nest::{At, Nest, Obstacle, Program, Step};
use fold_profile::{LoopId, Profile};

use super::{kernels, output, replaced};
use crate::support::{Build, Scratch};

const TRIES: usize = 40;
const MOST_STEPS: usize = 5;

#[test]
fn gcc_o0() {
    check(Build::GCC_O0, 0);
}

#[test]
fn gcc_o2() {
    check(Build::GCC_O2, 1);
}

#[test]
fn gcc_o3() {
    check(Build::GCC_O3, 2);
}

#[test]
fn clang_o2() {
    check(Build::CLANG_O2, 3);
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

fn check(build: Build, offset: u64) {
    let (scratch, mut random) = (Scratch::new(), Rng::with_seed(4 * setting("FOLD_TEST_SEED", 1) + offset));
    let (text, kernels) = kernels::program(&mut random, setting("FOLD_TEST_KERNELS", 40) as usize);
    scratch.profile(&[], &build.compile(&scratch, &scratch.write("kernels.c", &text)));
    let profile = Profile::load(&scratch.path("fold.profile")).unwrap();
    let program = Program::new(&profile);

    let (mut changes, mut stories) = (Vec::new(), Vec::new());
    for kernel in &kernels {
        let is_root =
            |&id: &LoopId| profile[id].place.source.as_ref().is_some_and(|at| at.line as usize == kernel.first_line);
        let nest = profile.loop_ids().find(is_root).and_then(|id| Nest::of_run(&program, id, kernel.loops));
        let mut story = text.lines().collect::<Vec<_>>()[kernel.first_line - 1..kernel.last_line].join("\n");
        if let Some(nest) = nest.map(|nest| wander(nest, &mut random)).filter(|nest| !nest.steps().is_empty()) {
            story += &format!("\n{:?}", nest.steps());
            assert_ne!(nest.confirm(), Ok(false), "isl rejects this:\n{story}");
            if let Ok(code) = nest.code() {
                story += &format!("\n{code}");
                changes.push((kernel.first_line..=kernel.last_line, code));
            }
        }
        stories.push(story);
    }
    assert!(2 * changes.len() > kernels.len(), "only {} nests could be changed", changes.len());
    let [before, after] = [text.clone(), replaced(&text, &changes)].map(|text| output(&scratch, &text, "kernels.c"));
    let wrong = before.lines().zip(after.lines()).zip(stories).filter(|((before, after), _)| before != after);
    let wrong: Vec<_> = wrong.map(|(_, story)| story).collect();
    assert!(wrong.is_empty(), "{build} changes {} results:\n\n{}", wrong.len(), wrong.join("\n\n"));
}

/// Takes random steps where they are legal, and at last one that marks a loop.
fn wander(mut nest: Nest, random: &mut Rng) -> Nest {
    for attempt in 0..=TRIES {
        let statement = random.usize(..nest.statements().len());
        let depth = nest.levels(statement).len();
        let at = At { statement, level: random.usize(..depth) };
        let mut order: Vec<_> = (0..random.usize(2..=3)).collect();
        random.shuffle(&mut order);
        let step = match random.u8(..24) {
            choice if attempt == TRIES => {
                [Step::Parallelize(at), Step::Vectorize(at), Step::UnrollAndJam(at, 2)][usize::from(choice % 3)].clone()
            }
            _ if nest.steps().len() >= MOST_STEPS => continue,
            0..=4 => Step::Distribute(at),
            5..=9 => Step::Fuse(at),
            10 if nest.steps().is_empty() => Step::Shift(at, random.i64(1..=2)),
            11 => Step::Reverse(at),
            12 => Step::Skew { at, outer: 0, factor: random.i64(1..=2) },
            13 | 14 if depth <= 3 => Step::Tile(at, vec![4; 2]),
            15 => Step::Wavefront(at),
            _ if order.is_sorted() => continue,
            _ => Step::Interchange(at, order),
        };
        let changed = nest.apply(&step).or_else(|obstacle| match obstacle {
            Obstacle::Temporary { index, .. } => nest.apply(&Step::Expand(index))?.apply(&step),
            _ => Err(obstacle),
        });
        nest = changed.unwrap_or(nest);
    }
    nest
}
