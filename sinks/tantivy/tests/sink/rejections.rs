//! Rows that an application's mapping cannot index.

use rowtide_core::{Checkpoint, Op, Value};
use rowtide_tantivy::tantivy::doc;
use rowtide_tantivy::tantivy::schema::{Field, INDEXED, Schema, TextFieldIndexing, TextOptions};
use rowtide_tantivy::tantivy::tokenizer::{RawTokenizer, Tokenizer};
use rowtide_tantivy::{Mapping, TantivySink};

use crate::harness::{Rig, TEXT, pair, pairs, table};

#[derive(Clone, Default)]
struct Touchy(RawTokenizer);

impl Tokenizer for Touchy {
    type TokenStream<'a> = <RawTokenizer as Tokenizer>::TokenStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Self::TokenStream<'a> {
        assert!(text != "tokenizer", "the tokenizer gave up");
        self.0.token_stream(text)
    }
}

/// The column `v` says how it fails.
fn mapping() -> Mapping {
    let (mut schema, indexing) = (Schema::builder(), TextFieldIndexing::default().set_tokenizer("touchy"));
    let text = schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing));
    let number = schema.add_u64_field("number", INDEXED);
    let mapping = Mapping::new("1", schema.build(), move |row| match row.get("v") {
        Some(Value::Text("function")) => panic!("the function gave up"),
        Some(Value::Text("type")) => vec![doc!(number => "seven")],
        Some(Value::Text("field")) => vec![doc!(Field::from_field_id(99) => "v")],
        Some(Value::Text(v)) => vec![doc!(text => v)],
        _ => Vec::new(),
    });
    mapping.tokenizer("touchy", Touchy::default())
}

#[test]
fn a_row_that_fails_or_panics_is_named_and_the_checkpoint_stays_before_it() {
    let (mut rig, table) = (Rig::with(|folder| TantivySink::with_mapping(folder.path(), mapping())), pairs("t", &[0]));
    let before = Checkpoint::for_test(1, &[]);
    rig.change(&table, Op::Create, &pair(-1, "good"));
    rig.flush_at(&before);
    let causes = [
        ("function", "the function gave up"),
        ("tokenizer", "the tokenizer gave up"),
        ("type", "number"),
        ("field", "99"),
    ];
    for (bad, cause) in causes {
        // It is the last row, or more follow than may wait, and then it may also fail each thread.
        for (rows, every) in [(8, i64::MAX), (15_000, i64::MAX), (15_000, 7)] {
            for id in 0..rows {
                rig.change(
                    &table,
                    Op::Create,
                    &pair(id, if id == 7 || id > 7 && id % every == 0 { bad } else { "good" }),
                );
            }
            let error = rig.try_flush_at(&Checkpoint::for_test(2, &[])).unwrap_err().to_string();
            let key = error.split_once("the row (").and_then(|(_, rest)| rest.split_once(") of table db.t: "));
            let key: i64 = key.unwrap_or_else(|| panic!("{error}")).0.parse().unwrap();
            assert!((key == 7 || key > 7 && key % every == 0) && error.contains(cause), "{error}");
            assert_eq!(rig.reopen().as_ref(), Some(&before));
            assert_eq!(rig.reader.searcher().unwrap().num_docs(), 1);
        }
    }
}

#[test]
fn a_row_without_a_key_is_named_by_its_first_values() {
    let mut rig = Rig::with(|folder| TantivySink::with_mapping(folder.path(), mapping()));
    let columns = [("v", TEXT), ("long", TEXT)];
    let long = "é".repeat(10_000);
    rig.change(&table("t", &columns, &[]), Op::Create, &[Value::Text("type"), Value::Text(&long)]);
    let error = rig.try_flush_at(&Checkpoint::for_test(1, &[])).unwrap_err().to_string();
    assert!(error.contains(r#"the row ("type", "éé"#) && error.contains("é…) of table db.t"), "{error}");
    assert!(error.len() < 1000);
}
