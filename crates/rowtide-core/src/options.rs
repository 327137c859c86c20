//! Each sink's own choices.

use rowtide_model::Position;

use crate::CheckpointStore;

/// A sink's own tables, columns, start and checkpoint store.
///
/// When the tables or columns differ from those of the checkpoint, only the tables that are affected are copied.
#[derive(Default)]
#[must_use]
pub struct SinkOptions {
    pub(crate) tables: Vec<String>,
    pub(crate) columns: Vec<String>,
    pub(crate) start: Start,
    pub(crate) on_gap: OnGap,
    pub(crate) store: Option<Box<dyn CheckpointStore>>,
}

/// Where a sink starts that has no checkpoint yet.
///
/// Any start but `Copy` gives up the valid changelog: the sink gets updates and deletes of rows that it never got.
/// Each table then begins with a copy that has no rows. A table that DDL has changed since the start is copied after
/// all, as nothing tells what its columns were before.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Start {
    /// Copy the rows that are there, and follow the log.
    #[default]
    Copy,
    /// Follow all that is committed after the pipeline has started.
    Now,
    /// Follow the log from this position, which must be between two transactions.
    Position(Position),
    /// Follow the log from the first transaction that is not in this GTID set.
    AfterGtids(String),
}

/// What happens when the log does not tell what became of a table's rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnGap {
    /// The table is copied again.
    #[default]
    Recopy,
    /// The pipeline stops with [`Error::Gap`](crate::Error::Gap), at each start until another choice is made.
    Stop,
    /// The sink gets an [`Event::Gap`](crate::Event::Gap) and then the table's later changes, but not its rows.
    Notify,
}

impl SinkOptions {
    /// The defaults: the pipeline's tables, every column, a copy first, and a folder in the state directory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds table patterns, which for this sink replace those of [`tables`](crate::PipelineBuilder::tables).
    pub fn tables(mut self, patterns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.tables.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Adds column patterns, such as `!shop.users.password` to leave one out, or `shop.users.id` to list those of
    /// a table that the sink gets. A pattern that matches no column, or leaves out a key column, is an error.
    pub fn columns(mut self, patterns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.columns.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Sets where the sink starts if it has no checkpoint.
    pub fn start(mut self, start: Start) -> Self {
        self.start = start;
        self
    }

    /// Sets what happens at a gap.
    pub fn on_gap(mut self, on_gap: OnGap) -> Self {
        self.on_gap = on_gap;
        self
    }

    /// Sets where the engine keeps the checkpoint. A sink that keeps its own does not use it.
    pub fn store(mut self, store: impl CheckpointStore) -> Self {
        self.store = Some(Box::new(store));
        self
    }
}
