//! Packed dates and times.

use rowtide_model::{Date, DateTime, Time};

use crate::cursor::{big_endian, little_endian};

/// The bytes that the fraction of a second takes.
pub(crate) fn fraction_size(precision: u8) -> usize {
    usize::from(precision).div_ceil(2)
}

/// Each byte of a fraction holds two decimal digits.
#[inline]
fn micros(fraction: u64, size: usize) -> u32 {
    fraction as u32 * [0, 10_000, 100, 1][size]
}

#[inline]
pub(crate) fn date(bytes: &[u8]) -> Date {
    let bits = little_endian(bytes);
    Date { year: (bits >> 9) as u16, month: (bits >> 5 & 15) as u8, day: (bits & 31) as u8 }
}

#[inline]
pub(crate) fn date_time(bytes: &[u8]) -> DateTime {
    let (whole, fraction) = bytes.split_at(5);
    date_time_from_bits(big_endian(whole) & !(1 << 39), micros(big_endian(fraction), fraction.len()))
}

#[inline]
pub(crate) fn date_time_from_bits(bits: u64, microsecond: u32) -> DateTime {
    let months = bits >> 22;
    let date = Date { year: (months / 13) as u16, month: (months % 13) as u8, day: (bits >> 17 & 31) as u8 };
    DateTime {
        date,
        hour: (bits >> 12 & 31) as u8,
        minute: (bits >> 6 & 63) as u8,
        second: (bits & 63) as u8,
        microsecond,
    }
}

#[inline]
pub(crate) fn timestamp(bytes: &[u8]) -> DateTime {
    let (whole, fraction) = bytes.split_at(4);
    timestamp_from_unix(big_endian(whole) as u32, micros(big_endian(fraction), fraction.len()))
}

#[inline]
pub(crate) fn timestamp_from_unix(seconds: u32, microsecond: u32) -> DateTime {
    // TIMESTAMP starts a second after the epoch; the epoch itself stands for the zero date.
    if seconds == 0 { DateTime::default() } else { DateTime::from_unix(seconds, microsecond) }
}

/// Whether this is the last TIMESTAMP(6): in 2038, or from MariaDB 11.5 on in 2106.
pub(crate) fn is_end_of_time(bytes: &[u8]) -> bool {
    matches!(bytes, [0x7F | 0xFF, 0xFF, 0xFF, 0xFF, 0x0F, 0x42, 0x3F])
}

/// A TIME, fraction included, is one number above a bias, so a negative one borrows across the point.
pub(crate) fn time(bytes: &[u8]) -> Time {
    let signed = big_endian(bytes) as i64 - (1 << (8 * bytes.len() - 1));
    let (magnitude, size) = (signed.unsigned_abs(), bytes.len() - 3);
    time_from_bits(signed < 0, magnitude >> (8 * size), micros(magnitude & ((1 << (8 * size)) - 1), size))
}

pub(crate) fn time_from_bits(negative: bool, bits: u64, micros: u32) -> Time {
    Time::new(negative, (bits >> 12 & 1023) as u16, (bits >> 6 & 63) as u8, (bits & 63) as u8, micros)
}

/// A DATETIME of a table made before MySQL 5.6: the decimal number YYYYMMDDhhmmss.
pub(crate) fn old_date_time(bytes: &[u8]) -> DateTime {
    let number = little_endian(bytes);
    let pair = |from_right: u32| (number / 100u64.pow(from_right) % 100) as u8;
    let date = Date { year: (number / 100u64.pow(5)) as u16, month: pair(4), day: pair(3) };
    DateTime { date, hour: pair(2), minute: pair(1), second: pair(0), microsecond: 0 }
}

/// A TIME of a table made before MySQL 5.6: the signed decimal number hhmmss.
pub(crate) fn old_time(bytes: &[u8]) -> Time {
    let signed = (little_endian(bytes) << 8) as i32 >> 8;
    let number = signed.unsigned_abs();
    Time::new(signed < 0, (number / 10_000) as u16, (number / 100 % 100) as u8, (number % 100) as u8, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    // No current server can create these columns.
    #[test]
    fn reads_the_formats_from_before_5_6() {
        assert_eq!(old_date_time(&20310405060708u64.to_le_bytes()).to_string(), "2031-04-05 06:07:08.000000");
        assert_eq!(old_time(&(-8385958i32).to_le_bytes()[..3]).to_string(), "-838:59:58.000000");
    }
}
