//! A count and a checksum of a table in the source and in each sink, none of which is held in memory.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mysql::prelude::Queryable;
use postgres::fallible_iterator::FallibleIterator;
use rowtide::SearchReader;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::harness::{Source, Target};

/// The one column that has bytes.
const BYTES: &str = "body";

/// A table whose key `id` counts from 1.
#[derive(Clone, Copy)]
pub struct Shape {
    pub table: &'static str,
    /// Those that are compared: never null, and with a text that is the same everywhere and needs no escapes.
    pub columns: &'static [&'static str],
    pub row_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Digest {
    pub rows: i64,
    /// The sum of each row's CRC-32.
    checksum: i64,
}

impl Digest {
    /// `times` is -1 to take a row out.
    fn add(&mut self, times: i64, values: impl Iterator<Item = impl AsRef<[u8]>>) {
        let mut crc = crc32fast::Hasher::new();
        for value in values {
            crc.update(value.as_ref());
            crc.update(b":");
        }
        self.rows += times;
        self.checksum += times * i64::from(crc.finalize());
    }
}

fn from_json_text(column: &str, text: &str) -> Vec<u8> {
    if column == BYTES { STANDARD.decode(text).unwrap() } else { text.into() }
}

#[derive(Deserialize)]
struct Line<'a> {
    op: char,
    #[serde(borrow)]
    before: Option<BTreeMap<&'a str, &'a RawValue>>,
    after: Option<BTreeMap<&'a str, &'a RawValue>>,
}

impl Shape {
    pub fn in_source(self, source: &mut Source) -> Digest {
        let (table, columns) = (self.table, self.columns.join(", "));
        let sql = format!("SELECT COUNT(*), COALESCE(SUM(CRC32(CONCAT_WS(':', {columns}, ''))), 0) FROM {table}");
        let (rows, checksum) = source.connection.query_first(sql).unwrap().unwrap();
        Digest { rows, checksum }
    }

    /// Applies the lines until their end, or until `digest` is `goal`. A line that is missing or repeated shows.
    pub fn follow(self, lines: impl Read, digest: &mut Digest, goal: Option<Digest>) {
        let (mut lines, mut text) = (BufReader::with_capacity(1 << 16, lines), String::new());
        while goal != Some(*digest) && lines.read_line(&mut text).unwrap() > 0 {
            let line: Line<'_> = serde_json::from_str(&text).unwrap();
            assert!("rcud".contains(line.op), "the table is copied again: {text:.500}");
            for (times, row) in [(-1, line.before), (1, line.after)] {
                let Some(row) = row else { continue };
                digest.add(
                    times,
                    self.columns.iter().map(|name| from_json_text(name, row[name].get().trim_matches('"'))),
                );
            }
            text.clear();
        }
    }

    pub fn in_postgres(self, target: &mut Target, schema: &str) -> Digest {
        let as_bytes = |&name: &&str| if name == BYTES { name.into() } else { format!("textsend({name}::text)") };
        let columns: Vec<_> = self.columns.iter().map(as_bytes).collect();
        let sql = format!("SELECT {} FROM {schema}.{}", columns.join(", "), self.table);
        let (mut rows, mut digest) = (target.client.query_raw(&sql, [0; 0]).unwrap(), Digest::default());
        while let Some(row) = rows.next().unwrap() {
            digest.add(1, (0..row.len()).map(|column| row.get::<_, &[u8]>(column)));
        }
        digest
    }

    /// Reads ranges of ids until it has met every document.
    pub fn in_index(self, folder: &Path) -> Digest {
        let (reader, mut digest) = (SearchReader::open(folder).unwrap(), Digest::default());
        let documents = reader.searcher().unwrap().num_docs() as i64;
        let page = (100 * super::MB / self.row_bytes).clamp(1, 10_000) as usize;
        for first in (1..).step_by(page) {
            if digest.rows >= documents {
                break;
            }
            assert!(first as i64 <= 2 * documents, "the index has documents that no id finds");
            for hit in reader.search(&format!("id:[{first} TO {}}}", first + page), page).unwrap() {
                let value = |name: &&str| match &hit.row[*name] {
                    Value::String(text) => from_json_text(name, text),
                    number => number.to_string().into(),
                };
                digest.add(1, self.columns.iter().map(value));
            }
        }
        digest
    }
}
