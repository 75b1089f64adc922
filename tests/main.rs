//! End-to-end tests through the command line. They share one binary, so that they link once and run side by side.

mod advice;
mod bench_suites;
mod cli;
mod folding;
mod labelled;
mod openmp;
mod random;
mod real_programs;
mod support;
