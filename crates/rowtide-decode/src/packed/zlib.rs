//! MariaDB's compressed values, statements and rows: a header byte, the inflated length, and a deflate stream.

use std::borrow::Cow;
use std::io::Read;

use flate2::bufread::{DeflateDecoder, ZlibDecoder};

use crate::cursor::{Cursor, big_endian};
use crate::{DecodeError, limits};

const DAMAGED: DecodeError = DecodeError::Damaged("a compressed value or event");
const STORED: u8 = 0;
const NO_WRAPPER: u8 = 8;

/// The bytes as they were before compression.
pub(crate) fn inflate(bytes: &[u8]) -> Result<Cow<'_, [u8]>, DecodeError> {
    let (header, mut data) = match *bytes {
        [] => return Ok(Cow::Borrowed(bytes)),
        [STORED, ref rest @ ..] => return Ok(Cow::Borrowed(rest)),
        [header @ (0x81..=0x84 | 0x89..=0x8C), ref rest @ ..] => (header, Cursor(rest)),
        _ => return Err(DAMAGED),
    };
    let length = big_endian(data.take(usize::from(header & 7))?);
    limits::INFLATED.check(length as usize)?;
    // The stated length only limits what is read, so a wrong one allocates nothing.
    let mut inflated = Vec::new();
    let read = match header & NO_WRAPPER {
        0 => ZlibDecoder::new(data.0).take(length + 1).read_to_end(&mut inflated),
        _ => DeflateDecoder::new(data.0).take(length + 1).read_to_end(&mut inflated),
    };
    if read.is_ok_and(|read| read as u64 == length) { Ok(Cow::Owned(inflated)) } else { Err(DAMAGED) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_wrong_length_and_a_cut_off_stream() {
        let mut value = *b"\x89\xC8\x4B\x4C\x1C\x1E\x00\x00";
        assert_eq!(*inflate(&value).unwrap(), [b'a'; 200]);
        assert_eq!(inflate(&value[..4]), Err(DAMAGED));
        value[1] -= 1;
        assert_eq!(inflate(&value), Err(DAMAGED));
    }
}
