//! From machine loops to source loops, and what they carry outside memory.
//!
//! [`source`] tells which source loop each machine loop is a copy of, and [`regions`] gathers the copies with the
//! straight-line code that was peeled off them. [`reroll`] shares their accesses out to source iterations.
//! [`carried`] and [`exits`] judge the registers and branches of each copy, and [`summary`] tries to describe all its
//! addresses by formulas.

pub(crate) mod accumulations;
mod belonging;
pub(crate) mod carried;
pub(crate) mod exits;
pub(crate) mod interleaved;
mod kept;
mod latency;
mod leftovers;
pub(crate) mod pace;
pub(crate) mod regions;
pub(crate) mod reroll;
mod scope;
pub(crate) mod shared;
pub(crate) mod source;
pub(crate) mod statements;
pub(crate) mod summary;
mod sunk;
mod tickets;
mod web;

pub(crate) use scope::Scope;
