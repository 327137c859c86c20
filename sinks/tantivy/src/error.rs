//! What can go wrong with an index or a search.

use std::path::{Path, PathBuf};
use std::{fmt, io};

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
    /// A file of the last commit is missing or cut off.
    #[error(
        "the index in {0:?} is damaged: {1}; restore the folder from a backup, or delete it to copy every table again"
    )]
    Damaged(PathBuf, String),
    /// The disk has no room.
    #[error(
        "the index in {0:?} has no room to grow: {1}; free some space and start again, and it goes on from its last \
         commit"
    )]
    Full(PathBuf, io::Error),
    /// Making or indexing a row's documents failed or panicked.
    #[error(
        "the index in {folder:?} cannot take {row}: {cause}; mend the mapping or leave the table out, and start again"
    )]
    Rejected {
        /// The index's folder.
        folder: PathBuf,
        /// The row's table and key, in words.
        row: String,
        /// What went wrong.
        cause: String,
    },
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

/// An [`IndexError`] from where the folder is not known.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Damaged(String),
    #[error("{row}: {cause}")]
    Rejected { row: String, cause: String },
}

impl IndexError {
    pub(crate) fn new(folder: &Path, cause: impl Into<Cause>) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let folder = folder.to_owned();
        let cause = match cause.into().downcast() {
            Ok(known) => return *known,
            Err(cause) => cause,
        };
        match cause.downcast().map(|fault| *fault).map_err(|cause| cause.downcast::<io::Error>()) {
            Ok(Fault::Damaged(what)) => Self::Damaged(folder, what),
            Ok(Fault::Rejected { row, cause }) => Self::Rejected { folder, row, cause },
            Err(Ok(error)) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                Self::Full(folder, *error)
            }
            Err(Ok(error)) => Self::Failed(folder, error),
            Err(Err(cause)) => Self::Failed(folder, cause),
        }
    }
}

pub(crate) fn damaged(file: impl fmt::Display, cause: impl fmt::Display) -> Cause {
    Fault::Damaged(format!("{file}: {cause}")).into()
}

/// Whether a failed read tells of the file, and not of the disk or the permissions.
pub(crate) fn is_damage(error: &io::Error) -> bool {
    is_not_found(error) || matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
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
