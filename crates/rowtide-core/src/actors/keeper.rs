//! Keeps the checkpoint of a sink that does not, beside the sink's work and not in its way.
//!
//! While the sink runs, the stored checkpoint is marked as one that the sink may be ahead of. Only a stop with
//! everything flushed takes the mark away.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::task::JoinHandle;

use super::runtime::Runtime;
use crate::state::State;
use crate::{Checkpoint, CheckpointStore, Error};

/// A crash repeats at most about this much of what the sink had flushed.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);

/// A sink's store, with errors that name the sink.
#[derive(Clone)]
pub(super) struct Store {
    sink: Arc<str>,
    store: Arc<Mutex<Box<dyn CheckpointStore>>>,
}

impl Store {
    pub(super) fn new(sink: &str, store: Box<dyn CheckpointStore>) -> Self {
        Self { sink: sink.into(), store: Arc::new(Mutex::new(store)) }
    }

    pub(super) async fn load(&self) -> Result<Option<Checkpoint>, Error> {
        self.store.lock().await.load().await.map_err(|cause| self.error(cause))
    }

    async fn save(&self, checkpoint: &Checkpoint) -> Result<(), Error> {
        self.store.lock().await.save(checkpoint).await.map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
        cause
            .downcast()
            .map_or_else(|cause| Error::Store { sink: self.sink.to_string(), cause: cause.into() }, |own| *own)
    }
}

pub(super) struct Keeper {
    store: Store,
    flushed: watch::Sender<Checkpoint>,
    saver: JoinHandle<()>,
}

impl Keeper {
    /// Must be called before the sink is given any event.
    pub(super) async fn start(runtime: &Arc<Runtime>, store: Store, loaded: Option<Checkpoint>) -> Result<Self, Error> {
        let loaded = loaded.unwrap_or_else(|| State::default().checkpoint());
        store.save(&loaded.with_sink_ahead(true)).await?;
        let (flushed, to_save) = watch::channel(loaded);
        let saver = runtime.spawn(format!("the store of sink {}", store.sink), save_each(store.clone(), to_save));
        Ok(Self { store, flushed, saver })
    }

    pub(super) fn after_flush(&self, checkpoint: &Checkpoint) {
        self.flushed.send_replace(checkpoint.clone());
    }

    /// Saves the last flushed checkpoint without delay.
    pub(super) async fn save_now(&self) -> Result<(), Error> {
        let last = self.flushed.borrow().with_sink_ahead(true);
        self.store.save(&last).await
    }

    /// Saves the last checkpoint. `all_flushed` says that the sink was given nothing after it.
    pub(super) async fn close(self, all_flushed: bool) -> Result<(), Error> {
        let last = self.flushed.borrow().clone();
        drop(self.flushed);
        // The runtime has heard of any failure.
        let _ = self.saver.await;
        self.store.save(&last.with_sink_ahead(last.is_sink_ahead() || !all_flushed)).await
    }
}

async fn save_each(store: Store, mut flushed: watch::Receiver<Checkpoint>) -> Result<(), Error> {
    while flushed.changed().await.is_ok() && flushed.has_changed().is_ok() {
        let checkpoint = flushed.borrow_and_update().with_sink_ahead(true);
        store.save(&checkpoint).await?;
        // Pauses, unless the keeper closes.
        let _ = tokio::time::timeout(SAVE_INTERVAL, flushed.clone().wait_for(|_| false)).await;
    }
    Ok(())
}
