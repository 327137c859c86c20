//! MySQL's character sets, converted as the server converts them.
//!
//! ```
//! use rowtide_charset::Charset;
//!
//! let gbk = Charset::from_name("gbk").unwrap();
//! let mut text = String::new();
//! gbk.decode(b"\xB3\xB1\xCB\xAE", &mut text);
//! assert_eq!(text, "潮水");
//! ```
//!
//! # Where the mappings come from
//!
//! MySQL's character sets are not the web's, so the server's own `CONVERT` is the authority for every character.
//! The Unicode encodings are computed. Each other set gets a lookup table on first use, filled from the closest
//! encoding of `encoding_rs` and then corrected from `src/exceptions.txt`, which lists every character on which the
//! two disagree, and every one that the server does not convert back to the same bytes.
//!
//! That file is derived from a server, by storing every possible character in a column and converting it to utf8mb4
//! and back. The tests check that it is current, and this rewrites it:
//!
//! ```sh
//! ROWTIDE_REWRITE_EXCEPTIONS=1 cargo test -p rowtide-charset exceptions
//! ```

mod catalog;
mod collations;
mod exceptions;
mod layout;
mod table;
mod utf8;
mod wide;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::catalog::{CATALOG, Encoding};
use crate::table::Table;

/// What the server gives for bytes that stand for no Unicode character.
const UNMAPPED: char = '?';

/// One of MySQL's text character sets. It is serialized as its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charset(u8);

impl Charset {
    /// Full UTF-8, the default since MySQL 8.0.
    pub const UTF8MB4: Charset = Charset(0);

    /// Finds a text character set of MySQL 5.7 to 9.x, ignoring case; `utf8` is utf8mb3.
    ///
    /// Returns `None` for `binary` and for unknown names.
    pub fn from_name(name: &str) -> Option<Charset> {
        let name = if name.eq_ignore_ascii_case("utf8") { "utf8mb3" } else { name };
        (0..CATALOG.len() as u8).map(Charset).find(|charset| charset.name().eq_ignore_ascii_case(name))
    }

    /// The character set of the MySQL or MariaDB collation with this id; `None` for `binary` and for unknown ids.
    pub fn of_collation(id: u16) -> Option<Charset> {
        collations::charset_name(id).and_then(Charset::from_name)
    }

    /// A name that MySQL 5.7 to 9.x all accept in `CONVERT(… USING name)`.
    pub fn name(self) -> &'static str {
        CATALOG[self.index()].0
    }

    /// Appends the text that the server's `CONVERT(… USING utf8mb4)` gives for these stored bytes.
    ///
    /// A character without a Unicode mapping becomes `?`, as on the server, and so do malformed bytes. A surrogate
    /// stored as a character of its own becomes U+FFFD, since a Rust string cannot hold it.
    ///
    /// On newer servers `CONVERT` ends the text at a surrogate in ucs2, and reads high bytes in ascii as UTF-8. There
    /// this follows a plain `SELECT`, which is the same on every version: the text goes on, and a high byte is `?`.
    #[inline]
    pub fn decode(self, bytes: &[u8], out: &mut String) {
        match self.encoding() {
            Encoding::Utf8(form) => form.decode(bytes, out),
            Encoding::Wide(form) => form.decode(bytes, out),
            Encoding::Legacy(layout) => Table::of(self, layout).decode(bytes, out),
        }
    }

    /// True if converting the decoded text back on the server gives these same bytes.
    ///
    /// Two different values that both round-trip never decode to the same text, which is what a key needs. Even
    /// ASCII can fail: in sjis the server turns a backslash, `5C`, back into `815F`.
    pub fn round_trips(self, bytes: &[u8]) -> bool {
        match self.encoding() {
            Encoding::Utf8(form) => form.as_str(bytes).is_some(),
            Encoding::Wide(form) => form.round_trips(bytes),
            Encoding::Legacy(layout) => Table::of(self, layout).round_trips(bytes),
        }
    }

    /// The number of bytes in the character at the start of `bytes`, so that a SQL lexer does not take a GBK or SJIS
    /// trail byte for a quote or a backslash.
    ///
    /// It is at least 1, and never more than a non-empty `bytes` holds. In the sets that a client can write SQL in,
    /// a byte that starts no well-formed character counts as 1.
    #[inline]
    pub fn char_len(self, bytes: &[u8]) -> usize {
        if bytes.is_empty() {
            return 1;
        }
        match self.encoding() {
            Encoding::Utf8(form) => form.first_char(bytes).0,
            Encoding::Wide(form) => form.first_char(bytes).0,
            Encoding::Legacy(layout) => layout.first_char(bytes).0,
        }
    }

    #[inline]
    fn encoding(self) -> Encoding {
        CATALOG[self.index()].1
    }

    #[inline]
    fn index(self) -> usize {
        usize::from(self.0)
    }
}

impl fmt::Debug for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Charset {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Charset::from_name(&name)
            .ok_or_else(|| de::Error::invalid_value(de::Unexpected::Str(&name), &"a MySQL text character set"))
    }
}
