//! Tests of the tracer on real processes.

mod errors;
mod events;
mod support;
mod transparency;
