//! Rowtide's engine: the pipeline, its actors and the sink interface.
//!
//! Applications depend on the `rowtide` crate, which re-exports this one. A sink needs only this one.

mod actors;
mod adapters;
mod builder;
mod checkpoint;
mod copy;
mod error;
mod launch;
mod options;
mod pipeline;
mod scratch;
mod selection;
mod server;
mod sink;
mod spool;
mod start;
mod state;
mod status;
mod store;
mod stream;
mod wait;

pub use adapters::{BatchStream, batch_stream, sink_fn};
pub use async_trait::async_trait;
pub use builder::PipelineBuilder;
pub use checkpoint::{Blob, Checkpoint, CheckpointError};
pub use error::Error;
pub use options::{OnGap, SinkOptions, Start};
pub use pipeline::Pipeline;
pub use rowtide_model::*;
pub use scratch::scratch_file;
pub use sink::{Follows, Resume, Sink, SinkContext, SinkError};
pub use status::SinkStatus;
pub use store::CheckpointStore;
