//! Rowtide's engine: the pipeline, its actors and the sink interface.

mod checkpoint;
mod sink;

pub use async_trait::async_trait;
pub use checkpoint::{Blob, Checkpoint, CheckpointError};
pub use rowtide_model::*;
pub use sink::{Resume, Sink, SinkContext, SinkError};
