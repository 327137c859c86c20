//! An event's header, and what its type means to a reader of rows.

use rowtide_model::Gtid;

use super::gtid::GtidReader;
use super::{Query, RowsEvent};
use crate::DecodeError;
use crate::cursor::Cursor;

pub(super) const HEADER_SIZE: usize = 19;

pub(super) const ROTATE: u8 = 4;
pub(super) const FORMAT_DESCRIPTION: u8 = 15;
const QUERY: u8 = 2;
pub(super) const STOP: u8 = 3;
const INTVAR: u8 = 5;
const APPEND_BLOCK: u8 = 9;
const DELETE_FILE: u8 = 11;
const RAND: u8 = 13;
const USER_VAR: u8 = 14;
const XID: u8 = 16;
const BEGIN_LOAD_QUERY: u8 = 17;
const EXECUTE_LOAD_QUERY: u8 = 18;
const TABLE_MAP: u8 = 19;
const INCIDENT: u8 = 26;
const HEARTBEAT: u8 = 27;
const ROWS_QUERY: u8 = 29;
const GTID: u8 = 33;
const ANONYMOUS_GTID: u8 = 34;
const PREVIOUS_GTIDS: u8 = 35;
const TRANSACTION_CONTEXT: u8 = 36;
const VIEW_CHANGE: u8 = 37;
const XA_PREPARE: u8 = 38;
const TRANSACTION_PAYLOAD: u8 = 40;
const HEARTBEAT_V2: u8 = 41;
const TAGGED_GTID: u8 = 42;

// MariaDB's own.
const ANNOTATE_ROWS: u8 = 160;
const CHECKPOINT: u8 = 161;
const MARIADB_GTID: u8 = 162;
const GTID_LIST: u8 = 163;
const START_ENCRYPTION: u8 = 164;
const COMPRESSED_QUERY: u8 = 165;

const THREAD_SPECIFIC_FLAG: u16 = 0x04;
const ARTIFICIAL_FLAG: u16 = 0x20;
const IGNORABLE_FLAG: u16 = 0x80;

/// The fields that every event starts with.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// When its statement began, in seconds since 1970.
    pub unix_seconds: u32,
    /// The server that first wrote it.
    pub server_id: u32,
    pub(super) event_type: u8,
    pub(super) size: u32,
    /// The low 32 bits of the offset after the event; 0 if it is sent out of its place, and from MariaDB 11.4 on
    /// inside a transaction.
    pub(super) end: u32,
    flags: u16,
}

impl Header {
    #[inline]
    pub(super) fn read(data: &mut Cursor<'_>) -> Result<Self, DecodeError> {
        let mut data = Cursor(&data.array::<HEADER_SIZE>()?);
        Ok(Self {
            unix_seconds: u32::from_le_bytes(data.array()?),
            event_type: data.byte()?,
            server_id: u32::from_le_bytes(data.array()?),
            size: u32::from_le_bytes(data.array()?),
            end: u32::from_le_bytes(data.array()?),
            flags: u16::from_le_bytes(data.array()?),
        })
    }

    /// Whether its statement used a temporary table.
    pub fn used_temporary_table(&self) -> bool {
        self.flags & THREAD_SPECIFIC_FLAG != 0
    }

    /// Whether the event takes up the next bytes of the file, rather than being made up for the stream.
    #[inline]
    pub(super) fn is_in_file(&self) -> bool {
        let resent = matches!(self.event_type, FORMAT_DESCRIPTION | START_ENCRYPTION) && self.end == 0;
        !resent && self.flags & ARTIFICIAL_FLAG == 0 && !matches!(self.event_type, HEARTBEAT | HEARTBEAT_V2)
    }
}

/// One event, parsed no further than is needed to tell what it is.
#[derive(Debug)]
pub enum LogEvent<'a> {
    /// A file starts. The header's time is when the server made it.
    FileStart {
        /// Whether the file before it ended with neither a rotation nor a shutdown.
        follows_crash: bool,
    },
    /// A transaction, or a statement that stands alone, starts.
    Start {
        /// Its id, where GTIDs are on.
        gtid: Option<Gtid>,
        /// When it first committed, in microseconds since 1970; known from MySQL 8.0 on.
        commit_micros: Option<i64>,
        /// What it opens with no statement that says so.
        opens: Opens,
    },
    /// A statement, BEGIN and COMMIT included.
    Query(Query<'a>),
    /// Says which table a table id stands for; see [`TableMap::parse`](super::TableMap::parse).
    TableMap {
        /// The id, which is good until the end of the statement.
        table_id: u64,
        /// The rest of the event.
        body: &'a [u8],
    },
    /// Changed rows.
    Rows(RowsEvent<'a>),
    /// A transaction commits.
    Commit,
    /// An XA transaction is prepared.
    Prepare {
        /// Whether it commits too.
        one_phase: bool,
    },
    /// A transaction's events in compressed form; see [`Inflater`](super::Inflater).
    Compressed(&'a [u8]),
    /// The server reports that it failed to log some changes.
    Incident,
    /// It changes no row.
    Other,
}

/// What a [`LogEvent::Start`] opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opens {
    /// BEGIN or XA START follows, or a statement that commits by itself.
    Nothing,
    /// A transaction.
    Transaction,
    /// An XA transaction, with its id as XA COMMIT will spell it.
    Xa(String),
}

impl<'a> LogEvent<'a> {
    #[inline]
    pub(super) fn parse(header: &Header, body: &'a [u8], gtids: &mut GtidReader) -> Result<Self, DecodeError> {
        const LOAD_QUERY_FIELDS: usize = 13;
        let mut data = Cursor(body);
        if let Some(rows) = RowsEvent::parse(header.event_type, body)? {
            return Ok(Self::Rows(rows));
        }
        Ok(match header.event_type {
            FORMAT_DESCRIPTION => Self::FileStart { follows_crash: false },
            GTID => gtids.plain(data, true)?,
            ANONYMOUS_GTID => gtids.plain(data, false)?,
            TAGGED_GTID => gtids.tagged(data)?,
            MARIADB_GTID => gtids.mariadb(data, header.server_id)?,
            QUERY | COMPRESSED_QUERY if gtids.take_is_void() => Self::Other,
            QUERY => Self::Query(Query::parse(data, 0)?),
            COMPRESSED_QUERY => Self::Query(Query::parse(data, 0)?.inflated()?),
            EXECUTE_LOAD_QUERY => Self::Query(Query::parse(data, LOAD_QUERY_FIELDS)?),
            TABLE_MAP => Self::TableMap { table_id: data.number(6)?, body: data.0 },
            XID => Self::Commit,
            XA_PREPARE => Self::Prepare { one_phase: data.byte()? != 0 },
            TRANSACTION_PAYLOAD => Self::Compressed(body),
            INCIDENT => Self::Incident,
            // These only set the scene for a statement, which is logged too.
            INTVAR | RAND | USER_VAR | BEGIN_LOAD_QUERY | APPEND_BLOCK | DELETE_FILE | ROWS_QUERY => Self::Other,
            STOP | ROTATE | HEARTBEAT | HEARTBEAT_V2 | PREVIOUS_GTIDS | TRANSACTION_CONTEXT | VIEW_CHANGE => {
                Self::Other
            }
            ANNOTATE_ROWS | CHECKPOINT | GTID_LIST | START_ENCRYPTION => Self::Other,
            _ if header.flags & IGNORABLE_FLAG != 0 => Self::Other,
            unknown => return Err(DecodeError::UnknownEvent(unknown)),
        })
    }
}
