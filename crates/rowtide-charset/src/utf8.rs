//! utf8mb4 and utf8mb3.

use crate::UNMAPPED;

/// UTF-8 as MySQL has it: with surrogates, which some versions let a column hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Utf8 {
    /// At most three bytes a character.
    Mb3,
    Mb4,
}

impl Utf8 {
    /// The bytes as text, if they need no conversion.
    #[inline]
    pub(crate) fn as_str(self, bytes: &[u8]) -> Option<&str> {
        // Unlike `any`, a fold has no early exit, and so is vectorized.
        if self == Utf8::Mb3 && bytes.iter().fold(0, |highest, &byte| byte.max(highest)) >= 0xF0 {
            return None;
        }
        simdutf8::basic::from_utf8(bytes).ok()
    }

    #[inline]
    pub(crate) fn decode(self, bytes: &[u8], out: &mut String) {
        match self.as_str(bytes) {
            Some(text) => out.push_str(text),
            None => self.decode_with_stand_ins(bytes, out),
        }
    }

    #[cold]
    fn decode_with_stand_ins(self, mut bytes: &[u8], out: &mut String) {
        while !bytes.is_empty() {
            let (len, char) = self.first_char(bytes);
            out.push(char);
            bytes = &bytes[len..];
        }
    }

    /// The length of the character that starts `bytes`, which must not be empty, and that character or its stand-in.
    #[inline]
    pub(crate) fn first_char(self, bytes: &[u8]) -> (usize, char) {
        let len = match *bytes {
            [ascii @ ..=0x7F, ..] => return (1, char::from(ascii)),
            [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..] => return (3, char::REPLACEMENT_CHARACTER),
            [0xF0..=0xFF, ..] if self == Utf8::Mb4 => 4,
            [0xE0..=0xEF, ..] => 3,
            _ => 2,
        };
        let char = bytes.get(..len).and_then(|bytes| str::from_utf8(bytes).ok()?.chars().next());
        char.map_or((1, UNMAPPED), |char| (len, char))
    }
}
