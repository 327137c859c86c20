//! Reads all tables of a sink at one moment, over and over, and adds up the money.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use postgres::{Client, NoTls};
use rowtide::SearchReader;

use super::{BOOKS, BRANCHES, Entry, TOTAL};

/// The classes of a deadlock with the sink's DDL, and of a server that is going down.
const PASSING_ERRORS: [&str; 2] = ["40", "57"];

/// The rows of each table.
type Snapshot = HashMap<String, Vec<Entry>>;

pub struct Tally {
    sink: &'static str,
    reads: u64,
    /// Reads that differed from the one before.
    pub states: u64,
    in_recopy: u64,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sink, reads, states, in_recopy } = self;
        write!(f, "{sink}: {reads} right totals, of {states} different states; {in_recopy} during a re-copy")
    }
}

pub fn of_postgres(url: &str, schema: &str, closing: Arc<AtomicBool>) -> JoinHandle<Tally> {
    let select = |name| format!("SELECT '{name}', id::bigint, balance, version::bigint FROM {schema}.{name}");
    // One statement has one snapshot.
    let sql = BOOKS.map(|book| select(book.name)).join(" UNION ALL ");
    let (url, mut session) = (url.to_owned(), None);
    start("Postgres", closing, move || {
        let mut client = session.take().or_else(|| Client::connect(&url, NoTls).ok())?;
        let rows = client.query(&sql, &[]).inspect_err(|error| {
            assert!(error.code().is_none_or(|code| PASSING_ERRORS.contains(&&code.code()[..2])), "{error:?}");
        });
        let entry = |row: &postgres::Row| Entry { id: row.get(1), balance: row.get(2), version: row.get(3) };
        let snapshot = by_table(rows.ok()?.iter().map(|row| (row.get(0), entry(row))));
        session = Some(client);
        Some(snapshot)
    })
}

pub fn of_index(folder: &Path, closing: Arc<AtomicBool>) -> JoinHandle<Tally> {
    let reader = SearchReader::open(folder).unwrap();
    start("the index", closing, move || {
        let hits = reader.search("*", usize::MAX).unwrap().into_iter();
        Some(by_table(hits.map(|hit| (hit.table.table.to_string(), serde_json::from_value(hit.row.into()).unwrap()))))
    })
}

fn by_table(entries: impl Iterator<Item = (String, Entry)>) -> Snapshot {
    let mut snapshot = Snapshot::new();
    entries.for_each(|(table, entry)| snapshot.entry(table).or_default().push(entry));
    snapshot.values_mut().for_each(|entries| entries.sort());
    snapshot
}

/// `read` gives `None` while its server is away.
fn start(
    sink: &'static str,
    closing: Arc<AtomicBool>,
    mut read: impl FnMut() -> Option<Snapshot> + Send + 'static,
) -> JoinHandle<Tally> {
    thread::spawn(move || {
        let (mut tally, mut last) = (Tally { sink, reads: 0, states: 0, in_recopy: 0 }, Snapshot::new());
        loop {
            let started = Instant::now();
            if let Some(snapshot) = read() {
                tally.in_recopy += u64::from(audit(sink, &snapshot));
                tally.reads += 1;
                tally.states += u64::from(snapshot != last);
                last = snapshot;
            }
            if closing.load(SeqCst) {
                return tally;
            }
            // Leaves the engine its share of two cores.
            thread::sleep((2 * started.elapsed()).clamp(Duration::from_millis(2), Duration::from_millis(200)));
        }
    })
}

/// Returns whether a branch was being copied again.
fn audit(sink: &str, snapshot: &Snapshot) -> bool {
    let entries = |table| snapshot.get(table).into_iter().flatten();
    let sum = |table| entries(table).filter(|entry| entry.id != 0).map(|entry| entry.balance).sum::<i64>();
    let row = |table, id| {
        let found: Vec<_> = entries(table).filter(|entry| entry.id == id).collect();
        assert_eq!(found.len(), 1, "{sink}: the rows of {table} with the id {id}");
        found[0]
    };
    let steady: i64 = BOOKS.iter().filter(|book| book.branch.is_none()).map(|book| sum(book.name)).sum();
    assert_eq!(steady, TOTAL, "{sink}: the bank's total");

    let mut in_recopy = false;
    for (name, branch) in BOOKS.iter().filter_map(|book| Some((book.name, book.branch?))) {
        let (own, booked) = (row(name, 0), row(BRANCHES.name, branch));
        assert_eq!(sum(name), own.balance, "{sink}: {name} is not whole");
        if own.version == booked.version {
            assert_eq!(own.balance, booked.balance, "{sink}: {name} is not in step with the other tables");
        } else {
            in_recopy = true;
        }
    }
    in_recopy
}
