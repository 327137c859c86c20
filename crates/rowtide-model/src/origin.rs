//! Where on the source a change comes from.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A place in one server's binary log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The file's name, such as `binlog.000007`.
    pub file: Arc<str>,
    /// Bytes from the start of the file.
    pub offset: u64,
}

impl Position {
    /// The offset of a file's first event.
    pub const FIRST_EVENT: u64 = 4;

    /// The place of the first event of `file`.
    pub fn start_of(file: &str) -> Self {
        Self { file: file.into(), offset: Self::FIRST_EVENT }
    }
}

impl Ord for Position {
    fn cmp(&self, other: &Self) -> Ordering {
        // Length first, because the number in the name gains a seventh digit after 999999.
        (self.file.len(), &self.file, self.offset).cmp(&(other.file.len(), &other.file, other.offset))
    }
}

impl PartialOrd for Position {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.offset)
    }
}

/// A transaction's global id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gtid {
    /// The server that first committed it, and its tag if it has one: `uuid` or `uuid:tag`. On MariaDB it is
    /// `domain-server`.
    pub source: Arc<str>,
    /// Its number among those of `source`.
    pub number: u64,
}

impl Gtid {
    /// What stands between `source` and `number`: a colon on MySQL, and a hyphen on MariaDB.
    #[inline]
    pub fn separator(&self) -> &'static str {
        const UUID_LENGTH: usize = 36;
        if self.source.len() < UUID_LENGTH { "-" } else { ":" }
    }
}

impl fmt::Display for Gtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.source, self.separator(), self.number)
    }
}

/// What the changes of one row event, or the rows of one chunk of a copy, have in common.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Origin {
    /// The start of the row event. For copied rows, a position at which the table held them.
    pub position: Position,
    /// When the transaction committed or the chunk was read, in microseconds since 1970.
    pub unix_micros: i64,
    /// The `server_id` of the server that first made the change; 0 for copied rows.
    pub server_id: u32,
    /// The transaction's id, where GTIDs are on.
    pub gtid: Option<Gtid>,
    /// The connection that made the change.
    pub thread: Option<u32>,
}

impl Origin {
    /// The origin of what the engine itself finds out now, with the stream at `position`.
    pub fn now_at(position: &Position) -> Self {
        Self { position: position.clone(), unix_micros: jiff::Timestamp::now().as_microsecond(), ..Self::default() }
    }
}
