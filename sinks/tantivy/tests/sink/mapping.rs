//! An application's own schema.

use rowtide_core::{Event, Follows, Op, Sink, Value};
use rowtide_tantivy::tantivy::collector::Count;
use rowtide_tantivy::tantivy::doc;
use rowtide_tantivy::tantivy::query::QueryParser;
use rowtide_tantivy::tantivy::schema::{IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use rowtide_tantivy::{Mapping, SearchError, TantivySink};

use crate::harness::{Rig, open, pair, pairs};

/// A document for each line of `v`.
fn lines(version: &str, field: &str) -> Mapping {
    let indexing = TextFieldIndexing::default().set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let mut schema = Schema::builder();
    let options = TextOptions::default().set_indexing_options(indexing.set_tokenizer(Mapping::TOKENIZER));
    let line = schema.add_text_field(field, options);
    Mapping::new(version, schema.build(), move |row| match row.get("v") {
        Some(Value::Text(text)) => text.lines().map(|text| doc!(line => text)).collect(),
        _ => Vec::new(),
    })
}

fn rig() -> Rig {
    Rig::with(|folder| TantivySink::with_mapping(folder.path(), lines("1", "line")))
}

fn count(rig: &Rig, query: &str) -> usize {
    let searcher = rig.reader.searcher().unwrap();
    searcher.search(&QueryParser::for_index(searcher.index(), vec![]).parse_query(query).unwrap(), &Count).unwrap()
}

#[test]
fn documents_go_with_their_row_and_a_re_copy_is_one_switch() {
    for key in [&[0][..], &[]] {
        let (mut rig, table) = (rig(), pairs("t", key));
        rig.change(&table, Op::Read, &pair(1, "one\ntwo\nthree"));
        rig.flush();
        rig.change(&table, Op::Update, &[pair(1, "one\ntwo\nthree"), pair(1, "Zürich\n在上海住")].concat());
        rig.start_copy(&table);
        rig.change(&table, Op::Read, &pair(2, "new"));
        rig.flush();
        rig.reopen();
        assert_eq!(["*", "line:zurich", "line:上海", "line:new"].map(|query| count(&rig, query)), [2, 1, 1, 0]);
        rig.event(Event::CopyEnd(&table));
        rig.flush();
        assert_eq!(["*", "line:new"].map(|query| count(&rig, query)), [1, 1]);
        assert!(matches!(rig.reader.search("new", 1), Err(SearchError::OwnSchema)));
    }
}

#[test]
fn only_the_automatic_mapping_follows_schema_changes_and_actions() {
    assert_eq!(TantivySink::new("index").follows(), Follows::BOTH);
    assert_eq!(TantivySink::with_mapping("index", lines("1", "line")).follows(), Follows::NOTHING);
}

#[test]
fn another_mapping_is_refused() {
    let mut rig = rig();
    rig.close();
    let folder = rig.folder.path();
    let others = [lines("2", "line"), lines("1", "text")].map(|mapping| TantivySink::with_mapping(folder, mapping));
    for mut sink in others.into_iter().chain([TantivySink::new(folder)]) {
        assert!(open(&mut sink).unwrap_err().to_string().contains("another mapping"));
    }
    open(&mut rig.sink).unwrap();
}
