//! The engine's own store: a folder with a head, blobs and a lock.

use std::error::Error as StdError;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::CheckpointStore;
use crate::{Checkpoint, Error};

const HEAD: &str = "checkpoint.json";
const BLOBS: &str = "blobs";
const LOCK: &str = "lock";
/// The lock of a process that was killed can outlive it for a moment.
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// One sink's folder. It is made and locked when it is first read.
#[derive(Debug)]
pub(crate) struct StateDirectory {
    path: PathBuf,
    lock: Option<File>,
}

impl StateDirectory {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, lock: None }
    }

    async fn lock(&self) -> Result<File, Error> {
        let lock = self.blocking(open_lock).await?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::Error(cause)) => return Err(Error::storage(&self.path, cause)),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    return Err(Error::InUse(self.path.clone()));
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let path = self.path.clone();
        let outcome = spawn_blocking(move || work(&path)).await.unwrap_or_else(|panic| Err(panic.into()));
        outcome.map_err(|cause| Error::storage(&self.path, cause))
    }
}

#[async_trait]
impl CheckpointStore for StateDirectory {
    async fn load(&mut self) -> Result<Option<Checkpoint>, Box<dyn StdError + Send + Sync>> {
        if self.lock.is_none() {
            self.lock = Some(self.lock().await?);
        }
        let Some((head, blobs)) = self.blocking(read).await? else { return Ok(None) };
        let damaged = |cause| Error::Checkpoint { place: self.path.join(HEAD).display().to_string(), cause };
        Ok(Some(Checkpoint::restore(&head, blobs).map_err(damaged)?))
    }

    async fn save(&mut self, checkpoint: &Checkpoint) -> Result<(), Box<dyn StdError + Send + Sync>> {
        let checkpoint = checkpoint.clone();
        Ok(self.blocking(move |folder| write(folder, &checkpoint)).await?)
    }
}

fn open_lock(folder: &Path) -> io::Result<File> {
    let mut folders = fs::DirBuilder::new();
    // A checkpoint holds schemas, and a key of the table that is being copied.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder.join(BLOBS))?;
    File::create(folder.join(LOCK))
}

fn read(folder: &Path) -> io::Result<Option<(String, Vec<String>)>> {
    let text = |path: &PathBuf| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match text(&folder.join(HEAD)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        head => Ok(Some((head?, blob_files(folder)?.iter().map(text).collect::<Result<_, _>>()?))),
    }
}

fn write(folder: &Path, checkpoint: &Checkpoint) -> io::Result<()> {
    let stored = blob_files(folder)?;
    let listed: Vec<_> = checkpoint.blobs().iter().map(|blob| folder.join(BLOBS).join(blob.name())).collect();
    for (file, blob) in listed.iter().zip(checkpoint.blobs()).filter(|(file, _)| !stored.contains(file)) {
        replace(file, blob.text())?;
    }
    replace(&folder.join(HEAD), &checkpoint.head())?;
    blob_files(folder)?.iter().filter(|file| !listed.contains(file)).try_for_each(fs::remove_file)
}

fn blob_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder.join(BLOBS))?.map(|entry| Ok(entry?.path())).collect()
}

/// Writes a file durably, and so that a crash leaves either the old text or the new.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    // Only Unix can sync a folder.
    path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
