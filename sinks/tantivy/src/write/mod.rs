//! From events to commits.

mod cascade;
mod committed;
mod handover;
mod heap;
mod merges;
mod multiset;
mod queue;
mod records;
mod referrers;
mod rejection;
mod rows;
mod spool;
mod uncommitted;
mod writer;

pub(crate) use queue::index_writer;
use rowtide_core::{Change, Op, Row, Value, ValueBuffer};
pub(crate) use writer::Writer;

/// What a change comes to.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
enum Edit {
    /// Adds the row, in place of any with its key.
    Put,
    /// Removes the row with this key, or one equal row, if there is any.
    Remove,
}

fn buffer<'a>(values: impl IntoIterator<Item = Value<'a>>) -> ValueBuffer {
    let mut buffer = ValueBuffer::default();
    values.into_iter().for_each(|value| buffer.push(value));
    buffer
}

fn edits(change: Change<'_>) -> impl Iterator<Item = (Edit, Row<'_>)> {
    let is_replaced = change.op == Op::Update && !change.table.key.is_empty();
    let removed = change.before.filter(|_| !is_replaced).map(|row| (Edit::Remove, row));
    removed.into_iter().chain(change.after.map(|row| (Edit::Put, row)))
}
