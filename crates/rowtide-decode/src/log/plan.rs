//! Decodes row events straight from their bytes, by a plan that is made once for each table map.

use std::sync::Arc;

use rowtide_model::{BatchBuilder, ColumnType, Index, Op, Table, Value, ValueBuffer};

use super::table_map::Storage;
use super::{RowsEvent, TableMap, metadata};
use crate::cursor::{Cursor, bit, little_endian};
use crate::packed::json::{self, JsonStyle};
use crate::packed::{address, decimal, time, zlib};
use crate::{DecodeError, column, type_code as code};

/// The type of the two columns that MariaDB adds to a system-versioned table.
const PERIOD: [ColumnType; 2] = [ColumnType::Timestamp { precision: 6 }, ColumnType::Timestamp { precision: 6 }];

/// How to decode the row events that follow a table map.
#[derive(Debug)]
pub struct RowPlan {
    table: Arc<Table>,
    /// Each logged column, and whether it is in the key. Hidden columns come after the table's own.
    columns: Vec<(Storage, bool)>,
    /// In a system-versioned table, the column that tells current rows from history.
    row_end: Option<usize>,
    json: JsonStyle,
}

/// For each column that an after image has as differences, the document that those apply to, or `None` for NULL.
type Partial<'a> = [Option<Option<&'a [u8]>>];

impl RowPlan {
    /// Holds the table map against the schema, and makes the plan if they agree.
    pub fn new(map: &TableMap, table: Arc<Table>, json: JsonStyle) -> Result<Self, DecodeError> {
        let stored = map.columns.as_deref().map_err(Clone::clone)?;
        let period = if table.hidden.period { &PERIOD[..] } else { &[] };
        let types = table.columns.iter().map(|column| &column.ty).chain(period);
        let known = table.columns.len() + period.len();
        let surplus = stored.len().checked_sub(known).ok_or(DecodeError::SchemaMismatch)?;
        if !(table.hidden.unexplained || [0, table.indexes.iter().map(hidden_columns).sum()].contains(&surplus))
            || !stored.iter().zip(types).all(|(storage, ty)| storage.fits(ty))
            || !metadata::fits(&map.metadata, &table.columns)?
        {
            return Err(DecodeError::SchemaMismatch);
        }
        let columns =
            stored.iter().enumerate().map(|(index, &storage)| (storage, table.key.contains(&index))).collect();
        let declared_end = table.columns.iter().position(|column| column.is_row_end);
        let row_end = declared_end.or(table.hidden.period.then(|| known - 1));
        Ok(Self { table, columns, row_end, json })
    }

    /// The schema of the rows.
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// What the event did to the table's current rows: a system-versioned table logs a delete as an update.
    pub fn op(&self, event: &RowsEvent<'_>) -> Result<Op, DecodeError> {
        let Some(row_end) = self.row_end.filter(|_| event.op == Op::Update) else { return Ok(event.op) };
        let images = event.images(self.columns.len())?;
        let (mut data, mut op) = (Cursor(&images), None);
        while !data.0.is_empty() {
            let (_, remains) = (self.current(&mut data, row_end)?, self.current(&mut data, row_end)?.is_some());
            let this = if remains { Op::Update } else { Op::Delete };
            if op.replace(this).is_some_and(|earlier| earlier != this) {
                return Err(DecodeError::MixedChanges);
            }
        }
        Ok(op.unwrap_or(event.op))
    }

