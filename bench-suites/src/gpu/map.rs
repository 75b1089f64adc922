//! The kernels of fold's JSON, and the figures that follow from them.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Map {
    kernels: Vec<Kernel>,
}

#[derive(Debug, Deserialize)]
struct Kernel {
    #[serde(flatten)]
    counts: Counts,
    static_analysis: Claims,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Counts {
    name: String,
    warp_instructions: u64,
    thread_instructions: u64,
    branches: Vec<Branch>,
    accesses: Vec<Access>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Branch {
    line: u32,
    visits: u64,
    divergent: u64,
    idle: u64,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Access {
    line: u32,
    requests: u64,
    sectors: u64,
    ideal_sectors: u64,
    wavefronts: u64,
    ideal_wavefronts: u64,
}

#[derive(Debug, Deserialize)]
struct Claims {
    claims_checked: u64,
    contradicted: Vec<serde_json::Value>,
}

/// What a kernel can waste.
#[derive(Clone, Copy, Debug)]
pub enum Cost {
    IdleLanes,
    /// Beyond the ideal, as are wavefronts.
    Sectors,
    Wavefronts,
}

impl Cost {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "idle lanes" => Some(Self::IdleLanes),
            "sectors" => Some(Self::Sectors),
            "wavefronts" => Some(Self::Wavefronts),
            _ => None,
        }
    }
}

impl Map {
    /// The active lanes, summed over the instructions that warps issued.
    pub fn thread_instructions(&self) -> u64 {
        self.counts().map(|kernel| kernel.thread_instructions).sum()
    }

    /// Over all kernels.
    pub fn waste(&self, cost: Cost) -> u64 {
        self.waste_by_place(cost).iter().map(|&(waste, _)| waste).sum()
    }

    /// That of the branch or access that wastes most.
    pub fn costliest_line(&self, cost: Cost) -> Option<u32> {
        self.waste_by_place(cost).into_iter().max().map(|(_, line)| line)
    }

    pub fn has_counts_of(&self, other: &Self) -> bool {
        self.counts().eq(other.counts())
    }

    /// The static analysis's claims that the run tested.
    pub fn checked_claims(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.static_analysis.claims_checked).sum()
    }

    pub fn contradicted_claims(&self) -> Vec<String> {
        self.kernels.iter().flat_map(|kernel| &kernel.static_analysis.contradicted).map(ToString::to_string).collect()
    }

    fn counts(&self) -> impl Iterator<Item = &Counts> {
        self.kernels.iter().map(|kernel| &kernel.counts)
    }

    /// With the line of each.
    fn waste_by_place(&self, cost: Cost) -> Vec<(u64, u32)> {
        let branches = self.counts().flat_map(|kernel| &kernel.branches);
        let accesses = self.counts().flat_map(|kernel| &kernel.accesses);
        match cost {
            Cost::IdleLanes => branches.map(|it| (it.idle, it.line)).collect(),
            Cost::Sectors => accesses.map(|it| (it.sectors - it.ideal_sectors, it.line)).collect(),
            Cost::Wavefronts => accesses.map(|it| (it.wavefronts - it.ideal_wavefronts, it.line)).collect(),
        }
    }
}
