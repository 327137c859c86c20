//! Files of real servers' logs, taken apart for seeds.

use std::collections::HashMap;

use rowtide_decode::{Inflater, LogEvent, LogReader};
use rowtide_model::Position;

/// What MySQL 8.4 and MariaDB 10.11 logged for `seeds/log.sql`.
pub const SAMPLES: [&[u8]; 2] = [include_bytes!("../seeds/mysql.binlog"), include_bytes!("../seeds/mariadb.binlog")];

/// Larger seeds slow a fuzzer down, and show it little more.
pub(crate) const LARGEST_SEED: usize = 4096;

pub(crate) const HEADER_SIZE: usize = 19;
pub(crate) const SIZE_FIELD: std::ops::Range<usize> = 9..13;
const MAGIC_SIZE: usize = 4;

/// A reader at a file's first event.
pub(crate) fn reader() -> LogReader {
    LogReader::new(Position { file: "binlog.000001".into(), offset: MAGIC_SIZE as u64 })
}

/// Splits events by the size that each states, as far as there are bytes.
pub(crate) fn split(mut events: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let size = events.get(SIZE_FIELD).map_or(0, |size| u32::from_le_bytes(size.try_into().unwrap()) as usize);
        events.split_off(..size.max(HEADER_SIZE).min(events.len())).filter(|event| !event.is_empty())
    })
}

pub(crate) fn events(log: &[u8]) -> impl Iterator<Item = &[u8]> {
    split(&log[MAGIC_SIZE..])
}

/// A row event with the table map before it.
pub(crate) struct Rows {
    pub(crate) map: Vec<u8>,
    pub(crate) event_type: u8,
    pub(crate) body: Vec<u8>,
}

/// Every row event, those in compressed transactions too.
pub(crate) fn rows(log: &[u8]) -> Vec<Rows> {
    let (mut reader, mut maps, mut found) = (reader(), HashMap::new(), Vec::new());
    let mut note = |event: LogEvent<'_>| match event {
        LogEvent::TableMap { table_id, body } => _ = maps.insert(table_id, body.to_vec()),
        LogEvent::Rows(rows) => {
            found.push(Rows { map: maps[&rows.table_id].clone(), event_type: rows.event_type, body: rows.body.into() })
        }
        _ => {}
    };
    for event in events(log) {
        match reader.read(event).expect("a closed file of a server's log, with checksums").1 {
            LogEvent::Compressed(body) => {
                let mut inflater = Inflater::new(body).unwrap();
                while let Some((_, event)) = inflater.next_event().unwrap() {
                    note(event);
                }
            }
            event => note(event),
        }
    }
    found
}
