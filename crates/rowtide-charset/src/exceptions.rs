//! Reads `exceptions.txt`, whose header explains the format.
//!
//! The file is compiled in and the tests load all of it, so a flaw in it is a panic rather than an error.

use std::ops::RangeInclusive;

const FILE: &str = include_str!("exceptions.txt");

/// A run of characters that the server converts differently from the library.
pub(crate) struct Exception {
    /// Their bytes, read big-endian.
    pub(crate) codes: RangeInclusive<u32>,
    /// What the first converts to; the others follow in order. `None` if they have no mapping.
    pub(crate) first_char: Option<char>,
    pub(crate) round_trips: bool,
}

/// The library's closest encoding to a character set, and where the server differs from it.
pub(crate) fn of(charset_name: &str) -> (&'static encoding_rs::Encoding, impl Iterator<Item = Exception>) {
    let (_, section) = FILE.split_once(&format!("\n[{charset_name} ")).expect("a section for each legacy set");
    let mut lines = section.lines();
    let label = lines.next().and_then(|heading| heading.strip_suffix(']')).expect("a closed heading");
    let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).expect("a label that the library knows");
    (encoding, lines.take_while(|line| !line.is_empty()).map(|line| parse(line).expect("a well-formed exception")))
}

fn parse(line: &str) -> Option<Exception> {
    let hex = |digits| u32::from_str_radix(digits, 16).ok();
    let mut words = line.split(' ');
    let range = words.next()?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let first_char = match words.next()? {
        "?" => None,
        code_point => Some(char::from_u32(hex(code_point.strip_prefix("U+")?)?)?),
    };
    let round_trips = first_char.is_some() && words.next() != Some("one-way");
    Some(Exception { codes: hex(first)?..=hex(last)?, first_char, round_trips })
}
