//! What a sink's actor and its lane tell the pipeline's handle.

use std::sync::Arc;

use rowtide_model::{Batch, Event, Op, Position, TableName};

use crate::state::State;
use crate::{Checkpoint, Error};

#[derive(Debug, Default)]
pub(crate) struct Report {
    /// Where the sink durably stands.
    pub(crate) reached: Option<Reached>,
    /// When the oldest change was committed that the sink was given and has not flushed.
    pub(crate) unflushed_since: Option<i64>,
    pub(crate) copying: Option<(TableName, u64)>,
    pub(crate) sink_error: Option<Error>,
    pub(crate) source_error: Option<Error>,
    pub(crate) has_ended: bool,
}

impl Report {
    pub(super) fn note_written(&mut self, batch: &Batch) {
        self.unflushed_since = self.unflushed_since.or_else(|| Some(batch.changes().next()?.origin.unix_micros));
        // A copy's events come in batches of their own, so the others need no look past their first.
        for event in batch.events() {
            match event {
                // TRUNCATE starts and ends a copy in one batch, perhaps while another is under way.
                Event::CopyStart { table, .. } if batch.events().nth(1).is_none() => {
                    self.copying = Some((table.name.clone(), 0))
                }
                Event::Change(read) if read.op == Op::Read => {
                    self.copying.get_or_insert_with(|| (read.table.name.clone(), 0)).1 += 1;
                }
                Event::CopyEnd(table) => _ = self.copying.take_if(|(copied, _)| *copied == table.name),
                Event::Dropped(name, _) => _ = self.copying.take_if(|(copied, _)| copied == name),
                _ => break,
            }
        }
    }
}

/// Where a batch ends.
#[derive(Clone, Debug)]
pub(crate) struct Reached {
    pub(super) checkpoint: Checkpoint,
    pub(crate) position: Position,
    pub(crate) server: String,
    pub(crate) live_tables: usize,
    pub(crate) waiting_tables: usize,
    pub(crate) last_gap: Option<Arc<(TableName, String)>>,
}

impl Reached {
    pub(super) fn new(state: &mut State) -> Self {
        let (live, waiting) = state.catalog.counts();
        let is_announced = state.progress.unannounced_from.is_none();
        let (live_tables, waiting_tables) = if is_announced { (live, waiting) } else { (0, live + waiting) };
        let (position, server) = (state.progress.mark.position.clone(), state.progress.server.clone());
        Self {
            checkpoint: state.checkpoint(),
            position,
            server,
            live_tables,
            waiting_tables,
            last_gap: state.catalog.last_gap(),
        }
    }
}
