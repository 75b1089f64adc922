//! Runs a process.
