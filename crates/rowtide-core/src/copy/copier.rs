//! The assembler's side of a copy: which table is next, which of its changes the sinks get, and each step's effect.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rowtide_model::{BatchBuilder, Event, Op, Origin, Position, TableName};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::paging::Paging;
use super::retained::Retained;
use super::schedule::Schedule;
use super::step::{Fault, News, Step, Steps};
use super::{CopyLimits, Key, adoption, paged, whole};
use crate::Error;
use crate::server::{Description, Server, describe};
use crate::state::{Cursor, Phase, Schema, State};
use crate::stream::{Gap, Transaction};

/// Past this, the chunks under way are read again from a later position, for which less has to be retained.
const MOST_RETAINED_BYTES: usize = 24 << 20;
/// Past this the same happens, but only after a chunk, so that the copy gets on. Each chunk places every key.
const MANY_RETAINED_KEYS: usize = 20_000;

/// Copies one table at a time.
pub(crate) struct Copier {
    server: Arc<Server>,
    limits: CopyLimits,
    /// The table whose changes are sifted. It outlasts the catalog's phase until the batch is sent.
    target: Option<Target>,
    attempt: Option<Attempt>,
    schedule: Schedule,
    /// When a table that rests may be copied, if there is nothing else to do.
    rests_until: Option<Instant>,
}

struct Target {
    schema: Arc<Schema>,
    paging: Option<Arc<Paging>>,
}

/// A task that describes or reads a table. Dropping it discards all that it has read.
struct Attempt {
    table: TableName,
    steps: flume::Receiver<Step>,
    waiting: Option<Step>,
    retained: Option<Retained>,
    is_reading: bool,
    holds_stream: bool,
    /// What statements have changed since it began to describe.
    changed: BTreeSet<Gap>,
    _task: AbortOnDropHandle<()>,
}

impl Target {
    fn new(schema: &Arc<Schema>) -> Self {
        Self { schema: schema.clone(), paging: Paging::of(schema).map(Arc::new) }
    }
}

impl Copier {
    pub(crate) fn new(server: Arc<Server>, limits: CopyLimits, state: &State) -> Self {
        Self {
            server,
            limits,
            target: state.catalog.copying().map(Target::new),
            attempt: None,
            schedule: Schedule::default(),
            rests_until: None,
        }
    }

    /// Starts on the next table if none is under way, and returns the step that is due, if any.
    #[inline]
    pub(crate) fn due_step(&mut self, state: &State) -> Option<Step> {
        if self.attempt.is_none() {
            let name = self.next_table(state)?;
            let keyless = state.catalog.phase(&name).is_some_and(|phase| phase.as_stale().keyless);
            self.spawn(name.clone(), None, move |server, steps| async move {
                let mut session = server.session().await?;
                let description = describe(&server, &mut session, &name, keyless).await?;
                let due = session.log_end().await?;
                server.give_back(session);
                Ok(steps.send(due, News::Described(description)).await?)
            });
        }
        let attempt = self.attempt.as_mut()?;
        attempt.waiting = attempt.waiting.take().or_else(|| attempt.steps.try_recv().ok());
        attempt.waiting.take_if(|step| step.due <= state.progress.position)
    }

    #[inline]
    fn next_table(&mut self, state: &State) -> Option<TableName> {
        self.rests_until = None;
        if let Some(schema) = state.catalog.copying() {
            return Some(schema.table.name.clone());
        }
        let stale = state.catalog.stale();
        stale.first()?;
        let next = self.schedule.next(stale, Instant::now())?;
        self.rests_until = next.err();
        next.ok().cloned()
    }

    /// Returns when a new step has come, or a table's rest is over. It may be cancelled.
    pub(crate) async fn step_arrives(&mut self) -> Result<(), Error> {
        if let Some(time) = self.rests_until {
            tokio::time::sleep_until(time).await;
            self.rests_until = None;
            return Ok(());
        }
        let Some(attempt) = self.attempt.as_mut().filter(|attempt| attempt.waiting.is_none()) else {
            return std::future::pending().await;
        };
        let step = attempt.steps.recv_async().await;
        attempt.waiting = Some(step.map_err(|_| Error::Panicked(format!("the copy of {}", attempt.table)))?);
        Ok(())
    }

