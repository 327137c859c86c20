//! Failures: whether they may pass, and what to do about them.

use std::fmt::Display;

use rowtide_core::SinkError;
use sqlx::postgres::PgDatabaseError;

pub const FOREIGN_KEY_VIOLATION: &str = "23503";
pub const UNIQUE_VIOLATION: &str = "23505";
pub const DEPENDENT_OBJECTS: &str = "2BP01";
pub const LOCK_NOT_AVAILABLE: &str = "55P03";

/// How many characters of a row's key a message shows.
pub const SHOWN_KEY_LENGTH: usize = 200;

pub const HOW_TO_MEND_TABLE: &str =
    "undo the change in Postgres, or delete this sink's row of rowtide.checkpoints to copy every table again";

/// The log keeps the bad row, so only a new copy gets past it.
pub const HOW_TO_MEND_ROW: &str = "leave the table out, or change it on the source and then delete this sink's row of \
                                   rowtide.checkpoints to copy every table again";

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    cause: String,
    fix: Option<String>,
    /// The SQLSTATE, or nothing if the error is not the server's.
    code: String,
    retryable: bool,
}

impl Error {
    pub fn fatal(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: Some(fix.into()), code: String::new(), retryable: false }
    }

    pub fn retryable_if(mut self, condition: bool) -> Self {
        self.retryable |= condition;
        self
    }

    /// Says what failed.
    pub fn context(mut self, what: impl Display) -> Self {
        self.cause = format!("{what}: {}", self.cause);
        self
    }

    /// Replaces the fix, unless the error may pass by itself.
    pub fn with_fix(mut self, fix: &str) -> Self {
        if !self.retryable {
            self.fix = Some(fix.to_owned());
        }
        self
    }

    pub fn code(&self) -> &str {
        &self.code
    }

    /// Whether the server refused the values of a row: bad data, a constraint, a limit or a trigger.
    pub fn rejects_row(&self) -> bool {
        !self.retryable && matches!(self.code.get(..2), Some("22" | "23" | "54" | "P0"))
    }
}

impl From<&PgDatabaseError> for Error {
    fn from(error: &PgDatabaseError) -> Self {
        let code = error.code();
        let (retryable, fix) = match (code.get(..2).unwrap_or_default(), code) {
            (_, "25006") => (true, Some("point the URL at a server and database that take writes")),
            // Another sink has just created the same schema or table.
            (_, UNIQUE_VIOLATION) if error.schema() == Some("pg_catalog") => (true, None),
            // It is the lock table that is full, as it would be the next time.
            (_, "53200") if error.hint().is_some() => (false, error.hint()),
            ("08" | "40" | "53" | "57" | "58", _) | (_, "25P03" | "25P04" | "55006" | LOCK_NOT_AVAILABLE) => {
                (true, error.hint())
            }
            ("28", _) => (false, Some("check the user and password in the URL, and the server's pg_hba.conf")),
            ("3D", _) => (false, Some("create it with CREATE DATABASE, or name another in the URL")),
            (_, "42501") => (
                false,
                Some(
                    "the sink's user needs GRANT CONNECT, CREATE ON DATABASE, GRANT USAGE, CREATE ON SCHEMA for \
                     schemas that it did not create, and must own its tables",
                ),
            ),
            (_, "42P01" | "42703" | "42804" | "42P10") => (false, Some(HOW_TO_MEND_TABLE)),
            ("22" | "54", _) => (false, Some(HOW_TO_MEND_ROW)),
            ("23" | "P0", _) => (false, Some("drop or change that constraint or trigger in Postgres")),
            _ => (false, error.hint()),
        };
        let detail = error.detail().map(|detail| format!(" ({detail})")).unwrap_or_default();
        Self { cause: format!("{}{detail}", error.message()), fix: fix.map(Into::into), code: code.into(), retryable }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if let Some(error) = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>()) {
            return error.into();
        }
        match error {
            sqlx::Error::Io(error) => {
                let fix = "check that Postgres is running, and that it listens on the URL's host and port";
                Self::fatal(error.to_string(), fix).retryable_if(true)
            }
            other => Self { cause: other.to_string(), fix: None, code: String::new(), retryable: false },
        }
    }
}

impl From<Error> for SinkError {
    fn from(error: Error) -> Self {
        let fix = error.fix.map(|fix| format!("; {fix}")).unwrap_or_default();
        // The server quotes users' names and values, which must not forge a log line.
        let mut message = String::new();
        for c in error.cause.chars().chain(fix.chars()) {
            if c.is_control() { message.extend(c.escape_default()) } else { message.push(c) }
        }
        if error.retryable { Self::retryable(message) } else { Self::fatal(message) }
    }
}
