//! The engine's own store: a folder with a head, blobs and a lock.

use std::error::Error as StdError;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::CheckpointStore;
use super::folder::Folder;
use crate::{Checkpoint, Error};

/// The lock of a process that was killed can outlive it for a moment.
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// One sink's folder. It is made and locked when it is first read.
#[derive(Debug)]
pub(crate) struct StateDirectory {
    folder: Folder,
    lock: Option<Arc<File>>,
}

impl StateDirectory {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { folder: Folder(path), lock: None }
    }

    async fn lock(&mut self) -> Result<Arc<File>, Error> {
        if let Some(lock) = &self.lock {
            return Ok(lock.clone());
        }
        let lock = self.blocking(Folder::open_lock).await?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(self.lock.insert(Arc::new(lock)).clone()),
                Err(TryLockError::Error(cause)) => return Err(self.folder.failed(cause)),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    return Err(Error::InUse(self.folder.0.clone()));
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Folder) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let folder = self.folder.clone();
        spawn_blocking(move || work(&folder)).await.unwrap_or_else(|panic| Err(self.folder.failed(panic.into())))
    }
}

#[async_trait]
impl CheckpointStore for StateDirectory {
    async fn load(&mut self) -> Result<Option<Checkpoint>, Box<dyn StdError + Send + Sync>> {
        self.lock().await?;
        Ok(self.blocking(Folder::read).await?)
    }

    async fn save(&mut self, checkpoint: &Checkpoint) -> Result<(), Box<dyn StdError + Send + Sync>> {
        let (lock, checkpoint) = (self.lock().await?, checkpoint.clone());
        Ok(self.blocking(move |folder| folder.write(&lock, &checkpoint).map_err(|cause| folder.failed(cause))).await?)
    }
}
