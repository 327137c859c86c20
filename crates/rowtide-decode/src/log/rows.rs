//! Row events, decoded straight from their bytes by a plan that is made once for each table map.

use std::sync::Arc;

use rowtide_model::{BatchBuilder, ColumnType, Op, Table, Value, ValueBuffer};

use super::TableMap;
use super::table_map::Storage;
use crate::cursor::{Cursor, bit, little_endian};
use crate::packed::{decimal, json, time};
use crate::{DecodeError, column, type_code as code};

const WRITE_V1: u8 = 23;
const UPDATE_V1: u8 = 24;
const DELETE_V1: u8 = 25;
const WRITE: u8 = 30;
const UPDATE: u8 = 31;
const DELETE: u8 = 32;
const PARTIAL_UPDATE: u8 = 39;

const NO_FOREIGN_KEY_CHECKS_FLAG: u16 = 2;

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
            WRITE_V1 | WRITE => Op::Create,
            UPDATE_V1 | UPDATE | PARTIAL_UPDATE => Op::Update,
            DELETE_V1 | DELETE => Op::Delete,
            _ => return Ok(None),
        };
        let mut data = Cursor(body);
        Ok(Some(Self { table_id: data.number(6)?, flags: u16::from_le_bytes(data.array()?), op, event_type, body }))
    }

    /// Whether foreign key actions ran for these rows, and the log lacks the rows that they changed.
    pub fn has_unlogged_actions(&self) -> bool {
        self.flags & NO_FOREIGN_KEY_CHECKS_FLAG == 0
    }

    /// Whether this update changes any of the columns at these positions. It needs no schema.
    pub fn changes_any(&self, map: &TableMap, positions: &[usize]) -> Result<bool, DecodeError> {
        let columns = map.columns.as_deref().map_err(Clone::clone)?;
        let mut data = self.images(columns.len())?;
        let mut watched = Vec::new();
        while !data.0.is_empty() {
            watched.clear();
            for _image in 0..2 {
                let nulls = data.take(columns.len().div_ceil(8))?;
                for (index, storage) in columns.iter().enumerate() {
                    let value = (!bit(nulls, index)).then(|| storage.take(&mut data)).transpose()?;
                    watched.extend(positions.contains(&index).then_some(value));
                }
            }
            let (before, after) = watched.split_at(watched.len() / 2);
            if before != after {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The row images, once it is sure that each has all of its `columns`.
    #[inline]
    fn images(&self, columns: usize) -> Result<Cursor<'a>, DecodeError> {
        let mut data = Cursor(&self.body[8..]);
        if self.event_type >= WRITE {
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
            if !complete || self.event_type == PARTIAL_UPDATE {
                return Err(DecodeError::PartialRow);
            }
        }
        Ok(data)
    }
}

/// How to decode the row events that follow a table map.
#[derive(Debug)]
pub struct RowPlan {
    table: Arc<Table>,
    /// Each logged column, and whether it is in the key. Hidden columns come after the table's own.
    columns: Vec<(Storage, bool)>,
}

impl RowPlan {
    /// Holds the table map against the schema, and makes the plan if they agree.
    pub fn new(map: &TableMap, table: Arc<Table>) -> Result<Self, DecodeError> {
        let stored = map.columns.as_deref().map_err(Clone::clone)?;
        // Some versions log a hidden column for each indexed expression.
        let hidden = table.indexes.iter().flat_map(|index| &index.parts).filter(|part| part.column.is_none()).count();
        if ![table.columns.len(), table.columns.len() + hidden].contains(&stored.len())
            || !stored.iter().zip(&table.columns).all(|(storage, column)| storage.fits(&column.ty))
        {
            return Err(DecodeError::SchemaMismatch);
        }
        let columns =
            stored.iter().enumerate().map(|(index, &storage)| (storage, table.key.contains(&index))).collect();
        Ok(Self { table, columns })
    }

    /// The schema of the rows.
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// Adds the event's changes to the current group of `batch`. An update of the key becomes a delete and a
    /// create. After an error, the changes before the row that failed are in the batch.
    pub fn decode(
        &self,
        event: &RowsEvent<'_>,
        batch: &mut BatchBuilder,
        scratch: &mut Vec<u8>,
    ) -> Result<(), DecodeError> {
        let mut data = event.images(self.columns.len())?;
        let mut index = 0;
        while !data.0.is_empty() {
            let values = batch.values();
            let first = self.image(&mut data, values, scratch)?;
            if event.op == Op::Update
                && let second = self.image(&mut data, values, scratch)?
                && !values.row(&self.table, first).key().eq(values.row(&self.table, second).key())
            {
                batch.push_change(Op::Delete, first, index);
                batch.push_change(Op::Create, second, index);
            } else {
                batch.push_change(event.op, first, index);
            }
            index += 1;
        }
        Ok(())
    }

    /// Appends the values of one row, and returns the index of the first.
    fn image(&self, data: &mut Cursor<'_>, out: &mut ValueBuffer, scratch: &mut Vec<u8>) -> Result<usize, DecodeError> {
        let first = out.len();
        let nulls = data.take(self.columns.len().div_ceil(8))?;
        for (index, (&(storage, in_key), column)) in self.columns.iter().zip(&self.table.columns).enumerate() {
            if bit(nulls, index) {
                out.push(Value::Null);
                continue;
            }
            let bytes = storage.take(data)?;
            match (storage.type_code, &column.ty) {
                (code::DECIMAL, &ColumnType::Decimal { precision, scale }) => {
                    out.push(Value::Decimal(decimal::print(bytes, precision, scale, &mut [0; _])?));
                }
                (code::JSON, _) => out.write_json(|text| json::print(bytes, scratch, text))?,
                (code::YEAR, _) => out.push(Value::Int(if bytes[0] == 0 { 0 } else { 1900 + i64::from(bytes[0]) })),
                (code::DATE, _) => out.push(Value::Date(time::date(bytes))),
                (code::DATETIME2, _) => out.push(Value::DateTime(time::date_time(bytes))),
                (code::TIMESTAMP2, _) => out.push(Value::Timestamp(time::timestamp(bytes))),
                (code::TIME2, _) => out.push(Value::Time(time::time(bytes))),
                (code::DATETIME, _) => out.push(Value::DateTime(time::old_date_time(bytes))),
                (code::TIMESTAMP, _) => {
                    out.push(Value::Timestamp(time::timestamp_from_unix(little_endian(bytes) as u32, 0)))
                }
                (code::TIME, _) => out.push(Value::Time(time::old_time(bytes))),
                (_, ty) => column::push(ty, in_key, bytes, out)?,
            }
        }
        for (index, (hidden, _)) in self.columns.iter().enumerate().skip(self.table.columns.len()) {
            if !bit(nulls, index) {
                hidden.take(data)?;
            }
        }
        Ok(first)
    }
}
