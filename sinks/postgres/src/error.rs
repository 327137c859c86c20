//! Failures: whether they may pass, and what to do about them.

use std::fmt::Display;

use rowtide_core::SinkError;
use sqlx::postgres::PgDatabaseError;

pub const UNIQUE_VIOLATION: &str = "23505";
pub const EXCLUSION_VIOLATION: &str = "23P01";
pub const OBJECT_IN_USE: &str = "55006";
pub const DEPENDENT_OBJECTS: &str = "2BP01";
pub const LOCK_NOT_AVAILABLE: &str = "55P03";

/// How many characters of a row's key a message shows.
pub const SHOWN_KEY_LENGTH: usize = 200;

/// How many characters of the server's message, and of its detail, a message shows. They may quote whole values.
const SHOWN_MESSAGE_LENGTH: usize = 400;

pub const HOW_TO_WRITE: &str = "point the URL at a server and database that take writes";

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
    /// The table that the server names.
    table: Option<Box<str>>,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Fatal,
    /// It is fatal, and the values of some row are the cause.
    RejectsRow,
    Retryable,
    /// It is to be retried in a careful session.
    WantsCare,
}

impl Error {
    pub fn fatal(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: Some(fix.into()), code: String::new(), table: None, kind: Kind::Fatal }
    }

    pub fn retryable(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::fatal(cause, fix).retryable_if(true)
    }

    pub fn silent() -> Self {
        Self::retryable("the connection to Postgres has gone silent", "check the network on the way there")
    }

    /// A statement has found rows by their place, and then not changed them all.
    pub fn missed_rows() -> Self {
        let cause = "another session changed a row just as the sink did, or a trigger kept it as it was";
        Self::fatal(cause, "").with_care("from now on the sink locks such rows first")
    }

    pub fn retryable_if(mut self, condition: bool) -> Self {
        if condition && !self.is_retryable() {
            self.kind = Kind::Retryable;
        }
        self
    }

    /// Asks for a replay in a careful session, which `purpose` explains.
    pub fn with_care(self, purpose: &str) -> Self {
        Self { fix: Some(purpose.to_owned()), kind: Kind::WantsCare, ..self }
    }

    /// Says what failed.
    pub fn context(mut self, what: impl Display) -> Self {
        self.cause = format!("{what}: {}", self.cause);
        self
    }

    /// Replaces the fix, unless the error may pass by itself.
    pub fn with_fix(mut self, fix: &str) -> Self {
        if !self.is_retryable() {
            self.fix = Some(fix.to_owned());
        }
        self
    }

    pub fn code(&self) -> &str {
        &self.code
    }

    pub fn table(&self) -> Option<&str> {
        self.table.as_deref()
    }

    /// Whether the server refused the values of a row: bad data, a constraint, a limit or a trigger.
    pub fn rejects_row(&self) -> bool {
        self.kind == Kind::RejectsRow
    }

    pub fn wants_care(&self) -> bool {
        self.kind == Kind::WantsCare
    }

    fn is_retryable(&self) -> bool {
        matches!(self.kind, Kind::Retryable | Kind::WantsCare)
    }
}

impl From<&PgDatabaseError> for Error {
    fn from(error: &PgDatabaseError) -> Self {
        let (kind, fix) = judge(error);
        let shortened = |text: &str| match text.char_indices().nth(SHOWN_MESSAGE_LENGTH) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        };
        let detail = error.detail().map(|detail| format!(" ({})", shortened(detail))).unwrap_or_default();
        let table = error.schema().zip(error.table()).map(|(schema, table)| format!("{schema}.{table}").into());
        Self { cause: shortened(error.message()) + &detail, fix, code: error.code().into(), table, kind }
    }
}

/// What kind of error it is, and its fix.
fn judge(error: &PgDatabaseError) -> (Kind, Option<String>) {
    use Kind::{Fatal, RejectsRow, Retryable};
    let code = error.code();
    let (kind, fix) = match (code.get(..2).unwrap_or_default(), code) {
        (_, "25006") => (Retryable, Some(HOW_TO_WRITE)),
        // Another sink has just created the same schema or table.
        (_, UNIQUE_VIOLATION) if error.schema() == Some("pg_catalog") => (Retryable, None),
        (_, "53100") => (Retryable, Some("make room on the disk of Postgres")),
        // It is the lock table that is full, as it would be the next time.
        (_, "53200") if error.hint().is_some() => (Fatal, error.hint()),
        (_, "53300") => (Retryable, Some("close other connections to Postgres, or raise its limit")),
        (_, "53400") => (Retryable, Some("raise that limit for the sink's user")),
        ("08" | "40" | "53" | "57" | "58", _) | (_, "25P03" | "25P04" | OBJECT_IN_USE | LOCK_NOT_AVAILABLE) => {
            (Retryable, error.hint())
        }
        ("28", _) => (Fatal, Some("check the user and password in the URL, and the server's pg_hba.conf")),
        ("3D", _) => (Fatal, Some("create it with CREATE DATABASE, or name another in the URL")),
        (_, "54011") => (
            Fatal,
            Some(
                "dropped columns count too, so drop the table in Postgres, and delete this sink's row of \
                 rowtide.checkpoints to copy every table again",
            ),
        ),
        ("22" | "54", _) => {
            let yours = "if an index, constraint or trigger of yours is the cause, drop or change it in Postgres";
            return (RejectsRow, Some(format!("{yours}; if not, {HOW_TO_MEND_ROW}")));
        }
        // A trigger may raise any code, and an error in a function says where it was.
        (class, _) if matches!(class, "23" | "P0") || error.r#where().is_some_and(|at| at.contains("SQL")) => {
            (RejectsRow, Some("drop or change that constraint, index or trigger in Postgres"))
        }
        (_, "42501") => (
            Fatal,
            Some(
                "the sink's user needs GRANT CONNECT, CREATE ON DATABASE, GRANT USAGE, CREATE ON SCHEMA for \
                 schemas that it did not create, and must own its tables",
            ),
        ),
        (_, "42P07") => (Fatal, Some("rename or drop that object in Postgres")),
        (_, "42P01" | "42703" | "42804" | "42P10") => (Fatal, Some(HOW_TO_MEND_TABLE)),
        _ => (Fatal, error.hint()),
    };
    (kind, fix.map(Into::into))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if let Some(error) = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>()) {
            return error.into();
        }
        let fix = "check that Postgres is running, and that it listens on the URL's host and port";
        match error {
            sqlx::Error::Io(error) => Self::retryable(error.to_string(), fix),
            // A server that is going down, or cannot start a backend, may answer out of turn.
            sqlx::Error::Protocol(cause) => Self::retryable(cause, fix),
            other => Self { fix: None, ..Self::fatal(other.to_string(), "") },
        }
    }
}

impl From<Error> for SinkError {
    fn from(error: Error) -> Self {
        let fix = error.fix.as_ref().map(|fix| format!("; {fix}")).unwrap_or_default();
        // The server quotes users' names and values, which must not forge a log line.
        let mut message = String::new();
        for c in error.cause.chars().chain(fix.chars()) {
            if c.is_control() { message.extend(c.escape_default()) } else { message.push(c) }
        }
        if error.is_retryable() { Self::retryable(message) } else { Self::fatal(message) }
    }
}
