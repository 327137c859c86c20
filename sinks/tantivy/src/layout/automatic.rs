//! The mapping that nobody has to write.
//!
//! A tantivy schema cannot gain a field, so all columns share two, and each term starts with its column's label.

use std::borrow::Cow;

use rowtide_core::{ColumnType, Row, Value};
use serde::{Deserialize, Serialize};
use tantivy::TantivyDocument;
use tantivy::schema::{BytesOptions, Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};

use super::{identity, ordered, stored};

pub const TOKENIZER: &str = "rowtide_labelled";

/// The words of text and JSON columns.
pub const WORDS: Field = Field::from_field_id(0);
/// Numbers, dates and times, as terms that sort like them.
pub const VALUES: Field = Field::from_field_id(1);
/// The key's columns, as a JSON object.
pub const KEY: Field = Field::from_field_id(2);
/// The row, as a JSON object.
pub const ROW: Field = Field::from_field_id(3);
/// A term for each foreign key with an action, by which that finds the row.
pub const REFERENCES: Field = Field::from_field_id(4);

/// How a column is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Text,
    Json,
    Number,
    Date,
    Time,
    Bytes,
}

impl Kind {
    pub fn of(ty: &ColumnType) -> Self {
        use ColumnType::*;
        match ty {
            Text { .. } | Enum { .. } | Set { .. } | Uuid | Inet4 | Inet6 => Self::Text,
            Json => Self::Json,
            Integer { .. } | Decimal { .. } | Float | Double | Bit { .. } | Year => Self::Number,
            Date | DateTime { .. } | Timestamp { .. } => Self::Date,
            Time { .. } => Self::Time,
            Binary { .. } | Geometry { .. } | Vector => Self::Bytes,
        }
    }

    pub fn has_words(self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }
}

pub fn schema() -> Schema {
    let words = TextFieldIndexing::default()
        .set_tokenizer(TOKENIZER)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let mut schema = Schema::builder();
    let fields = [
        schema.add_text_field("words", TextOptions::default().set_indexing_options(words)),
        schema.add_bytes_field("values", BytesOptions::default().set_indexed()),
        schema.add_bytes_field("key", STORED),
        schema.add_bytes_field("row", STORED),
        schema.add_bytes_field("references", BytesOptions::default().set_indexed()),
    ];
    assert_eq!(fields, [WORDS, VALUES, KEY, ROW, REFERENCES]);
    schema.build()
}

/// What a column's terms start with. MySQL allows no NUL in a name.
pub fn label(column: &str) -> String {
    format!("{column}\0")
}

pub fn document(row: Row<'_>) -> TantivyDocument {
    let table = row.table();
    let (mut text, mut bytes) = (String::with_capacity(256), Vec::with_capacity(1024));
    stored::write(row, 0..table.columns.len(), &mut bytes);
    let mut document = TantivyDocument::with_capacity(2 * bytes.len() + 128);
    document.add_bytes(ROW, &bytes);
    bytes.clear();
    stored::write(row, table.key.iter().copied(), &mut bytes);
    document.add_bytes(KEY, &bytes);
    identity::references(row).for_each(|reference| document.add_bytes(REFERENCES, &reference));

    for (column, value) in table.columns.iter().zip(row.values()) {
        text.clear();
        text.extend([&column.name, "\0"]);
        match value {
            Value::Text(words) => text.push_str(words),
            Value::Json(json) => text.push_str(&json_words(json)),
            _ => {
                bytes.clear();
                bytes.extend_from_slice(text.as_bytes());
                if ordered::write(value, &mut bytes) {
                    document.add_bytes(VALUES, &bytes);
                }
                continue;
            }
        }
        document.add_text(WORDS, &text);
    }
    document
}

/// JSON with a space for each escape, which would stick to the next word. MySQL escapes no letters.
pub fn json_words(json: &str) -> Cow<'_, str> {
    let (mut words, mut rest) = (String::new(), json);
    while let Some((plain, escape)) = rest.split_once('\\') {
        words.extend([plain, " "]);
        rest = escape.get(if escape.starts_with('u') { 5 } else { 1 }..).unwrap_or(escape);
    }
    if words.is_empty() { json.into() } else { (words + rest).into() }
}
