//! Names a row in a message.

use std::fmt::{self, Write};

use crate::Row;

const SHOWN_BYTES: usize = 200;

impl Row<'_> {
    /// Its key and table for people, as in `the row (7, "x") of table shop.items`. A long key is cut short, and a
    /// row without a key shows its first values.
    pub fn label(self) -> String {
        let (table, mut label) = (self.table(), Limited(String::from("the row (")));
        let shown = if table.key.is_empty() { table.columns.len() } else { table.key.len() };
        let values = (0..shown).try_for_each(|nth| {
            let value = self.value(table.key.get(nth).copied().unwrap_or(nth));
            write!(label, "{}{value}", if nth == 0 { "" } else { ", " })
        });
        format!("{}{}) of table {}", label.0, if values.is_ok() { "" } else { "…" }, table.name)
    }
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
