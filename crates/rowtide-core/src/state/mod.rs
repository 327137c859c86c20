//! What a lane knows at a position in the log, which is what a checkpoint holds.

mod catalog;
mod gaps;
mod gtids;
mod mark;
mod schema;

use std::sync::Arc;

use rowtide_decode::LogReader;
use rowtide_model::{BatchBuilder, Event, Origin, Position, Table, TableName};
use serde::{Deserialize, Serialize};

pub(crate) use self::catalog::Catalog;
pub(crate) use self::gtids::{GtidSet, History};
pub(crate) use self::mark::Mark;
pub(crate) use self::schema::{Phase, Schema, Stale, action_parents};
use crate::copy::Key;
use crate::selection::Selection;
use crate::server::Description;
use crate::{Checkpoint, CheckpointError};

#[derive(Debug, Default)]
pub(crate) struct State {
    pub(crate) progress: Progress,
    pub(crate) catalog: Catalog,
}

/// The part of the state that changes with every transaction.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The `server_uuid` of the server whose log `mark` is in; empty before the first start.
    pub(crate) server: String,
    /// The end of the last transaction.
    pub(crate) mark: Mark,
    pub(crate) history: History,
    /// How far the table that is being copied has come.
    pub(crate) cursor: Cursor,
    /// Where each XA transaction starts that is prepared, and neither committed nor rolled back.
    pub(crate) prepared: Vec<Position>,
    /// After a start without a copy, the first name among the live tables that the sinks have not heard of.
    pub(crate) unannounced_from: Option<TableName>,
    /// After a crash, sinks may have been sent the events up to this position already.
    repeats_until: Option<Position>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cursor {
    /// The sinks hold every row up to and including this key.
    pub(crate) key: Option<Key>,
    /// After a crash they may hold later rows too, and so must hear of every delete.
    pub(crate) overrun: bool,
}

impl State {
    pub(crate) fn restore(checkpoint: &Checkpoint) -> Result<Self, CheckpointError> {
        Ok(Self { progress: checkpoint.progress()?, catalog: Catalog::restore(checkpoint.blobs())? })
    }

    pub(crate) fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint::new(&self.progress, self.catalog.blobs())
    }

    pub(crate) fn has_started(&self) -> bool {
        !self.progress.server.is_empty()
    }

    /// Goes on at `mark` of `server`, with every table stale, since nothing tells what happened before it.
    pub(crate) fn start_over(&mut self, server: &str, mark: Mark, history: History) {
        self.progress = Progress { server: server.to_owned(), mark, history, ..Progress::default() };
        self.catalog.invalidate_where(|_| true, "the log before this point is not known");
    }

    /// Allows for sinks that were sent events past this state, while the log had not yet reached `log_end`.
    pub(crate) fn expect_repeats(&mut self, log_end: Position) {
        self.progress.repeats_until = Some(log_end);
        self.progress.cursor.overrun = self.catalog.copying().is_some();
        for name in self.catalog.names() {
            if let Some(Phase::Stale(stale)) = self.catalog.phase(&name) {
                self.catalog.set(&name, Some(Phase::Stale(Stale { held: true, ..stale.clone() })));
            }
        }
    }

    /// Makes the catalog that of `selection`, given the tables that the server has now.
    pub(crate) fn select(&mut self, selection: &Selection, tables: &[TableName], batch: &mut BatchBuilder) {
        let filter = &selection.tables;
        for name in self.catalog.names().into_iter().filter(|name| !filter.matches(name)) {
            let is_held = self.catalog.phase(&name).is_some_and(|phase| phase.as_stale().held);
            self.catalog.set(&name, None);
            if is_held {
                batch.push(Event::Deselected(&name, &Origin::now_at(&self.progress.mark.position)));
            }
        }
        for name in self.catalog.names() {
            let schema = self.catalog.phase(&name).and_then(Phase::schema);
            if schema.is_some_and(|schema| schema.omitted != selection.columns.omitted(&schema.table)) {
                tracing::info!("other columns of {name} are chosen");
                self.catalog.set(&name, Some(Phase::Stale(Stale { held: true, ..Stale::default() })));
            }
        }
        tables.iter().filter(|name| filter.matches(name)).for_each(|name| self.discover(name));
        self.end_repeats();
    }

    /// The live tables that the sinks have not heard of, in order.
    pub(crate) fn unannounced(&self) -> Vec<Arc<Table>> {
        let Some(first) = &self.progress.unannounced_from else { return Vec::new() };
        let live = |name: &TableName| match self.catalog.phase(name)? {
            Phase::Live(schema) if name >= first => Some(schema.table.clone()),
            _ => None,
        };
        let mut tables: Vec<_> = self.catalog.names().iter().filter_map(live).collect();
        tables.sort_by(|a, b| a.name.cmp(&b.name));
        tables
    }

    /// Adds a captured table, unless it is known.
    pub(crate) fn discover(&mut self, name: &TableName) {
        if self.catalog.phase(name).is_none() {
            self.catalog.set(name, Some(Phase::Stale(Stale { held: self.may_repeat(), ..Stale::default() })));
        }
    }

    /// Gives a described table a phase with its schema, and watches those of its ancestors that are not known.
    pub(crate) fn know(&mut self, description: &Description, phase: Phase) {
        self.catalog.set(&description.schema.table.name, Some(phase));
        for (name, schema) in description.ancestors.iter().filter(|(_, schema)| schema.is_some()) {
            if self.catalog.known(name).is_none() {
                self.catalog.watch(name, schema.clone());
            }
        }
    }

    /// Whether the sinks may have been sent the next events before.
    pub(crate) fn may_repeat(&self) -> bool {
        self.progress.repeats_until.is_some()
    }

    /// Moves to the end of a transaction, or of an event between two. Returns whether it did: a file that has been
    /// named but not described could be any.
    #[inline]
    pub(crate) fn advance(&mut self, reader: &LogReader) -> bool {
        let moves = reader.file_created().is_some() && *reader.position() != self.progress.mark.position;
        if moves {
            self.progress.mark = Mark::of(reader);
            self.end_repeats();
        }
        moves
    }

    #[inline]
    fn end_repeats(&mut self) {
        self.progress.repeats_until.take_if(|end| self.progress.mark.position >= *end);
    }
}
