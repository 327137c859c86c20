//! The files of one sink's folder. Files of other names are neither read nor removed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::checkpoint::{LARGEST_BLOB, LARGEST_HEAD};
use crate::state::State;
use crate::{Blob, Checkpoint, CheckpointError, Error};

const HEAD: &str = "checkpoint.json";
const BLOBS: &str = "blobs";
const LOCK: &str = "lock";
/// One that a crash leaves is written over by a later save.
const DRAFT: &str = "rowtide-draft";

#[derive(Clone, Debug)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    pub(super) fn failed(&self, cause: io::Error) -> Error {
        Error::storage(&self.0, cause)
    }

    fn refused(&self, cause: CheckpointError) -> Error {
        Error::Checkpoint { place: self.0.join(HEAD).display().to_string(), cause }
    }

    /// Makes the folder and its lock file, unless they are there.
    pub(super) fn open_lock(&self) -> Result<File, Error> {
        let lock = self.0.join(LOCK);
        // A folder that is refused does not even get a lock file. Once it has one, a read needs the lock.
        if !lock.exists()
            && let Err(refusal) = self.read()
            && !lock.exists()
        {
            return Err(refusal);
        }
        let opened = create_folder(&self.0).and_then(|()| File::options().append(true).create(true).open(lock));
        opened.map_err(|cause| self.failed(cause))
    }

    pub(super) fn read(&self) -> Result<Option<Checkpoint>, Error> {
        let Some(head) = self.text(Path::new(HEAD), LARGEST_HEAD)? else {
            // Someone deleted the head to get a new copy, which has to say that it replaces the sink's rows.
            let was_in_use = !self.stored_blobs().map_err(|cause| self.failed(cause))?.is_empty();
            return Ok(was_in_use.then(|| State::default().checkpoint().with_sink_ahead(true)));
        };
        let mut blobs = Vec::new();
        for name in Checkpoint::listed_blobs(&head).map_err(|cause| self.refused(cause))? {
            blobs.extend(self.text(&Path::new(BLOBS).join(&*name), LARGEST_BLOB)?);
        }
        Checkpoint::restore(&head, blobs).map(Some).map_err(|cause| self.refused(cause))
    }

    /// The text of a file, unless it is missing.
    fn text(&self, name: &Path, most: usize) -> Result<Option<String>, Error> {
        let path = self.0.join(name);
        let damaged = |cause| self.refused(CheckpointError::Damaged(format!("{} {cause}", name.display())));
        match fs::metadata(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.failed(cause)),
            Ok(file) if !file.is_file() => Err(damaged("is not a file")),
            Ok(file) if file.len() > most as u64 => {
                Err(self.refused(CheckpointError::too_large(&name.display().to_string(), most)))
            }
            Ok(_) => {
                let bytes = fs::read(&path).map_err(|cause| self.failed(cause))?;
                String::from_utf8(bytes).map(Some).map_err(|_| damaged("is not in UTF-8"))
            }
        }
    }

    pub(super) fn write(&self, lock: &File, checkpoint: &Checkpoint) -> io::Result<()> {
        self.check_lock(lock)?;
        let (head, listed) = (checkpoint.head(), checkpoint.blobs());
        if head.len() > LARGEST_HEAD || listed.iter().any(|blob| blob.text().len() > LARGEST_BLOB) {
            return Err(io::Error::other("the checkpoint is over its limit of size"));
        }
        let (blobs, stored) = (self.0.join(BLOBS), self.stored_blobs()?);
        // The first save lists no blobs, and makes their folder durable with the head.
        create_folder(&blobs)?;
        for blob in listed.iter().filter(|blob| !stored.iter().any(|name| name == blob.name())) {
            replace(&blobs, blob.name(), blob.text())?;
        }
        replace(&self.0, HEAD, &head)?;
        let mut spare = stored.iter().filter(|&name| !listed.iter().any(|blob| blob.name() == name));
        spare.try_for_each(|name| fs::remove_file(blobs.join(name)))
    }

    /// Once the file that we locked has lost its name, a second process can lock another.
    fn check_lock(&self, lock: &File) -> io::Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let ours = lock.metadata()?.ino();
            if !fs::metadata(self.0.join(LOCK)).is_ok_and(|file| file.ino() == ours) {
                return Err(io::Error::other("its lock file was removed or replaced while it was in use"));
            }
        }
        Ok(())
    }

    fn stored_blobs(&self) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(self.0.join(BLOBS)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<Result<Vec<_>, _>>()?,
        };
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| Blob::is_name(name)).collect())
    }
}

fn create_folder(path: &Path) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    // A checkpoint holds schemas, and a key of the table that is being copied.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path)
}

/// Writes a file durably, and so that a crash or a full disk leaves either the old text or the new.
fn replace(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let draft = folder.join(DRAFT);
    let mut file = File::create(&draft)?;
    (file.write_all(text.as_bytes()).and_then(|()| file.sync_all()))
        .and_then(|()| fs::rename(&draft, folder.join(name)))
        .inspect_err(|_| _ = fs::remove_file(&draft))?;
    // Only Unix can sync a folder.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
