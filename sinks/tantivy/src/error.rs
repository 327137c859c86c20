//! What can go wrong with an index or a search.

use std::io;
use std::path::{Path, PathBuf};

/// Why an index cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The folder has no index yet.
    #[error(
        "there is no search index in {0:?}; check the path, or make one with `rowtide run --sink tantivy:DIR` or a \
         TantivySink"
    )]
    Missing(PathBuf),
    /// The folder holds other files, or an index that Rowtide did not write.
    #[error("{0:?} holds something other than an index of Rowtide's; give the sink a new or empty folder")]
    Foreign(PathBuf),
    /// A later release wrote the index.
    #[error("the index in {0:?} has format {1}, which this release does not know; upgrade Rowtide")]
    Newer(PathBuf, u32),
    /// The index was written with another [`Mapping`](crate::Mapping).
    #[error(
        "the index in {0:?} was built with another mapping; use that mapping, or have the tables copied again by \
         deleting the folder or giving the sink a new one"
    )]
    OtherMapping(PathBuf),
    /// Another sink has the index open.
    #[error("another process writes to the index in {0:?}; stop it, or give this one another folder")]
    Locked(PathBuf),
    /// Reading or writing failed, or the files are damaged.
    #[error(
        "cannot use the index in {0:?}: {1}; check the disk and the permissions, or if it is damaged, delete the \
         folder to copy every table again"
    )]
    Failed(PathBuf, Cause),
}

/// A failure that does not name the index yet.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;
pub(crate) type Result<T, E = Cause> = std::result::Result<T, E>;

impl IndexError {
    pub(crate) fn new(folder: &Path, cause: impl Into<Cause>) -> Self {
        cause.into().downcast().map_or_else(|cause| Self::Failed(folder.to_owned(), cause), |known| *known)
    }
}

pub(crate) fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Why a search gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SearchError {
    /// The query is malformed, too large, or asks of a column what its type cannot answer.
    #[error("bad query: {0}")]
    Query(String),
    /// The query names a column that none of the searched tables has.
    #[error("there is no column {name:?}; use one of {}, or put text with a colon in double quotes", some_of(known))]
    UnknownColumn {
        /// The name in the query.
        name: String,
        /// The columns of the searched tables.
        known: Vec<String>,
    },
    /// The index has no such table.
    #[error("the index has no table {name:?}; use one of {}", some_of(known))]
    UnknownTable {
        /// The name that was asked for.
        name: String,
        /// The index's tables.
        known: Vec<String>,
    },
    /// The index has an application's own schema.
    #[error("the index has an application's own schema; query it with tantivy, through `SearchReader::searcher`")]
    OwnSchema,
    /// The index cannot be read.
    #[error(transparent)]
    Index(#[from] IndexError),
}

fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 30;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{shown:?} and {} more", rest.len()),
        _ => format!("{names:?}"),
    }
}
