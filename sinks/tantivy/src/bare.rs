//! The sink's documents and settings without the sink, for the benchmark's comparison. Not a stable interface.

use std::path::Path;

use rowtide_core::Row;
use tantivy::{Index, IndexWriter, TantivyDocument};

use crate::Mapping;
use crate::folder::settings;
use crate::layout::identity;

/// A writer of a new index with the sink's schema, threads, memory and merge policy.
pub fn writer(folder: &Path) -> tantivy::Result<IndexWriter> {
    let mapping = Mapping::automatic();
    let index = Index::builder().schema(mapping.schema).tokenizers(mapping.tokenizers).settings(settings());
    crate::write::index_writer(&index.create_in_dir(folder)?)
}

/// A function that gives the sink's documents for a row of a table with a key.
pub fn documents() -> impl Fn(Row<'_>) -> Vec<TantivyDocument> + Send {
    let mapping = Mapping::automatic();
    move |row| mapping.documents(row, &identity::of_key(row))
}
