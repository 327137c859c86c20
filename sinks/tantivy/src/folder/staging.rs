//! Lets the writer search its own documents before any reader may see them.
//!
//! tantivy searches only what is committed, and a commit is the replacing of `meta.json`. While that file is held back
//! in memory, commits and merges exist for the writer alone. Readers, and a restart, find the one on disk.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr};
use tantivy::index::SegmentMeta;
use tantivy::{Directory, Index};

use super::manifest::META_FILE;
use crate::error::Result;

/// The writer's directory.
#[derive(Clone, Debug)]
pub struct Staging {
    disk: MmapDirectory,
    /// While commits are held back, the segments that readers see. tantivy deletes no file of a `SegmentMeta` that is
    /// alive, and here they outlive each of its threads.
    published: Arc<Mutex<Option<Vec<SegmentMeta>>>>,
    /// The latest `meta.json`, if it is not the one on disk.
    held_back: Arc<Mutex<Option<Vec<u8>>>>,
}

impl Staging {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { disk: MmapDirectory::open(folder)?, published: Arc::default(), held_back: Arc::default() })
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

    /// Makes the last commit visible and durable, and says whether it was held back.
    pub fn publish(&self) -> Result<bool> {
        let mut published = lock(&self.published);
        let mut held_back = lock(&self.held_back);
        if let Some(meta) = &*held_back {
            self.disk.atomic_write(Path::new(META_FILE), meta)?;
        }
        // tantivy does not sync the rename that is the commit.
        self.disk.sync_directory()?;
        *held_back = None;
        Ok(published.take().is_some())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Directory for Staging {
    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        match &*lock(&self.held_back) {
            Some(meta) if path == Path::new(META_FILE) => Ok(meta.clone()),
            _ => self.disk.atomic_read(path),
        }
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        let published = (path == Path::new(META_FILE)).then(|| lock(&self.published));
        if published.as_ref().is_some_and(|segments| segments.is_some()) {
            *lock(&self.held_back) = Some(data.to_vec());
            return Ok(());
        }
        self.disk.atomic_write(path, data)
    }

    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.disk.get_file_handle(path)
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.disk.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.disk.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.disk.open_write(path)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.disk.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.disk.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.disk.watch(callback)
    }
}
