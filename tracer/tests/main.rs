//! Tests of the tracer on real processes.

mod errors;
mod events;
mod hooks;
mod support;
mod transparency;
