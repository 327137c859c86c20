//! A schema, and the documents that a row has in it.

use std::fmt;
use std::sync::Arc;

use rowtide_core::{Follows, Row};
use tantivy::TantivyDocument;
use tantivy::schema::{BytesOptions, Field, STORED, STRING, Schema};
use tantivy::tokenizer::TokenizerManager;

use super::{automatic, identity, words};

type ToDocuments = dyn Fn(Row<'_>) -> Vec<TantivyDocument> + Send + Sync;

/// An application's own schema, with a function from a row to its documents.
///
/// ```
/// use rowtide_core::Value;
/// use rowtide_tantivy::tantivy::doc;
/// use rowtide_tantivy::tantivy::schema::{STORED, Schema, TEXT};
/// use rowtide_tantivy::{Mapping, TantivySink};
///
/// let mut schema = Schema::builder();
/// let title = schema.add_text_field("title", TEXT | STORED);
/// let mapping = Mapping::new("v1", schema.build(), move |row| match row.get("title") {
///     Some(Value::Text(text)) => vec![doc!(title => text)],
///     _ => vec![],
/// });
/// let sink = TantivySink::with_mapping("index", mapping);
/// ```
#[derive(Clone)]
pub struct Mapping {
    /// `None` for the automatic mapping.
    pub(crate) version: Option<String>,
    pub(crate) schema: Schema,
    pub(crate) tokenizers: TokenizerManager,
    pub(crate) id: Field,
    pub(crate) table: Field,
    to_documents: Arc<ToDocuments>,
}

impl Mapping {
    /// The name of a tokenizer for an application's schema. It ignores case and accents, keeps long words, and finds
    /// Chinese, Japanese and Korean words inside a sentence.
    pub const TOKENIZER: &str = "rowtide";
    pub(crate) const TABLE_FIELD: &str = "_rowtide_table";

    /// A row may have any number of documents, which are replaced and removed with it. They must depend on the row
    /// alone.
    ///
    /// Change `version` whenever `to_documents` changes. The sink refuses an index that was built with another
    /// version or schema, so old and new documents never mix.
    ///
    /// # Panics
    /// If the schema has a field `_rowtide_id` or `_rowtide_table`. The sink adds these after the others.
    pub fn new(
        version: impl Into<String>,
        schema: Schema,
        to_documents: impl Fn(Row<'_>) -> Vec<TantivyDocument> + Send + Sync + 'static,
    ) -> Self {
        Self::build(Some(version.into()), &schema, Arc::new(to_documents))
    }

    /// Registers a tokenizer that the schema names, for the sink and its readers.
    pub fn tokenizer(self, name: &str, tokenizer: impl Into<tantivy::tokenizer::TextAnalyzer>) -> Self {
        self.tokenizers.register(name, tokenizer.into());
        self
    }

    pub(crate) fn automatic() -> Self {
        Self::build(None, &automatic::schema(), Arc::new(|row| vec![automatic::document(row)]))
    }

    fn build(version: Option<String>, fields: &Schema, to_documents: Arc<ToDocuments>) -> Self {
        let mut schema = Schema::builder();
        for (_, field) in fields.fields() {
            schema.add_field(field.clone());
        }
        let id = schema.add_bytes_field("_rowtide_id", BytesOptions::default().set_indexed());
        let table = schema.add_text_field(Self::TABLE_FIELD, STRING | STORED);
        let tokenizers = TokenizerManager::default();
        tokenizers.register(Self::TOKENIZER, words::Splitter { labelled: false });
        tokenizers.register(automatic::TOKENIZER, words::Splitter { labelled: true });
        Self { version, schema: schema.build(), tokenizers, id, table, to_documents }
    }

    /// Following takes the rows, which only the automatic mapping stores.
    pub(crate) fn follows(&self) -> Follows {
        if self.version.is_none() { Follows::BOTH } else { Follows::NOTHING }
    }

    /// The row's documents, marked with its identity and its table.
    pub(crate) fn documents(&self, row: Row<'_>, id: &[u8]) -> Vec<TantivyDocument> {
        let mut documents = (self.to_documents)(row);
        for document in &mut documents {
            document.add_bytes(self.id, id);
            document.add_text(self.table, identity::of_table(&row.table().name));
        }
        documents
    }
}

impl fmt::Debug for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mapping").field("version", &self.version).finish_non_exhaustive()
    }
}
