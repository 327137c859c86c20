//! ucs2, utf16, utf16le and utf32.

use crate::UNMAPPED;

/// A Unicode encoding in units of two or four bytes.
#[derive(Clone, Copy)]
pub(crate) enum Wide {
    /// Big-endian, and without pairs: each surrogate is a character of its own.
    Ucs2,
    Utf16,
    Utf16Le,
    Utf32,
}

impl Wide {
    pub(crate) fn decode(self, bytes: &[u8], out: &mut String) {
        out.extend(self.chars(bytes).map(|char| char.unwrap_or_else(|stand_in| stand_in)));
    }

    pub(crate) fn round_trips(self, bytes: &[u8]) -> bool {
        self.chars(bytes).all(|char| char.is_ok())
    }

    fn chars(self, mut bytes: &[u8]) -> impl Iterator<Item = Result<char, char>> {
        std::iter::from_fn(move || {
            let (len, char) = (!bytes.is_empty()).then(|| self.first_char(bytes))?;
            bytes = &bytes[len..];
            Some(char)
        })
    }

    /// The length of the character that starts `bytes`, and that character or else its stand-in.
    #[inline]
    pub(crate) fn first_char(self, bytes: &[u8]) -> (usize, Result<char, char>) {
        let unit = |high, low| u32::from(u16::from_be_bytes([high, low]));
        let (len, code_point) = match (self, bytes) {
            (Wide::Utf16, &[a @ 0xD8..=0xDB, b, c @ 0xDC..=0xDF, d, ..])
            | (Wide::Utf16Le, &[b, a @ 0xD8..=0xDB, d, c @ 0xDC..=0xDF, ..]) => {
                (4, 0x1_0000 + ((unit(a, b) - 0xD800) << 10) + (unit(c, d) - 0xDC00))
            }
            (Wide::Ucs2 | Wide::Utf16, &[a, b, ..]) | (Wide::Utf16Le, &[b, a, ..]) => (2, unit(a, b)),
            (Wide::Utf32, &[a, b, c, d, ..]) => (4, u32::from_be_bytes([a, b, c, d])),
            _ => return (bytes.len(), Err(UNMAPPED)),
        };
        let stand_in = if (0xD800..=0xDFFF).contains(&code_point) { char::REPLACEMENT_CHARACTER } else { UNMAPPED };
        (len, char::from_u32(code_point).ok_or(stand_in))
    }
}
