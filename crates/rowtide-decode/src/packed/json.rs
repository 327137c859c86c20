//! Binary JSON, printed exactly as the server prints it, so that a logged document equals a copied one.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rowtide_model::Charset;

use super::{decimal, time};
use crate::cursor::{Cursor, little_endian};
use crate::{DecodeError, type_code as code};

const SMALL_OBJECT: u8 = 0;
const LARGE_OBJECT: u8 = 1;
const LARGE_ARRAY: u8 = 3;
const LITERAL: u8 = 4;
const INT16: u8 = 5;
const UINT16: u8 = 6;
const INT32: u8 = 7;
const UINT32: u8 = 8;
const INT64: u8 = 9;
const UINT64: u8 = 10;
const DOUBLE: u8 = 11;
const STRING: u8 = 12;
const OPAQUE: u8 = 15;

/// MySQL allows 100.
const DEEPEST: usize = 200;
/// No document grows by more, unless its values overlap, which could take exponential time.
const MOST_GROWTH: usize = 8;
const DAMAGED: DecodeError = DecodeError::Damaged("a JSON value");

/// Appends the text of `document` to `out`, by way of `scratch`.
pub(crate) fn print(document: &[u8], scratch: &mut Vec<u8>, out: &mut String) -> Result<(), DecodeError> {
    // A NOT NULL column that was given no value holds no bytes.
    let (kind, data) = document.split_first().unwrap_or((&LITERAL, &[0]));
    scratch.clear();
    let limit = (document.len() * MOST_GROWTH + 64).min(u32::MAX as usize);
    Printer { text: scratch, limit }.value(*kind, Cursor(data), 0)?;
    Charset::UTF8MB4.decode(scratch, out);
    Ok(())
}

struct Printer<'a> {
    text: &'a mut Vec<u8>,
    limit: usize,
}

