//! Rows as serde structs.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::{ColumnType, DateTime, Row, TableName, Value};

/// Why a row does not fit a type.
#[derive(Clone, Debug, thiserror::Error)]
#[error("a row of {table} does not fit `{target}`: {cause}")]
pub struct RowError {
    table: TableName,
    target: &'static str,
    cause: Mismatch,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", column.as_ref().map(|name| format!("column {name:?}: ")).unwrap_or_default())]
struct Mismatch {
    column: Option<String>,
    message: String,
}

impl de::Error for Mismatch {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self { column: None, message: message.to_string() }
    }
}

impl<'a> Row<'a> {
    /// Reads the row into a struct or a map by its column names, or into a tuple by their order.
    ///
    /// | Column | Field |
    /// |---|---|
    /// | NULL, a zero date | `Option` |
    /// | integers, YEAR, BIT | any integer type that holds the value; `bool` |
    /// | FLOAT, DOUBLE | `f32`, `f64` |
    /// | DECIMAL | `String` or a decimal type, exactly; `f64`; an integer type, if its scale is 0 |
    /// | text | `String`, `&str` |
    /// | ENUM, SET | the same; an enum; a `Vec` of either for a SET |
    /// | binary and spatial types, VECTOR | `Vec<u8>`, `&[u8]` |
    /// | JSON | any type that reads the document; `String` for its text |
    /// | DATE, DATETIME, TIMESTAMP | `String` in ISO 8601, or a type of chrono or jiff that reads it |
    /// | TIME | the same, as `-01:02:03.000000`; `i64` for microseconds |
    pub fn deserialize<T: Deserialize<'a>>(self) -> Result<T, RowError> {
        let failed = |cause| RowError { table: self.table().name.clone(), target: std::any::type_name::<T>(), cause };
        let fields = self.table().columns.iter().zip(self.values());
        let fields = fields.map(|(column, value)| Field { name: &column.name, ty: &column.ty, value });
        T::deserialize(Fields(fields)).map_err(failed)
    }
}

struct Fields<I>(I);

impl<'a, I: Iterator<Item = Field<'a>>> Deserializer<'a> for Fields<I> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let name = de::value::BorrowedStrDeserializer::new;
        MapDeserializer::new(self.0.map(|field| (name(field.name), field))).deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _length: usize, visitor: V) -> Result<V::Value, Mismatch> {
        SeqDeserializer::new(self.0).deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &'static str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct seq
        tuple_struct map struct enum identifier ignored_any
    }
}

#[derive(Clone, Copy)]
struct Field<'a> {
    name: &'a str,
    ty: &'a ColumnType,
    value: Value<'a>,
}

impl Field<'_> {
    fn named<T>(self, outcome: Result<T, Mismatch>) -> Result<T, Mismatch> {
        outcome.map_err(|mismatch| Mismatch { column: Some(self.name.to_owned()), ..mismatch })
    }
}

impl<'a> IntoDeserializer<'a, Mismatch> for Field<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn iso(time: DateTime, zone: &str) -> String {
    time.to_string().replacen(' ', "T", 1) + zone
}

fn from_json<'a, T>(
    json: &'a str,
    read: impl FnOnce(&mut serde_json::Deserializer<serde_json::de::StrRead<'a>>) -> serde_json::Result<T>,
) -> Result<T, Mismatch> {
    let mut document = serde_json::Deserializer::from_str(json);
    read(&mut document).and_then(|value| document.end().map(|()| value)).map_err(de::Error::custom)
}

/// The digits of a DECIMAL are a JSON number too.
macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            match self.value {
                Value::Decimal(digits) => self.named(from_json(digits, |number| number.$method(visitor))),
                Value::Time(time) => self.named(visitor.visit_i64(time.micros)),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'a> Deserializer<'a> for Field<'a> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.named(match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Int(number) => visitor.visit_i64(number),
            Value::UInt(number) | Value::Bit(number) => visitor.visit_u64(number),
            Value::Float(number) => visitor.visit_f32(number),
            Value::Double(number) => visitor.visit_f64(number),
            Value::Decimal(text) | Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::Json(json) => from_json(json, |document| document.deserialize_any(visitor)),
            // As a list, since a type such as `serde_json::Value` takes no bytes.
            Value::Bytes(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            Value::Date(date) => visitor.visit_string(date.to_string()),
            Value::DateTime(time) => visitor.visit_string(iso(time, "")),
            Value::Timestamp(time) => visitor.visit_string(iso(time, "Z")),
            Value::Time(time) => visitor.visit_string(time.to_string()),
        })
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Null => visitor.visit_none(),
            Value::Date(date) if date.is_zero() => visitor.visit_none(),
            Value::DateTime(time) | Value::Timestamp(time) if time.is_zero() => visitor.visit_none(),
            _ => self.named(visitor.visit_some(self)),
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Int(number) => self.named(visitor.visit_bool(number != 0)),
            Value::UInt(number) | Value::Bit(number) => self.named(visitor.visit_bool(number != 0)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Json(json) => self.named(visitor.visit_borrowed_str(json)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Bytes(bytes) => self.named(visitor.visit_borrowed_bytes(bytes)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match (self.value, self.ty) {
            (Value::Text(labels), ColumnType::Set { .. }) => {
                let labels = labels.split_terminator(',').map(|label| Field { value: Value::Text(label), ..self });
                self.named(SeqDeserializer::new(labels).deserialize_any(visitor))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _length: usize, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Text(label) => self.named(visitor.visit_enum(label.into_deserializer())),
            Value::Json(json) => {
                self.named(from_json(json, |document| document.deserialize_enum(name, variants, visitor)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &'static str, visitor: V) -> Result<V::Value, Mismatch> {
        self.named(visitor.visit_newtype_struct(self))
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_unit()
    }

    numbers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 deserialize_f32
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 deserialize_f64
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        char unit unit_struct tuple_struct map struct identifier
    }
}
