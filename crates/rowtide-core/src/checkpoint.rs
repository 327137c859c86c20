//! What a sink stores so that the engine can go on where it was.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::state::State;

const FORMAT_VERSION: u32 = 1;
/// Room for a million prepared transactions.
pub(crate) const LARGEST_HEAD: usize = 128 << 20;
/// Postgres stores no longer text. The engine spreads the schemas over 64 blobs.
pub(crate) const LARGEST_BLOB: usize = 1 << 30;
const MOST_BLOBS: usize = 256;
const NAME_BYTES: usize = 12;
/// The last field of a head: the CRC-32 of the text before it.
const CHECKSUM_FIELD: &str = r#","checksum":"#;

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
        Self { name: hex::encode(&Sha256::digest(&text)[..NAME_BYTES]).into(), text: text.into() }
    }

    /// Whether a blob could have this name.
    pub(crate) fn is_name(name: &str) -> bool {
        name.len() == 2 * NAME_BYTES && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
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
    /// Another program wrote it.
    #[error("this is not a checkpoint of Rowtide; move it away, or keep the checkpoint in another place")]
    Foreign,
}

impl CheckpointError {
    pub(crate) fn too_large(part: &str, most: usize) -> Self {
        Self::Damaged(format!("{part} is over the limit of {} MiB", most >> 20))
    }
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

impl<P: DeserializeOwned> Head<P> {
    fn parse(text: &str) -> Result<Self, CheckpointError> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        if text.len() > LARGEST_HEAD {
            return Err(CheckpointError::too_large("its head", LARGEST_HEAD));
        }
        // An editor may add these.
        let text = text.trim_start_matches('\u{FEFF}').trim_ascii();
        let damaged = |cause: &str| Err(CheckpointError::Damaged(cause.into()));
        if text.is_empty() {
            return damaged("its head is empty");
        }
        serde_json::from_str::<IgnoredAny>(text)?;
        if let Ok(Version { format }) = serde_json::from_str(text)
            && format > FORMAT_VERSION
        {
            return Err(CheckpointError::Newer(format));
        }
        // Damage seldom reaches both.
        if !text.starts_with(r#"{"format":1,"progress":"#) && !text.contains(r#""sink_ahead""#) {
            return Err(CheckpointError::Foreign);
        }
        if text.rsplit_once(CHECKSUM_FIELD).is_none_or(|(fields, _)| sealed(fields) != text) {
            return damaged("its head does not match its checksum, so it was changed or reformatted");
        }
        let head: Self = serde_json::from_str(text)?;
        if head.blobs.len() > MOST_BLOBS || !head.blobs.iter().all(|name| Blob::is_name(name)) {
            return damaged("its list of blobs is too long, or has a wrong name");
        }
        Ok(head)
    }
}

/// Ends the fields of a head with their checksum and the closing brace.
fn sealed(fields: &str) -> String {
    format!("{fields}{CHECKSUM_FIELD}\"{:08x}\"}}", crc32fast::hash(fields.as_bytes()))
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
        let head = Head { format: FORMAT_VERSION, progress: &self.progress, sink_ahead: self.sink_ahead, blobs };
        let text = serde_json::to_string(&head).expect("a head has only string keys");
        sealed(text.strip_suffix('}').expect("a head is an object"))
    }

    /// The blobs that the head lists.
    pub fn blobs(&self) -> &[Blob] {
        &self.blobs
    }

    /// Puts a stored head and the texts of the stored blobs together again. Spare blobs are ignored.
    pub fn restore(head: &str, blobs: impl IntoIterator<Item = String>) -> Result<Self, CheckpointError> {
        let head = Head::parse(head)?;
        let stored: HashMap<_, _> = blobs.into_iter().map(Blob::new).map(|blob| (blob.name.clone(), blob)).collect();
        let find = |name: &Arc<str>| {
            stored
                .get(name)
                .cloned()
                .ok_or_else(|| CheckpointError::Damaged(format!("blob {name} is missing or changed")))
        };
        Ok(Self {
            progress: head.progress,
            sink_ahead: head.sink_ahead,
            blobs: head.blobs.iter().map(find).collect::<Result<_, _>>()?,
        })
    }

    /// The names of the blobs that a stored head lists.
    pub(crate) fn listed_blobs(head: &str) -> Result<Vec<Arc<str>>, CheckpointError> {
        Ok(Head::<IgnoredAny>::parse(head)?.blobs)
    }

    /// For the fuzzer: what the engine would store after it has read `stored`, or at its first start.
    #[doc(hidden)]
    pub fn rewritten(stored: Option<&Self>) -> Result<Self, CheckpointError> {
        Ok(stored.map(State::restore).transpose()?.unwrap_or_default().checkpoint())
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
