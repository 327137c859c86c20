//! The ordered events that a sink receives.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Action, Origin, Row, SchemaChange, Table, TableName, ValueBuffer};

/// What a [`Change`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// The row was copied: `r`.
    Read,
    /// The row was inserted: `c`.
    Create,
    /// The row changed, and kept its key: `u`. A change of key is a `Delete` and then a `Create`.
    Update,
    /// The row was deleted: `d`.
    Delete,
}

/// One thing that a sink has to follow.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A row was copied or changed.
    Change(Change<'a>),
    /// Foreign key actions changed rows. Only a sink that says that it follows them gets these.
    Action(&'a Arc<Action>),
    /// A table whose copy is complete has another schema. Only a sink that says that it follows them gets these.
    SchemaChange(&'a Arc<SchemaChange>),
    /// The changes since the last `Commit`, copied rows aside, were one transaction on the source.
    Commit,
    /// A table's copy begins, and its rows have this schema until the next `CopyStart` or `SchemaChange`.
    /// Until `CopyEnd`, copied
    /// rows come mixed with changes to the rows copied so far; together they replace all that came before.
    /// A copy that is interrupted either goes on where it was, with no second `CopyStart`, or starts again.
    CopyStart {
        /// The table.
        table: &'a Arc<Table>,
        /// Whether the sink may still hold earlier rows of a table with this name.
        replaces: bool,
        /// Where the stream stands.
        origin: &'a Origin,
    },
    /// A table's copy is complete.
    CopyEnd(&'a Arc<Table>),
    /// The sink's rows of a table may be out of date, and it has chosen only to hear of that. The table's later
    /// changes follow, with this schema.
    Gap {
        /// The table.
        table: &'a Arc<Table>,
        /// What happened on the source.
        reason: &'a str,
        /// Where the stream stands.
        origin: &'a Origin,
    },
    /// The source no longer has a table with this name.
    Dropped(&'a TableName, &'a Origin),
    /// The table is no longer among the captured ones, so the sink's rows of it will go out of date.
    Deselected(&'a TableName, &'a Origin),
}

/// A copied or changed row.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Change<'a> {
    /// What happened.
    pub op: Op,
    /// The table's schema when it happened.
    pub table: &'a Arc<Table>,
    /// The old row of an `Update` or a `Delete`.
    pub before: Option<Row<'a>>,
    /// The new row, unless this is a `Delete`.
    pub after: Option<Row<'a>>,
    /// Where it comes from.
    pub origin: &'a Origin,
    /// Its place among the rows of its row event; 0 for a copied row.
    pub index: u32,
}

impl<'a> Change<'a> {
    /// The new row, or the old one of a `Delete`.
    #[inline]
    pub fn row(&self) -> Row<'a> {
        self.after.or(self.before).expect("a change has a row")
    }
}

#[derive(Debug)]
enum Entry {
    Change { op: Op, index: u32, group: u32, first_value: usize },
    Action(Arc<Action>),
    SchemaChange(Arc<SchemaChange>),
    Commit,
    CopyStart { table: Arc<Table>, replaces: bool, origin: Box<Origin> },
    CopyEnd(Arc<Table>),
    Gap(Box<(Arc<Table>, String, Origin)>),
    Dropped(Box<(TableName, Origin)>),
    Deselected(Box<(TableName, Origin)>),
}

#[derive(Debug, Default)]
struct Rows {
    values: ValueBuffer,
    groups: Vec<(Arc<Table>, Origin)>,
}

impl Rows {
    #[inline]
    fn event<'a>(&'a self, entry: &'a Entry) -> Event<'a> {
        match entry {
            &Entry::Change { op, index, group, first_value } => {
                let (table, origin) = &self.groups[group as usize];
                let first = Some(self.values.row(table, first_value));
                let (before, after) = match op {
                    Op::Read | Op::Create => (None, first),
                    Op::Update => (first, Some(self.values.row(table, first_value + table.columns.len()))),
                    Op::Delete => (first, None),
                };
                Event::Change(Change { op, table, before, after, origin, index })
            }
            Entry::Action(action) => Event::Action(action),
            Entry::SchemaChange(change) => Event::SchemaChange(change),
            Entry::Commit => Event::Commit,
            Entry::CopyStart { table, replaces, origin } => Event::CopyStart { table, replaces: *replaces, origin },
            Entry::CopyEnd(table) => Event::CopyEnd(table),
            Entry::Gap(gap) => Event::Gap { table: &gap.0, reason: &gap.1, origin: &gap.2 },
            Entry::Dropped(gone) => Event::Dropped(&gone.0, &gone.1),
            Entry::Deselected(gone) => Event::Deselected(&gone.0, &gone.1),
        }
    }
}

/// Events in the order in which a sink must apply them. A clone shares the events and copies nothing.
///
/// A large transaction spans several batches.
#[derive(Clone, Debug)]
pub struct Batch {
    events: Arc<BatchBuilder>,
    /// The index of the event that an iterator gave last, which tells the row that a sink has failed at.
    bookmark: Arc<AtomicUsize>,
}

impl Batch {
    /// Every event, in order.
    #[inline]
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        let mut indexes = 0..;
        std::iter::from_fn(move || {
            let index = indexes.next()?;
            self.bookmark.store(index, Relaxed);
            self.events.event(index)
        })
    }

    /// Only the changes, in order.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.events().filter_map(as_change)
    }

    /// The same events, with a bookmark that no other reader moves.
    #[doc(hidden)]
    pub fn for_reader(&self) -> Self {
        Self::new(self.events.clone())
    }

    /// The change that an iterator gave last, unless that has gone on to its end.
    #[doc(hidden)]
    pub fn change_in_hand(&self) -> Option<Change<'_>> {
        self.events.event(self.bookmark.load(Relaxed)).and_then(as_change)
    }

    fn new(events: Arc<BatchBuilder>) -> Self {
        Self { events, bookmark: Arc::new(AtomicUsize::new(usize::MAX)) }
    }

    /// Whether it has no events.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// The memory that it takes, in bytes.
    pub fn size(&self) -> usize {
        self.events.size()
    }
}

