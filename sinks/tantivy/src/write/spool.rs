//! The rows of a re-copy, in a file that grows until the copy ends. Each commit says how much of it counts.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};

use rowtide_core::{Date, DateTime, Row, Table, Time, Value, ValueBuffer};
use serde::{Deserialize, Serialize};

use super::Edit;
use crate::error::Result;
use crate::folder::{SideFiles, Spooled};

pub struct Spool {
    file: BufWriter<File>,
    state: Spooled,
    is_synced: bool,
}

impl Spool {
    /// Cuts off what was written after the commit that `state` is from.
    pub fn open(files: &mut SideFiles, state: Spooled) -> Result<Self> {
        let file = files.open_log(&state.file)?;
        if file.metadata()?.len() < state.length {
            return Err(format!("a part of the new copy of {} is missing", state.table).into());
        }
        file.set_len(state.length)?;
        Ok(Self { file: BufWriter::with_capacity(64 << 10, file), state, is_synced: true })
    }

    pub fn append(&mut self, edit: Edit, row: Row<'_>) -> Result<()> {
        let record = postcard::to_stdvec(&(edit, row.values().map(Cell).collect::<Vec<_>>()))?;
        let length = (record.len() as u64).to_le_bytes();
        self.file.write_all(&length)?;
        self.file.write_all(&record)?;
        self.state.length += (length.len() + record.len()) as u64;
        self.is_synced = false;
        Ok(())
    }

    pub fn sync(&mut self) -> Result<Spooled> {
        if !std::mem::replace(&mut self.is_synced, true) {
            self.file.flush()?;
            self.file.get_ref().sync_data()?;
        }
        Ok(self.state.clone())
    }

    pub fn replay(mut self, table: &Table, mut apply: impl FnMut(Edit, Row<'_>) -> Result<()>) -> Result<()> {
        self.file.rewind()?;
        let mut file = BufReader::with_capacity(64 << 10, self.file.get_ref());
        let (mut length, mut record) = ([0; 8], Vec::new());
        while !file.fill_buf()?.is_empty() {
            file.read_exact(&mut length)?;
            record.clear();
            file.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut record)?;
            let (edit, cells): (Edit, Vec<Cell<'_>>) = postcard::from_bytes(&record)?;
            if cells.len() != table.columns.len() {
                return Err(format!("the new copy of {} does not have the table's columns", table.name).into());
            }
            let mut values = ValueBuffer::default();
            cells.into_iter().for_each(|cell| values.push(cell.0));
            apply(edit, values.row(table, 0))?;
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct Cell<'a>(#[serde(borrow, with = "ValueFormat")] Value<'a>);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum ValueFormat<'a> {
    Null,
    Int(i64),
    UInt(u64),
    Float(f32),
    Double(f64),
    Decimal(&'a str),
    Bit(u64),
    Text(&'a str),
    Json(&'a str),
    Bytes(&'a [u8]),
    Date(#[serde(with = "DateFormat")] Date),
    DateTime(#[serde(with = "DateTimeFormat")] DateTime),
    Timestamp(#[serde(with = "DateTimeFormat")] DateTime),
    Time(#[serde(with = "TimeFormat")] Time),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Date")]
struct DateFormat {
    year: u16,
    month: u8,
    day: u8,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DateTime")]
struct DateTimeFormat {
    #[serde(with = "DateFormat")]
    date: Date,
    hour: u8,
    minute: u8,
    second: u8,
    microsecond: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Time")]
struct TimeFormat {
    micros: i64,
}
