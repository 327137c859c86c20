//! Why a pipeline does not start, or stops.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowtide_model::{Position, TableName};

use crate::CheckpointError;
use crate::server::code;

/// Why a pipeline does not start, or stops. The message has the cause and the fix, and never a password.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The builder was given something that cannot work.
    #[error("{0}")]
    Config(String),
    /// The source cannot be reached, or the connection broke. A running pipeline tries again by itself.
    #[error("no connection to MySQL: {0}; check the host and port in the source URL, and that the server is running")]
    Unreachable(String),
    /// The source is no longer the server, or the log, that was being read. A running pipeline connects again.
    #[error("{0}")]
    SourceChanged(String),
    /// The source lacks a setting, or the account a privilege.
    #[error("{cause}; {fix}")]
    Setup {
        /// What is wrong.
        cause: String,
        /// The statement or setting that mends it.
        fix: String,
    },
    /// The source refused a statement, for a reason that the engine has no fix for.
    #[error("{message}")]
    Source {
        /// MySQL's error number, if it gave one.
        code: Option<u16>,
        /// What it said.
        message: String,
    },
    /// The source's log does not continue the checkpoint. A running pipeline copies every table again by itself.
    #[error("the log cannot be followed from the checkpoint: {0}")]
    LogLost(String),
    /// An event in the log cannot be read.
    #[error(
        "cannot read the log at {position}: {cause}; if starting again does not help, delete the sink's checkpoint to \
         copy every table again"
    )]
    Log {
        /// Where the event starts.
        position: Position,
        /// What is wrong with it.
        cause: String,
    },
    /// A table cannot be copied or followed.
    #[error("cannot replicate {table}: {cause}; {fix}")]
    Table {
        /// The table.
        table: TableName,
        /// What is wrong.
        cause: String,
        /// What mends it.
        fix: String,
    },
    /// The log does not tell what became of a table, and the sink has chosen [`OnGap::Stop`](crate::OnGap::Stop).
    #[error("{table} is out of date, since {reason}; start with OnGap::Recopy to copy it again")]
    Gap {
        /// The table.
        table: TableName,
        /// What happened on the source.
        reason: String,
    },
    /// A sink failed.
    #[error("sink {name}: {}{cause}", row.as_ref().map(|row| format!("at {row}: ")).unwrap_or_default())]
    Sink {
        /// The sink's name in the pipeline.
        name: String,
        /// The [label](crate::Row::label) of the row that it was reading from its batch, unless it named the table.
        row: Option<String>,
        /// The sink's own error, or the message of its panic.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// A sink's [`CheckpointStore`](crate::CheckpointStore) failed.
    #[error("the checkpoint store of sink {sink}: {cause}")]
    Store {
        /// The sink's name in the pipeline.
        sink: String,
        /// The store's own error.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// A stored checkpoint cannot be read.
    #[error("{place}: {cause}")]
    Checkpoint {
        /// The sink or the file that holds it.
        place: String,
        /// What is wrong with it.
        cause: CheckpointError,
    },
    /// The state directory, or the folder for temporary files, cannot be used.
    #[error("cannot use {}: {cause}; check its permissions and free space, or choose another folder", path.display())]
    Storage {
        /// The folder.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// Another process has the state directory.
    #[error("another process is using {}; stop it, or choose another state directory", .0.display())]
    InUse(PathBuf),
    /// A part of the pipeline panicked.
    #[error("{0} panicked; the checkpoint stays where it was")]
    Panicked(String),
    /// The pipeline stopped, without a failure, before what was awaited came about.
    #[error("the pipeline has stopped")]
    Stopped,
}

impl Error {
    pub(crate) fn setup(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Setup { cause: cause.into(), fix: fix.into() }
    }

    pub(crate) fn table(table: &TableName, cause: impl ToString, fix: impl Into<String>) -> Self {
        Self::Table { table: table.clone(), cause: cause.to_string(), fix: fix.into() }
    }

    pub(crate) fn log(position: &Position, cause: impl ToString) -> Self {
        Self::Log { position: position.clone(), cause: cause.to_string() }
    }

    pub(crate) fn storage(path: &Path, cause: io::Error) -> Self {
        Self::Storage { path: path.to_owned(), cause: Arc::new(cause) }
    }

    /// MySQL's error number, if the source refused.
    pub(crate) fn code(&self) -> Option<u16> {
        if let Self::Source { code, .. } = self { *code } else { None }
    }

    /// Whether trying again may help.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::SourceChanged(_))
            || self.code().is_some_and(|code| code::TRANSIENT.contains(&code))
    }
}

impl From<rowtide_mysql::Error> for Error {
    fn from(error: rowtide_mysql::Error) -> Self {
        match error {
            rowtide_mysql::Error::Io(cause) => Self::Unreachable(cause.to_string()),
            refusal => Self::Source { code: refusal.code(), message: refusal.to_string() },
        }
    }
}
