//! How much a column of text or bytes can hold.

use rowtide_model::{Column, ColumnType};

use crate::collation::widest_character;

/// What comes before `text` or `blob`, and how many bytes that type holds.
const LARGE_TYPES: [(&str, u64); 4] = [("tiny", 0xFF), ("", 0xFFFF), ("medium", 0xFF_FFFF), ("long", 0xFFFF_FFFF)];

/// A longer VARCHAR is an error, or becomes a TEXT.
const LONGEST_VARYING: u64 = 65_532;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Size {
    /// CHAR and BINARY, in characters.
    Fixed(u64),
    /// VARCHAR and VARBINARY, in characters.
    Varying(u64),
    /// The TEXT and BLOB types, in bytes.
    Large(u64),
}

impl Size {
    pub(crate) fn of(column: &Column) -> Option<Self> {
        let mut parts = column.definition.split(['(', ')', ' ']);
        match parts.next()? {
            "char" | "binary" => parts.next()?.parse().ok().map(Self::Fixed),
            "varchar" | "varbinary" => parts.next()?.parse().ok().map(Self::Varying),
            name => Self::of_large_type(name),
        }
    }

    pub(crate) fn of_large_type(name: &str) -> Option<Self> {
        let prefix = name.strip_suffix("text").or(name.strip_suffix("blob"))?;
        LARGE_TYPES.iter().find(|large| large.0 == prefix).map(|large| Self::Large(large.1))
    }

    /// The type as the catalog prints it. A large one is the smallest that is large enough.
    pub(crate) fn definition(self, ty: &ColumnType) -> Option<String> {
        let (small, large) = if matches!(ty, ColumnType::Text { .. }) { ("char", "text") } else { ("binary", "blob") };
        match self {
            Self::Fixed(length) => Some(format!("{small}({length})")),
            Self::Varying(length) => (self.bytes(ty) <= LONGEST_VARYING).then(|| format!("var{small}({length})")),
            Self::Large(bytes) => Some(format!(
                "{}{large}",
                LARGE_TYPES.iter().find(|large| large.1 >= bytes).map_or("long", |large| large.0)
            )),
        }
    }

    /// The most characters that a value has.
    pub(crate) fn characters(self) -> u64 {
        let (Self::Fixed(length) | Self::Varying(length) | Self::Large(length)) = self;
        length
    }

    /// The most bytes that a value has.
    pub(crate) fn bytes(self, ty: &ColumnType) -> u64 {
        match self {
            Self::Large(bytes) => bytes,
            _ => self.characters().saturating_mul(character_width(ty)),
        }
    }
}

/// The most bytes that one character of such a column takes.
pub(crate) fn character_width(ty: &ColumnType) -> u64 {
    if let ColumnType::Text { charset, .. } = ty { widest_character(*charset) } else { 1 }
}
