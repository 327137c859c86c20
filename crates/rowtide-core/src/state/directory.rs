//! The engine's own store, for a sink that keeps no checkpoint: one folder for each such sink.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;

use crate::{Checkpoint, Error};

const HEAD: &str = "checkpoint.json";
const BLOBS: &str = "blobs";
const LOCK: &str = "lock";
/// It exists while the sink may have been sent more than the checkpoint says.
const AHEAD: &str = "ahead";
/// The lock of a process that was killed can outlive it for a moment.
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// One sink's folder, locked. Apart from `open`, its methods block.
#[derive(Debug)]
pub(crate) struct StateDirectory {
    path: PathBuf,
    _lock: File,
}

impl StateDirectory {
    pub(crate) async fn open(path: PathBuf) -> Result<Self, Error> {
        let mut folders = fs::DirBuilder::new();
        // A checkpoint holds schemas, and a key of the table that is being copied.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        let lock = folders.recursive(true).create(path.join(BLOBS)).and_then(|()| File::create(path.join(LOCK)));
        let lock = lock.map_err(|cause| Error::storage(&path, cause))?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { path, _lock: lock }),
                Err(TryLockError::Error(cause)) => return Err(Error::storage(&path, cause)),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => return Err(Error::InUse(path)),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }

    pub(crate) fn load(&self) -> Result<Option<Checkpoint>, Error> {
        let path = self.path.join(HEAD);
        let text = |path: &Path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let head = match text(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            head => self.checked(head)?,
        };
        let blobs: Vec<_> =
            self.checked(self.blob_files().and_then(|files| files.iter().map(|file| text(file)).collect()))?;
        let damaged = |cause| Error::Checkpoint { place: path.display().to_string(), cause };
        Checkpoint::restore(&head, blobs).map(Some).map_err(damaged)
    }

    pub(crate) fn save(&self, checkpoint: &Checkpoint) -> Result<(), Error> {
        let save = || {
            let (folder, stored) = (self.path.join(BLOBS), self.blob_files()?);
            let listed: Vec<_> = checkpoint.blobs().iter().map(|blob| folder.join(blob.name())).collect();
            for (file, blob) in listed.iter().zip(checkpoint.blobs()).filter(|(file, _)| !stored.contains(file)) {
                replace(file, blob.text())?;
            }
            replace(&self.path.join(HEAD), &checkpoint.head())?;
            stored.iter().filter(|file| !listed.contains(file)).try_for_each(fs::remove_file)
        };
        self.checked(save())
    }

    pub(crate) fn is_ahead(&self) -> Result<bool, Error> {
        self.checked(self.path.join(AHEAD).try_exists())
    }

    pub(crate) fn set_ahead(&self, ahead: bool) -> Result<(), Error> {
        let marker = self.path.join(AHEAD);
        match (ahead, self.is_ahead()?) {
            (true, false) => self.checked(replace(&marker, "")),
            (false, true) => self.checked(fs::remove_file(marker)),
            _ => Ok(()),
        }
    }

    fn blob_files(&self) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(self.path.join(BLOBS))?.map(|entry| Ok(entry?.path())).collect()
    }

    fn checked<T>(&self, outcome: io::Result<T>) -> Result<T, Error> {
        outcome.map_err(|cause| Error::storage(&self.path, cause))
    }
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
