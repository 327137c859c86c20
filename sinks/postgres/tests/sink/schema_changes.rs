//! Schema changes that are followed without a re-copy.

use rowtide_core::ColumnSource::{Added, Kept};
use rowtide_core::Value::{Bit, Bytes, Date, Decimal, Double, Float, Int, Json, Null, Text, Timestamp, UInt};
use rowtide_core::{ColumnType as Type, DateTime, Op, Time, Value};

use crate::harness::*;

const UNSIGNED_BIGINT: Type = Type::Integer { bytes: 8, unsigned: true };
const FILE: &str = "SELECT pg_relation_filenode('shop.t')";

#[test]
fn an_added_column_has_its_value_in_old_rows_without_a_rewrite_or_a_default() {
    let noon = DateTime { date: date(0, 2, 3), hour: 12, ..DateTime::default() };
    let cases = [
        (INT, Int(-6)),
        (INT, Null),
        (UNSIGNED_BIGINT, UInt(u64::MAX)),
        (Type::Decimal { precision: 6, scale: 4 }, Decimal("-0.0050")),
        (Type::Float, Float(0.1)),
        (Type::Double, Double(-0.0)),
        (Type::Double, Double(0.1 + 0.2)),
        (Type::Bit { bits: 5 }, Bit(3)),
        (text(), Text("it's \\'); DROP TABLE shop.t; -- 上海")),
        (text(), Text("a\0")),
        (Type::Binary { fixed_length: None }, Bytes(b"\0\\'\xff")),
        (Type::Json, Json(r#"{"a": [1.0, "'"]}"#)),
        (Type::Date, Date(date(2031, 2, 31))),
        (Type::Date, Date(date(0, 0, 0))),
        (Type::Timestamp { precision: 0 }, Timestamp(noon)),
        (Type::Time { precision: 6 }, Value::Time(Time { micros: -3_020_399_000_001 })),
    ];
    let (mut db, mut sink) = set_up();
    let before = table(&[("id", INT)], &[]);
    for (ty, value) in cases {
        let after = table(&[("new", ty), ("id", INT)], &[]);
        sink.commit(events().copy(&before, [[Int(1)], [Int(1)]]));
        let file = db.rows(FILE);
        sink.commit(events().alter(&before, &after, &[Added(value), Kept(0)]).insert(&after, &[value, Int(1)]));
        assert_eq!(db.rows("SELECT count(*) FROM shop.t t GROUP BY t::text"), ["3"], "{value}");
        assert_eq!(db.rows(FILE), file);
        assert_eq!(db.rows("SELECT count(*) FROM pg_attrdef WHERE adrelid = 'shop.t'::regclass"), ["0"]);
        assert!(db.originals().iter().all(|record| record.ends_with("|3")), "{value}");
        sink.commit(events().each(Op::Delete, &after, [[value, Int(1)]; 3]));
        assert_eq!((db.t(), db.originals()), (vec![], vec![]), "{value}");
    }
}

#[test]
fn names_may_be_swapped_chained_and_taken_over_in_one_change() {
    let (mut db, mut sink) = set_up();
    let columns = |names: &[&'static str]| names.iter().map(|&name| (name, text())).collect::<Vec<_>>();
    let before = table(&columns(&["id", "a", "b", "c", "d", "e"]), &[0]);
    let after = table(&columns(&["xmin", "b", "a", "d", "e", "c", "id"]), &[0]);
    let row = ["1", "A\0", "B", "C", "D", "E\0"].map(Text);
    sink.commit(events().copy(&before, [row]));
    db.run("CREATE VIEW report AS SELECT id, a, d FROM shop.t; CREATE INDEX mine ON shop.t (c)");
    let sources = [Kept(0), Kept(1), Kept(2), Kept(3), Kept(4), Added(Text("new")), Added(Text("\0"))];
    sink.commit(events().alter(&before, &after, &sources));
    assert_eq!(db.rows("SELECT a, b, c, d, e, id FROM shop.t"), ["B|A␀|new|C|D|␀"]);
    assert_eq!(db.rows("SELECT * FROM report"), ["1|A␀|D"]);
    assert_eq!(db.indexes(), ["t (_xmin_eafb2f50be97cbeb)", "t (d)"]);
    let key = r#"{"_xmin_eafb2f50be97cbeb": "1"}"#;
    assert_eq!(db.originals(), [format!(r"{key}|b|A\000|1"), format!(r"{key}|id|\000|1")]);
    sink.restart();
    sink.commit(events().delete(&after, &[Text("1"); 7]));
    assert_eq!((db.t(), db.originals()), (vec![], vec![]));
}

#[test]
fn a_widened_key_keeps_its_rows_and_records_also_for_an_older_snapshot() {
    let decimal = |precision, scale| Type::Decimal { precision, scale };
    let cases = [
        (INT, Int(7), BIGINT, Int(7), "7", true),
        (BIGINT, Int(7), UNSIGNED_BIGINT, UInt(7), "7", true),
        (decimal(4, 1), Decimal("7.5"), decimal(9, 1), Decimal("7.5"), "7.5", false),
        (decimal(4, 1), Decimal("7.5"), decimal(9, 3), Decimal("7.500"), "7.500", true),
        (Type::Bit { bits: 2 }, Bit(1), Type::Bit { bits: 4 }, Bit(1), "0001", true),
    ];
    for (narrow, old, wide, new, shown, rewrites) in cases {
        let (mut db, mut sink) = set_up();
        let [before, after] = [narrow, wide].map(|ty| table(&[("id", ty), ("v", text())], &[0]));
        sink.commit(events().copy(&before, [[old, Text("\0")]]));
        db.run("ALTER TABLE shop.t ADD note text, ADD size int GENERATED ALWAYS AS (length(v)) STORED");
        db.run("UPDATE shop.t SET note = 'mine'");
        let (file, mut reader) = (db.rows(FILE), connect(&db.url));
        reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").unwrap();
        sink.commit(events().alter(&before, &after, &[Kept(0), Kept(1)]));
        assert_eq!(rows(&mut reader, "SELECT * FROM shop.t"), [format!("{shown}|␀|mine|1")]);
        assert_eq!(db.rows(FILE) != file, rewrites);
        assert_eq!(db.rows("SELECT row_key ->> 'id' FROM rowtide.stand_ins"), [shown]);
        sink.commit(events().delete(&after, &[new, Text("\0")]));
        assert_eq!((db.t(), db.originals()), (vec![], vec![]));
    }
}

#[test]
fn a_change_that_postgres_does_not_see_waits_for_no_reader() {
    let (mut db, mut sink) = set_up();
    let (before, after) = (pairs(), table(&[("v", Type::Enum { labels: vec![] }), ("id", INT)], &[1]));
    sink.commit(events().copy(&before, [pair(1, "a")]));
    let mut reader = connect(&db.url);
    reader.batch_execute("BEGIN; SELECT FROM shop.t").unwrap();
    sink.write(events().alter(&before, &after, &[Kept(1), Kept(0)]).insert(&after, &[Text("b"), Int(2)])).unwrap();
    sink.commit(events());
    assert_eq!(db.t(), ["1|a", "2|b"]);
}

#[test]
fn without_a_key_a_delete_still_needs_no_scan() {
    let before = table(&[("id", INT), ("n", INT)], &[]);
    let cases = [
        (table(&[("n", INT), ("id", INT)], &[]), vec![Kept(1), Kept(0)]),
        (table(&[("n", INT), ("id", INT)], &[]), vec![Kept(0), Kept(1)]),
        (table(&[("id", BIGINT), ("n", INT)], &[]), vec![Kept(0), Kept(1)]),
        (table(&[("id", INT)], &[]), vec![Kept(0)]),
        (table(&[("id", INT), ("n", INT), ("new", INT)], &[]), vec![Kept(0), Kept(1), Added(Int(5))]),
    ];
    let (mut db, mut sink) = set_up();
    for (after, sources) in cases {
        sink.commit(events().event(rowtide_core::Event::Dropped(&before.name, &Default::default())));
        sink.commit(events().copy(&before, (0..1000).map(|n| [Int(n), Int(n)])).alter(&before, &after, &sources));
        let read = db.rows_read(&mut sink);
        sink.commit(events().delete(&after, &vec![Int(5); sources.len()]));
        assert_eq!(db.rows_read(&mut sink) - read, 1);
        assert_eq!(db.indexes().len(), 1);
    }
}

#[test]
fn an_object_in_the_way_is_named_and_the_change_succeeds_without_it() {
    let dropped = (table(&[("id", INT)], &[0]), vec![Kept(0)]);
    let widened = (table(&[("id", BIGINT), ("v", text())], &[0]), vec![Kept(0), Kept(1)]);
    let cases = [
        (&dropped, "VIEW shop.mine", "AS SELECT v FROM shop.t", "1"),
        (&dropped, "INDEX mine", "ON shop.t (lower(v))", "1"),
        (&widened, "VIEW shop.mine", "AS SELECT id FROM shop.t", "1|a"),
        (&widened, "TABLE shop.mine", "(id int REFERENCES shop.t)", "1|a"),
    ];
    for ((after, sources), object, definition, row) in cases {
        let (mut db, mut sink) = set_up();
        sink.commit(events().copy(&pairs(), [pair(1, "a")]));
        db.run(&format!("SET search_path = shop; CREATE {object} {definition}"));
        let change = || events().alter(&pairs(), after, sources);
        assert_fatal(sink.try_commit(change()), &["shop.t", "mine", "drop that object"]);
        assert_eq!(db.t(), ["1|a"]);
        db.run(&format!("DROP {object}"));
        sink.restart();
        sink.commit(change());
        assert_eq!(db.t(), [row]);
    }
}

#[test]
fn a_deferred_constraint_does_not_hold_up_a_change() {
    let (mut db, mut sink) = set_up();
    let (before, after) = (pairs(), table(&[("id", BIGINT), ("w", text())], &[0]));
    sink.commit(events().copy(&before, [pair(1, "a")]));
    db.run("CREATE TABLE known (v text PRIMARY KEY); INSERT INTO known VALUES ('a'), ('b')");
    db.run("ALTER TABLE shop.t ADD FOREIGN KEY (v) REFERENCES known INITIALLY DEFERRED");
    sink.commit(events().insert(&before, &pair(2, "b")).alter(&before, &after, &[Kept(0), Kept(1)]));
    assert_eq!(db.t(), ["1|a", "2|b"]);
}
