//! Binary JSON, printed exactly as the server prints it, so that a logged document equals a copied one.

use std::borrow::Cow;
use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rowtide_model::Charset;

use super::{decimal, json_diff, time};
use crate::cursor::{Cursor, little_endian};
use crate::{DecodeError, limits, type_code as code};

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

/// No document grows by more, unless its values overlap, which could take exponential time.
const MOST_GROWTH: usize = 8;
const DAMAGED: DecodeError = DecodeError::Damaged("a JSON value");

/// How a server's text of a document differs from that of MySQL 8, which is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonStyle {
    /// A double without a fraction is `1`, not `1.0`.
    pub drops_point_zero: bool,
    /// Every binary string is in base 64, whatever its SQL type was.
    pub encodes_all_binaries: bool,
}

/// Appends the text of `document`, after any `differences`, to `out`, by way of `scratch`.
pub(crate) fn print(
    document: &[u8],
    differences: &[u8],
    style: JsonStyle,
    scratch: &mut Vec<u8>,
    out: &mut String,
) -> Result<(), DecodeError> {
    scratch.clear();
    let limit = ((document.len() + differences.len()) * MOST_GROWTH + 64).min(limits::JSON_TEXT.most);
    Printer { text: scratch, limit, style }.node(&json_diff::apply(document, differences)?, 0)?;
    Charset::UTF8MB4.decode(scratch, out);
    Ok(())
}

/// The keys, which are empty in an array, and the values.
pub(super) type Members<'a> = Vec<(Cow<'a, [u8]>, Node<'a>)>;

/// A value of a document that is being changed.
pub(super) enum Node<'a> {
    Stored { kind: u8, data: Cursor<'a> },
    Opened { is_object: bool, members: Members<'a> },
}

impl<'a> Node<'a> {
    #[inline]
    pub(super) fn stored(document: &'a [u8]) -> Self {
        // A NOT NULL column that was given no value holds no bytes.
        let (&kind, data) = document.split_first().unwrap_or((&LITERAL, &[0]));
        Self::Stored { kind, data: Cursor(data) }
    }

    /// Whether it is an object, and its members; `None` for a scalar. Opening it counts `unopened` down.
    pub(super) fn open(&mut self, unopened: &mut usize) -> Result<Option<(bool, &mut Members<'a>)>, DecodeError> {
        if let Self::Stored { kind: kind @ SMALL_OBJECT..=LARGE_ARRAY, data } = *self {
            let mut members = Vec::new();
            each_member(kind, data, |_, key, kind, data| {
                *unopened = unopened.checked_sub(1).ok_or(DAMAGED)?;
                members.push((key.into(), Self::Stored { kind, data }));
                Ok(())
            })?;
            *self = Self::Opened { is_object: kind <= LARGE_OBJECT, members };
        }
        Ok(if let Self::Opened { is_object, members } = self { Some((*is_object, members)) } else { None })
    }
}

/// Visits the index, key, kind and data of each member. A container is a count and a size, a table of keys, a table
/// of values, and then what the tables point to.
#[inline]
fn each_member<'a>(
    kind: u8,
    mut data: Cursor<'a>,
    mut visit: impl FnMut(usize, &'a [u8], u8, Cursor<'a>) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    let is_object = kind <= LARGE_OBJECT;
    let width = if matches!(kind, LARGE_OBJECT | LARGE_ARRAY) { 4 } else { 2 };
    let whole = data.0;
    let at = |offset: u64| whole.get(offset as usize..).map(Cursor).ok_or(DAMAGED);
    let count = data.number(width)? as usize;
    data.take(width)?;
    let mut keys = Cursor(data.take(if is_object { count * (width + 2) } else { 0 })?);
    for index in 0..count {
        let key = if is_object { at(keys.number(width)?)?.take(keys.number(2)? as usize)? } else { &[] };
        let (kind, slot) = (data.byte()?, data.take(width)?);
        let inlined = matches!((kind, width), (LITERAL | INT16 | UINT16, _) | (INT32 | UINT32, 4));
        visit(index, key, kind, if inlined { Cursor(slot) } else { at(little_endian(slot))? })?;
    }
    Ok(())
}

struct Printer<'a> {
    text: &'a mut Vec<u8>,
    limit: usize,
    style: JsonStyle,
}

impl Printer<'_> {
    fn value(&mut self, kind: u8, mut data: Cursor<'_>, depth: usize) -> Result<(), DecodeError> {
        match kind {
            SMALL_OBJECT..=LARGE_ARRAY => self.container(kind, data, depth + 1)?,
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
        self.check_growth()
    }

    #[inline]
    fn check_growth(&self) -> Result<(), DecodeError> {
        if self.text.len() > self.limit { limits::JSON_TEXT.check(self.text.len()).and(Err(DAMAGED)) } else { Ok(()) }
    }

    fn container(&mut self, kind: u8, data: Cursor<'_>, depth: usize) -> Result<(), DecodeError> {
        limits::JSON_DEPTH.check(depth)?;
        let is_object = kind <= LARGE_OBJECT;
        self.enclosed(is_object, |printer| {
            each_member(kind, data, |index, key, kind, data| {
                printer.before_member(index, is_object.then_some(key));
                printer.value(kind, data, depth)
            })
        })
    }

    fn node(&mut self, node: &Node<'_>, depth: usize) -> Result<(), DecodeError> {
        match *node {
            Node::Stored { kind, data } => self.value(kind, data, depth),
            Node::Opened { is_object, ref members } => self.enclosed(is_object, |printer| {
                members.iter().enumerate().try_for_each(|(index, (key, value))| {
                    printer.before_member(index, is_object.then_some(key));
                    printer.node(value, depth + 1)
                })
            }),
        }
    }

    #[inline]
    fn enclosed(
        &mut self,
        is_object: bool,
        members: impl FnOnce(&mut Self) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        self.put(if is_object { "{" } else { "[" });
        members(self)?;
        self.put(if is_object { "}" } else { "]" });
        self.check_growth()
    }

    #[inline]
    fn before_member(&mut self, index: usize, key: Option<&[u8]>) {
        if index > 0 {
            self.put(", ");
        }
        if let Some(key) = key {
            self.string(key);
            self.put(": ");
        }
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
            code::VAR_STRING if !self.style.encodes_all_binaries => self.string(bytes),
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
            0 if self.style.drops_point_zero => self.text.write_all(printed.trim_end_matches(".0").as_bytes()),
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
        // Most keys and many values are a short word, for which the two calls below cost more than their work.
        if bytes.len() <= 16 && bytes.iter().all(|&byte| matches!(byte, b' '..0x7F) && !matches!(byte, b'"' | b'\\')) {
            self.put("\"");
            self.text.extend_from_slice(bytes);
            return self.put("\"");
        }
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
        print(document, &[], JsonStyle::default(), &mut Vec::new(), &mut text).map(|()| text)
    }

    #[test]
    fn refuses_an_array_that_contains_itself() {
        assert!(matches!(printed(&[2, 1, 0, 7, 0, 2, 0, 0]), Err(DecodeError::PastLimit { .. })));
    }

    #[test]
    fn refuses_overlapping_values_before_they_multiply() {
        // Each array holds the next one twice, which would print 2^90 values.
        let level = [2, 0, 0, 0, 2, 10, 0, 2, 10, 0];
        let document = [&[2][..], &level.repeat(90), &[0, 0, 4, 0]].concat();
        assert_eq!(printed(&document), Err(DAMAGED));
    }
}
