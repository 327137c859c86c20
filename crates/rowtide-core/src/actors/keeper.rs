//! Keeps the checkpoint of a sink that does not, beside the sink's work and not in its way.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::lane::Start;
use super::runtime::Runtime;
use crate::state::StateDirectory;
use crate::{Checkpoint, Error};

/// A crash repeats at most about this much of what the sink had flushed.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Keeper {
    directory: Arc<StateDirectory>,
    flushed: watch::Sender<Option<Checkpoint>>,
    saver: JoinHandle<Result<(), Error>>,
    marked_ahead: bool,
}

impl Keeper {
    pub(super) async fn open(runtime: &Arc<Runtime>, sink: &str) -> Result<(Self, Start), Error> {
        let directory = Arc::new(StateDirectory::open(runtime.config.state_dir.join(sink)).await?);
        let load =
            |directory: &StateDirectory| Ok(Start { checkpoint: directory.load()?, is_ahead: directory.is_ahead()? });
        let start = blocking(&directory, load).await?;
        let (flushed, to_save) = watch::channel(None);
        let (runtime, saving) = (runtime.clone(), save_each(directory.clone(), to_save));
        let saver = tokio::spawn(async move { saving.await.inspect_err(|error| runtime.fail(error.clone())) });
        Ok((Self { directory, flushed, saver, marked_ahead: false }, start))
    }

    /// Must be called before the sink is given any event.
    pub(super) async fn before_write(&mut self) -> Result<(), Error> {
        if !self.marked_ahead {
            blocking(&self.directory, |directory| directory.set_ahead(true)).await?;
            self.marked_ahead = true;
        }
        Ok(())
    }

    pub(super) fn after_flush(&self, checkpoint: &Checkpoint) {
        self.flushed.send_replace(Some(checkpoint.clone()));
    }

    /// Saves the last checkpoint. `all_flushed` says that the sink was given nothing after it.
    pub(super) async fn close(self, all_flushed: bool) -> Result<(), Error> {
        // Only a checkpoint of this run allows for what an earlier run sent ahead.
        let is_exact = all_flushed && self.flushed.borrow().is_some();
        drop(self.flushed);
        self.saver.await.map_err(|_| panicked())??;
        if is_exact { blocking(&self.directory, |directory| directory.set_ahead(false)).await } else { Ok(()) }
    }
}

async fn save_each(
    directory: Arc<StateDirectory>,
    mut flushed: watch::Receiver<Option<Checkpoint>>,
) -> Result<(), Error> {
    while flushed.changed().await.is_ok() {
        let checkpoint = flushed.borrow_and_update().clone();
        blocking(&directory, move |directory| checkpoint.iter().try_for_each(|checkpoint| directory.save(checkpoint)))
            .await?;
        // Pauses, unless the keeper closes.
        let _ = tokio::time::timeout(SAVE_INTERVAL, flushed.clone().wait_for(|_| false)).await;
    }
    Ok(())
}

async fn blocking<T: Send + 'static>(
    directory: &Arc<StateDirectory>,
    work: impl FnOnce(&StateDirectory) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let directory = directory.clone();
    tokio::task::spawn_blocking(move || work(&directory)).await.map_err(|_| panicked())?
}

fn panicked() -> Error {
    Error::Panicked("the state directory".into())
}
