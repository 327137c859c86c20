//! The payload of each commit, which makes the documents, the checkpoint and the side files one atomic state.

use std::path::Path;

use rowtide_core::TableName;
use serde::{Deserialize, Serialize};

use super::names::LOCK_FILE;
use crate::IndexError;
use crate::error::{Result, damaged, is_not_found};

const FORMAT_VERSION: u32 = 1;
pub const META_FILE: &str = "meta.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    rowtide_format: u32,
    /// The version of an application's mapping.
    pub mapping: Option<String>,
    /// The checkpoint's head, and the side files with its blobs.
    pub head: Option<String>,
    pub blobs: Vec<String>,
    /// The side files with the catalog.
    pub catalog: Vec<Option<String>>,
    /// The re-copies that are under way.
    pub spools: Vec<Spooled>,
    /// The last number that was given to a spool or to a row without a key.
    pub serial: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Spooled {
    pub table: TableName,
    pub file: String,
    /// How many of the file's bytes are committed.
    pub length: u64,
}

/// The text of tantivy's `meta.json`, which every commit and merge replaces.
pub fn read_meta(folder: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(folder.join(META_FILE)) {
        Err(error) if is_not_found(&error) => Ok(None),
        meta => Ok(Some(meta?)),
    }
}

impl Manifest {
    pub fn new(mapping: Option<String>) -> Self {
        let (blobs, catalog, spools) = Default::default();
        Self { rowtide_format: FORMAT_VERSION, mapping, head: None, blobs, catalog, spools, serial: 0 }
    }

    /// Gives `None` for an index without any commit. It does not ask tantivy, which may not know a newer index.
    pub fn from_meta(folder: &Path, meta: &[u8]) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Meta {
            segments: Vec<serde::de::IgnoredAny>,
            payload: Option<String>,
        }
        #[derive(Deserialize)]
        struct Version {
            rowtide_format: u32,
        }
        let foreign = || IndexError::Foreign(folder.to_owned());
        let unreadable =
            |error| if folder.join(LOCK_FILE).exists() { damaged(META_FILE, error) } else { foreign().into() };
        let payload = match serde_json::from_slice(meta).map_err(unreadable)? {
            Meta { payload: Some(payload), .. } => payload,
            Meta { segments, .. } if segments.is_empty() => return Ok(None),
            _ => return Err(foreign().into()),
        };
        match serde_json::from_str::<Version>(&payload).map_err(|_| foreign())?.rowtide_format {
            newer if newer > FORMAT_VERSION => Err(IndexError::Newer(folder.to_owned(), newer).into()),
            _ => Ok(Some(serde_json::from_str(&payload).map_err(|error| damaged(META_FILE, error))?)),
        }
    }

    pub fn side_files(&self) -> impl Iterator<Item = &String> {
        self.blobs.iter().chain(self.catalog.iter().flatten()).chain(self.spools.iter().map(|spool| &spool.file))
    }
}
