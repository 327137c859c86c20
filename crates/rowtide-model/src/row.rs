//! Rows, as views into a buffer that holds the values of many.

use std::fmt;

use crate::{Date, DateTime, Table, Time, Value};

/// The values of many rows, one after another, in three allocations.
#[derive(Debug, Default)]
pub struct ValueBuffer {
    cells: Vec<Cell>,
    text: String,
    bytes: Vec<u8>,
}

/// A [`Value`] in 16 bytes, with its text or bytes as a range of the buffer.
#[derive(Clone, Copy, Debug)]
enum Cell {
    Null,
    Int(i64),
    UInt(u64),
    Float(f32),
    Double(f64),
    Bit(u64),
    Decimal(Span),
    Text(Span),
    Json(Span),
    Bytes(Span),
    Date(Date),
    DateTime(DateTime),
    Timestamp(DateTime),
    Time(Time),
}

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
struct Span {
    start: usize,
    len: u32,
}

impl Span {
    #[inline]
    fn new(start: usize, end: usize) -> Self {
        Self { start, len: u32::try_from(end - start).expect("decoders refuse a value of 4 GiB") }
    }

    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        self.start..self.start + self.len as usize
    }
}

impl ValueBuffer {
    /// An empty buffer with room for as much as `other` holds.
    pub fn sized_like(other: &Self) -> Self {
        // A little more, so that a slightly larger batch does not double every allocation.
        let room = |len: usize| (len + len / 8).min(4 << 20);
        Self {
            cells: Vec::with_capacity(room(other.cells.len())),
            text: String::with_capacity(room(other.text.len())),
            bytes: Vec::with_capacity(room(other.bytes.len())),
        }
    }

    pub(crate) fn reserve_times(&mut self, factor: usize) {
        let more = factor.saturating_sub(1);
        self.cells.reserve_exact(self.cells.len() * more);
        self.text.reserve_exact(self.text.len() * more);
        self.bytes.reserve_exact(self.bytes.len() * more);
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Whether it holds no values.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// The memory that the values take, in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.cells.len() * size_of::<Cell>() + self.text.len() + self.bytes.len()
    }

    /// Appends a copy of `value`.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        let cell = match value {
            Value::Null => Cell::Null,
            Value::Int(number) => Cell::Int(number),
            Value::UInt(number) => Cell::UInt(number),
            Value::Float(number) => Cell::Float(number),
            Value::Double(number) => Cell::Double(number),
            Value::Bit(bits) => Cell::Bit(bits),
            Value::Decimal(digits) => return self.write_decimal(|out| out.push_str(digits)),
            Value::Text(text) => return self.write_text(|out| out.push_str(text)),
            Value::Json(json) => return self.write_json(|out| out.push_str(json)),
            Value::Bytes(bytes) => return self.push_padded(bytes, 0),
            Value::Date(date) => Cell::Date(date),
            Value::DateTime(time) => Cell::DateTime(time),
            Value::Timestamp(time) => Cell::Timestamp(time),
            Value::Time(time) => Cell::Time(time),
        };
        self.cells.push(cell);
    }

    /// Appends a [`Value::Bytes`], filled up to `length` with zero bytes.
    #[inline]
    pub fn push_padded(&mut self, bytes: &[u8], length: usize) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(start + length.max(bytes.len()), 0);
        self.cells.push(Cell::Bytes(Span::new(start, self.bytes.len())));
    }

    /// Appends a [`Value::Text`] of what `write` appends to its argument.
    #[inline]
    pub fn write_text<T>(&mut self, write: impl FnOnce(&mut String) -> T) -> T {
        self.write(Cell::Text, write)
    }

    /// Appends a [`Value::Decimal`] of what `write` appends to its argument.
    #[inline]
    pub fn write_decimal<T>(&mut self, write: impl FnOnce(&mut String) -> T) -> T {
        self.write(Cell::Decimal, write)
    }

    /// Appends a [`Value::Json`] of what `write` appends to its argument.
    #[inline]
    pub fn write_json<T>(&mut self, write: impl FnOnce(&mut String) -> T) -> T {
        self.write(Cell::Json, write)
    }

    #[inline]
    fn write<T>(&mut self, cell: fn(Span) -> Cell, write: impl FnOnce(&mut String) -> T) -> T {
        let start = self.text.len();
        let result = write(&mut self.text);
        self.cells.push(cell(Span::new(start, self.text.len())));
        result
    }

    /// Appends the value at `index` once more. The two share their text or bytes.
    #[inline]
    pub fn repeat(&mut self, index: usize) {
        self.cells.push(self.cells[index]);
    }

    /// Appends a copy of each value of `row`, and returns the index of the first.
    pub fn push_row(&mut self, row: Row<'_>) -> usize {
        let first = self.len();
        row.values().for_each(|value| self.push(value));
        first
    }

    /// The row of `table` whose first value has the index `first`.
    ///
    /// # Panics
    /// If the buffer ends before the row does.
    #[inline]
    pub fn row<'a>(&'a self, table: &'a Table, first: usize) -> Row<'a> {
        Row { table, buffer: self, cells: &self.cells[first..first + table.columns.len()] }
    }

    pub(crate) fn get(&self, index: usize) -> Value<'_> {
        self.value(self.cells[index])
    }

    #[inline(always)]
    fn value(&self, cell: Cell) -> Value<'_> {
        match cell {
            Cell::Null => Value::Null,
            Cell::Int(number) => Value::Int(number),
            Cell::UInt(number) => Value::UInt(number),
            Cell::Float(number) => Value::Float(number),
            Cell::Double(number) => Value::Double(number),
            Cell::Bit(bits) => Value::Bit(bits),
            Cell::Decimal(span) => Value::Decimal(&self.text[span.range()]),
            Cell::Text(span) => Value::Text(&self.text[span.range()]),
            Cell::Json(span) => Value::Json(&self.text[span.range()]),
            Cell::Bytes(span) => Value::Bytes(&self.bytes[span.range()]),
            Cell::Date(date) => Value::Date(date),
            Cell::DateTime(time) => Value::DateTime(time),
            Cell::Timestamp(time) => Value::Timestamp(time),
            Cell::Time(time) => Value::Time(time),
        }
    }
}

/// One whole row of a table.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    buffer: &'a ValueBuffer,
    cells: &'a [Cell],
}

impl<'a> Row<'a> {
    /// The row's schema.
    pub fn table(self) -> &'a Table {
        self.table
    }

    /// The value of the column at `index`.
    ///
    /// # Panics
    /// If the table has no such column.
    #[inline]
    pub fn value(self, index: usize) -> Value<'a> {
        self.buffer.value(self.cells[index])
    }

    /// The value of the column called `name`, if the table has one.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        self.table.column_index(name).map(|index| self.value(index))
    }

    /// Every value, in column order.
    #[inline]
    pub fn values(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.cells.iter().map(|&cell| self.buffer.value(cell))
    }

    /// The values of the table's [key](Table::key), in key order.
    #[inline]
    pub fn key(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.table.key.iter().map(move |&index| self.value(index))
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.table.columns.iter().map(|column| &column.name).zip(self.values())).finish()
    }
}
