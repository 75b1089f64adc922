//! The OpenMP line for a loop.

use fold_profile::{LoopId, Profile};
use fold_source::Files;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wish {
    pub threads: bool,
    pub simd: bool,
    pub collapse: u32,
    pub is_uneven: bool,
    pub safe_length: Option<u64>,
}

pub struct Pragma {
    pub text: String,
    pub is_complete: bool,
    pub notes: Vec<String>,
}

pub(crate) fn pragma(_: &Profile, _: &Files, _: LoopId, wish: Wish) -> Pragma {
    let words = [
        wish.threads.then(|| " parallel for".to_owned()),
        wish.simd.then(|| " simd".to_owned()),
        (wish.collapse > 1).then(|| format!(" collapse({})", wish.collapse)),
        wish.is_uneven.then(|| " schedule(guided)".to_owned()),
        wish.safe_length.map(|length| format!(" safelen({length})")),
    ];
    let text = format!("#pragma omp{}", words.into_iter().flatten().collect::<String>());
    Pragma { text, is_complete: false, notes: vec!["the clauses for the loop's variables are left to you".into()] }
}
