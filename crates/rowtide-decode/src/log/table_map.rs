//! A table map: the name of a table, and how each of its columns is stored in the row events that follow.

use rowtide_model::{ColumnType, TableName};

use crate::cursor::Cursor;
use crate::packed::{decimal, time};
use crate::{DecodeError, limits, type_code as code};

/// What a table map event says.
#[derive(Debug)]
pub struct TableMap {
    /// The table.
    pub name: TableName,
    /// An error here concerns only those who read this table's rows.
    pub(super) columns: Result<Vec<Storage>, DecodeError>,
    /// The optional fields that say more of the columns.
    pub(super) metadata: Vec<u8>,
}

/// How a column is stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Storage {
    pub(super) type_code: u8,
    metadata: [u8; 2],
    size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Size {
    Fixed(u8),
    /// The value comes after its length, which takes this many bytes.
    Prefixed(u8),
}

impl TableMap {
    /// Parses the body of a [`LogEvent::TableMap`](super::LogEvent::TableMap).
    pub fn parse(body: &[u8]) -> Result<Self, DecodeError> {
        let mut data = Cursor(body);
        let _flags = data.take(2)?;
        let mut name = || {
            let (name, _nul) = (data.prefixed(1)?, data.byte()?);
            Ok(String::from_utf8_lossy(name).into_owned())
        };
        let name = TableName { database: name()?, table: name()? };
        let (types, mut metadata) = (data.packed_bytes()?, Cursor(data.packed_bytes()?));
        let _nullable = data.take(types.len().div_ceil(8))?;
        let columns = (limits::COLUMNS.check(types.len()))
            .and_then(|()| types.iter().map(|&type_code| Storage::parse(type_code, &mut metadata)).collect());
        Ok(Self { name, columns, metadata: data.0.to_vec() })
    }
}

impl Storage {
    fn parse(mut type_code: u8, data: &mut Cursor<'_>) -> Result<Self, DecodeError> {
        use Size::{Fixed, Prefixed};
        let metadata = match type_code {
            code::VARCHAR | code::COMPRESSED_VARCHAR | code::BIT | code::DECIMAL | code::STRING => data.array()?,
            code::FLOAT | code::DOUBLE | code::TIMESTAMP2..=code::TYPED_ARRAY => [data.byte()?, 0],
            code::VECTOR | code::JSON | code::BLOB | code::COMPRESSED_BLOB | code::GEOMETRY => [data.byte()?, 0],
            _ => [0, 0],
        };
        let with_fraction = |whole: u8| Fixed(whole + time::fraction_size(metadata[0]) as u8);
        let size = match (type_code, metadata) {
            (code::TINY | code::YEAR, _) => Fixed(1),
            (code::SHORT, _) => Fixed(2),
            (code::INT24 | code::DATE | code::TIME, _) => Fixed(3),
            (code::LONG | code::FLOAT | code::TIMESTAMP, _) => Fixed(4),
            (code::LONGLONG | code::DOUBLE | code::DATETIME, _) => Fixed(8),
            (code::TIME2, [..=6, _]) => with_fraction(3),
            (code::TIMESTAMP2, [..=6, _]) => with_fraction(4),
            (code::DATETIME2, [..=6, _]) => with_fraction(5),
            (code::DECIMAL, [precision, scale]) => Fixed(decimal::size(precision, scale)? as u8),
            (code::BIT, [bits @ ..=7, bytes @ ..=8]) => Fixed(bytes + u8::from(bits > 0)),
            (code::STRING, [real_type @ (code::ENUM | code::SET), bytes @ 1..=8]) => {
                type_code = real_type;
                Fixed(bytes)
            }
            // Two bits of a CHAR's type code are cleared to hold the high bits of its longest length.
            (code::STRING, [code::STRING, _]) | (code::VARCHAR | code::COMPRESSED_VARCHAR, [_, 0]) => Prefixed(1),
            (code::STRING | code::VARCHAR | code::COMPRESSED_VARCHAR, _) => Prefixed(2),
            (code::VECTOR | code::JSON | code::BLOB | code::COMPRESSED_BLOB | code::GEOMETRY, [bytes @ 1..=4, _]) => {
                Prefixed(bytes)
            }
            // The hidden column of a multi-valued index: a JSON array, with the metadata of its elements.
            (code::TYPED_ARRAY, [element, _]) => {
                data.take(match element {
                    code::VARCHAR => 3,
                    code::DECIMAL => 2,
                    code::TIMESTAMP2..=code::TIME2 => 1,
                    _ => 0,
                })?;
                Prefixed(4)
            }
            _ => return Err(DecodeError::UnknownType(type_code)),
        };
        Ok(Self { type_code, metadata, size })
    }

    /// Takes one value's bytes.
    #[inline]
    pub(super) fn take<'a>(self, data: &mut Cursor<'a>) -> Result<&'a [u8], DecodeError> {
        match self.size {
            Size::Fixed(size) => data.take(size.into()),
            Size::Prefixed(width) => data.prefixed(width.into()),
        }
    }

    /// Whether a column of type `ty` is stored this way.
    pub(super) fn fits(self, ty: &ColumnType) -> bool {
        use ColumnType as T;
        match (self.type_code, ty) {
            (code::TINY | code::SHORT | code::INT24 | code::LONG | code::LONGLONG, T::Integer { bytes, .. }) => {
                self.size == Size::Fixed(*bytes)
            }
            (code::DECIMAL, T::Decimal { precision, scale }) => self.metadata == [*precision, *scale],
            (code::BIT, T::Bit { bits }) => self.metadata == [bits % 8, bits / 8],
            (code::DATETIME | code::DATETIME2, T::DateTime { precision })
            | (code::TIMESTAMP | code::TIMESTAMP2, T::Timestamp { precision })
            | (code::TIME | code::TIME2, T::Time { precision }) => self.metadata[0] == *precision,
            (code::STRING, T::Binary { fixed_length }) => *fixed_length == Some(self.metadata[1]),
            (code::STRING, T::Uuid | T::Inet6) => self.metadata == [code::STRING, 16],
            (code::STRING, T::Inet4) => self.metadata == [code::STRING, 4],
            (code::COMPRESSED_VARCHAR | code::COMPRESSED_BLOB, T::Text { .. } | T::Binary { fixed_length: None })
            | (code::FLOAT, T::Float)
            | (code::DOUBLE, T::Double)
            | (code::YEAR, T::Year)
            | (code::DATE, T::Date)
            | (code::STRING | code::VARCHAR | code::BLOB, T::Text { .. })
            | (code::VARCHAR | code::BLOB, T::Binary { fixed_length: None })
            | (code::ENUM, T::Enum { .. })
            | (code::SET, T::Set { .. })
            | (code::JSON, T::Json)
            | (code::GEOMETRY, T::Geometry { .. })
            | (code::VECTOR, T::Vector) => true,
            _ => false,
        }
    }
}
