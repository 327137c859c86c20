//! The assembler's side of a copy: which table is next, which of its changes the sinks get, and each step's effect.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rowtide_model::{BatchBuilder, Event, Op, Origin, TableName};
use tokio::time::Instant;

use super::attempt::{Attempt, Work};
use super::group::{self, SmallTable};
use super::paging::Paging;
use super::retained::Retained;
use super::schedule::Schedule;
use super::step::{Fault, News, Step};
use super::tables::{Read, Tables};
use super::{Key, adoption};
use crate::server::Description;
use crate::state::{Cursor, Phase, Schema, State, action_parents};
use crate::stream::Transaction;
use crate::{Error, OnGap};

/// Past this, the chunks under way are read again from a later position, for which less has to be retained.
const MOST_RETAINED_BYTES: usize = 24 << 20;
/// Past this the same happens, but only after a chunk, so that the copy gets on. Each chunk places every key.
const MANY_RETAINED_KEYS: usize = 20_000;

/// Copies small tables in groups, and then the others one at a time.
pub(crate) struct Copier {
    tables: Arc<dyn Tables>,
    on_gap: OnGap,
    /// The table whose changes are sifted. It outlasts the catalog's phase until the batch is sent.
    target: Option<Target>,
    attempt: Option<Attempt>,
    /// The tables that have yet to be tried in a group.
    ungrouped: std::vec::IntoIter<TableName>,
    schedule: Schedule,
    /// When a table that rests may be copied, if there is nothing else to do.
    rests_until: Option<Instant>,
}

struct Target {
    schema: Arc<Schema>,
    paging: Option<Arc<Paging>>,
}

impl Target {
    fn new(schema: &Arc<Schema>) -> Self {
        Self { schema: schema.clone(), paging: Paging::of(schema).map(Arc::new) }
    }
}

impl Copier {
    pub(crate) fn new(tables: Arc<dyn Tables>, on_gap: OnGap, state: &State) -> Self {
        Self {
            tables,
            on_gap,
            target: state.catalog.copying().map(Target::new),
            attempt: None,
            ungrouped: state.catalog.stale_by_blob().into_iter(),
            schedule: Schedule::default(),
            rests_until: None,
        }
    }

    /// Starts on the next table if none is under way, and returns the step that is due, if any.
    #[inline]
    pub(crate) fn due_step(&mut self, state: &State) -> Option<Step> {
        if self.attempt.is_none() && self.target.is_none() && self.ungrouped.len() > 0 {
            self.attempt = self.next_group(state);
        }
        if self.attempt.is_none() {
            let name = self.next_table(state)?;
            let keyless = state.catalog.phase(&name).is_some_and(|phase| phase.as_stale().keyless);
            let work = Work::Describing(BTreeSet::new());
            self.attempt = Some(Attempt::spawn(&self.tables, name.clone(), work, |tables, steps| async move {
                let description = tables.describe(&name, keyless).await?;
                Ok(steps.send(tables.log_end().await?, News::Described(description)).await?)
            }));
        }
        self.attempt.as_mut()?.due_step(&state.progress.mark.position)
    }

    fn next_group(&mut self, state: &State) -> Option<Attempt> {
        let waits = |name: &TableName| match state.catalog.phase(name) {
            Some(Phase::Stale(stale)) => !stale.keyless && (stale.gap.is_none() || self.on_gap == OnGap::Recopy),
            _ => false,
        };
        let names: BTreeSet<_> = self.ungrouped.by_ref().filter(waits).take(group::MOST_TABLES).collect();
        let (first, work) = (names.first()?.clone(), Work::Grouping(names.clone()));
        Some(Attempt::spawn(&self.tables, first, work, |tables, steps| async move {
            let group = tables.read_group(Vec::from_iter(names)).await;
            Ok(steps.send(tables.log_end().await?, News::Group(group)).await?)
        }))
    }

    /// Whether it must [hear](Self::note) which tables each transaction has rows of.
    #[inline]
    pub(crate) fn minds_rows(&self) -> bool {
        matches!(self.attempt, Some(Attempt { work: Work::Grouping(_), .. }))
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
        match self.attempt.as_mut().filter(|attempt| attempt.is_working()) {
            Some(attempt) => attempt.step_arrives().await,
            None => std::future::pending().await,
        }
    }

