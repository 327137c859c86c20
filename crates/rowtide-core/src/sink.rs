//! The interface between the engine and a store that it keeps equal to the source.

use std::error::Error as StdError;
use std::fmt;

use async_trait::async_trait;
use rowtide_model::Batch;
use tokio_util::sync::CancellationToken;

use crate::Checkpoint;

/// A store that the engine keeps equal to the source.
///
/// The engine calls `open`, then `write` and `flush` in turn, one call at a time, and at last `close`. It may call
/// `open` again after `close`; it then sends again all that came after the checkpoint.
#[async_trait]
pub trait Sink: Send + 'static {
    /// Connects, and says where to go on. By default the engine keeps the checkpoint.
    async fn open(&mut self, _context: &SinkContext) -> Result<Resume, SinkError> {
        Ok(Resume::FromStore)
    }

    /// Says which of the events it understands that spare it a new copy of a table. By default it is none.
    fn follows(&self) -> Follows {
        Follows::NOTHING
    }

    /// Accepts events. They need not be durable or visible yet, and they may end inside a transaction.
    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError>;

    /// Makes all that was written durable. It is never called inside a source transaction, and may be called with
    /// nothing written. A sink that stores `upto` in the same commit as the data gets each change exactly once.
    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError>;

    /// Discards what was written since the last flush, and lets go of connections and locks.
    async fn close(&mut self) -> Result<(), SinkError> {
        Ok(())
    }
}

/// The events that a sink understands beyond copies and changes. In place of any other, it gets the table again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Follows {
    /// [`Event::SchemaChange`](crate::Event::SchemaChange).
    pub schema_changes: bool,
    /// [`Event::Action`](crate::Event::Action).
    pub actions: bool,
}

impl Follows {
    /// Neither kind.
    pub const NOTHING: Self = Self { schema_changes: false, actions: false };
    /// Both kinds.
    pub const BOTH: Self = Self { schema_changes: true, actions: true };
}

/// What a sink is told when it opens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SinkContext {
    /// The name under which the sink was added to its pipeline.
    pub name: String,
    pub(crate) stop: CancellationToken,
}

impl SinkContext {
    /// The context of the sink called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), stop: CancellationToken::new() }
    }
}

/// Where a sink goes on.
#[derive(Clone, Debug)]
pub enum Resume {
    /// The engine keeps the checkpoint, in the sink's [`CheckpointStore`](crate::CheckpointStore).
    /// After a crash, the sink gets its last events again.
    FromStore,
    /// The sink keeps the checkpoint, and this is the last one that it flushed, if any.
    From(Option<Checkpoint>),
}

/// Why a sink failed. Any error converts into a fatal one with `?`.
#[derive(Debug)]
pub enum SinkError {
    /// It may pass, like a lost connection. The engine closes the sink, waits, and opens it again.
    Retryable(Box<dyn StdError + Send + Sync>),
    /// It will not pass by itself. The pipeline stops, and the sink's checkpoint stays where it was.
    Fatal(Box<dyn StdError + Send + Sync>),
    /// Whoever reads the sink has gone, as after a closed pipe. The pipeline stops without an error, and the
    /// sink's checkpoint stays where it was.
    Closed,
}

impl SinkError {
    /// An error that may pass, from an error or a message.
    pub fn retryable(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Retryable(cause.into())
    }

    /// An error that stops the pipeline, from an error or a message.
    pub fn fatal(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Fatal(cause.into())
    }
}

impl<E: StdError + Send + Sync + 'static> From<E> for SinkError {
    fn from(cause: E) -> Self {
        Self::fatal(cause)
    }
}

impl fmt::Display for SinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Retryable(cause) | Self::Fatal(cause) => cause.fmt(f),
            Self::Closed => f.write_str("its reader has gone"),
        }
    }
}