impl Printer<'_> {
    fn value(&mut self, kind: u8, mut data: Cursor<'_>, depth: usize) -> Result<(), DecodeError> {
        match kind {
            SMALL_OBJECT..=LARGE_ARRAY if depth < DEEPEST => self.container(kind, data, depth + 1)?,
            LITERAL => self.put(["null", "true", "false"].get(usize::from(data.byte()?)).ok_or(DAMAGED)?),
            INT16 => self.integer(i16::from_le_bytes(data.array()?)),
            UINT16 => self.integer(u16::from_le_bytes(data.array()?)),
            INT32 => self.integer(i32::from_le_bytes(data.array()?)),
            UINT32 => self.integer(u32::from_le_bytes(data.array()?)),
            INT64 => self.integer(i64::from_le_bytes(data.array()?)),
            UINT64 => self.integer(u64::from_le_bytes(data.array()?)),
            DOUBLE => self.double(f64::from_le_bytes(data.array()?))?,
            STRING => self.string(sized(data)?),
            OPAQUE => self.opaque(data.byte()?, sized(data)?)?,
            _ => return Err(DAMAGED),
        }
        if self.text.len() > self.limit { Err(DAMAGED) } else { Ok(()) }
    }

    /// A count and a size, a table of keys, a table of values, and then what the tables point to.
    fn container(&mut self, kind: u8, mut data: Cursor<'_>, depth: usize) -> Result<(), DecodeError> {
        let is_object = kind <= LARGE_OBJECT;
        let width = if matches!(kind, LARGE_OBJECT | LARGE_ARRAY) { 4 } else { 2 };
        let whole = data.0;
        let at = |offset: u64| whole.get(offset as usize..).map(Cursor).ok_or(DAMAGED);
        let count = data.number(width)? as usize;
        data.take(width)?;
        let mut keys = Cursor(data.take(if is_object { count * (width + 2) } else { 0 })?);

        self.put(if is_object { "{" } else { "[" });
        for index in 0..count {
            if index > 0 {
                self.put(", ");
            }
            if is_object {
                self.string(at(keys.number(width)?)?.take(keys.number(2)? as usize)?);
                self.put(": ");
            }
            let (kind, slot) = (data.byte()?, data.take(width)?);
            let inlined = matches!((kind, width), (LITERAL | INT16 | UINT16, _) | (INT32 | UINT32, 4));
            self.value(kind, if inlined { Cursor(slot) } else { at(little_endian(slot))? }, depth)?;
        }
        self.put(if is_object { "}" } else { "]" });
        Ok(())
    }

    /// A value of an SQL type that JSON lacks.
    fn opaque(&mut self, type_code: u8, bytes: &[u8]) -> Result<(), DecodeError> {
        let mut data = Cursor(bytes);
        match type_code {
            code::DECIMAL => {
                let [precision, scale] = data.array()?;
                let bytes = data.take(decimal::size(precision, scale)?)?;
                self.put(decimal::print(bytes, precision, scale, &mut [0; _])?);
            }
            code::DATE | code::DATETIME | code::TIMESTAMP | code::TIME => {
                let packed = i64::from_le_bytes(data.array()?);
                let (bits, micros) = (packed.unsigned_abs() >> 24, packed.unsigned_abs() as u32 & 0xFF_FFFF);
                match type_code {
                    code::TIME => write!(self.text, "\"{}\"", time::time_from_bits(packed < 0, bits, micros)),
                    code::DATE => write!(self.text, "\"{}\"", time::date_time_from_bits(bits, micros).date),
                    _ => write!(self.text, "\"{}\"", time::date_time_from_bits(bits, micros)),
                }
                .expect("a Vec takes any write");
            }
            code::VAR_STRING => self.string(bytes),
            _ => {
                const BYTES_PER_LINE: usize = 57;
                let lines: Vec<_> = bytes.chunks(BYTES_PER_LINE).map(|line| STANDARD.encode(line)).collect();
                self.string(format!("base64:type{type_code}:{}", lines.join("\n")).as_bytes());
            }
        }
        Ok(())
    }

    /// The shortest digits that read back the same, with an exponent only beyond 15 zeros.
    fn double(&mut self, number: f64) -> Result<(), DecodeError> {
        let mut buffer = zmij::Buffer::new();
        let printed = buffer.format(number);
        let (mantissa, exponent) = printed.split_once('e').unwrap_or((printed, "0"));
        let (sign, unsigned) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
        match exponent.parse::<i32>().ok().filter(|_| number.is_finite()).ok_or(DAMAGED)? {
            0 if number.abs() >= 1e15 && number.fract() == 0.0 => write!(self.text, "{number:e}"),
            0 => self.text.write_all(printed.as_bytes()),
            small @ -15..0 => {
                write!(self.text, "{sign}0.{}{}", "0".repeat(-small as usize - 1), unsigned.replace('.', ""))
            }
            exponent => write!(self.text, "{mantissa}e{exponent}"),
        }
        .expect("a Vec takes any write");
        Ok(())
    }

    #[inline]
    fn string(&mut self, bytes: &[u8]) {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => json_escape_simd::escape_into(text, self.text),
            Err(_) => {
                let mut text = String::new();
                Charset::UTF8MB4.decode(bytes, &mut text);
                json_escape_simd::escape_into(text, self.text);
            }
        }
    }

    #[inline]
    fn integer(&mut self, number: impl itoa::Integer) {
        self.put(itoa::Buffer::new().format(number));
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }
}

/// Bytes after their length, which is written seven bits to a byte.
#[inline]
fn sized(mut data: Cursor<'_>) -> Result<&[u8], DecodeError> {
    let mut length = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = data.byte()?;
        length |= usize::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return data.take(length);
        }
    }
    Err(DAMAGED)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(document: &[u8]) -> Result<String, DecodeError> {
        let mut text = String::new();
        print(document, &mut Vec::new(), &mut text).map(|()| text)
    }

    #[test]
    fn refuses_an_array_that_contains_itself() {
        assert_eq!(printed(&[2, 1, 0, 7, 0, 2, 0, 0]), Err(DAMAGED));
    }

    #[test]
    fn refuses_overlapping_values_before_they_multiply() {
        // Each array holds the next one twice, which would print 2^90 values.
        let level = [2, 0, 0, 0, 2, 10, 0, 2, 10, 0];
        let document = [&[2][..], &level.repeat(90), &[0, 0, 4, 0]].concat();
        assert_eq!(printed(&document), Err(DAMAGED));
    }
}
