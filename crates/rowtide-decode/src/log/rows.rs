//! A row event, before its rows are decoded.

use std::borrow::Cow;

use rowtide_model::Op;

use crate::DecodeError;
use crate::cursor::Cursor;
use crate::packed::zlib;

const WRITE_V1: u8 = 23;
const UPDATE_V1: u8 = 24;
const DELETE_V1: u8 = 25;
const WRITE: u8 = 30;
const UPDATE: u8 = 31;
const DELETE: u8 = 32;
const PARTIAL_UPDATE: u8 = 39;
const COMPRESSED_WRITE_V1: u8 = 166;
const COMPRESSED_UPDATE_V1: u8 = 167;
const COMPRESSED_DELETE_V1: u8 = 168;
const COMPRESSED_WRITE: u8 = 169;
const COMPRESSED_UPDATE: u8 = 170;
const COMPRESSED_DELETE: u8 = 171;

const NO_FOREIGN_KEY_CHECKS_FLAG: u16 = 2;
/// From MySQL 9.6 on, unless `innodb_native_foreign_keys` is set: the server ran the actions, and logged their rows.
const LOGGED_ACTIONS_FLAG: u16 = 0x10;

/// Rows of one table that one statement inserted, updated or deleted.
#[derive(Clone, Copy, Debug)]
pub struct RowsEvent<'a> {
    /// The id that the last table map gave the table.
    pub table_id: u64,
    /// What happened to the rows.
    pub op: Op,
    /// The event's type, which with `body` is all that [`RowsEvent::parse`] needs to read it again.
    pub event_type: u8,
    /// The event without its header.
    pub body: &'a [u8],
    flags: u16,
}

impl<'a> RowsEvent<'a> {
    /// Reads an event's body, or returns `None` if its type is not that of a row event.
    #[inline]
    pub fn parse(event_type: u8, body: &'a [u8]) -> Result<Option<Self>, DecodeError> {
        let op = match event_type {
            WRITE_V1 | WRITE | COMPRESSED_WRITE_V1 | COMPRESSED_WRITE => Op::Create,
            UPDATE_V1 | UPDATE | PARTIAL_UPDATE | COMPRESSED_UPDATE_V1 | COMPRESSED_UPDATE => Op::Update,
            DELETE_V1 | DELETE | COMPRESSED_DELETE_V1 | COMPRESSED_DELETE => Op::Delete,
            _ => return Ok(None),
        };
        let mut data = Cursor(body);
        Ok(Some(Self { table_id: data.number(6)?, flags: u16::from_le_bytes(data.array()?), op, event_type, body }))
    }

    /// Whether foreign key actions ran for these rows, and the log lacks the rows that they changed.
    pub fn has_unlogged_actions(&self) -> bool {
        // MariaDB, which writes only the first version, has another meaning for that bit.
        let are_logged = matches!(self.event_type, WRITE..=PARTIAL_UPDATE) && self.flags & LOGGED_ACTIONS_FLAG != 0;
        self.flags & NO_FOREIGN_KEY_CHECKS_FLAG == 0 && !are_logged
    }

    /// Whether its after images may hold the differences of JSON values.
    #[inline]
    pub(super) fn is_partial(&self) -> bool {
        self.event_type == PARTIAL_UPDATE
    }

    /// The row images, once it is sure that each has all of its `columns`.
    #[inline]
    pub(super) fn images(&self, columns: usize) -> Result<Cow<'a, [u8]>, DecodeError> {
        let mut data = Cursor(&self.body[8..]);
        if matches!(self.event_type, WRITE..=PARTIAL_UPDATE | COMPRESSED_WRITE..) {
            let extra_with_its_length = data.number(2)? as usize;
            data.take(extra_with_its_length.saturating_sub(2))?;
        }
        if columns == 0 || data.packed_number()? != columns as u64 {
            return Err(DecodeError::Damaged("the row event's column count"));
        }
        for _image in 0..if self.op == Op::Update { 2 } else { 1 } {
            let present = data.take(columns.div_ceil(8))?;
            let (whole_bytes, rest) = present.split_at(columns / 8);
            let complete = whole_bytes.iter().all(|&byte| byte == 0xFF)
                && rest.iter().all(|byte| byte.trailing_ones() as usize >= columns % 8);
            if !complete {
                return Err(DecodeError::PartialRow);
            }
        }
        if self.event_type >= COMPRESSED_WRITE_V1 { zlib::inflate(data.0) } else { Ok(Cow::Borrowed(data.0)) }
    }
}
