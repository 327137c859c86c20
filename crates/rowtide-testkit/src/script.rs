//! The words in which the scenario is written.

use std::sync::Arc;

use rowtide_core::{Batch, BatchBuilder, ColumnSource, Event, Op, Origin, Position, SchemaChange, Table, Value};

use crate::Capability;

/// A part of the scenario. It begins after a flush and ends with one.
pub(crate) struct Step {
    pub(crate) name: &'static str,
    pub(crate) needs: Vec<Capability>,
    pub(crate) actions: Vec<Action>,
    events: BatchBuilder,
    origin: Origin,
}

pub(crate) enum Action {
    Write(Batch),
    Flush,
    Interrupt(Interruption),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interruption {
    /// The sink is closed, and a new one opened.
    Restart,
    /// The sink is closed and opened again, as after a retryable error.
    Reopen,
    /// The sink is dropped, and a new one opened. The engine's own store is back at the start of the step.
    Crash,
    /// A crash, unless the engine keeps the checkpoint: it would not repeat the step's events as they are.
    CrashIfExactlyOnce,
}

impl Step {
    pub(crate) fn new(name: &'static str) -> Self {
        let origin = Origin::now_at(&Position { file: "binlog.000001".into(), offset: 4 });
        Self { name, needs: Vec::new(), actions: Vec::new(), events: BatchBuilder::default(), origin }
    }

    pub(crate) fn needs(mut self, capability: Capability) -> Self {
        self.needs.push(capability);
        self
    }

    pub(crate) fn start_copy(mut self, table: &Arc<Table>) -> Self {
        self.events.push(Event::CopyStart { table, replaces: false, origin: &self.origin });
        self
    }

    pub(crate) fn start_recopy(mut self, table: &Arc<Table>) -> Self {
        self.events.push(Event::CopyStart { table, replaces: true, origin: &self.origin });
        self
    }

    pub(crate) fn end_copy(mut self, table: &Arc<Table>) -> Self {
        self.events.push(Event::CopyEnd(table));
        self
    }

    pub(crate) fn drop_table(mut self, table: &Table) -> Self {
        self.events.push(Event::Dropped(&table.name, &self.origin));
        self
    }

    pub(crate) fn deselect(mut self, table: &Table) -> Self {
        self.events.push(Event::Deselected(&table.name, &self.origin));
        self
    }

    pub(crate) fn read<'a>(self, table: &Arc<Table>, rows: impl IntoIterator<Item = Vec<Value<'a>>>) -> Self {
        rows.into_iter().fold(self, |step, row| step.change(Op::Read, table, row))
    }

    /// A whole first copy.
    pub(crate) fn copy<'a>(self, table: &Arc<Table>, rows: impl IntoIterator<Item = Vec<Value<'a>>>) -> Self {
        self.start_copy(table).read(table, rows).end_copy(table)
    }

    pub(crate) fn insert(self, table: &Arc<Table>, row: Vec<Value<'_>>) -> Self {
        self.change(Op::Create, table, row)
    }

    pub(crate) fn update(self, table: &Arc<Table>, before: Vec<Value<'_>>, after: Vec<Value<'_>>) -> Self {
        self.change(Op::Update, table, [before, after].concat())
    }

    pub(crate) fn delete(self, table: &Arc<Table>, row: Vec<Value<'_>>) -> Self {
        self.change(Op::Delete, table, row)
    }

    pub(crate) fn alter(mut self, before: &Arc<Table>, after: &Arc<Table>, sources: &[ColumnSource<'_>]) -> Self {
        let mut change = SchemaChange::new(before.clone(), after.clone(), sources.iter().copied());
        change.origin = self.origin.clone();
        self.events.push(Event::SchemaChange(&Arc::new(change)));
        self
    }

    /// An action on a foreign key of one integer column, with the old and the new value of each match.
    pub(crate) fn action(mut self, steps: &[rowtide_core::Step], matches: &[(i64, Option<i64>)]) -> Self {
        let mut action = rowtide_core::Action::new(steps.into(), self.origin.clone());
        matches.iter().for_each(|&(old, new)| action.push([Value::Int(old)], new.map(Value::Int)));
        self.events.push(Event::Action(&Arc::new(action)));
        self
    }

    pub(crate) fn commit(mut self) -> Self {
        self.events.push(Event::Commit);
        self
    }

    /// Ends a batch. The engine never writes an empty one.
    pub(crate) fn write(mut self) -> Self {
        if !self.events.is_empty() {
            self.actions.push(Action::Write(self.events.take().finish()));
        }
        self
    }

    pub(crate) fn flush(self) -> Self {
        self.then(Action::Flush)
    }

    pub(crate) fn interrupt(self, interruption: Interruption) -> Self {
        self.then(Action::Interrupt(interruption))
    }

    fn then(self, action: Action) -> Self {
        let mut step = self.write();
        step.actions.push(action);
        step
    }

    fn change(mut self, op: Op, table: &Arc<Table>, values: Vec<Value<'_>>) -> Self {
        self.events.begin_group(table.clone(), self.origin.clone());
        let first = self.events.values().len();
        values.into_iter().for_each(|value| self.events.values().push(value));
        self.events.push_change(op, first, 0);
        self
    }
}
