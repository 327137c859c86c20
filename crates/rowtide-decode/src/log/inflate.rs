//! The events inside a compressed transaction, inflated one at a time.

use std::io::Read;

use super::event::HEADER_SIZE;
use super::gtid::GtidReader;
use super::{Header, LogEvent};
use crate::cursor::Cursor;
use crate::{DecodeError, limits};

const DAMAGED: DecodeError = DecodeError::Damaged("a compressed transaction");

/// Reads the events of a [`LogEvent::Compressed`].
pub struct Inflater<'a> {
    input: Box<dyn Read + Send + 'a>,
    remaining: u64,
    event: Vec<u8>,
}

impl<'a> Inflater<'a> {
    /// Starts on the body of the event.
    pub fn new(body: &'a [u8]) -> Result<Self, DecodeError> {
        const END_OF_FIELDS: u64 = 0;
        const METHOD: u64 = 2;
        const INFLATED_SIZE: u64 = 3;
        const ZSTD: u64 = 0;
        const STORED: u64 = 255;
        let mut data = Cursor(body);
        let (mut method, mut inflated_size) = (STORED, None);
        loop {
            match data.packed_number()? {
                END_OF_FIELDS => break,
                METHOD => method = Cursor(data.packed_bytes()?).packed_number()?,
                INFLATED_SIZE => inflated_size = Some(Cursor(data.packed_bytes()?).packed_number()?),
                _ => _ = data.packed_bytes()?,
            }
        }
        let input: Box<dyn Read + Send> = match method {
            ZSTD => Box::new(zstd::Decoder::with_buffer(data.0).map_err(|_| DAMAGED)?),
            STORED => Box::new(data.0),
            _ => return Err(DAMAGED),
        };
        Ok(Self { input, remaining: inflated_size.unwrap_or(data.0.len() as u64), event: Vec::new() })
    }

    /// The next event. They have no checksums of their own, but must add up to the stated size.
    pub fn next_event(&mut self) -> Result<Option<(Header, LogEvent<'_>)>, DecodeError> {
        if self.remaining == 0 {
            // A server may leave its frame open, which reads as an error.
            return if matches!(self.input.read(&mut [0]), Ok(1)) { Err(DAMAGED) } else { Ok(None) };
        }
        let mut header = [0; HEADER_SIZE];
        self.input.read_exact(&mut header).map_err(|_| DAMAGED)?;
        let header = Header::read(&mut Cursor(&header))?;
        self.remaining = self.remaining.checked_sub(header.size.into()).ok_or(DAMAGED)?;
        let size = (header.size as usize).checked_sub(HEADER_SIZE).ok_or(DAMAGED)?;
        limits::INFLATED.check(size)?;
        self.event.clear();
        if self.input.by_ref().take(size as u64).read_to_end(&mut self.event).ok() != Some(size) {
            return Err(DAMAGED);
        }
        Ok(Some((header, LogEvent::parse(&header, &self.event, &mut GtidReader::default())?)))
    }
}
