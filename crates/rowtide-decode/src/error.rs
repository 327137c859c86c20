//! Why bytes could not be decoded.

/// Why an event or a row could not be decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes are not what MySQL writes.
    #[error("{0} is damaged")]
    Damaged(&'static str),
    /// Something is larger or deeper than a server writes it.
    #[error("{what} are more than the limit of {most}")]
    PastLimit {
        /// What was counted.
        what: &'static str,
        /// The limit.
        most: usize,
    },
    /// The event's checksum is wrong.
    #[error("the event's checksum is wrong")]
    Checksum,
    /// The event is of an unknown type, and is not marked as one that may be ignored.
    #[error("the event has type {0}, which this release does not know")]
    UnknownEvent(u8),
    /// The event has a column of an unknown type.
    #[error("a column has type {0}, which this release does not know")]
    UnknownType(u8),
    /// The rows do not have the columns of the schema that was given.
    #[error("its rows do not fit the known columns")]
    SchemaMismatch,
    /// The event leaves out columns, or holds differences that do not fit their JSON value.
    #[error("a session logged only part of a row (binlog_row_image or binlog_row_value_options)")]
    PartialRow,
    /// One event both updates and deletes rows of a system-versioned table.
    #[error("one statement both updated and deleted its rows, so its foreign key actions are not known")]
    MixedChanges,
    /// A row uses an ENUM or SET label that the schema lacks.
    #[error("a row uses an ENUM or SET label that the server's catalog does not show")]
    UnknownLabel,
    /// Converting a key's characters or label to Unicode text loses a difference between keys.
    #[error("two of its keys could convert to the same text")]
    AmbiguousKey,
}