#[inline]
fn as_change(event: Event<'_>) -> Option<Change<'_>> {
    if let Event::Change(change) = event { Some(change) } else { None }
}

/// A [`Batch`] in the making.
#[derive(Debug, Default)]
pub struct BatchBuilder {
    rows: Rows,
    entries: Vec<Entry>,
    action_bytes: usize,
}

impl BatchBuilder {
    /// Sets the table and origin of the changes that are added next.
    #[inline]
    pub fn begin_group(&mut self, table: Arc<Table>, origin: Origin) {
        self.rows.groups.push((table, origin));
    }

    /// Where a change's values go, before [`push_change`](Self::push_change) is called for them.
    #[inline]
    pub fn values(&mut self) -> &mut ValueBuffer {
        &mut self.rows.values
    }

    /// Adds a change whose row starts at the value `first_value`. An update's new row follows its old one.
    ///
    /// # Panics
    /// If no group has begun.
    #[inline]
    pub fn push_change(&mut self, op: Op, first_value: usize, index: u32) {
        let group = self.rows.groups.len().checked_sub(1).expect("a group has begun") as u32;
        self.entries.push(Entry::Change { op, index, group, first_value });
    }

    /// Adds a copy of `event`.
    pub fn push(&mut self, event: Event<'_>) {
        let entry = match event {
            Event::Change(change) => {
                let same = |(table, origin): &(_, Origin)| Arc::ptr_eq(table, change.table) && origin == change.origin;
                if !self.rows.groups.last().is_some_and(same) {
                    self.begin_group(change.table.clone(), change.origin.clone());
                }
                let first_value = self.rows.values.len();
                for row in change.before.into_iter().chain(change.after) {
                    self.rows.values.push_row(row);
                }
                return self.push_change(change.op, first_value, change.index);
            }
            Event::Action(action) => {
                self.action_bytes += action.size();
                Entry::Action(action.clone())
            }
            Event::SchemaChange(change) => Entry::SchemaChange(change.clone()),
            Event::Commit => Entry::Commit,
            Event::CopyStart { table, replaces, origin } => {
                Entry::CopyStart { table: table.clone(), replaces, origin: Box::new(origin.clone()) }
            }
            Event::CopyEnd(table) => Entry::CopyEnd(table.clone()),
            Event::Gap { table, reason, origin } => {
                Entry::Gap(Box::new((table.clone(), reason.to_owned(), origin.clone())))
            }
            Event::Dropped(name, origin) => Entry::Dropped(Box::new((name.clone(), origin.clone()))),
            Event::Deselected(name, origin) => Entry::Deselected(Box::new((name.clone(), origin.clone()))),
        };
        self.entries.push(entry);
    }

    /// Keeps only the events for which `keep` is true, visiting them in order.
    pub fn retain(&mut self, mut keep: impl FnMut(Event<'_>) -> bool) {
        self.entries.retain(|entry| keep(self.rows.event(entry)));
    }

    /// Gives every change so far the same origin.
    pub fn set_origin(&mut self, origin: &Origin) {
        self.rows.groups.iter_mut().for_each(|group| group.1 = origin.clone());
    }

    /// Every event so far, in order.
    #[inline]
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.entries.iter().map(|entry| self.rows.event(entry))
    }

    /// Only the changes, in order.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.events().filter_map(as_change)
    }

    #[inline]
    fn event(&self, index: usize) -> Option<Event<'_>> {
        self.entries.get(index).map(|entry| self.rows.event(entry))
    }

    /// Whether it has no events.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The memory that it takes, in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.rows.values.size()
            + size_of_val(&self.rows.groups[..])
            + size_of_val(&self.entries[..])
            + self.action_bytes
    }

    /// Makes room for `factor` times as many changes as it has, and of their size.
    pub fn reserve_times(&mut self, factor: usize) {
        self.rows.values.reserve_times(factor);
        self.entries.reserve_exact(self.entries.len() * factor.saturating_sub(1));
    }

    /// Takes the events so far, and leaves room for as many again.
    pub fn take(&mut self) -> Self {
        let rows = Rows {
            values: ValueBuffer::sized_like(&self.rows.values),
            groups: Vec::with_capacity(self.rows.groups.len()),
        };
        let entries = Vec::with_capacity(self.entries.len());
        std::mem::replace(self, Self { rows, entries, action_bytes: 0 })
    }

    /// Makes the batch.
    pub fn finish(self) -> Batch {
        Batch::new(Arc::new(self))
    }
}
