//! What a sink stores so that the engine can go on where it was.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const FORMAT_VERSION: u32 = 1;

/// How far a sink has come: a small head that changes with every flush, and blobs that rarely change.
///
/// A sink stores both without looking inside, and gives them back to [`Checkpoint::restore`]. A blob's name is
/// the hash of its text, so a stored blob need never be written again. Blobs must be durable no later than the
/// head that lists them; those that the stored head does not list may be deleted.
///
/// A simple sink stores `checkpoint.to_string()` instead, and reads it with `parse()`. That writes every table's
/// schema at each flush.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    progress: Arc<serde_json::Value>,
    blobs: Arc<[Blob]>,
    sink_ahead: bool,
}

/// A part of a [`Checkpoint`] that never changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    name: Arc<str>,
    text: Arc<str>,
}

impl Blob {
    pub(crate) fn new(text: String) -> Self {
        Self { name: hex::encode(&Sha256::digest(&text)[..12]).into(), text: text.into() }
    }

    /// A name of lower-case hexadecimal digits.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The content: one line of UTF-8 without NUL characters.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Why a stored checkpoint cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// A later release wrote it.
    #[error("the checkpoint has format {0}, which this release does not know; upgrade Rowtide")]
    Newer(u32),
    /// It is not what the engine wrote.
    #[error("the checkpoint is damaged ({0}); restore it from a backup, or delete it to copy every table again")]
    Damaged(String),
}

impl From<serde_json::Error> for CheckpointError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

#[derive(Serialize, Deserialize)]
struct Head<P> {
    format: u32,
    progress: P,
    sink_ahead: bool,
    blobs: Vec<Arc<str>>,
}

impl Checkpoint {
    pub(crate) fn new(progress: &impl Serialize, blobs: Arc<[Blob]>) -> Self {
        Self {
            progress: Arc::new(serde_json::to_value(progress).expect("progress has only string keys")),
            blobs,
            sink_ahead: false,
        }
    }

    /// Whether the sink may have been given events from after this checkpoint, and kept them.
    pub(crate) fn is_sink_ahead(&self) -> bool {
        self.sink_ahead
    }

    pub(crate) fn with_sink_ahead(&self, sink_ahead: bool) -> Self {
        Self { sink_ahead, ..self.clone() }
    }

    pub(crate) fn progress<P: DeserializeOwned>(&self) -> Result<P, CheckpointError> {
        Ok(P::deserialize(&*self.progress)?)
    }

    /// The head: one line of UTF-8 without NUL characters.
    pub fn head(&self) -> String {
        let blobs = self.blobs.iter().map(|blob| blob.name.clone()).collect();
        serde_json::to_string(&Head {
            format: FORMAT_VERSION,
            progress: &self.progress,
            sink_ahead: self.sink_ahead,
            blobs,
        })
        .expect("a head has only string keys")
    }

    /// The blobs that the head lists.
    pub fn blobs(&self) -> &[Blob] {
        &self.blobs
    }

    /// Puts a stored head and the texts of the stored blobs together again. Spare blobs are ignored.
    pub fn restore(head: &str, blobs: impl IntoIterator<Item = String>) -> Result<Self, CheckpointError> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let Version { format } = serde_json::from_str(head)?;
        if format > FORMAT_VERSION {
            return Err(CheckpointError::Newer(format));
        }
        let head: Head<_> = serde_json::from_str(head)?;
        let stored: HashMap<_, _> = blobs.into_iter().map(Blob::new).map(|blob| (blob.name.clone(), blob)).collect();
        let find = |name: &Arc<str>| {
            stored.get(name).cloned().ok_or_else(|| CheckpointError::Damaged(format!("blob {name:?} is missing")))
        };
        Ok(Self {
            progress: head.progress,
            sink_ahead: head.sink_ahead,
            blobs: head.blobs.iter().map(find).collect::<Result<_, _>>()?,
        })
    }

    /// A checkpoint that stands for no real source, for testing a sink. Each `step` gives another head, and each of
    /// `blobs` becomes a blob.
    pub fn for_test(step: u64, blobs: &[&str]) -> Self {
        Self::new(&step, blobs.iter().map(|&text| Blob::new(text.to_owned())).collect())
    }
}

/// The head and the blobs, a line each.
impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.head())?;
        self.blobs.iter().try_for_each(|blob| write!(f, "\n{}", blob.text))
    }
}

impl FromStr for Checkpoint {
    type Err = CheckpointError;

    fn from_str(text: &str) -> Result<Self, CheckpointError> {
        let mut lines = text.lines();
        Self::restore(lines.next().unwrap_or_default(), lines.map(String::from))
    }
}
