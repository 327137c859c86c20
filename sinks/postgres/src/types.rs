//! Which Postgres type holds each MySQL type.

use std::fmt;

use rowtide_core::ColumnType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PgType {
    Smallint,
    Integer,
    Bigint,
    Numeric { precision: u8, scale: u8 },
    Real,
    Double,
    Bit(u8),
    Text,
    Bytea,
    Jsonb,
    Date,
    Timestamp,
    Timestamptz,
    Interval,
}

/// A built-in type's entry in `pg_type`, which is the same on every server.
pub struct Builtin {
    pub name: &'static str,
    pub oid: u32,
    pub array_oid: u32,
}

impl PgType {
    pub fn of(source: &ColumnType) -> Self {
        match *source {
            ColumnType::Integer { bytes, unsigned } => match bytes + u8::from(unsigned) {
                ..=2 => Self::Smallint,
                3..=4 => Self::Integer,
                5..=8 => Self::Bigint,
                _ => Self::Numeric { precision: 20, scale: 0 },
            },
            ColumnType::Year => Self::Smallint,
            ColumnType::Decimal { precision, scale } => Self::Numeric { precision, scale },
            ColumnType::Float => Self::Real,
            ColumnType::Double => Self::Double,
            ColumnType::Bit { bits } => Self::Bit(bits),
            ColumnType::Text { .. } | ColumnType::Enum { .. } | ColumnType::Set { .. } => Self::Text,
            ColumnType::Binary { .. } | ColumnType::Geometry { .. } | ColumnType::Vector => Self::Bytea,
            ColumnType::Uuid | ColumnType::Inet4 | ColumnType::Inet6 => Self::Text,
            ColumnType::Json => Self::Jsonb,
            ColumnType::Date => Self::Date,
            ColumnType::DateTime { .. } => Self::Timestamp,
            ColumnType::Timestamp { .. } => Self::Timestamptz,
            ColumnType::Time { .. } => Self::Interval,
        }
    }

    pub fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::Timestamptz)
    }

    /// Whether Postgres changes a column of this type to `wider` without rewriting the table.
    pub fn widens_in_place(self, wider: Self) -> bool {
        match (self, wider) {
            (Self::Numeric { precision, scale }, Self::Numeric { precision: digits, scale: kept }) => {
                precision <= digits && scale == kept
            }
            _ => self == wider,
        }
    }

    /// SQL for `value`, which has this type, as a value of `other`.
    pub fn cast(self, value: &str, other: Self) -> String {
        match self {
            // A direct cast would add the new bits on the right.
            Self::Bit(_) if self != other => format!("({value})::int8::{other}"),
            _ => format!("({value})::{other}"),
        }
    }

    pub fn builtin(self) -> Builtin {
        let (name, oid, array_oid) = match self {
            Self::Smallint => ("int2", 21, 1005),
            Self::Integer => ("int4", 23, 1007),
            Self::Bigint => ("int8", 20, 1016),
            Self::Numeric { .. } => ("numeric", 1700, 1231),
            Self::Real => ("float4", 700, 1021),
            Self::Double => ("float8", 701, 1022),
            Self::Bit(_) => ("bit", 1560, 1561),
            Self::Text => ("text", 25, 1009),
            Self::Bytea => ("bytea", 17, 1001),
            Self::Jsonb => ("jsonb", 3802, 3807),
            Self::Date => ("date", 1082, 1182),
            Self::Timestamp => ("timestamp", 1114, 1115),
            Self::Timestamptz => ("timestamptz", 1184, 1185),
            Self::Interval => ("interval", 1186, 1187),
        };
        Builtin { name, oid, array_oid }
    }
}

/// Writes the type of a column, for SQL.
impl fmt::Display for PgType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.builtin().name)?;
        match self {
            Self::Numeric { precision, scale } => write!(f, "({precision},{scale})"),
            Self::Bit(bits) => write!(f, "({bits})"),
            _ => Ok(()),
        }
    }
}
