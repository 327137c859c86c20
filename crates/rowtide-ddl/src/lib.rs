//! Tells what a logged SQL statement does to transactions and tables.
//!
//! [`Statement::parse`] reads only as far as it must to name the tables that a statement changes. Whatever it does
//! not recognize is [`Statement::Unknown`], never harmless.
//!
//! [`alter`] reads all of a statement that alters one table, and gives the table as the server's catalog then has
//! it. A wrong answer would be silent drift and a refusal only costs a copy, so it refuses whatever it is not sure of.

mod apply;
mod classify;
mod collation;
mod cursor;
mod lexer;
mod session;
mod size;
mod syntax;

use std::fmt;
use std::sync::Arc;

use rowtide_model::{SchemaChange, Table, TableName};

pub use session::{Server, Session};

/// What a logged statement does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// Starts a transaction.
    Begin,
    /// Commits it.
    Commit,
    /// Rolls it back.
    Rollback,
    /// Sets the named savepoint.
    Savepoint(String),
    /// Rolls back to the named savepoint.
    RollbackTo(String),
    /// Starts the XA transaction with this id.
    XaStart(String),
    /// Commits the prepared transaction with this id.
    XaCommit(String),
    /// Rolls back the prepared transaction with this id.
    XaRollback(String),
    /// Alters this table, which keeps its name. [`alter`] tells how.
    AltersTable(TableName),
    /// Removes every row of this table.
    Truncates(TableName),
    /// Creates this table, unless it exists.
    CreatesTable(TableName),
    /// Renames, replaces, repairs or drops these tables, or moves rows between them.
    ChangesTables(Vec<TableName>),
    /// Drops the named database.
    DropsDatabase(String),
    /// Changes neither the rows nor the columns of any table.
    Harmless,
    /// May change rows that it does not name, as a write that was logged as a statement does.
    Unknown,
}

impl Statement {
    /// Classifies a statement as the server logged it.
    pub fn parse(sql: &[u8], session: &Session<'_>) -> Self {
        classify::classify(sql, session).unwrap_or(Self::Unknown)
    }
}

/// Why a sink cannot follow a statement without getting the rows again. It quotes nothing of the statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotReplayable(&'static str);

impl fmt::Display for NotReplayable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for NotReplayable {}

/// What a statement that [alters](Statement::AltersTable) the InnoDB table `before` made of it.
///
/// The server must have accepted the statement. The table may be the same afterwards.
pub fn alter(sql: &[u8], session: &Session<'_>, before: &Arc<Table>) -> Result<SchemaChange, NotReplayable> {
    require(
        !session.has_foreign_dialect(),
        "it was altered under an sql_mode that changes what types and values mean",
    )?;
    let is_versioned = before.hidden.period || before.columns.iter().any(|column| column.is_row_end);
    require(!is_versioned, "it is system-versioned, so the server adds to what a statement says")?;
    apply::apply(&syntax::parse(sql, session, before)?, session, before)
}

const NOT_UNDERSTOOD: NotReplayable = NotReplayable("a statement altered it in a way that is not understood");

fn require(condition: bool, otherwise: &'static str) -> Result<(), NotReplayable> {
    if condition { Ok(()) } else { Err(NotReplayable(otherwise)) }
}

/// Compares the names of columns, indexes and constraints, whose letter case does not count.
fn same_name(a: &str, b: &str) -> bool {
    // Each name is compared with thousands, and many begin alike.
    let alike = a.bytes().zip(b.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
    let start = a.floor_char_boundary(alike);
    a[start..].chars().flat_map(char::to_lowercase).eq(b[start..].chars().flat_map(char::to_lowercase))
}
