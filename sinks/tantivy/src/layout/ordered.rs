//! Numbers, dates and times as bytes that sort like them. No such term is the start of another.
//!
//! Every number is written by its decimal digits, so integers, decimals and floats compare exactly with each other
//! and with a query. tantivy's own types would round decimals, and end dates at the year 2262.

use rowtide_core::{Date, DateTime, Time, Value};

use super::automatic::Kind;

/// Appends the term of `value`, and says whether its type has one.
pub fn write(value: Value<'_>, out: &mut Vec<u8>) -> bool {
    match value {
        Value::Int(number) => return write_number(itoa::Buffer::new().format(number), out).is_some(),
        Value::UInt(number) | Value::Bit(number) => {
            return write_number(itoa::Buffer::new().format(number), out).is_some();
        }
        Value::Float(number) => return write_number(zmij::Buffer::new().format(number), out).is_some(),
        Value::Double(number) => return write_number(zmij::Buffer::new().format(number), out).is_some(),
        Value::Decimal(digits) => return write_number(digits, out).is_some(),
        Value::Date(date) => write_date(DateTime { date, ..DateTime::default() }, out),
        Value::DateTime(time) | Value::Timestamp(time) => write_date(time, out),
        Value::Time(time) => write_time(time, out),
        Value::Null | Value::Text(_) | Value::Json(_) | Value::Bytes(_) => return false,
    }
    true
}

/// What all terms of a kind start with.
pub fn tag(kind: Kind) -> u8 {
    match kind {
        Kind::Date => b'd',
        Kind::Time => b't',
        _ => b'n',
    }
}

/// What the terms of the values that `text` stands for start with. A day stands for each of its moments.
pub fn parse(kind: Kind, text: &str) -> Option<Vec<u8>> {
    let mut term = Vec::new();
    match kind {
        Kind::Number => write_number(text, &mut term)?,
        Kind::Date => {
            let (time, parts) = parse_date(text)?;
            write_date(time, &mut term);
            if let Some(parts) = parts {
                term.truncate(2 + parts);
            }
        }
        Kind::Time => write_time(parse_time(text)?, &mut term),
        Kind::Text | Kind::Json | Kind::Bytes => return None,
    }
    Some(term)
}

/// Also gives how many parts there are from the year on, unless the text goes down to a fraction of a second.
pub fn parse_date(text: &str) -> Option<(DateTime, Option<usize>)> {
    let text = text.strip_suffix('Z').unwrap_or(text);
    let (parts, micros) = parts(text, &['-', 'T', ' ', ':'], &[9999, 12, 31, 23, 59, 59])?;
    let part = |index: usize| parts.get(index).map_or(0, |&part| part as u8);
    let date = Date { year: parts[0], month: part(1), day: part(2) };
    let time = DateTime { date, hour: part(3), minute: part(4), second: part(5), microsecond: micros.unwrap_or(0) };
    match micros {
        None => Some((time, Some(parts.len()))),
        Some(_) => (parts.len() == 6).then_some((time, None)),
    }
}

pub fn parse_time(text: &str) -> Option<Time> {
    let (parts, micros) = parts(text.strip_prefix('-').unwrap_or(text), &[':'], &[838, 59, 59])?;
    let (minutes, seconds) = (*parts.get(1)? as u8, parts.get(2).map_or(0, |&part| part as u8));
    Some(Time::new(text.starts_with('-'), parts[0], minutes, seconds, micros.unwrap_or(0)))
}

/// The numbers between `separators`, each within its limit, and the microseconds after a point.
fn parts(text: &str, separators: &[char], limits: &[u16]) -> Option<(Vec<u16>, Option<u32>)> {
    let (whole, micros) = match text.split_once('.') {
        Some((whole, fraction)) if fraction.len() <= 6 => (whole, Some(format!("{fraction:0<6}").parse().ok()?)),
        _ => (text, None),
    };
    let part = |(index, part): (usize, &str)| part.parse().ok().filter(|part| Some(part) <= limits.get(index));
    Some((whole.split(separators).enumerate().map(part).collect::<Option<_>>()?, micros))
}

fn write_date(time: DateTime, out: &mut Vec<u8>) {
    let ([century, year], [_, micros @ ..]) = (time.date.year.to_be_bytes(), time.microsecond.to_be_bytes());
    out.extend([tag(Kind::Date), century, year, time.date.month, time.date.day, time.hour, time.minute, time.second]);
    out.extend(micros);
}

fn write_time(time: Time, out: &mut Vec<u8>) {
    out.push(tag(Kind::Time));
    out.extend(tantivy::i64_to_u64(time.micros).to_be_bytes());
}

/// Writes the sign, the exponent, the digits in pairs and an end mark; all but the sign inverted if negative.
fn write_number(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes();
    let (mantissa, exponent) = match unsigned.iter().position(|byte| byte.eq_ignore_ascii_case(&b'e')) {
        Some(at) => (&unsigned[..at], str::from_utf8(&unsigned[at + 1..]).ok()?.parse::<i16>().ok()?),
        None => (unsigned, 0),
    };
    let (whole, fraction) = mantissa.split_at(mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len()));
    let digits = || whole.iter().chain(fraction.iter().skip(1));
    if digits().next().is_none() || !digits().all(u8::is_ascii_digit) {
        return None;
    }
    let Some(zeros) = digits().position(|&digit| digit != b'0') else {
        out.extend([tag(Kind::Number), 1]);
        return Some(());
    };
    let exponent = i16::try_from(whole.len() as i64 - zeros as i64 + i64::from(exponent)).ok()?;
    let negative = text.starts_with('-');
    out.extend([tag(Kind::Number), if negative { 0 } else { 2 }]);
    let start = out.len();
    out.extend((exponent as u16 ^ 0x8000).to_be_bytes());
    let mut digits = digits().skip(zeros).map(|digit| digit - b'0');
    while let Some(tens) = digits.next() {
        out.push(1 + tens * 10 + digits.next().unwrap_or(0));
    }
    while out.pop_if(|pair| *pair == 1).is_some() {}
    out.push(0);
    if negative {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
    Some(())
}
