//! Takes a folder for one writer, and changes nothing in one that is not Rowtide's.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use tantivy::directory::error::OpenReadError;
use tantivy::{Directory, Index, IndexSettings};

use super::manifest::META_FILE;
use super::names::{self, LOCK_FILE};
use super::{Manifest, SideFiles, Staging, read_meta};
use crate::error::{Result, damaged, is_damage};
use crate::{IndexError, Mapping};

/// A killed process's lock can outlive it.
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// Opens or creates the index. Gives its directory, its last commit's manifest, and the file that holds the lock.
pub fn claim(folder: &Path, mapping: &Mapping) -> Result<(Index, Staging, Option<Manifest>, File)> {
    let stored = || read_meta(folder)?.map_or(Ok(None), |meta| Manifest::from_meta(folder, &meta));
    fs::create_dir_all(folder)?;
    let has_files = names::list(folder)?.iter().any(|name| name != "lost+found");
    if stored()?.is_none() && has_files && !folder.join(LOCK_FILE).exists() {
        return Err(IndexError::Foreign(folder.to_owned()).into());
    }

    let lock = lock(folder)?;
    let (manifest, directory) = (stored()?, Staging::open(folder)?);
    let mut index = match manifest {
        Some(_) => Index::open(directory.clone()).map_err(|error| damaged(META_FILE, error))?,
        // The first commit comes before any of these.
        None if names::list(folder)?.iter().any(|name| names::is_of_segment(name)) || SideFiles::exist(folder) => {
            return Err(damaged(META_FILE, "it is missing, or has no commit"));
        }
        None => Index::create(directory.clone(), mapping.schema.clone(), settings())
            .map_err(|error| directory.fuse.explain(error))?,
    };
    if index.schema() != mapping.schema || manifest.as_ref().is_some_and(|stored| stored.mapping != mapping.version) {
        return Err(IndexError::OtherMapping(folder.to_owned()).into());
    }
    check_segments(&index)?;
    index.set_tokenizers(mapping.tokenizers.clone());
    index.set_fast_field_tokenizers(mapping.tokenizers.clone());
    Ok((index, directory, manifest, lock))
}

/// Stored rows are compressed on the indexing threads. With short-lived threads for that, glibc's heaps would pass
/// from one kind of thread to the other at each commit, and every one would keep the size that indexing gave it.
pub fn settings() -> IndexSettings {
    IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() }
}

/// Each file must end with its footer. Checksums would take reading the whole index at each start.
fn check_segments(index: &Index) -> Result<()> {
    for segment in index.searchable_segment_metas()? {
        use tantivy::index::SegmentComponent::*;
        let parts = [Terms, Postings, Positions, Store, FastFields, FieldNorms];
        for part in parts.into_iter().chain(segment.has_deletes().then_some(Delete)) {
            let file = segment.relative_path(part);
            match index.directory().open_read(&file) {
                Err(OpenReadError::IoError { io_error, .. }) if is_damage(&io_error) => {
                    return Err(damaged(file.display(), "it is missing or cut off"));
                }
                opened => _ = opened?,
            }
        }
    }
    Ok(())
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
