//! Dates and times that are written in full, the one form that every server and mode reads alike.

use rowtide_model::{ColumnType, Date, DateTime, Time, Value};

pub(super) fn parse(text: &str, ty: &ColumnType) -> Option<Value<'static>> {
    Some(match *ty {
        ColumnType::Date => Value::Date(date(text)?),
        ColumnType::DateTime { precision } => Value::DateTime(date_time(text, precision)?),
        // Any other instant depends on the session's time zone.
        ColumnType::Timestamp { precision } => {
            Value::Timestamp(date_time(text, precision).filter(|time| time.is_zero())?)
        }
        ColumnType::Time { precision } => {
            let magnitude = text.strip_prefix('-').unwrap_or(text);
            let (hours, minute, second, microsecond) = clock(magnitude, precision).filter(|clock| clock.0 < 838)?;
            Value::Time(Time::new(text.starts_with('-'), hours, minute, second, microsecond))
        }
        _ => return None,
    })
}

fn digits<T: std::str::FromStr>(text: &str, count: usize) -> Option<T> {
    (text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().ok())?
}

fn date(text: &str) -> Option<Date> {
    let mut parts = text.splitn(3, '-');
    let date =
        Date { year: digits(parts.next()?, 4)?, month: digits(parts.next()?, 2)?, day: digits(parts.next()?, 2)? };
    (date.is_zero() || date.year > 0 && date.unix_days().is_some()).then_some(date)
}

fn date_time(text: &str, precision: u8) -> Option<DateTime> {
    let (day, time) = text.split_once(' ').unwrap_or((text, "00:00:00"));
    let (hour, minute, second, microsecond) = clock(time, precision).filter(|clock| clock.0 < 24)?;
    let time = DateTime { date: date(day)?, hour: hour as u8, minute, second, microsecond };
    (time.is_zero() || !time.date.is_zero()).then_some(time)
}

/// Hours, minutes, seconds and microseconds.
fn clock(text: &str, precision: u8) -> Option<(u16, u8, u8, u32)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mut parts = whole.splitn(3, ':');
    let hours = parts.next().and_then(|hours| digits(hours, 2).or(digits(hours, 3)))?;
    let (minute, second) = (digits(parts.next()?, 2)?, digits(parts.next()?, 2)?);
    let is_exact = fraction.trim_end_matches('0').len() <= precision.into();
    (is_exact && minute < 60 && second < 60).then_some((hours, minute, second, digits(&format!("{fraction:0<6}"), 6)?))
}
