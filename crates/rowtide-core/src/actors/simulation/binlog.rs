//! Writes the events of a log whose tables all have three INT columns.

use super::world::{DATABASE, Row, TABLES};

const HEADER_SIZE: usize = 19;
const CHECKSUM_SIZE: usize = 4;

/// Each event with the offset of its end.
#[derive(Default)]
pub(super) struct Binlog(pub(super) Vec<(u64, Vec<u8>)>);

impl Binlog {
    pub(super) fn end(&self) -> u64 {
        self.0.last().map_or(4, |(end, _)| *end)
    }

    /// The file's description, as it is sent before a stream that starts later.
    pub(super) fn description() -> Vec<u8> {
        const CRC32: u8 = 1;
        event(15, 0, &[CRC32])
    }

    pub(super) fn query(&mut self, sql: &str) {
        let (thread_and_duration, no_error_or_status) = ([0; 8], [0; 4]);
        let fields = [&thread_and_duration[..], &[DATABASE.len() as u8], &no_error_or_status].concat();
        self.push(2, &[&fields, DATABASE.as_bytes(), &[0], sql.as_bytes()].concat());
    }

    pub(super) fn commit(&mut self) {
        self.push(16, &[0; 8]);
    }

    pub(super) fn change(&mut self, table: usize, before: Option<Row>, after: Option<Row>) {
        const INT: u8 = 3;
        const ALL_COLUMNS: u8 = 0b111;
        let id_and_flags = (table as u64).to_le_bytes();
        let name = |name: &str| [&[name.len() as u8], name.as_bytes(), &[0]].concat();
        let columns = [3, INT, INT, INT, 0, ALL_COLUMNS];
        self.push(19, &[&id_and_flags[..], &name(DATABASE), &name(TABLES[table]), &columns].concat());

        let rows: Vec<_> = before.into_iter().chain(after).collect();
        let no_extra_data = [2, 0];
        let mut body = [&id_and_flags[..], &no_extra_data, &[3], &vec![ALL_COLUMNS; rows.len()]].concat();
        for row in rows {
            body.push(row.iter().rev().fold(0, |nulls, value| nulls << 1 | u8::from(value.is_none())));
            body.extend(row.iter().flatten().flat_map(|&value| (value as i32).to_le_bytes()));
        }
        let (write, update, delete) = (30, 31, 32);
        self.push(before.map_or(write, |_| after.map_or(delete, |_| update)), &body);
    }

    fn push(&mut self, event_type: u8, body: &[u8]) {
        let end = self.end() + (HEADER_SIZE + body.len() + CHECKSUM_SIZE) as u64;
        self.0.push((end, event(event_type, end as u32, body)));
    }
}

fn event(event_type: u8, end: u32, body: &[u8]) -> Vec<u8> {
    let size = (HEADER_SIZE + body.len() + CHECKSUM_SIZE) as u32;
    let mut bytes =
        [&[0; 4][..], &[event_type], &[0; 4], &size.to_le_bytes(), &end.to_le_bytes(), &[0; 2], body].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}
