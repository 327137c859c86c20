//! Checks each event of a stream, and keeps count of the position.

use rowtide_model::Position;

use super::event::{FORMAT_DESCRIPTION, HEADER_SIZE, ROTATE, STOP};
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
    file_created: Option<u32>,
    last_event: Option<(u32, u32)>,
    /// Whether the last file has named the next, which has not begun.
    is_rotating: bool,
    /// Whether the last event was of a file, and not one that ends it.
    is_amid_file: bool,
    checksums: bool,
    crc: crc32fast::Hasher,
    gtids: GtidReader,
}

impl LogReader {
    /// A reader for a stream that was requested from `position` on, by a client that asked for checksums.
    pub fn new(position: Position) -> Self {
        let (crc, gtids) = (crc32fast::Hasher::new(), GtidReader::default());
        Self {
            position,
            file_created: None,
            last_event: None,
            is_rotating: false,
            is_amid_file: false,
            checksums: true,
            crc,
            gtids,
        }
    }

    /// Where the next event starts. An error leaves it at the event that failed.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// The second in which the server made the file, once its description has been read.
    pub fn file_created(&self) -> Option<u32> {
        self.file_created
    }

    /// The size and the CRC-32 of the event that ends at the position, if that has been read.
    pub fn last_event(&self) -> Option<(u32, u32)> {
        self.last_event
    }

    /// Whether an event that has yet to be read is the description of a file.
    #[inline]
    pub fn starts_file(event: &[u8]) -> bool {
        Header::read(&mut Cursor(event)).is_ok_and(|header| header.event_type == FORMAT_DESCRIPTION)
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
        let (covered, crc) = self.verified(event, checksums)?;
        let body = covered.get(HEADER_SIZE..).ok_or(DecodeError::Checksum)?;
        let end = self.position.offset.wrapping_add(header.size.into());
        // Where an event has no position, the next that has one shows whether any was left out.
        if header.is_in_file() && end as u32 != header.end && header.end != 0 {
            return Err(DecodeError::Damaged("the event's position"));
        }
        let mut parsed = LogEvent::parse(&header, body, &mut self.gtids)?;
        self.checksums = checksums;

        if header.event_type == ROTATE {
            self.rotate(body, header.is_in_file())?;
        } else if header.is_in_file() {
            // The server changes a description as it sends it.
            self.last_event = (header.event_type != FORMAT_DESCRIPTION).then_some((header.size, crc));
            self.position.offset = end;
        }
        if let LogEvent::FileStart { follows_crash } = &mut parsed {
            *follows_crash = self.is_amid_file && self.file_created.is_none();
            (self.file_created, self.is_rotating) = (Some(header.unix_seconds), false);
        }
        if header.is_in_file() || header.event_type == FORMAT_DESCRIPTION {
            self.is_amid_file = !matches!(header.event_type, ROTATE | STOP);
        }
        Ok((header, parsed))
    }

    fn rotate(&mut self, body: &[u8], is_in_file: bool) -> Result<(), DecodeError> {
        let mut data = Cursor(body);
        let next = Position { offset: data.number(8)?, file: String::from_utf8_lossy(data.0).into() };
        if next != self.position {
            if self.is_rotating {
                return Err(DecodeError::Damaged("the list of the log's files"));
            }
            (self.position, self.file_created, self.last_event, self.is_rotating) = (next, None, None, is_in_file);
        }
        Ok(())
    }

    /// The event without its checksum, and the CRC-32 of that.
    #[inline]
    fn verified<'a>(&self, event: &'a [u8], has_checksum: bool) -> Result<(&'a [u8], u32), DecodeError> {
        let (covered, stored) = event.split_at(event.len() - if has_checksum { CHECKSUM_SIZE } else { 0 });
        let mut hasher = self.crc.clone();
        hasher.update(covered);
        let crc = hasher.finalize();
        if has_checksum && *stored != crc.to_le_bytes() { Err(DecodeError::Checksum) } else { Ok((covered, crc)) }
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
    fn notices_a_missing_file_and_a_missing_end_of_one() {
        const ARTIFICIAL: u16 = 0x20;
        let rotate =
            |start, flags, name: &str| event(ROTATE, start, flags, &[&4u64.to_le_bytes(), name.as_bytes()].concat());
        let mut reader = reader(500);
        assert!(reader.read(&rotate(531, 0, "log.000002")).is_err());
        reader.read(&rotate(500, 0, "log.000002")).unwrap();
        assert!(reader.read(&rotate(0, ARTIFICIAL, "log.000003")).is_err());
        reader.read(&rotate(0, ARTIFICIAL, "log.000002")).unwrap();
        assert_eq!(*reader.position(), Position::start_of("log.000002"));
    }

    #[test]
    fn counts_past_four_gibibytes() {
        let start = (1 << 32) - 10;
        let mut reader = reader(start);
        reader.read(&event(16, start, 0, &[7; 8])).unwrap();
        assert_eq!(reader.position().offset, (1 << 32) + 21);
    }
}
