//! The tasks of a running pipeline, and the queues between them.
//!
//! A lane is one source and one assembler. It feeds the sink actors that stand at the same place.

mod assembler;
mod backoff;
mod feed;
mod junction;
mod keeper;
pub(crate) mod lane;
mod log;
mod outlet;
mod queue;
mod report;
mod runtime;
pub(crate) mod scan;
#[cfg(test)]
mod simulation;
mod sink;
mod source;

pub(crate) use log::Log;
pub(crate) use outlet::Place;
pub(crate) use report::Report;
pub(crate) use runtime::{Config, Runtime};
pub(crate) use sink::SinkActor;
