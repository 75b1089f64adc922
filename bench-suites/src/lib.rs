//! Builds, checks and measures the programs of the benchmark suite. It knows fold only by its command line and JSON.

mod advice;
mod build;
mod gpu;
mod job;
mod race;
mod report;
mod suite;
mod table;

pub use advice::{ADVICE_HEADER, advice_rows};
pub use build::Build;
pub use gpu::{Cost, GpuBuild, GpuProgram, Map, RATES_HEADER, Rates, Version};
pub use job::Job;
pub use suite::{Program, Size};
pub use table::{TABLE_HEADER, table_row};