    /// Adds the event's changes to the current group of `batch`. An update of the key becomes a delete and a
    /// create. After an error, the changes before the row that failed are in the batch.
    pub fn decode(
        &self,
        event: &RowsEvent<'_>,
        batch: &mut BatchBuilder,
        scratch: &mut Vec<u8>,
    ) -> Result<(), DecodeError> {
        let images = event.images(self.columns.len())?;
        let mut data = Cursor(&images);
        let mut index = 0;
        while !data.0.is_empty() {
            match self.row_end {
                None => self.change(event.op, event.is_partial(), &mut data, index, batch, scratch)?,
                Some(row_end) => {
                    if let Some((op, mut images)) = self.current_change(event.op, &mut data, row_end)? {
                        self.change(op, false, &mut images, index, batch, scratch)?;
                    }
                }
            }
            index += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn change(
        &self,
        op: Op,
        is_partial: bool,
        data: &mut Cursor<'_>,
        index: u32,
        batch: &mut BatchBuilder,
        scratch: &mut Vec<u8>,
    ) -> Result<(), DecodeError> {
        let (values, before) = (batch.values(), *data);
        let first = self.image(data, None, None, values, scratch)?;
        if op == Op::Update
            && let partial = if is_partial { self.partial(data, before)? } else { None }
            && let second =
                self.image(data, partial.as_deref(), partial.is_none().then_some(before), values, scratch)?
            && !values.row(&self.table, first).key().eq(values.row(&self.table, second).key())
        {
            batch.push_change(Op::Delete, first, index);
            batch.push_change(Op::Create, second, index);
        } else {
            batch.push_change(op, first, index);
        }
        Ok(())
    }

    /// Appends the values of one row, and returns the index of the first. `before` is the image that was appended
    /// last, if the row is its new version: what has not changed is then not decoded again.
    #[inline(always)]
    fn image(
        &self,
        data: &mut Cursor<'_>,
        partial: Option<&Partial<'_>>,
        mut before: Option<Cursor<'_>>,
        out: &mut ValueBuffer,
        scratch: &mut Vec<u8>,
    ) -> Result<usize, DecodeError> {
        let first = out.len();
        let nulls = data.take(self.columns.len().div_ceil(8))?;
        let old_nulls = before.as_mut().map_or(Ok(nulls), |before| before.take(nulls.len()))?;
        for (index, (&(storage, in_key), column)) in self.columns.iter().zip(&self.table.columns).enumerate() {
            let old =
                before.as_mut().filter(|_| !bit(old_nulls, index)).map(|before| storage.take(before)).transpose()?;
            if bit(nulls, index) {
                out.push(Value::Null);
                continue;
            }
            let bytes = storage.take(data)?;
            if old == Some(bytes) {
                out.repeat(first - self.table.columns.len() + index);
                continue;
            }
            match (storage.type_code, &column.ty) {
                (code::DECIMAL, &ColumnType::Decimal { precision, scale }) => {
                    out.push(Value::Decimal(decimal::print(bytes, precision, scale, &mut [0; _])?));
                }
                (code::JSON, _) => {
                    let (document, differences) = match partial.and_then(|partial| partial[index]) {
                        Some(before) => (before.ok_or(DecodeError::PartialRow)?, bytes),
                        None => (bytes, &[][..]),
                    };
                    out.write_json(|text| json::print(document, differences, self.json, scratch, text))?;
                }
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
                (code::COMPRESSED_BLOB | code::COMPRESSED_VARCHAR, ty) => push_compressed(ty, bytes, out)?,
                (code::STRING, ty @ (ColumnType::Uuid | ColumnType::Inet4 | ColumnType::Inet6)) => {
                    out.write_text(|text| address::print(ty, bytes, text))?;
                }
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

    /// Passes an image undecoded, and returns the bytes of its column `wanted` unless that is NULL.
    fn pass<'a>(&self, data: &mut Cursor<'a>, wanted: usize) -> Result<Option<&'a [u8]>, DecodeError> {
        let (nulls, mut found) = (data.take(self.columns.len().div_ceil(8))?, None);
        for (index, (storage, _)) in self.columns.iter().enumerate().filter(|(index, _)| !bit(nulls, *index)) {
            let bytes = storage.take(data)?;
            if index == wanted {
                found = Some(bytes);
            }
        }
        Ok(found)
    }

    /// Reads what comes between the two images of a partial update.
    #[cold]
    fn partial<'a>(
        &self,
        data: &mut Cursor<'a>,
        mut before: Cursor<'a>,
    ) -> Result<Option<Box<Partial<'a>>>, DecodeError> {
        const PARTIAL_JSON: u64 = 1;
        let is_json = |storage: &Storage| storage.type_code == code::JSON;
        let json_columns = self.columns.iter().filter(|(storage, _)| is_json(storage)).count();
        let bits = match data.packed_number()? {
            0 => return Ok(None),
            PARTIAL_JSON => data.take(json_columns.div_ceil(8))?,
            _ => return Err(DecodeError::PartialRow),
        };
        let mut has_differences = (0..json_columns).map(|index| bit(bits, index));
        let nulls = before.take(self.columns.len().div_ceil(8))?;
        let column = |(index, (storage, _)): (usize, &(Storage, bool))| {
            let value = if bit(nulls, index) { None } else { Some(storage.take(&mut before)?) };
            Ok((is_json(storage) && has_differences.next() == Some(true)).then_some(value))
        };
        self.columns.iter().enumerate().map(column).collect::<Result<_, _>>().map(Some)
    }

    /// Passes a row of a system-versioned table, and returns what it does to the current rows, with its images.
    fn current_change<'a>(
        &self,
        op: Op,
        data: &mut Cursor<'a>,
        row_end: usize,
    ) -> Result<Option<(Op, Cursor<'a>)>, DecodeError> {
        let first = self.current(data, row_end)?;
        if op != Op::Update {
            return Ok(first.map(|image| (op, image)));
        }
        Ok(match (first, self.current(data, row_end)?) {
            (Some(both), Some(_)) => Some((Op::Update, both)),
            (Some(before), None) => Some((Op::Delete, before)),
            (None, after) => after.map(|after| (Op::Create, after)),
        })
    }

    /// Passes an image, and returns where it starts unless it is history.
    fn current<'a>(&self, data: &mut Cursor<'a>, row_end: usize) -> Result<Option<Cursor<'a>>, DecodeError> {
        let start = *data;
        Ok(self.pass(data, row_end)?.is_some_and(time::is_end_of_time).then_some(start))
    }
}

/// MySQL may log a column for each indexed expression, and MariaDB one for a UNIQUE key that it keeps as a hash.
fn hidden_columns(index: &Index) -> usize {
    index.parts.iter().filter(|part| part.column.is_none()).count()
        + usize::from(index.unique && index.method == "HASH")
}

#[cold]
fn push_compressed(ty: &ColumnType, bytes: &[u8], out: &mut ValueBuffer) -> Result<(), DecodeError> {
    // No key can have such a column.
    column::push(ty, false, &zlib::inflate(bytes)?, out)
}
