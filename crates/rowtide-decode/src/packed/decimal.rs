//! Packed DECIMAL: big-endian groups of nine digits, with the first bit flipped, and every bit if negative.

use crate::DecodeError;
use crate::cursor::{Cursor, big_endian};

const GROUP_DIGITS: usize = 9;
const GROUP_BYTES: [usize; GROUP_DIGITS + 1] = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];
/// A decimal inside JSON may have more digits than a column's 65.
const MOST_DIGITS: u8 = 81;
const DAMAGED: DecodeError = DecodeError::Damaged("a DECIMAL");

/// Room for a sign, a leading zero, the digits and a point.
pub(crate) type Digits = [u8; MOST_DIGITS as usize + 3];

/// The bytes that a value takes.
pub(crate) fn size(precision: u8, scale: u8) -> Result<usize, DecodeError> {
    if precision == 0 || precision > MOST_DIGITS || scale > precision {
        return Err(DAMAGED);
    }
    let side = |digits: usize| digits / GROUP_DIGITS * 4 + GROUP_BYTES[digits % GROUP_DIGITS];
    Ok(side((precision - scale).into()) + side(scale.into()))
}

/// The value as MySQL prints it. `precision` and `scale` must have passed [`size`].
#[inline]
pub(crate) fn print<'a>(bytes: &[u8], precision: u8, scale: u8, text: &'a mut Digits) -> Result<&'a str, DecodeError> {
    let negative = bytes.first().ok_or(DAMAGED)? & 0x80 == 0;
    let mut groups = Cursor(bytes);
    let mut sign_bit = 0x80;
    let mut write_group = |digits: &mut [u8]| {
        let group = groups.take(GROUP_BYTES[digits.len()])?;
        let unused = 64 - 8 * group.len();
        let flips = if negative { u64::MAX >> unused } else { 0 } ^ std::mem::take(&mut sign_bit) << (56 - unused);
        let mut number = (big_endian(group) ^ flips) as u32;
        for digit in digits.iter_mut().rev() {
            *digit = b'0' + (number % 10) as u8;
            number /= 10;
        }
        if number == 0 { Ok(()) } else { Err(DAMAGED) }
    };

    let point = 2 + usize::from(precision - scale);
    let end = if scale == 0 { point } else { point + 1 + usize::from(scale) };
    text[1] = b'0';
    text[2..point].rchunks_mut(GROUP_DIGITS).rev().try_for_each(&mut write_group)?;
    text[point] = b'.';
    text[point + 1..][..scale.into()].chunks_mut(GROUP_DIGITS).try_for_each(&mut write_group)?;

    let mut start = (1..point).find(|&index| text[index] != b'0').unwrap_or(point - 1);
    if negative {
        start -= 1;
        text[start] = b'-';
    }
    str::from_utf8(&text[start..end]).map_err(|_| DAMAGED)
}
