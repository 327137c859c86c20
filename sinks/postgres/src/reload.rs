//! Rewrites a table so that no reader sees it empty.
//!
//! After TRUNCATE, or an ALTER TABLE that rewrites, an older snapshot sees no rows. So the table is altered while it
//! is empty, and its rows are then loaded frozen, which every snapshot sees. Only COPY FROM can freeze rows, and one
//! connection cannot copy out and in at once, so they pass through a file.

use futures_util::TryStreamExt;
use tokio::fs::File;
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufReader, BufWriter};

use crate::blockers::blocked;
use crate::error::Result;
use crate::names::Relation;
use crate::session::Session;
use crate::statements;
use crate::temporary::{self, failed};

const BUFFER_BYTES: usize = 256 << 10;

/// A table that is empty for the moment, and the rows that it will get.
#[must_use]
pub struct Reload<'a> {
    table: &'a Relation,
    rows: File,
}

impl<'a> Reload<'a> {
    /// Saves the rows of `select`, and empties `table`.
    pub async fn begin(session: &mut Session, table: &'a Relation, select: &str) -> Result<Self> {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, temporary::file()?);
        let mut rows = session.connection().copy_out_raw(&format!("COPY ({select}) TO STDOUT (FORMAT binary)")).await?;
        while let Some(row) = rows.try_next().await? {
            file.write_all(&row).await.map_err(failed)?;
        }
        drop(rows);
        file.flush().await.map_err(failed)?;
        file.rewind().await.map_err(failed)?;
        truncate(session, table).await?;
        Ok(Self { table, rows: file.into_inner() })
    }

    /// Loads the saved rows into `columns`, a list of quoted names.
    pub async fn finish(self, session: &mut Session, columns: &str) -> Result<()> {
        let mut copy = session.connection().copy_in_raw(&statements::copy_in(self.table, columns, true)).await?;
        copy.read_from(BufReader::with_capacity(BUFFER_BYTES, self.rows)).await?;
        copy.finish().await?;
        Ok(())
    }
}

pub async fn truncate(session: &mut Session, table: &Relation) -> Result<()> {
    session.run_ddl(&format!("TRUNCATE ONLY {table}")).await.map_err(blocked)
}
