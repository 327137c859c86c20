//! Takes a folder for one writer, and changes nothing in one that is not Rowtide's.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use tantivy::{Index, IndexSettings};

use super::{Manifest, Staging, read_meta};
use crate::error::Result;
use crate::{IndexError, Mapping};

/// Made before all else, so it also marks a folder where the making of an index was cut short.
const LOCK_FILE: &str = "rowtide.lock";
/// A killed process's lock can outlive it.
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// Opens or creates the index. Gives its directory, its last commit's manifest, and the file that holds the lock.
pub fn claim(folder: &Path, mapping: &Mapping) -> Result<(Index, Staging, Option<Manifest>, File)> {
    let stored = || read_meta(folder)?.map_or(Ok(None), |meta| Manifest::from_meta(folder, &meta));
    fs::create_dir_all(folder)?;
    let has_files = fs::read_dir(folder)?.flatten().any(|entry| entry.file_name() != "lost+found");
    if stored()?.is_none() && has_files && !folder.join(LOCK_FILE).exists() {
        return Err(IndexError::Foreign(folder.to_owned()).into());
    }

    let lock = lock(folder)?;
    let (manifest, directory) = (stored()?, Staging::open(folder)?);
    let mut index = match manifest {
        Some(_) => Index::open(directory.clone())?,
        None => Index::create(directory.clone(), mapping.schema.clone(), IndexSettings::default())?,
    };
    if index.schema() != mapping.schema || manifest.as_ref().is_some_and(|stored| stored.mapping != mapping.version) {
        return Err(IndexError::OtherMapping(folder.to_owned()).into());
    }
    index.set_tokenizers(mapping.tokenizers.clone());
    index.set_fast_field_tokenizers(mapping.tokenizers.clone());
    Ok((index, directory, manifest, lock))
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(folder.join(LOCK_FILE))?;
    let deadline = Instant::now() + LOCK_WAIT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(50)),
            Err(TryLockError::WouldBlock) => return Err(IndexError::Locked(folder.to_owned()).into()),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}
