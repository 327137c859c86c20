//! Values in files, as records that each start with their length.

use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use rowtide_core::{Date, DateTime, Time, Value};
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use crate::error::Result;

/// How much of a [`Backlog`] stays in memory.
const BACKLOG_BYTES: usize = 256 << 10;

/// Gives the number of bytes that it took.
pub fn append(file: &mut impl Write, record: &[u8]) -> Result<u64> {
    let length = (record.len() as u64).to_le_bytes();
    file.write_all(&length)?;
    file.write_all(record)?;
    Ok((length.len() + record.len()) as u64)
}

/// Visits every record, from the file's start.
pub fn read<F: Read + Write + Seek>(mut file: BufWriter<F>, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    file.rewind()?;
    let mut file = BufReader::with_capacity(file.capacity(), file.get_mut());
    let (mut length, mut record) = ([0; 8], Vec::new());
    while !file.fill_buf()?.is_empty() {
        file.read_exact(&mut length)?;
        record.clear();
        file.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut record)?;
        visit(&record)?;
    }
    Ok(())
}

/// Records that wait for their turn: in memory while they are few, and then in a file without a name.
pub struct Backlog {
    file: BufWriter<SpooledTempFile>,
    is_empty: bool,
}

impl Backlog {
    pub fn new(folder: &Path) -> Self {
        Self { file: BufWriter::new(tempfile::spooled_tempfile_in(BACKLOG_BYTES, folder)), is_empty: true }
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        self.is_empty = false;
        append(&mut self.file, record).map(drop)
    }

    pub fn drain(self, visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        read(self.file, visit)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Cell<'a>(#[serde(borrow, with = "ValueFormat")] pub Value<'a>);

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
