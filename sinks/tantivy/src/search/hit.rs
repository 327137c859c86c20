//! A row that a search found.

use rowtide_core::TableName;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use tantivy::schema::Value as _;
use tantivy::{DocAddress, TantivyDocument};

use super::reader::View;
use super::snippet::{Phrase, Snippet};
use crate::error::Result;
use crate::layout::automatic::{KEY, ROW};
use crate::layout::identity;

/// A row that a search found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// Its table, which serializes as `database.table`.
    #[serde(serialize_with = "dotted")]
    pub table: TableName,
    /// The columns of its key; none if the table has no key.
    pub key: Map<String, Value>,
    /// How well it matches, by BM25. Higher is better.
    pub score: f32,
    /// Every column. Integers, floats and BIT are numbers. The rest are strings: decimals with all their digits,
    /// dates, times and JSON as MySQL prints them, TIMESTAMP in UTC, and bytes in base64.
    pub row: Map<String, Value>,
    /// One for each column in which the query's words were found.
    pub snippets: Vec<Snippet>,
}

impl Hit {
    pub(super) fn read(view: &View, address: DocAddress, score: f32, phrases: &[Phrase]) -> Result<Self> {
        const INCOMPLETE: &str = "a document lacks one of its fields";
        let document: TantivyDocument = view.searcher.doc(address)?;
        let object = |field| -> Result<Map<_, _>> {
            Ok(serde_json::from_slice(document.get_first(field).and_then(|json| json.as_bytes()).ok_or(INCOMPLETE)?)?)
        };
        let table = document.get_first(view.table_field).and_then(|term| identity::table_name(term.as_str()?));
        let (table, mut row) = (table.ok_or(INCOMPLETE)?, object(ROW)?);
        let columns = || view.catalog.columns(&table).into_iter().flatten();
        // A column that was added as NULL is not in older documents.
        for (column, _) in columns() {
            row.entry(column).or_insert(Value::Null);
        }
        let snippet = |(column, kind): &(String, _)| Snippet::find(column, *kind, row.get(column)?.as_str()?, phrases);
        let snippets = columns().filter_map(snippet).collect();
        Ok(Self { table, key: object(KEY)?, score, row, snippets })
    }
}

fn dotted<S: Serializer>(name: &TableName, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{}.{}", name.database, name.table))
}
