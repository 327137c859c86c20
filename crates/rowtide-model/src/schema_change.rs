//! A change of a table's schema that a sink can follow without getting the rows again.

use std::sync::Arc;

use crate::{Origin, Row, Table, Value, ValueBuffer};

/// Columns were added, dropped, renamed, moved or widened, or indexes or foreign keys changed.
///
/// The table keeps its name and its key's columns, and each column that stays keeps its values. A table without a
/// key keeps its rows, also those that have become equal.
#[derive(Debug)]
#[non_exhaustive]
pub struct SchemaChange {
    /// The schema of the rows so far.
    pub before: Arc<Table>,
    /// The schema from here on.
    pub after: Arc<Table>,
    /// Where the statement is in the log.
    pub origin: Origin,
    kept: Vec<Option<usize>>,
    /// A row of `after`, with NULL in each column that is kept.
    added: ValueBuffer,
}

/// Where a column's values come from, for the rows that were there before a [`SchemaChange`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnSource<'a> {
    /// It is the column that had this position.
    Kept(usize),
    /// It is new, and every such row has this value in it.
    Added(Value<'a>),
}

impl SchemaChange {
    /// The change from `before` to `after`, with a source for each column of `after`.
    pub fn new<'a>(before: Arc<Table>, after: Arc<Table>, sources: impl IntoIterator<Item = ColumnSource<'a>>) -> Self {
        let (mut kept, mut added) = (Vec::new(), ValueBuffer::default());
        for source in sources {
            let (position, value) = match source {
                ColumnSource::Kept(position) => (Some(position), Value::Null),
                ColumnSource::Added(value) => (None, value),
            };
            kept.push(position);
            added.push(value);
        }
        Self { before, after, origin: Origin::default(), kept, added }
    }

    /// The source of each column of `after`, in order.
    pub fn sources(&self) -> impl ExactSizeIterator<Item = ColumnSource<'_>> {
        let added = self.added.row(&self.after, 0).values();
        self.kept.iter().zip(added).map(|(kept, value)| kept.map_or(ColumnSource::Added(value), ColumnSource::Kept))
    }

    /// The values that a row of `before` has as a row of `after`.
    pub fn convert<'a>(&'a self, row: Row<'a>) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.sources().map(move |source| match source {
            ColumnSource::Kept(position) => row.value(position),
            ColumnSource::Added(value) => value,
        })
    }
}
