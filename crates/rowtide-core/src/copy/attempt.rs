//! A task that describes or reads a table, and what the assembler keeps for it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rowtide_model::{Position, TableName};
use tokio_util::task::AbortOnDropHandle;

use super::retained::Retained;
use super::step::{Fault, News, Step, Steps};
use super::tables::Tables;
use crate::Error;
use crate::stream::Gap;

/// Dropping it discards all that it has read.
pub(super) struct Attempt {
    /// Of a group, the first.
    pub(super) table: TableName,
    pub(super) work: Work,
    steps: flume::Receiver<Step>,
    waiting: Option<Step>,
    _task: AbortOnDropHandle<()>,
}

pub(super) enum Work {
    /// With what statements have changed since it began.
    Describing(BTreeSet<Gap>),
    /// With those of its tables that nothing has touched since it began.
    Grouping(BTreeSet<TableName>),
    Paging(Retained),
    /// It reads the table whole, and has not yet come to the position of its view.
    Locking,
    /// The stream waits for its rows.
    Frozen,
}

impl Attempt {
    pub(super) fn spawn<F>(
        tables: &Arc<dyn Tables>,
        table: TableName,
        work: Work,
        run: impl FnOnce(Arc<dyn Tables>, Steps) -> F,
    ) -> Self
    where
        F: Future<Output = Result<(), Fault>> + Send + 'static,
    {
        let (tables, (reports, steps)) = (tables.clone(), Steps::channel());
        let run = run(tables.clone(), Steps(reports.0.clone()));
        let task = tokio::spawn(async move {
            if let Err(fault) = run.await {
                // A failure that DDL caused is forgotten when the stream meets that DDL, before the failure is due.
                let _ = match tables.log_end().await {
                    Ok(due) => reports.send(due, News::Failed(fault)).await,
                    Err(error) => reports.send(Position::default(), News::Failed(error.into())).await,
                };
            }
        });
        Self { table, work, steps, waiting: None, _task: AbortOnDropHandle::new(task) }
    }

    /// The next step, if it is due at `position`.
    #[inline]
    pub(super) fn due_step(&mut self, position: &Position) -> Option<Step> {
        self.waiting = self.waiting.take().or_else(|| self.steps.try_recv().ok());
        self.waiting.take_if(|step| step.due <= *position)
    }

    /// Whether its next step has yet to come.
    pub(super) fn is_working(&self) -> bool {
        self.waiting.is_none()
    }

    /// Waits for the next step. It may be cancelled.
    pub(super) async fn step_arrives(&mut self) -> Result<(), Error> {
        let step = self.steps.recv_async().await;
        self.waiting = Some(step.map_err(|_| Error::Panicked(format!("the copy of {}", self.table)))?);
        Ok(())
    }

    pub(super) fn retained(&mut self) -> Option<&mut Retained> {
        if let Work::Paging(retained) = &mut self.work { Some(retained) } else { None }
    }
}
