//! MySQL's dates and times, which include some that no calendar has.

use std::fmt;

const MICROS_PER_SECOND: i64 = 1_000_000;
const SECONDS_PER_DAY: i64 = 86_400;

/// A date as MySQL stores it. It may be zero, or impossible like 2031-02-31.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date {
    /// 0 to 9999.
    pub year: u16,
    /// 0 to 12.
    pub month: u8,
    /// 0 to 31.
    pub day: u8,
}

impl Date {
    /// Whether this is 0000-00-00.
    pub fn is_zero(self) -> bool {
        self == Self::default()
    }

    /// Days since 1970-01-01 in the proleptic Gregorian calendar, or `None` if the calendar lacks this date.
    #[inline]
    pub fn unix_days(self) -> Option<i32> {
        let date = jiff::civil::Date::new(self.year as i16, self.month as i8, self.day as i8).ok()?;
        Some((date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs() / SECONDS_PER_DAY) as i32)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

/// A date with a time of day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DateTime {
    /// The date.
    pub date: Date,
    /// 0 to 23.
    pub hour: u8,
    /// 0 to 59.
    pub minute: u8,
    /// 0 to 59.
    pub second: u8,
    /// 0 to 999,999.
    pub microsecond: u32,
}

impl DateTime {
    /// The UTC time at `seconds` after 1970-01-01 00:00:00.
    #[inline]
    pub fn from_unix(seconds: u32, microsecond: u32) -> Self {
        let instant = jiff::Timestamp::from_second(seconds.into()).expect("every u32 is within jiff's range");
        let utc = jiff::tz::Offset::UTC.to_datetime(instant);
        let date = Date { year: utc.year() as u16, month: utc.month() as u8, day: utc.day() as u8 };
        Self { date, hour: utc.hour() as u8, minute: utc.minute() as u8, second: utc.second() as u8, microsecond }
    }

    /// Whether this is 0000-00-00 00:00:00.
    pub fn is_zero(self) -> bool {
        self == Self::default()
    }

    /// Microseconds since 1970-01-01 00:00:00, or `None` if the calendar lacks this date.
    #[inline]
    pub fn unix_micros(self) -> Option<i64> {
        let midnight = i64::from(self.date.unix_days()?) * SECONDS_PER_DAY * MICROS_PER_SECOND;
        Some(midnight + Time::new(false, self.hour.into(), self.minute, self.second, self.microsecond).micros)
    }
}

/// Writes `2031-04-05 06:07:08.900000`, always with six digits of a second.
impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:02}:{:02}:{:02}.{:06}", self.date, self.hour, self.minute, self.second, self.microsecond)
    }
}

/// A TIME: a signed span of up to 839 hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    /// The span in microseconds.
    pub micros: i64,
}

impl Time {
    /// The span with these parts.
    #[inline]
    pub fn new(negative: bool, hours: u16, minutes: u8, seconds: u8, microseconds: u32) -> Self {
        let seconds = (i64::from(hours) * 60 + i64::from(minutes)) * 60 + i64::from(seconds);
        let micros = seconds * MICROS_PER_SECOND + i64::from(microseconds);
        Self { micros: if negative { -micros } else { micros } }
    }
}

/// Writes `-01:02:03.000000`, always with six digits of a second.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.micros < 0 { "-" } else { "" };
        let (seconds, micros) = ((self.micros / MICROS_PER_SECOND).abs(), (self.micros % MICROS_PER_SECOND).abs());
        write!(f, "{sign}{:02}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    }
}
