//! Makes a module count what its warps do, on any machine that runs PTX, and compute what it did before.
//!
//! The lanes that run together are those of `activemask`. The lowest of them, the *leader*, adds to an array of
//! counters in global memory. A *stretch* is straight-line code in which that group cannot change, so it needs one
//! pair of counters however long it is. Guarded instructions, branches and accesses add counters of their own.
//!
//! Added code has no branch, and writes only its own registers, the counters and one local word. It needs `sm_70`.

mod accesses;
mod branches;
mod code;
mod function;
mod placed;

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use crate::{Linkage, Module, Site, Space, Type, Variable};

/// The first version with `activemask`, and the first target with `match`.
const LEAST_VERSION: (u32, u32) = (6, 3);
const LEAST_TARGET: u32 = 70;

/// What is counted of an instruction, summed over its issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Issued,
    Active,
    Enabled,
    Divergent,
    Idle,
    Requests,
    Sectors,
    IdealSectors,
    Wavefronts,
    IdealWavefronts,
}

#[derive(Clone, Debug)]
pub struct Instrumented {
    /// Its functions have their old indices, and its kernels their old parameters.
    pub module: Module,
    counters: Counters,
}

#[derive(Clone, Debug, Default)]
struct Counters {
    count: usize,
    /// What each counter tells of the plain module. One may tell several things.
    meanings: Vec<(usize, Site, Measure)>,
}

/// What the functions of a module share.
struct Surroundings<'a> {
    module: &'a Module,
    functions: FxHashMap<&'a str, usize>,
    spaces: FxHashMap<&'a str, Space>,
    placed: &'a HashMap<String, u64>,
}

impl Instrumented {
    /// The global array of 64-bit counters. It starts as zeros, and launches add to it.
    pub const COUNTERS: &str = "__fold_counters";

    /// The variables in `placed` are taken out of the module, and their uses get the given global addresses.
    pub fn new(module: &Module, placed: &HashMap<String, u64>) -> Instrumented {
        let around = Surroundings {
            module,
            functions: module.functions.iter().enumerate().map(|(index, it)| (it.name.as_str(), index)).collect(),
            spaces: module.variables.iter().map(|it| (it.name.as_str(), it.space)).collect(),
            placed,
        };
        let mut counters = Counters::default();
        let functions = (0..module.functions.len()).map(|index| function::rewrite(index, &around, &mut counters));
        let functions = functions.collect();
        let array = Variable { elements: Some(counters.count.max(1) as u64), ..word(Self::COUNTERS, Space::Global) };
        let kept = module.variables.iter().filter(|variable| !placed.contains_key(&variable.name));
        let variables = kept.map(|variable| variable.with_addresses(placed));
        let module = Module {
            version: module.version.max(LEAST_VERSION),
            target: module.target.iter().map(|word| raised(word)).collect(),
            files: module.files.clone(),
            variables: variables.chain([Variable { linkage: Linkage::Visible, ..array }]).collect(),
            functions,
        };
        Instrumented { module, counters }
    }

    /// How many counters there are.
    pub fn counters(&self) -> usize {
        self.counters.count
    }

    /// What these values of the counters say of the plain module, without the zeros.
    pub fn readings(&self, values: &[u64]) -> impl Iterator<Item = (Site, Measure, u64)> {
        let all = self.counters.meanings.iter().map(|&(counter, site, measure)| (site, measure, values[counter]));
        all.filter(|&(_, _, value)| value != 0)
    }
}

fn word(name: &str, space: Space) -> Variable {
    let (name, linkage, initial) = (name.into(), Linkage::Private, Vec::new());
    Variable { name, space, linkage, kind: Type::Bits(64), alignment: 8, elements: None, is_managed: false, initial }
}

fn raised(target: &str) -> String {
    match target.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok()) {
        Some(number) => format!("sm_{}", number.max(LEAST_TARGET)),
        None => target.into(),
    }
}
