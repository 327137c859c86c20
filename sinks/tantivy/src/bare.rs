//! The sink's documents and settings without the sink, for the benchmark's comparison. Not a stable interface.

use std::path::Path;

use rowtide_core::Change;
use tantivy::directory::MmapDirectory;
use tantivy::{Index, IndexWriter, TantivyDocument, Term};

use crate::Mapping;
use crate::folder::settings;
use crate::layout::identity;

/// A writer of an index with the sink's schema, threads, memory and merge policy.
pub fn writer(folder: &Path) -> tantivy::Result<IndexWriter> {
    let mapping = Mapping::automatic();
    let index = Index::builder().schema(mapping.schema).tokenizers(mapping.tokenizers).settings(settings());
    crate::write::index_writer(&index.open_or_create(MmapDirectory::open(folder)?)?)
}

/// A function that gives the term to delete and the documents to add, for a change to a table with a key.
pub fn edits() -> impl Fn(Change<'_>) -> (Option<Term>, Vec<TantivyDocument>) + Send {
    let mapping = Mapping::automatic();
    move |change| {
        let id = identity::of_key(change.row());
        let deleted = change.before.map(|_| Term::from_field_bytes(mapping.id, &id));
        (deleted, change.after.map(|row| mapping.documents(row, &id)).unwrap_or_default())
    }
}
