//! The limits of size and nesting. Each is above what a server writes.

use crate::DecodeError;

/// A server takes no value over 1 GiB. Converting text can triple it, and a batch holds values under 4 GiB.
pub(crate) const VALUE: Limit = Limit { what: "the bytes of a value", most: 5 << 28 };
/// Room for both images of the largest value, though a server sends no event over 1 GiB unless it is compressed.
pub(crate) const INFLATED: Limit = Limit { what: "the inflated bytes of an event", most: 2 * VALUE.most };
/// A server allows 4,096.
pub(crate) const COLUMNS: Limit = Limit { what: "the columns of a table", most: 8192 };
/// MySQL allows 100.
pub(crate) const JSON_DEPTH: Limit = Limit { what: "the levels of a JSON value", most: 200 };
/// All that a batch holds.
pub(crate) const JSON_TEXT: Limit = Limit { what: "the bytes of a JSON value's text", most: u32::MAX as usize };

pub(crate) struct Limit {
    what: &'static str,
    pub(crate) most: usize,
}

impl Limit {
    #[inline]
    pub(crate) fn check(&self, count: usize) -> Result<(), DecodeError> {
        if count <= self.most { Ok(()) } else { Err(DecodeError::PastLimit { what: self.what, most: self.most }) }
    }
}
