//! The writer's directory, which lets it search its own documents before any reader may see them.
//!
//! tantivy searches only what is committed, and a commit is the replacing of `meta.json`. While that file is held back
//! in memory, commits and merges exist for the writer alone. Readers, and a restart, find the one on disk.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr};
use tantivy::index::SegmentMeta;
use tantivy::{Directory, Index};

use super::fuse::{Fuse, Fused};
use super::manifest::META_FILE;
use super::names;
use super::segment_file::SegmentFile;
use crate::error::Result;
use crate::lock;

/// Where tantivy lists the files that it may delete, anew and with a sync for each that it makes. The folder is all
/// ours, so the list is made from the folder when it is opened, and also has what a crash left half written.
const MANAGED_FILE: &str = ".managed.json";

#[derive(Clone, Debug)]
pub struct Staging {
    pub fuse: Fuse,
    folder: PathBuf,
    disk: MmapDirectory,
    /// While commits are held back, the segments that readers see. tantivy deletes no file of a `SegmentMeta` that is
    /// alive, and here they outlive each of its threads.
    published: Arc<Mutex<Option<Vec<SegmentMeta>>>>,
    /// The latest `meta.json`, if it is not the one on disk.
    held_back: Arc<Mutex<Option<Vec<u8>>>>,
}

impl Staging {
    pub fn open(folder: &Path) -> Result<Self> {
        let (fuse, published, held_back) = Default::default();
        Ok(Self { fuse, folder: folder.canonicalize()?, disk: MmapDirectory::open(folder)?, published, held_back })
    }

    /// Keeps commits from the disk until [`publish`](Self::publish). `index` is the one in this directory.
    pub fn hold_back(&self, index: &Index) -> Result<()> {
        // The lock keeps a merge from replacing the segments meanwhile.
        let mut published = lock(&self.published);
        if published.is_none() {
            *published = Some(index.searchable_segment_metas()?);
        }
        Ok(())
    }

    pub fn is_holding_back(&self) -> bool {
        lock(&self.published).is_some()
    }

    /// Makes the last commit visible and durable, and says whether it was held back.
    pub fn publish(&self) -> Result<bool> {
        let mut published = lock(&self.published);
        let mut held_back = lock(&self.held_back);
        if let Some(meta) = &*held_back {
            self.store(Path::new(META_FILE), meta)?;
        }
        *held_back = None;
        Ok(published.take().is_some())
    }

    /// tantivy does not sync the rename that is the commit.
    fn store(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.fuse.guard(|| self.disk.atomic_write(path, data).and_then(|()| self.disk.sync_directory()))
    }

    fn managed_files(&self) -> io::Result<Vec<u8>> {
        let mut names = names::list(&self.folder)?;
        names.retain(|name| names::is_of_segment(name) || names::is_temporary(name));
        Ok(serde_json::to_vec(&names)?)
    }
}

impl Directory for Staging {
    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        if path == Path::new(MANAGED_FILE) {
            return self.managed_files().map_err(|error| OpenReadError::wrap_io_error(error, self.folder.clone()));
        }
        match &*lock(&self.held_back) {
            Some(meta) if path == Path::new(META_FILE) => Ok(meta.clone()),
            _ => self.disk.atomic_read(path),
        }
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        if path == Path::new(MANAGED_FILE) {
            return Ok(());
        }
        let published = lock(&self.published);
        if published.is_some() && path == Path::new(META_FILE) {
            *lock(&self.held_back) = Some(data.to_vec());
            return Ok(());
        }
        self.store(path, data)
    }

    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        // tantivy would take a missing file of positions for an empty one, if told so.
        let file = SegmentFile::open(self.folder.join(path));
        Ok(Arc::new(file.map_err(|error| OpenReadError::wrap_io_error(error, path.to_owned()))?))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        let remove = || match fs::remove_file(self.folder.join(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        };
        self.fuse.guard(remove).map_err(|error| DeleteError::IoError { io_error: error.into(), filepath: path.into() })
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.disk.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let file = self.fuse.guard(|| File::create_new(self.folder.join(path)));
        let file = file.map_err(|error| OpenWriteError::wrap_io_error(error, path.to_owned()))?;
        Ok(BufWriter::new(Box::new(Fused(self.fuse.clone(), file))))
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.fuse.guard(|| self.disk.sync_directory())
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.disk.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.disk.watch(callback)
    }
}

#[cfg(test)]
mod tests {
    use tantivy::schema::{STRING, Schema};
    use tantivy::{IndexSettings, IndexWriter, doc};

    use super::*;

    #[test]
    fn a_merge_does_not_publish_a_commit_that_failed() {
        let (folder, mut schema) = (tempfile::tempdir().unwrap(), Schema::builder());
        let (field, meta) = (schema.add_text_field("id", STRING), folder.path().join(META_FILE));
        let staging = Staging::open(folder.path()).unwrap();
        let index = Index::create(staging, schema.build(), IndexSettings::default()).unwrap();
        let mut writer: IndexWriter = index.writer_with_num_threads(1, 15_000_000).unwrap();
        writer.add_document(doc!(field => "committed")).unwrap();
        writer.commit().unwrap();
        let (committed, segments) = (fs::read(&meta).unwrap(), index.searchable_segment_ids().unwrap());

        // No file can be renamed over a folder.
        fs::remove_file(&meta).and_then(|()| fs::create_dir(&meta)).unwrap();
        writer.add_document(doc!(field => "failed")).unwrap();
        writer.commit().unwrap_err();
        fs::remove_dir(&meta).and_then(|()| fs::write(&meta, &committed)).unwrap();
        let _ = writer.merge(&segments).wait();
        assert_eq!(Index::open_in_dir(folder.path()).unwrap().reader().unwrap().searcher().num_docs(), 1);
    }
}
