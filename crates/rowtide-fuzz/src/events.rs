//! A stream of events. Each gets its true size, position and checksum, unless its first byte is `AS_IT_IS`.

use rowtide_decode::{DecodeError, Inflater, LogEvent, TableMap};

use crate::binlog::{self, HEADER_SIZE, LARGEST_SEED, SIZE_FIELD};

const AS_IT_IS: u8 = 0xFF;
const END_FIELD: std::ops::Range<usize> = 13..17;
const CHECKSUM_SIZE: usize = 4;

/// An error leaves the position where it was.
pub fn check(input: &[u8]) -> bool {
    let (mut reader, mut is_accepted) = (binlog::reader(), true);
    for event in binlog::split(input) {
        let (mut event, before) = (event.to_vec(), reader.position().clone());
        if event[0] != AS_IT_IS && event.len() >= HEADER_SIZE + CHECKSUM_SIZE {
            seal(&mut event, before.offset);
        }
        match reader.read(&event) {
            Ok((_, event)) => is_accepted &= look_inside(event, false).is_ok(),
            Err(_) => {
                assert_eq!(*reader.position(), before);
                is_accepted = false;
            }
        }
    }
    is_accepted
}

fn seal(event: &mut [u8], offset: u64) {
    let size = event.len() as u32;
    event[SIZE_FIELD].copy_from_slice(&size.to_le_bytes());
    event[END_FIELD].copy_from_slice(&(offset as u32).wrapping_add(size).to_le_bytes());
    let (covered, checksum) = event.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(covered).to_le_bytes();
}

fn look_inside(event: LogEvent<'_>, is_inflated: bool) -> Result<(), DecodeError> {
    match event {
        LogEvent::Start { gtid: Some(gtid), .. } => assert!(!gtid.to_string().contains(char::is_control)),
        LogEvent::Query(query) => {
            _ = (query.sql_mode(), query.client_collation(), query.explicit_defaults_for_timestamp(), query.databases())
        }
        LogEvent::TableMap { body, .. } => _ = TableMap::parse(body)?,
        LogEvent::Rows(rows) => _ = rows.has_unlogged_actions(),
        LogEvent::Compressed(body) if !is_inflated => {
            let mut inflater = Inflater::new(body)?;
            while let Some((_, event)) = inflater.next_event()? {
                look_inside(event, true)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Runs of a few events, and the same as a transaction that is stored by the method "none".
pub fn seeds(logs: &[&[u8]]) -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for log in logs {
        let events: Vec<_> = binlog::events(log).filter(|event| event.len() <= LARGEST_SEED).collect();
        seeds.extend(events.chunks(4).map(<[_]>::concat));
        seeds.extend(events.chunks(4).step_by(16).map(|events| stored(&events.concat())));
    }
    seeds
}

fn stored(events: &[u8]) -> Vec<u8> {
    const TRANSACTION_PAYLOAD: u8 = 40;
    let mut event = [&[0; HEADER_SIZE][..], &[2, 3, 252, 255, 0, 0], events, &[0; CHECKSUM_SIZE]].concat();
    event[4] = TRANSACTION_PAYLOAD;
    seal(&mut event, 0);
    event
}
