//! Calls a sink in the engine's place, and checks what it holds.

use std::fmt::Display;

use rowtide_core::{Batch, Checkpoint, Resume, Sink, SinkContext, Table};
use serde::Serialize;

use crate::compare::compare;
use crate::failure::Mismatch;
use crate::model::{Model, Phase};
use crate::script::{Action, Interruption};
use crate::{PATIENCE, ReadError};

pub(crate) struct Driver<Make, Read, S> {
    make_sink: Make,
    read_rows: Read,
    /// Absent only for a moment, so that the old sink's locks are gone before a new one is made.
    sink: Option<S>,
    keeps_checkpoint: bool,
    /// As of the last flush.
    model: Model,
    checkpoint: Option<Checkpoint>,
    flushes: u64,
}

impl<Make, Read, S, R> Driver<Make, Read, S>
where
    Make: FnMut() -> S,
    Read: AsyncFnMut(&Table) -> Result<Vec<R>, ReadError>,
    S: Sink,
    R: Serialize,
{
    pub(crate) async fn open(make_sink: Make, read_rows: Read) -> Result<Self, Mismatch> {
        let (model, checkpoint) = Default::default();
        let mut driver =
            Self { make_sink, read_rows, sink: None, keeps_checkpoint: false, model, checkpoint, flushes: 0 };
        driver.resume().await?;
        Ok(driver)
    }

    pub(crate) async fn perform(&mut self, actions: &[Action]) -> Result<(), Mismatch> {
        let (mut written, mut flushed) = (Vec::new(), 0);
        for action in actions {
            match action {
                Action::Write(batch) => {
                    self.write(batch).await?;
                    written.push(batch);
                }
                Action::Flush => {
                    written[flushed..].iter().for_each(|batch| self.model.apply(batch));
                    flushed = written.len();
                    self.flush().await?;
                }
                Action::Interrupt(Interruption::CrashIfExactlyOnce) if !self.keeps_checkpoint => {}
                &Action::Interrupt(interruption) => {
                    self.interrupt(interruption).await?;
                    let repeats_flushed = interruption == Interruption::Crash && !self.keeps_checkpoint;
                    for batch in &written[if repeats_flushed { 0 } else { flushed }..] {
                        self.write(batch).await?;
                    }
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn close(&mut self) -> Result<(), Mismatch> {
        call("close", self.sink().close()).await
    }

    pub(crate) fn sink(&mut self) -> &mut S {
        self.sink.get_or_insert_with(&mut self.make_sink)
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), Mismatch> {
        call("write", self.sink().write(batch)).await
    }

    async fn flush(&mut self) -> Result<(), Mismatch> {
        self.flushes += 1;
        let checkpoint =
            Checkpoint::for_test(self.flushes, &["a blob that stays", &format!("blob {}", self.flushes / 3)]);
        call("flush", self.sink().flush(&checkpoint)).await?;
        self.checkpoint = Some(checkpoint);
        self.check_rows("after a flush").await
    }

    async fn interrupt(&mut self, interruption: Interruption) -> Result<(), Mismatch> {
        if matches!(interruption, Interruption::Restart | Interruption::Reopen) {
            self.close().await?;
        }
        if interruption != Interruption::Reopen {
            self.sink = None;
        }
        self.resume().await?;
        // Any other sink may hold events that it did not flush.
        if self.keeps_checkpoint || interruption == Interruption::Restart {
            self.check_rows("after opening again, as at the last flush").await?;
        }
        Ok(())
    }

    async fn resume(&mut self) -> Result<(), Mismatch> {
        let found = call("open", self.sink().open(&SinkContext::new("kit"))).await?;
        if self.checkpoint.is_none() {
            self.keeps_checkpoint = matches!(found, Resume::From(_));
        }
        let expected = if self.keeps_checkpoint { Resume::From(self.checkpoint.clone()) } else { Resume::FromStore };
        let (expected, found) = (describe(&expected), describe(&found));
        if expected == found { Ok(()) } else { Err(Mismatch::new(format!("open gives {expected}"), found)) }
    }

    /// A sink is free in what it shows of a table during its copy, and once it is no longer captured.
    async fn check_rows(&mut self, moment: &str) -> Result<(), Mismatch> {
        for table in self.model.tables().filter(|table| matches!(table.phase, Phase::Live | Phase::Dropped)) {
            let read = async {
                let rows = match (self.read_rows)(&table.schema).await {
                    Err(_) if table.phase == Phase::Dropped => Vec::new(),
                    rows => rows?,
                };
                rows.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>().map_err(ReadError::from)
            };
            let found = call(&format!("reading {}", table.schema.name), read).await?;
            compare(&table.schema, &table.rows(), &found, moment)?;
        }
        Ok(())
    }
}

async fn call<T>(name: &str, work: impl Future<Output = Result<T, impl Display>>) -> Result<T, Mismatch> {
    let found = match tokio::time::timeout(PATIENCE, work).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => format!("an error: {error}"),
        Err(_) => format!("no answer in {PATIENCE:?}"),
    };
    Err(Mismatch::new(format!("{name} succeeds"), found))
}

/// A head names its blobs by their hashes, so it stands for the whole checkpoint.
fn describe(resume: &Resume) -> String {
    match resume {
        Resume::FromStore => "Resume::FromStore".into(),
        Resume::From(None) => "no checkpoint".into(),
        Resume::From(Some(checkpoint)) => format!("the checkpoint {}", checkpoint.head()),
    }
}
