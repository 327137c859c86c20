//! The events of one transaction, kept as bytes until it is known to commit.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rowtide_ddl::Session;
use rowtide_decode::RowsEvent;
use rowtide_model::{Origin, TableName};

use crate::Error;
use crate::spool::Spool;

/// The tables of which the log does not tell the whole story.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    Table(TableName),
    Database(String),
    Everything,
}

impl Gap {
    pub(crate) fn covers(&self, name: &TableName) -> bool {
        match self {
            Self::Table(table) => table == name,
            Self::Database(database) => *database == name.database,
            Self::Everything => true,
        }
    }
}

/// A statement on one table that keeps its name, with what is needed to read it once it has committed.
#[derive(Debug)]
pub(crate) struct Ddl {
    pub(crate) table: TableName,
    pub(super) kind: DdlKind,
    pub(super) sql: Vec<u8>,
    pub(super) database: String,
    /// The session, but for its database.
    pub(super) settings: Session<'static>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum DdlKind {
    Create,
    Alter,
    Truncate,
}

impl Ddl {
    pub(super) fn session(&self) -> Session<'_> {
        Session { database: &self.database, ..self.settings }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Transaction {
    pub(crate) origin: Origin,
    /// Each with its reason.
    pub(crate) gaps: BTreeMap<Gap, &'static str>,
    pub(crate) ddl: Option<Ddl>,
    /// Why it is not known which of its rows count, if so.
    pub(crate) doubt: Option<&'static str>,
    /// When its last statement began, which is the same in a replica's log.
    pub(crate) unix_seconds: Option<u32>,
    /// The tables that it has rows of, if the assembly notes them.
    pub(super) written: BTreeSet<TableName>,
    events: Spool,
    /// Each name in lower case, and the length of `events` there.
    savepoints: VecDeque<(String, u64)>,
}

/// An event that was kept.
pub(crate) enum Kept<'a> {
    TableMap { table_id: u64, body: &'a [u8] },
    Rows { offset: u64, event: RowsEvent<'a> },
}

/// The log does not tell when a savepoint is released, so only this many of the latest are remembered.
const MOST_SAVEPOINTS: usize = 50_000;

/// No row event has this type.
const TABLE_MAP: u8 = 0;

impl Transaction {
    /// Empties it, and keeps its buffer for the next one.
    pub(crate) fn restart(&mut self, origin: Origin) {
        (self.origin, self.ddl, self.doubt, self.unix_seconds) = (origin, None, None, None);
        self.gaps.clear();
        self.written.clear();
        self.events.truncate(0);
        self.savepoints.clear();
    }

    /// The tables that its statements change, whether or not that can be followed.
    pub(crate) fn changed_tables(&self) -> impl Iterator<Item = Gap> {
        self.gaps.keys().cloned().chain(self.ddl.iter().map(|ddl| Gap::Table(ddl.table.clone())))
    }

    /// Those, and the tables that it has rows of.
    pub(crate) fn touched_tables(&self) -> impl Iterator<Item = Gap> {
        self.changed_tables().chain(self.written.iter().cloned().map(Gap::Table))
    }

    pub(crate) fn has_statements(&self) -> bool {
        self.ddl.is_some() || !self.gaps.is_empty()
    }

    #[inline]
    pub(crate) fn keep(&mut self, event: Kept<'_>) -> Result<(), Error> {
        let (kind, number, body) = match event {
            Kept::TableMap { table_id, body } => (TABLE_MAP, table_id, body),
            Kept::Rows { offset, event } => (event.event_type, offset, event.body),
        };
        let mut head = [kind; 9];
        head[1..].copy_from_slice(&number.to_le_bytes());
        self.events.push(&head, body)
    }

    /// The records of the kept events, for [`Kept::from_record`].
    pub(crate) fn events(&self) -> &Spool {
        &self.events
    }

    pub(crate) fn set_savepoint(&mut self, name: &str) {
        let name = name.to_lowercase();
        if self.savepoints.len() == MOST_SAVEPOINTS {
            self.savepoints.pop_front();
        }
        self.savepoints.push_back((name, self.events.len()));
    }

    pub(crate) fn roll_back_to(&mut self, name: &str) {
        let name = name.to_lowercase();
        // The server ignores accents too, so a later name outside ASCII could be the one that is meant.
        match self.savepoints.iter().rposition(|(set, _)| *set == name || !set.is_ascii() || !name.is_ascii()) {
            Some(index) if self.savepoints[index].0 == name => {
                self.events.truncate(self.savepoints[index].1);
                self.savepoints.truncate(index + 1);
            }
            _ => self.doubt = Some("a transaction rolled back to a savepoint that cannot be told from the log"),
        }
    }
}

impl<'a> Kept<'a> {
    #[inline]
    pub(crate) fn from_record(record: &'a [u8]) -> Self {
        let (&[kind, number @ ..], body) = record.split_first_chunk::<9>().expect("`keep` wrote a head");
        match (kind, u64::from_le_bytes(number)) {
            (TABLE_MAP, table_id) => Self::TableMap { table_id, body },
            (_, offset) => {
                let event = RowsEvent::parse(kind, body).ok().flatten().expect("it was parsed before it was kept");
                Self::Rows { offset, event }
            }
        }
    }
}
