//! Names the row that the index cannot take.

use std::fmt::{self, Write};
use std::panic::{self, AssertUnwindSafe};

use rowtide_core::Row;

const SHOWN_BYTES: usize = 200;

/// The row's table and key, or its first values if it has no key.
pub fn name(row: Row<'_>) -> String {
    let table = row.table();
    let mut name = Limited(String::with_capacity(64));
    let shown = if table.key.is_empty() { table.columns.len() } else { table.key.len() };
    let values = (0..shown).try_for_each(|nth| {
        let value = row.value(table.key.get(nth).copied().unwrap_or(nth));
        write!(name, "{}{value}", if nth == 0 { "the row (" } else { ", " })
    });
    let end = if values.is_ok() { ") of table " } else { "…) of table " };
    name.0.extend([end, &table.name.database, ".", &table.name.table]);
    name.0
}

/// Gives the message of a panic.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("a panic: {}", message.unwrap_or("no message"))
    })
}

/// Fails once it is full, so that a large value costs no more than a small one.
struct Limited(String);

impl Write for Limited {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = text.floor_char_boundary(SHOWN_BYTES - self.0.len());
        self.0.push_str(&text[..end]);
        if end == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
