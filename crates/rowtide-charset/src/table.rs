//! The lookup tables of the legacy character sets.

use std::sync::OnceLock;

use crate::catalog::CATALOG;
use crate::layout::{Layout, supplementary_char, without_padding};
use crate::{Charset, UNMAPPED, exceptions};

static TABLES: [OnceLock<Table>; CATALOG.len()] = [const { OnceLock::new() }; CATALOG.len()];

/// A shorter run of ASCII is cheaper to look up than to measure and copy.
const ASCII_RUN: usize = 8;

/// What the server makes of each character of one set, by the slots of its [`Layout`].
pub(crate) struct Table {
    layout: Layout,
    chars: Vec<char>,
    round_trips: Vec<bool>,
    /// False for swe7, which has letters in place of some punctuation.
    extends_ascii: bool,
}

impl Table {
    #[inline]
    pub(crate) fn of(charset: Charset, layout: Layout) -> &'static Table {
        TABLES[charset.index()].get_or_init(|| Table::build(charset, layout))
    }

    fn build(charset: Charset, layout: Layout) -> Table {
        let mut chars = vec![UNMAPPED; layout.slot_count()];
        let mut round_trips = vec![false; layout.slot_count()];
        let characters: Vec<(u32, usize)> = layout.characters().collect();
        let (library, exceptions) = exceptions::of(charset.name());

        for &(code, slot) in &characters {
            if let Some(char) = library_char(library, without_padding(&code.to_be_bytes())) {
                chars[slot] = char;
                round_trips[slot] = true;
            }
        }
        for exception in exceptions {
            let start = characters.partition_point(|(code, _)| code < exception.codes.start());
            let run = characters[start..].iter().take_while(|(code, _)| exception.codes.contains(code));
            let mut replacements = exception.first_char.into_iter().flat_map(|first| first..=char::MAX);
            for &(_, slot) in run {
                chars[slot] = replacements.next().unwrap_or(UNMAPPED);
                round_trips[slot] = exception.round_trips;
            }
        }

        let extends_ascii = chars.iter().copied().take(0x80).eq('\0'..='\x7F');
        Table { layout, chars, round_trips, extends_ascii }
    }

    pub(crate) fn decode(&self, bytes: &[u8], out: &mut String) {
        // Naming the layout as a constant gives each its own loop, free of the tests for the others.
        match self.layout {
            Layout::SingleByte => self.decode_as(Layout::SingleByte, bytes, out),
            Layout::Big5 => self.decode_as(Layout::Big5, bytes, out),
            Layout::EucJp => self.decode_as(Layout::EucJp, bytes, out),
            Layout::EucKr => self.decode_as(Layout::EucKr, bytes, out),
            Layout::Gb18030 => self.decode_as(Layout::Gb18030, bytes, out),
            Layout::Gb2312 => self.decode_as(Layout::Gb2312, bytes, out),
            Layout::Gbk => self.decode_as(Layout::Gbk, bytes, out),
            Layout::ShiftJis => self.decode_as(Layout::ShiftJis, bytes, out),
        }
    }

    #[inline(always)]
    fn decode_as(&self, layout: Layout, mut bytes: &[u8], out: &mut String) {
        out.reserve(bytes.len());
        while !bytes.is_empty() {
            if self.extends_ascii && bytes.first_chunk::<ASCII_RUN>().is_some_and(|chunk| chunk.is_ascii()) {
                let (ascii, rest) = bytes.split_at(encoding_rs::Encoding::ascii_valid_up_to(bytes));
                out.push_str(simdutf8::basic::from_utf8(ascii).expect("ASCII is UTF-8"));
                bytes = rest;
            } else {
                let (len, slot) = layout.first_char(bytes);
                out.push(self.chars.get(slot).copied().or_else(|| supplementary_char(slot)).unwrap_or(UNMAPPED));
                bytes = &bytes[len..];
            }
        }
    }

    pub(crate) fn round_trips(&self, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            let (len, slot) = self.layout.first_char(bytes);
            if !self.round_trips.get(slot).copied().unwrap_or_else(|| supplementary_char(slot).is_some()) {
                return false;
            }
            bytes = &bytes[len..];
        }
        true
    }
}

fn library_char(library: &'static encoding_rs::Encoding, bytes: &[u8]) -> Option<char> {
    library.decode_without_bom_handling_and_without_replacement(bytes)?.parse().ok()
}