    /// Whether the stream has to wait for the rows of a table that is read whole.
    pub(crate) fn holds_stream(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| matches!(attempt.work, Work::Frozen) && attempt.is_working())
    }

    /// Hears of a committed transaction, which may outdate what is being read.
    #[inline]
    pub(crate) fn note(&mut self, transaction: &Transaction) {
        match self.attempt.as_mut().map(|attempt| &mut attempt.work) {
            Some(Work::Describing(changed)) => changed.extend(transaction.changed_tables()),
            Some(Work::Grouping(quiet)) => {
                transaction.touched_tables().for_each(|gap| quiet.retain(|it| !gap.covers(it)))
            }
            _ => {}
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
            (Some(paging), Some(bound)) => self.tables.are_up_to(paging, &Vec::from_iter(&keys), bound).await?,
            _ => vec![false; keys.len()],
        };
        let mut verdicts = keys.into_iter().zip(copied);
        let mut retained = self.attempt.as_mut().and_then(Attempt::retained);
        let (mut is_spoiled, has_actions) = (false, action_parents(&schema.table).next().is_some());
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
            // An action finds a row that the sinks hold past the cursor only if its values are up to date.
            let is_needed = change.op == Op::Delete || (change.op == Op::Update && has_actions);
            cursor.overrun && is_needed && paging.is_some()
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
            News::Group(tables) => return self.adopt_group(tables, state).await,
            News::Frozen => {
                attempt.work = Work::Frozen;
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
        rows.set_origin(&Origin::now_at(&state.progress.mark.position));
        if is_last && let Some(Target { schema, .. }) = self.target.take() {
            self.finish(schema, state, &mut rows).await;
            (state.progress.cursor, self.attempt) = (Cursor::default(), None);
        }
        Ok(rows)
    }

    async fn finish(&mut self, schema: Arc<Schema>, state: &mut State, events: &mut BatchBuilder) {
        let table = schema.table.clone();
        tracing::info!("copied {}", table.name);
        self.schedule.finished(&table.name, Instant::now());
        events.push(Event::CopyEnd(&table));
        state.catalog.set(&table.name, Some(Phase::Live(schema)));
        if state.catalog.stale().is_empty() {
            self.tables.rest().await;
        }
    }

    async fn adopt_group(&mut self, tables: Vec<SmallTable>, state: &mut State) -> Result<BatchBuilder, Error> {
        let mut events = BatchBuilder::default();
        let Some(Attempt { work: Work::Grouping(quiet), .. }) = self.attempt.take() else { return Ok(events) };
        for SmallTable { mut description, mut rows } in tables {
            let name = description.schema.table.name.clone();
            if quiet.contains(&name) && adoption::adopt(&mut description, self.on_gap, state, &mut events)? {
                self.schedule.started(&name, Instant::now());
                rows.set_origin(&Origin::now_at(&state.progress.mark.position));
                rows.events().for_each(|row| events.push(row));
                self.finish(description.schema, state, &mut events).await;
            }
        }
        Ok(events)
    }

    /// Starts to read a table, or goes on from the cursor. No DDL on it lies between the description and here.
    fn adopt(&mut self, description: Option<Description>, state: &mut State) -> Result<BatchBuilder, Error> {
        let mut events = BatchBuilder::default();
        let Some(Attempt { table: name, work: Work::Describing(changed), .. }) = self.attempt.take() else {
            return Ok(events);
        };
        let Some(mut description) = description else {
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
            let copies = adoption::adopt(&mut description, self.on_gap, state, &mut events)?;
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
        let name = schema.table.name.clone();
        let (cursor, ancestors) = (state.progress.cursor.key.clone(), state.catalog.ancestors(&name));
        let read = Read { schema: schema.clone(), paging: paging.clone(), cursor, ancestors };
        let work = if paging.is_some() { Work::Paging(Retained::default()) } else { Work::Locking };
        let run = |tables: Arc<dyn Tables>, steps| async move { tables.read(read, &steps).await };
        self.attempt = Some(Attempt::spawn(&self.tables, name, work, run));
    }

    async fn patch(&mut self, chunk: &mut BatchBuilder, upto: Option<&Key>) -> Result<(), Error> {
        let retained = self.attempt.as_mut().and_then(Attempt::retained);
        let (Some(retained), Some(Target { schema, paging: Some(paging) })) = (retained, &self.target) else {
            unreachable!("only a paged read sends chunks");
        };
        let in_chunk = match upto {
            Some(upto) => self.tables.are_up_to(paging, &Vec::from_iter(retained.keys()), upto).await?,
            None => vec![true; retained.keys().len()],
        };
        retained.patch(&schema.table, chunk, &in_chunk);
        if retained.keys().len() > MANY_RETAINED_KEYS || retained.size() > MOST_RETAINED_BYTES / 2 {
            self.attempt = None;
        }
        Ok(())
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
