//! Events and loop facts in, profile out.

pub mod event;
pub mod facts;
