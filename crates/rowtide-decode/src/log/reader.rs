//! Checks each event of a stream, and keeps count of the position.

use rowtide_model::Position;

use super::event::{FORMAT_DESCRIPTION, HEADER_SIZE, ROTATE};
use super::gtid::GtidReader;
use super::{Header, LogEvent};
use crate::DecodeError;
use crate::cursor::Cursor;

const CHECKSUM_SIZE: usize = 4;
const NO_CHECKSUM: u8 = 0;

/// Reads the events of one stream, in order.
#[derive(Debug)]
pub struct LogReader {
    position: Position,
    checksums: bool,
    crc: crc32fast::Hasher,
    gtids: GtidReader,
}

impl LogReader {
    /// A reader for a stream that was requested from `position` on, by a client that asked for checksums.
    pub fn new(position: Position) -> Self {
        Self { position, checksums: true, crc: crc32fast::Hasher::new(), gtids: GtidReader::default() }
    }

    /// Where the next event starts. An error leaves it at the event that failed.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// Reads the next event, and verifies its checksum and that none was left out before it.
    #[inline]
    pub fn read<'a>(&mut self, event: &'a [u8]) -> Result<(Header, LogEvent<'a>), DecodeError> {
        let header = Header::read(&mut Cursor(event))?;
        if header.size as usize != event.len() {
            return Err(DecodeError::Damaged("the event's length"));
        }
        // A description says whether its file has checksums: the byte before its own.
        let checksums = match header.event_type {
            FORMAT_DESCRIPTION => event[event.len() - CHECKSUM_SIZE - 1] != NO_CHECKSUM,
            _ => self.checksums,
        };
        let covered = if checksums { self.verified(event)? } else { event };
        let body = covered.get(HEADER_SIZE..).ok_or(DecodeError::Checksum)?;
        self.checksums = checksums;
        let parsed = LogEvent::parse(&header, body, &mut self.gtids)?;

        if header.event_type == ROTATE {
            let mut data = Cursor(body);
            let offset = data.number(8)?;
            self.position = Position { file: String::from_utf8_lossy(data.0).into(), offset };
        } else if header.is_in_file() {
            let end = self.position.offset.wrapping_add(header.size.into());
            // Where an event has no position, the next that has one shows whether any was left out.
            if end as u32 != header.end && header.end != 0 {
                return Err(DecodeError::Damaged("the event's position"));
            }
            self.position.offset = end;
        }
        Ok((header, parsed))
    }

    /// The event without its checksum.
    #[inline]
    fn verified<'a>(&self, event: &'a [u8]) -> Result<&'a [u8], DecodeError> {
        let (covered, stored) = event.split_last_chunk::<CHECKSUM_SIZE>().ok_or(DecodeError::Checksum)?;
        let mut crc = self.crc.clone();
        crc.update(covered);
        if crc.finalize() == u32::from_le_bytes(*stored) { Ok(covered) } else { Err(DecodeError::Checksum) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(event_type: u8, start: u64, flags: u16, body: &[u8]) -> Vec<u8> {
        let size = (HEADER_SIZE + body.len() + CHECKSUM_SIZE) as u32;
        let end = (start as u32).wrapping_add(size);
        let mut bytes =
            [&[0; 4][..], &[event_type], &[0; 4], &size.to_le_bytes(), &end.to_le_bytes(), &flags.to_le_bytes(), body]
                .concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    fn reader(offset: u64) -> LogReader {
        LogReader::new(Position { file: "log.000001".into(), offset })
    }

    #[test]
    fn any_flipped_bit_or_missing_byte_is_an_error_at_the_same_position() {
        let commit = event(16, 500, 0, &[7; 8]);
        let mut reader = reader(500);
        for bit in 0..commit.len() * 8 {
            let mut damaged = commit.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(reader.read(&damaged).is_err(), "bit {bit}");
            assert!(reader.read(&commit[..bit / 8]).is_err());
        }
        assert!(matches!(reader.read(&commit), Ok((_, LogEvent::Commit))));
        assert_eq!(reader.position().offset, 531);
    }

    #[test]
    fn notices_a_missing_event() {
        assert_eq!(
            reader(500).read(&event(16, 531, 0, &[7; 8])).unwrap_err(),
            DecodeError::Damaged("the event's position")
        );
    }

    #[test]
    fn counts_events_without_a_position_and_checks_them_at_the_commit() {
        let unplaced = event(160, (1 << 32) - 31, 0, &[7; 8]);
        let mut reader = reader(500);
        reader.read(&unplaced).unwrap();
        assert!(reader.read(&event(16, 562, 0, &[7; 8])).is_err());
        reader.read(&event(16, 531, 0, &[7; 8])).unwrap();
        assert_eq!(reader.position().offset, 562);
    }

    #[test]
    fn passes_an_unknown_event_only_if_it_is_ignorable() {
        assert_eq!(reader(4).read(&event(99, 4, 0, b"?")).unwrap_err(), DecodeError::UnknownEvent(99));
        assert!(matches!(reader(4).read(&event(99, 4, 0x80, b"?")), Ok((_, LogEvent::Other))));
    }

    #[test]
    fn counts_past_four_gibibytes() {
        let start = (1 << 32) - 10;
        let mut reader = reader(start);
        reader.read(&event(16, start, 0, &[7; 8])).unwrap();
        assert_eq!(reader.position().offset, (1 << 32) + 21);
    }
}
