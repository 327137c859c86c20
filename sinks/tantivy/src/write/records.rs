//! Values in files, as records that each start with their length.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use rowtide_core::{Date, DateTime, Time, Value, scratch_file};
use serde::{Deserialize, Serialize};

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
pub fn read_file(mut file: File, visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    file.rewind()?;
    read(BufReader::with_capacity(64 << 10, file), visit)
}

fn read(mut records: impl BufRead, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut length, mut record) = ([0; 8], Vec::new());
    while !records.fill_buf()?.is_empty() {
        records.read_exact(&mut length)?;
        record.clear();
        records.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut record)?;
        visit(&record)?;
    }
    Ok(())
}

/// Records that wait for their turn: the earlier ones in a private file, and the later ones in memory.
pub struct Backlog {
    folder: PathBuf,
    file: Option<File>,
    tail: Vec<u8>,
}

impl Backlog {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), file: None, tail: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.file.is_none() && self.tail.is_empty()
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        append(&mut self.tail, record)?;
        if self.tail.len() > BACKLOG_BYTES {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(scratch_file(&self.folder)?),
            };
            file.write_all(&std::mem::take(&mut self.tail))?;
        }
        Ok(())
    }

    pub fn drain(self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.file.map(|file| read_file(file, &mut visit)).transpose()?;
        read(&self.tail[..], visit)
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
