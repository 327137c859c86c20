//! What a copy's tasks tell the assembler.

use rowtide_decode::DecodeError;
use rowtide_model::{BatchBuilder, Position};

use tokio::sync::oneshot;

use super::Key;
use super::group::SmallTable;
use crate::Error;
use crate::server::Description;

/// Rows past this size are read one step at a time, so that no queue holds several.
pub(super) const HEAVY_BYTES: usize = 8 << 20;

/// The assembler takes a step only once the stream has reached `due`, the end of the log after the step's read.
/// Any statement that spoiled the read comes before that, and ends the attempt first.
#[derive(Debug)]
pub(crate) struct Step {
    pub(super) due: Position,
    pub(super) news: News,
    /// Its sender waits until this is dropped, if the step is heavy.
    _taken: oneshot::Sender<()>,
}

#[derive(Debug)]
pub(crate) enum News {
    /// The table's schema, or `None` if there is no such table.
    Described(Option<Description>),
    /// The rows after the cursor and up to a key, or to the table's end.
    Chunk {
        rows: BatchBuilder,
        upto: Option<Key>,
    },
    /// The whole table will follow as it was at `due`, so the stream must wait there.
    Frozen,
    /// Some of those rows.
    Part {
        rows: BatchBuilder,
        is_last: bool,
    },
    /// Whole tables, each of which is exact if the log has not touched it since the attempt began.
    Group(Vec<SmallTable>),
    Failed(Fault),
}

#[derive(Debug)]
pub(crate) enum Fault {
    Row(DecodeError),
    Other(Error),
}

impl From<DecodeError> for Fault {
    fn from(cause: DecodeError) -> Self {
        Self::Row(cause)
    }
}

impl From<Error> for Fault {
    fn from(cause: Error) -> Self {
        Self::Other(cause)
    }
}

impl From<rowtide_mysql::Error> for Fault {
    fn from(cause: rowtide_mysql::Error) -> Self {
        Self::Other(cause.into())
    }
}

/// Sends steps to the assembler, or chunks on their way to it.
pub(crate) struct Steps(pub(super) flume::Sender<Step>);

impl Steps {
    pub(super) fn channel() -> (Self, flume::Receiver<Step>) {
        let (sender, receiver) = flume::bounded(1);
        (Self(sender), receiver)
    }

    pub(crate) async fn send(&self, due: Position, news: News) -> Result<(), Error> {
        let is_heavy = matches!(&news, News::Chunk { rows, .. } | News::Part { rows, .. } if rows.size() > HEAVY_BYTES);
        let (_taken, is_taken) = oneshot::channel();
        self.pass_on(Step { due, news, _taken }).await?;
        if is_heavy {
            let _ = is_taken.await;
        }
        Ok(())
    }

    pub(super) async fn pass_on(&self, step: Step) -> Result<(), Error> {
        self.0.send_async(step).await.map_err(|_| Error::Stopped)
    }
}
