//! The byte sequences to ask the server about, chosen without help from the code under test.

use std::ops::RangeInclusive;

const ANY: RangeInclusive<u8> = 0x00..=0xFF;
const HIGH: RangeInclusive<u8> = 0x80..=0xFF;
const DIGIT: RangeInclusive<u8> = 0x30..=0x39;

/// Sequences that may be one character each, in ascending order. With [`bulk`] they cover every character, and they
/// reach past the well-formed ones so that the server draws the line.
pub fn individual(charset: &str, max_len: usize) -> Vec<Vec<u8>> {
    let longer = match charset {
        "ucs2" | "utf16" | "utf16le" => return sequences(&[ANY, ANY]),
        "utf32" => {
            return [sequences(&[0..=0, 0..=0, ANY, ANY]), sequences(&[0..=0, 0x11..=0x11, 0..=0, ANY])].concat();
        }
        _ if max_len == 1 => return sequences(&[ANY]),
        "ujis" | "eucjpms" => sequences(&[0x8F..=0x8F, HIGH, HIGH]),
        "gb18030" => sequences(&[0x81..=0x84, 0x2F..=0x3A, HIGH, 0x2F..=0x3A]),
        "utf8mb3" | "utf8mb4" => [
            sequences(&[0xE0..=0xEF, 0x7F..=0xC0, 0x7F..=0xC0]),
            sequences(&[0xF0..=0xFF, HIGH, 0x80..=0x80, 0x80..=0x80]),
        ]
        .concat(),
        _ => Vec::new(),
    };
    [sequences(&[ANY]), sequences(&[HIGH, ANY]), longer].concat()
}

/// The other four-byte characters, end to end: at over a million a set, too many for a row each.
pub fn bulk(charset: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let supplementary = '\u{10000}'..=char::MAX;
    match charset {
        "utf8mb4" => bytes = String::from_iter(supplementary).into_bytes(),
        "utf32" => supplementary.for_each(|char| bytes.extend_from_slice(&u32::from(char).to_be_bytes())),
        "utf16" => for_each_sequence(&[0xD8..=0xDB, ANY, 0xDC..=0xDF, ANY], |char| bytes.extend_from_slice(char)),
        "utf16le" => for_each_sequence(&[ANY, 0xD8..=0xDB, ANY, 0xDC..=0xDF], |char| bytes.extend_from_slice(char)),
        "gb18030" => for_each_sequence(&[0x85..=0xFE, DIGIT, 0x81..=0xFE, DIGIT], |char| bytes.extend_from_slice(char)),
        _ => {}
    }
    bytes
}

fn sequences(positions: &[RangeInclusive<u8>]) -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    for_each_sequence(positions, |sequence| all.push(sequence.to_vec()));
    all
}

/// Counts through the sequences like an odometer.
fn for_each_sequence(positions: &[RangeInclusive<u8>], mut visit: impl FnMut(&[u8])) {
    let mut sequence: Vec<u8> = positions.iter().map(|range| *range.start()).collect();
    'sequences: loop {
        visit(&sequence);
        for (byte, range) in sequence.iter_mut().zip(positions).rev() {
            if *byte < *range.end() {
                *byte += 1;
                continue 'sequences;
            }
            *byte = *range.start();
        }
        return;
    }
}
