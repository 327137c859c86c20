//! The rows of a re-copy, in a file that grows until the copy ends. Each commit says how much of it counts.

use std::fs::File;
use std::io::{BufWriter, IntoInnerError, Write};
use std::sync::Arc;

use rowtide_core::{Row, Table};
use serde::{Deserialize, Serialize};

use super::cascade::Sweep;
use super::records::{self, Cell};
use super::rows::Rows;
use super::{Edit, buffer};
use crate::error::Result;
use crate::folder::{SideFiles, Spooled};

pub struct Spool {
    file: BufWriter<File>,
    state: Spooled,
    is_synced: bool,
}

#[derive(Serialize, Deserialize)]
enum Record<'a> {
    Edit(Edit, #[serde(borrow)] Vec<Cell<'a>>),
    Sweep(Sweep<'a>),
}

impl Spool {
    /// Cuts off what was written after the commit that `state` is from.
    pub fn open(files: &mut SideFiles, state: Spooled) -> Result<Self> {
        let file = files.open_log(&state.file, state.length)?;
        Ok(Self { file: BufWriter::with_capacity(64 << 10, file), state, is_synced: true })
    }

    pub fn append(&mut self, edit: Edit, row: Row<'_>) -> Result<()> {
        self.write(&Record::Edit(edit, row.values().map(Cell).collect()))
    }

    /// A sweep of a table that is being copied leads to no other, so it can wait.
    pub fn append_sweep(&mut self, sweep: Sweep<'_>) -> Result<()> {
        self.write(&Record::Sweep(sweep))
    }

    pub fn sync(&mut self) -> Result<Spooled> {
        if !std::mem::replace(&mut self.is_synced, true) {
            self.file.flush()?;
            self.file.get_ref().sync_data()?;
        }
        Ok(self.state.clone())
    }

    pub fn replay(self, table: &Arc<Table>, rows: &mut Rows) -> Result<()> {
        let file = self.file.into_inner().map_err(IntoInnerError::into_error)?;
        records::read_file(file, |record| match postcard::from_bytes(record)? {
            Record::Edit(_, cells) if cells.len() != table.columns.len() => {
                Err(format!("the new copy of {} does not have the table's columns", table.name).into())
            }
            Record::Edit(edit, cells) => {
                rows.apply(table, edit, buffer(cells.into_iter().map(|cell| cell.0)).row(table, 0))
            }
            Record::Sweep(sweep) => rows.sweep(table, &sweep, &mut |_, _| Ok(())),
        })
    }

    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        self.state.length += records::append(&mut self.file, &postcard::to_vec(record)?)?;
        self.is_synced = false;
        Ok(())
    }
}