    /// Whether the stream has to wait for the rows of a table that is read whole.
    pub(crate) fn holds_stream(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.holds_stream && attempt.waiting.is_none())
    }

    /// Hears of a transaction with statements, which may outdate a description that is under way.
    pub(crate) fn note_statements(&mut self, transaction: &Transaction) {
        if let Some(attempt) = self.attempt.as_mut().filter(|attempt| !attempt.is_reading) {
            attempt.changed.extend(transaction.changed_tables());
        }
    }

    /// Gives up the copy if it is of one of these tables. The batch must have been sifted and sent.
    pub(crate) fn abandon(
        &mut self,
        invalidated: &BTreeMap<TableName, String>,
        state: &mut State,
    ) -> Result<(), Error> {
        for (name, reason) in invalidated {
            if self.attempt.take_if(|attempt| attempt.table == *name).is_some() {
                self.schedule.postpone(name, Instant::now());
            }
            if self.target.take_if(|target| target.schema.table.name == *name).is_some() {
                state.progress.cursor = Cursor::default();
                self.schedule.interrupted(name, reason, Instant::now())?;
            }
        }
        Ok(())
    }

    /// Takes out of `batch` the changes to rows that the sinks do not have yet, and retains them.
    pub(crate) async fn sift(&mut self, batch: &mut BatchBuilder, cursor: &Cursor) -> Result<(), Error> {
        let Some(Target { schema, paging }) = &self.target else { return Ok(()) };
        let is_sifted = |change: &rowtide_model::Change<'_>| Arc::ptr_eq(change.table, &schema.table);
        let keys: Vec<_> = batch.changes().filter(is_sifted).map(|change| Key::of(change.row())).collect();
        let copied = match (paging, &cursor.key) {
            (Some(paging), Some(bound)) => paging.are_up_to(&self.server, &Vec::from_iter(&keys), bound).await?,
            _ => vec![false; keys.len()],
        };
        let mut verdicts = keys.into_iter().zip(copied);
        let mut retained = self.attempt.as_mut().and_then(|attempt| attempt.retained.as_mut());
        let mut is_spoiled = false;
        batch.retain(|event| {
            if let (Event::Action(action), Some(retained)) = (event, &mut retained)
                && action.steps.iter().any(|step| step.table.name == schema.table.name)
            {
                is_spoiled |= !retained.record_action(action);
            }
            let Event::Change(change) = event else { return true };
            let Some((key, false)) = is_sifted(&change).then(|| verdicts.next()).flatten() else { return true };
            if let Some(retained) = &mut retained {
                retained.record(key, &change);
            }
            cursor.overrun && change.op == Op::Delete && paging.is_some()
        });
        if is_spoiled || retained.is_some_and(|retained| retained.size() > MOST_RETAINED_BYTES) {
            self.attempt = None;
            self.schedule.disturbed(&schema.table.name)?;
        }
        Ok(())
    }

    /// Takes a step that is due, and returns the events that it gives. All before it must have been sifted and sent.
    pub(crate) async fn take(&mut self, step: Step, state: &mut State) -> Result<BatchBuilder, Error> {
        // Sifting may have ended the attempt since the step was found due.
        let Some(attempt) = &mut self.attempt else { return Ok(BatchBuilder::default()) };
        let (mut rows, is_last) = match step.news {
            News::Described(description) => return self.adopt(description, state),
            News::Frozen => {
                attempt.holds_stream = true;
                return Ok(BatchBuilder::default());
            }
            News::Part { rows, is_last } => (rows, is_last),
            News::Chunk { mut rows, upto } => {
                self.patch(&mut rows, upto.as_ref()).await?;
                self.schedule.advanced();
                state.progress.cursor.key = upto;
                (rows, state.progress.cursor.key.is_none())
            }
            News::Failed(Fault::Row(cause)) if state.catalog.recover(&attempt.table, &cause) => {
                self.abandon(&state.catalog.take_invalidated(), state)?;
                return Ok(BatchBuilder::default());
            }
            News::Failed(Fault::Row(cause)) => {
                return Err(Error::table(&attempt.table, cause, "run CHECK TABLE on it"));
            }
            News::Failed(Fault::Other(error)) => return Err(explain(&attempt.table, error)),
        };
        rows.set_origin(&Origin::now_at(&state.progress.position));
        if is_last && let Some(Target { schema, .. }) = self.target.take() {
            tracing::info!("copied {}", schema.table.name);
            self.schedule.finished(&schema.table.name, Instant::now());
            rows.push(Event::CopyEnd(&schema.table));
            state.catalog.set(&schema.table.name, Some(Phase::Live(schema.clone())));
            (state.progress.cursor, self.attempt) = (Cursor::default(), None);
        }
        if self.target.is_none() && state.catalog.stale().is_empty() {
            self.server.close_idle_sessions().await;
        }
        Ok(rows)
    }

    /// Starts to read a table, or goes on from the cursor. No DDL on it lies between the description and here.
    fn adopt(&mut self, description: Option<Description>, state: &mut State) -> Result<BatchBuilder, Error> {
        let mut events = BatchBuilder::default();
        let Some(Attempt { table: name, changed, .. }) = self.attempt.take() else { return Ok(events) };
        let Some(description) = description else {
            adoption::drop_table(&name, state, &mut events);
            self.schedule.forget(&name);
            (state.progress.cursor, self.target) = (Cursor::default(), None);
            return Ok(events);
        };
        let stale_ancestors = description.ancestors.keys().filter(|&ancestor| state.catalog.stale().contains(ancestor));
        if self.target.is_none() && self.schedule.defer(&name, stale_ancestors, Instant::now()) {
            return Ok(events);
        }
        // A known ancestor has followed its DDL. The table itself may have too, as one that is watched.
        let mut described = description.ancestors.keys().filter(|&ancestor| state.catalog.known(ancestor).is_none());
        let was_changed = |name: &TableName| changed.iter().any(|gap| gap.covers(name));
        if self.target.is_none() && (was_changed(&name) || described.any(was_changed)) {
            self.schedule.postpone(&name, Instant::now());
            return Ok(events);
        }

        if !self.target.as_ref().is_some_and(|target| target.schema == description.schema && target.paging.is_some()) {
            let copies = adoption::adopt(&description, self.server.selection.on_gap, state, &mut events)?;
            (state.progress.cursor, self.target) =
                (Cursor::default(), copies.then(|| Target::new(&description.schema)));
            self.schedule.started(&name, Instant::now());
        }
        self.read(state);
        Ok(events)
    }

    /// Starts to read the target after the cursor, and to retain its changes from here on.
    fn read(&mut self, state: &State) {
        let Some(Target { schema, paging }) = &self.target else { return };
        let (schema, name, limits) = (schema.clone(), schema.table.name.clone(), self.limits);
        let (cursor, ancestors) = (state.progress.cursor.key.clone(), state.catalog.ancestors(&name));
        match paging.clone() {
            Some(paging) => self.spawn(name, Some(Retained::default()), move |server, steps| async move {
                paged::read(server, schema, paging, cursor, ancestors, limits, &steps).await
            }),
            None => self.spawn(name, None, |server, steps| async move {
                whole::read(&server, &schema, &ancestors, &steps).await
            }),
        }
        self.attempt.iter_mut().for_each(|attempt| attempt.is_reading = true);
    }

    async fn patch(&mut self, chunk: &mut BatchBuilder, upto: Option<&Key>) -> Result<(), Error> {
        let retained = self.attempt.as_mut().and_then(|attempt| attempt.retained.as_mut());
        let (Some(retained), Some(Target { schema, paging: Some(paging) })) = (retained, &self.target) else {
            unreachable!("only a paged read sends chunks");
        };
        let in_chunk = match upto {
            Some(upto) => paging.are_up_to(&self.server, &Vec::from_iter(retained.keys()), upto).await?,
            None => vec![true; retained.keys().len()],
        };
        retained.patch(&schema.table, chunk, &in_chunk);
        if retained.keys().len() > MANY_RETAINED_KEYS || retained.size() > MOST_RETAINED_BYTES / 2 {
            self.attempt = None;
        }
        Ok(())
    }

    fn spawn<F>(&mut self, table: TableName, retained: Option<Retained>, work: impl FnOnce(Arc<Server>, Steps) -> F)
    where
        F: Future<Output = Result<(), Fault>> + Send + 'static,
    {
        let (server, (reports, steps)) = (self.server.clone(), Steps::channel());
        let work = work(server.clone(), Steps(reports.0.clone()));
        let task = tokio::spawn(async move {
            if let Err(fault) = work.await {
                // A failure that DDL caused is forgotten when the stream meets that DDL, before the failure is due.
                let log_end = async { server.session().await?.log_end().await }.await;
                let _ = match log_end {
                    Ok(due) => reports.send(due, News::Failed(fault)).await,
                    Err(error) => reports.send(Position::default(), News::Failed(error.into())).await,
                };
            }
        });
        let _task = AbortOnDropHandle::new(task);
        self.attempt = Some(Attempt {
            table,
            steps,
            waiting: None,
            retained,
            is_reading: false,
            holds_stream: false,
            changed: BTreeSet::new(),
            _task,
        });
    }
}

/// Names the table in a refusal that will not pass.
fn explain(table: &TableName, error: Error) -> Error {
    match error {
        Error::Source { .. } if !error.is_transient() => {
            Error::table(table, error, format!("mend that, or leave it out with the pattern !{table}"))
        }
        error => error,
    }
}
