//! The types of columns: how each is written, and how it widens.

use fastrand::Rng;

use crate::charsets::Charset;
use crate::{Flavor, pick};

/// The names of the integer types, from the narrowest.
const INTEGERS: [&[&str]; 5] = [
    &["TINYINT", "INT1", "tinyint(1)"],
    &["SMALLINT", "INT2"],
    &["MEDIUMINT", "MIDDLEINT"],
    &["INT", "integer", "int(11)"],
    &["BIGINT", "INT8", "bigint(20)"],
];

/// What comes before TEXT or BLOB, from the smallest.
const LARGE: [&str; 4] = ["TINY", "", "MEDIUM", "LONG"];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Integer {
        rank: usize,
        unsigned: bool,
    },
    Decimal {
        whole: usize,
        scale: usize,
    },
    Float,
    Double,
    Bit(u32),
    Year,
    Date,
    DateTime(usize),
    Timestamp(usize),
    Time(usize),
    Text(Size, Charset),
    Binary(Size),
    /// With so many labels.
    Enum(usize),
    Set(usize),
    Json,
    Geometry(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Size {
    Fixed(usize),
    Varying(usize),
    /// A position in `LARGE`.
    Large(usize),
}

impl Size {
    fn random(rng: &mut Rng) -> Self {
        let sizes = [Self::Fixed(rng.usize(8..30)), Self::Varying(rng.usize(8..90)), Self::Large(rng.usize(..4))];
        pick(rng, &sizes)
    }

    fn widened(self, rng: &mut Rng) -> Self {
        match self {
            Self::Fixed(length) | Self::Varying(length) if length < 100 => Self::Varying(length + rng.usize(..60)),
            Self::Large(rank) => Self::Large(3.min(rank + 1)),
            _ => self,
        }
    }
}

impl Kind {
    pub(crate) fn random(rng: &mut Rng, flavor: Flavor) -> Self {
        match rng.u8(..22) {
            0..3 => Self::Integer { rank: rng.usize(..5), unsigned: rng.bool() },
            3 => Self::Decimal { whole: rng.usize(1..20), scale: rng.usize(..12) },
            4 => Self::Float,
            5 => Self::Double,
            6 => Self::Bit(rng.u32(1..=64)),
            7 => Self::Year,
            8 => Self::Date,
            9 => Self::DateTime(rng.usize(..=6)),
            10 => Self::Timestamp(rng.usize(..=6)),
            11 => Self::Time(rng.usize(..=6)),
            12 => Self::Binary(Size::random(rng)),
            13 => Self::Enum(rng.usize(1..5)),
            14 => Self::Set(rng.usize(1..10)),
            15 => Self::Json,
            16 => Self::Geometry(pick(rng, &["POINT", "GEOMETRY", "LINESTRING", "GEOMETRYCOLLECTION"])),
            _ => Self::Text(Size::random(rng), Charset::random(rng, flavor)),
        }
    }

    /// A type that holds each of its values unchanged, and may be the same.
    pub(crate) fn widened(self, rng: &mut Rng) -> Self {
        match self {
            Self::Integer { rank: 3, unsigned: true } => Self::Integer { rank: 4, unsigned: false },
            Self::Integer { rank: rank @ ..4, unsigned } => {
                Self::Integer { rank: rank + 1, unsigned: unsigned && rng.bool() }
            }
            Self::Decimal { whole, scale } => Self::Decimal { whole: 50.min(whole + rng.usize(..9)), scale },
            Self::Bit(bits) => Self::Bit(rng.u32(bits..=64)),
            Self::DateTime(precision) => Self::DateTime(rng.usize(precision..=6)),
            Self::Time(precision) => Self::Time(rng.usize(precision..=6)),
            Self::Text(size, charset) if charset.converts_safely() && rng.bool() => {
                Self::Text(size.widened(rng), Charset::UTF8MB4)
            }
            Self::Text(size, charset) => Self::Text(size.widened(rng), charset),
            Self::Binary(size) => Self::Binary(size.widened(rng)),
            Self::Enum(labels) => Self::Enum(labels + rng.usize(1..4)),
            Self::Set(labels) => Self::Set(64.min(labels + rng.usize(1..9))),
            _ => self,
        }
    }

    /// What follows its column's name in an index, unless it cannot be in one.
    pub(crate) fn index_part(self, rng: &mut Rng) -> Option<&'static str> {
        match self {
            Self::Json | Self::Geometry(_) => None,
            Self::Text(Size::Large(_), _) | Self::Binary(Size::Large(_)) => Some("(5)"),
            Self::Text(..) | Self::Binary(_) => Some(pick(rng, &["", "(8)", "(3) DESC"])),
            _ => Some(pick(rng, &["", " ASC", " DESC"])),
        }
    }

    pub(crate) fn sql(self, rng: &mut Rng) -> String {
        let labels = |count| (0..count).map(|index| format!("'{}'", label(index))).collect::<Vec<_>>().join(", ");
        match self {
            Self::Integer { rank, unsigned } => {
                let flags = if unsigned { pick(rng, &["UNSIGNED", "ZEROFILL"]) } else { pick(rng, &["", "SIGNED"]) };
                format!("{} {flags}", pick(rng, INTEGERS[rank]))
            }
            Self::Decimal { whole, scale } => {
                format!("{}({},{scale})", pick(rng, &["DECIMAL", "numeric", "DEC"]), whole + scale)
            }
            Self::Float => pick(rng, &["FLOAT", "FLOAT4", "float(24)"]).into(),
            Self::Double => pick(rng, &["DOUBLE", "double precision", "REAL", "FLOAT(53)"]).into(),
            Self::Bit(bits) => format!("BIT({bits})"),
            Self::Year => "YEAR".into(),
            Self::Date => "DATE".into(),
            Self::DateTime(precision) => format!("DATETIME({precision})"),
            Self::Timestamp(precision) => format!("TIMESTAMP({precision})"),
            Self::Time(precision) => format!("TIME({precision})"),
            Self::Text(size, Charset { name, .. }) => {
                let ty = match size {
                    Size::Fixed(length) => format!("{}({length})", pick(rng, &["CHAR", "CHARACTER"])),
                    Size::Varying(length) => format!("{}({length})", pick(rng, &["VARCHAR", "character varying"])),
                    Size::Large(rank) => format!("{}TEXT", LARGE[rank]),
                };
                match rng.u8(..4) {
                    0 => format!("{ty} CHARSET {name} BINARY"),
                    1 => format!("{ty} COLLATE {name}_bin"),
                    _ => format!("{ty} CHARACTER SET {name}"),
                }
            }
            Self::Binary(Size::Fixed(length)) => format!("BINARY({length})"),
            Self::Binary(Size::Varying(length)) => format!("VARBINARY({length})"),
            Self::Binary(Size::Large(rank)) => format!("{}BLOB", LARGE[rank]),
            Self::Enum(count) => format!("ENUM({}) CHARSET utf8mb4", labels(count)),
            Self::Set(count) => format!("SET({}) CHARSET utf8mb4", labels(count)),
            Self::Json => "JSON".into(),
            Self::Geometry(name) => name.into(),
        }
    }
}

/// The label at `index` of an ENUM or a SET, as it stands between quotes.
pub(crate) fn label(index: usize) -> String {
    format!("{}{index}", ["a", "it''s ", "é", "潮"][index % 4])
}
