//! Checks that standard output, whatever it repeats, has every change in the order of the commits.
//!
//! A line from the log is a repeat unless its position is past all before it. Each other line must continue from the
//! row as the lines so far have left it. Every change alters its row, so one that is missing or late breaks a chain.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;

use super::{BOOKS, Book, Entry};

#[derive(Deserialize)]
struct Line {
    op: char,
    before: Option<Entry>,
    after: Option<Entry>,
    source: Source,
}

#[derive(Deserialize)]
struct Source {
    table: String,
    file: String,
    pos: u64,
    row: u64,
}

#[derive(Default)]
pub struct Changelog {
    tables: HashMap<String, Held>,
    /// The file, offset and row of the last new change, and whether it was no delete, which in a key change is first.
    reached: (String, u64, u64, bool),
    changes: u64,
    repeats: u64,
}

#[derive(Default)]
struct Held {
    /// The rows by id, for a consumer that passes over repeats.
    rows: BTreeMap<i64, Vec<Entry>>,
    /// For one that applies every line as an upsert, which takes a key.
    upserted: BTreeMap<i64, Entry>,
}

/// No crash has hit a copy of the `steady` tables, so they get no delete of a row that the consumer lacks.
pub fn read(path: &Path, steady: &[&str]) -> Changelog {
    let mut changelog = Changelog::default();
    for (number, text) in (1..).zip(BufReader::new(File::open(path).unwrap()).lines().map(Result::unwrap)) {
        let line: Line = serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text:.1000}"));
        let is_steady = steady.contains(&line.source.table.as_str());
        changelog.apply(line, is_steady).unwrap_or_else(|held| panic!("line {number}, with {held:?}: {text:.1000}"));
    }
    changelog
}

impl Changelog {
    /// Fails with the rows that the line does not fit.
    fn apply(&mut self, Line { op, before, after, source }: Line, is_steady: bool) -> Result<(), Vec<Entry>> {
        let has_key = BOOKS.iter().any(|book| book.name == source.table && book.has_key);
        let held = self.tables.entry(source.table).or_default();
        if op == 't' {
            *held = Held::default();
            return if is_steady { Err(Vec::new()) } else { Ok(()) };
        }
        before.inspect(|old| _ = held.upserted.remove(&old.id));
        held.upserted.extend(after.map(|new| (new.id, new)));

        if op != 'r' {
            let position = (source.file, source.pos, source.row, op != 'd');
            if position <= self.reached {
                self.repeats += 1;
                return Ok(());
            }
            (self.reached, self.changes) = (position, self.changes + 1);
        }
        if let Some(old) = before {
            let rows = held.rows.entry(old.id).or_default();
            match rows.iter().position(|row| *row == old) {
                Some(at) => _ = rows.swap_remove(at),
                None if op == 'd' && has_key && !is_steady => rows.clear(),
                None => return Err(rows.clone()),
            }
        }
        if let Some(new) = after {
            let rows = held.rows.entry(new.id).or_default();
            match op {
                'r' if has_key && !is_steady => rows.clear(),
                _ if has_key && !rows.is_empty() => return Err(rows.clone()),
                _ => {}
            }
            rows.push(new);
        }
        Ok(())
    }

    pub(super) fn assert_holds(&self, book: Book, mut expected: Vec<Entry>) {
        let held = &self.tables[book.name];
        let mut rows: Vec<_> = held.rows.values().flatten().copied().collect();
        rows.sort();
        expected.sort();
        assert_eq!(rows, expected, "stdout without its repeats, {}", book.name);
        assert!(!book.has_key || held.upserted.values().eq(&expected), "stdout as upserts, {}", book.name);
    }
}

impl fmt::Display for Changelog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stdout: {} changes in unbroken order, and {} repeats", self.changes, self.repeats)
    }
}

#[test]
fn forgives_a_repeat_but_no_change_that_is_missing_or_late() {
    let accepts = |versions: &[i64]| {
        let mut changelog = Changelog::default();
        versions.iter().all(|&version| {
            let entry = |version| (version >= 0).then_some(Entry { id: 1, balance: 0, version });
            let source = Source { table: "checking".into(), file: "log".into(), pos: version as u64, row: 0 };
            let op = if version == 0 { 'c' } else { 'u' };
            changelog.apply(Line { op, before: entry(version - 1), after: entry(version), source }, true).is_ok()
        })
    };
    assert!(accepts(&[0, 1, 2, 1, 2, 3]));
    assert!(!accepts(&[0, 1, 3]) && !accepts(&[0, 2, 1, 3]) && !accepts(&[0, 1, 2, 1, 4]) && !accepts(&[1]));
}
