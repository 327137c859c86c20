//! Rowtide's engine: the pipeline, its actors and the sink interface.
//!
//! Applications depend on the `rowtide` crate, which re-exports this one. A sink needs only this one.

mod actors;
mod builder;
mod checkpoint;
mod copy;
mod error;
mod filter;
mod pipeline;
mod server;
mod sink;
mod spool;
mod state;
mod stream;

pub use async_trait::async_trait;
pub use builder::PipelineBuilder;
pub use checkpoint::{Blob, Checkpoint, CheckpointError};
pub use error::Error;
pub use pipeline::Pipeline;
pub use rowtide_model::*;
pub use sink::{Resume, Sink, SinkContext, SinkError};
