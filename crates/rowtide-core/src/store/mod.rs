//! Where the engine keeps the checkpoint of a sink that does not keep its own.

mod directory;
mod folder;

use std::error::Error as StdError;

use async_trait::async_trait;

pub(crate) use self::directory::StateDirectory;
use crate::Checkpoint;

/// Keeps one sink's checkpoint. The default is a folder in the state directory.
///
/// The engine saves after the sink has flushed, at most ten times a second, and once more when it stops.
/// An error stops the pipeline. Keeping a second process away from the same checkpoint is up to the store.
#[async_trait]
pub trait CheckpointStore: Send + 'static {
    /// The checkpoint that was saved last, if any.
    async fn load(&mut self) -> Result<Option<Checkpoint>, Box<dyn StdError + Send + Sync>>;

    /// Replaces it durably, and so that a crash leaves either the old one or the new.
    async fn save(&mut self, checkpoint: &Checkpoint) -> Result<(), Box<dyn StdError + Send + Sync>>;
}
