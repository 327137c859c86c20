//! Tells what a logged SQL statement does to transactions and tables.
//!
//! It reads only as far as it must to name the tables that a statement changes. Whatever it does not recognize is
//! [`Statement::Unknown`], never harmless.

mod lexer;
mod parser;

use rowtide_model::{Charset, TableName};

/// The settings under which a statement ran.
#[derive(Clone, Copy, Debug)]
pub struct Session<'a> {
    /// The default database.
    pub database: &'a str,
    /// The character set that the statement is written in.
    pub charset: Charset,
    /// The bits of `sql_mode`.
    pub sql_mode: u64,
    /// The server that ran it.
    pub server: Server,
    /// The session's `explicit_defaults_for_timestamp`, if the log tells.
    pub explicit_defaults_for_timestamp: Option<bool>,
}

/// What of a server decides the meaning of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Server {
    /// Whether it is MariaDB rather than MySQL.
    pub is_mariadb: bool,
    /// Its major, minor and patch version.
    pub version: (u16, u16, u16),
    /// Whether it keeps database and table names in lower case.
    pub folds_names: bool,
}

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
    /// Creates, alters, renames, empties or drops these tables.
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
        parser::parse(sql, session).unwrap_or(Self::Unknown)
    }
}
