//! Reads numbers and strings from the front of a slice, with every length checked.

use crate::DecodeError;

const CUT_OFF: DecodeError = DecodeError::Damaged("a length in the event or row");

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..length).ok_or(CUT_OFF)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (array, rest) = self.0.split_first_chunk().ok_or(CUT_OFF)?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline]
    pub(crate) fn byte(&mut self) -> Result<u8, DecodeError> {
        self.array().map(u8::from_le_bytes)
    }

    /// A little-endian number of at most eight bytes.
    #[inline]
    pub(crate) fn number(&mut self, length: usize) -> Result<u64, DecodeError> {
        self.take(length).map(little_endian)
    }

    /// Bytes after their length, which takes `width` bytes.
    #[inline]
    pub(crate) fn prefixed(&mut self, width: usize) -> Result<&'a [u8], DecodeError> {
        let length = self.number(width)?;
        self.take(length as usize)
    }

    /// The protocol's length-encoded number.
    #[inline]
    pub(crate) fn packed_number(&mut self) -> Result<u64, DecodeError> {
        match self.byte()? {
            252 => self.number(2),
            253 => self.number(3),
            254 => self.number(8),
            small => Ok(small.into()),
        }
    }

    /// Bytes after their length-encoded length.
    #[inline]
    pub(crate) fn packed_bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.packed_number()?;
        self.take(length as usize)
    }

    /// Bytes up to a zero byte, which is passed too.
    pub(crate) fn until_nul(&mut self) -> Result<&'a [u8], DecodeError> {
        let bytes = self.take(self.0.iter().position(|&byte| byte == 0).ok_or(CUT_OFF)?)?;
        self.byte()?;
        Ok(bytes)
    }
}

#[inline]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

#[inline]
pub(crate) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// A value of `N` bytes, of which the last were left out for being zero.
#[inline]
pub(crate) fn with_zeros<const N: usize>(bytes: &[u8]) -> Result<[u8; N], DecodeError> {
    let mut whole = [0; N];
    whole.get_mut(..bytes.len()).ok_or(CUT_OFF)?.copy_from_slice(bytes);
    Ok(whole)
}

/// Whether bit `index` of a bitmap is set.
#[inline]
pub(crate) fn bit(bitmap: &[u8], index: usize) -> bool {
    bitmap[index / 8] >> (index % 8) & 1 == 1
}
