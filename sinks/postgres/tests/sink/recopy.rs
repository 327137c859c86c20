//! Re-copies, and tables that the source drops or deselects.

use std::sync::Arc;

use rowtide_core::Value::{Int, Text};
use rowtide_core::{Event, Op, Table};

use crate::harness::*;

const STAGING_TABLES: &str = "SELECT count(*) FROM pg_tables WHERE tablename LIKE 'staging%'";

/// `pairs` as it is, with a wider key, with another key, and with none.
fn variants() -> [Arc<Table>; 4] {
    let columns = |id| [("id", id), ("v", text())];
    [pairs(), table(&columns(BIGINT), &[0]), table(&columns(INT), &[1]), table(&columns(INT), &[])]
}

#[test]
fn readers_see_the_old_rows_until_the_end_across_restarts() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "old")]));
    sink.commit(events().insert(&t, &pair(2, "old")).start(&t).each(Op::Read, &t, [pair(9, "abandoned")]));
    sink.restart();
    sink.commit(events().start(&t).each(Op::Read, &t, [pair(2, "new"), pair(3, "new")]));
    sink.restart();
    sink.commit(events().delete(&t, &pair(3, "new")).each(Op::Read, &t, [pair(4, "new")]));
    assert_eq!(db.t(), ["1|old", "2|old"]);
    sink.restart();
    sink.commit(events().end(&t).insert(&t, &pair(5, "live")));
    assert_eq!(db.t(), ["2|new", "4|new", "5|live"]);
    assert_eq!(db.rows(STAGING_TABLES), ["0"]);
}

#[test]
fn an_older_snapshot_sees_a_whole_table() {
    for (n, new) in variants().iter().enumerate() {
        let (db, mut sink) = set_up();
        sink.commit(events().copy(&pairs(), [pair(1, "a"), pair(2, "b")]));
        sink.commit(events().start(new).each(Op::Read, new, [pair(3, "c")]));
        let mut reader = connect(&db.url);
        reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").unwrap();
        sink.commit(events().each(Op::Read, new, [pair(4, "d")]).end(new));
        let whole = if n == 0 { ["1|a", "2|b"] } else { ["3|c", "4|d"] };
        assert_eq!(rows(&mut reader, "SELECT * FROM shop.t ORDER BY id"), whole);
    }
}

#[test]
fn any_shape_may_follow_any_other() {
    let (mut db, mut sink) = set_up();
    let mut shapes = variants().to_vec();
    shapes.push(table(&[("n", INT), ("w", text())], &[0, 1]));
    shapes.push(table(&[("v", INT), ("id", text())], &[]));
    shapes.push(table(&[("id", INT), ("w", text())], &[]));
    for new in shapes.iter().flat_map(|a| shapes.iter().flat_map(move |b| [a, b])) {
        sink.commit(events().copy(new, [pair(1, "a"), pair(2, "b")]).delete(new, &pair(1, "a")));
        sink.commit(events().insert(new, &pair(2, "b")));
        let (first, second) = (&new.columns[0].name, &new.columns[1].name);
        let copies = if new.key.is_empty() { 2 } else { 1 };
        assert_eq!(db.rows(&format!("SELECT {first}, {second} FROM shop.t")), vec!["2|b"; copies]);
        let catalog = "SELECT count(*), count(*) FILTER (WHERE is_nullable = 'NO'),
                              (SELECT count(*) FROM pg_indexes WHERE schemaname = 'shop')
                       FROM information_schema.columns WHERE table_schema = 'shop'";
        assert_eq!(db.rows(catalog), [format!("2|{}|1", new.key.len())]);
    }
}

#[test]
fn views_grants_and_indexes_survive() {
    let (mut db, mut sink) = set_up();
    sink.commit(
        events().copy(&table(&[("id", INT), ("gone", INT), ("v", text())], &[0]), [[Int(1), Int(1), Text("a")]]),
    );
    db.run(
        "CREATE VIEW report AS SELECT v FROM shop.t; CREATE INDEX mine ON shop.t (v, id);
         GRANT SELECT ON shop.t TO PUBLIC; GRANT UPDATE (id) ON shop.t TO PUBLIC;
         ALTER TABLE shop.t ADD shout text GENERATED ALWAYS AS (upper(v)) STORED",
    );
    for (new, v) in variants().iter().zip(["b", "c", "d", "e"]) {
        sink.commit(events().copy(new, [pair(2, v)]));
        assert_eq!(db.rows("SELECT * FROM report"), [v]);
        assert_eq!(db.t(), [format!("2|{v}|{}", v.to_uppercase())]);
        let survivors = "SELECT to_regclass('shop.mine'), has_table_privilege('public', 'shop.t', 'SELECT'),
                                has_column_privilege('public', 'shop.t', 'id', 'UPDATE')";
        assert_eq!(db.rows(survivors), ["shop.mine|t|t"]);
    }
}

#[test]
fn an_object_that_cannot_survive_stops_the_switch_until_it_is_dropped() {
    let (dropped, retyped) =
        (table(&[("id", INT), ("w", text())], &[0]), table(&[("id", BIGINT), ("v", text())], &[0]));
    let cases = [
        (&dropped, "VIEW shop.mine", "AS SELECT v FROM shop.t"),
        (&retyped, "VIEW shop.mine", "AS SELECT id FROM shop.t"),
        (&dropped, "INDEX mine", "ON shop.t (lower(v))"),
        (&retyped, "TABLE shop.mine", "(id int REFERENCES shop.t)"),
    ];
    for (new, object, definition) in cases {
        let (mut db, mut sink) = set_up();
        sink.commit(events().copy(&pairs(), [pair(1, "old")]).start(new).each(Op::Read, new, [pair(2, "new")]));
        db.run(&format!("SET search_path = shop; CREATE {object} {definition}"));
        assert_fatal(sink.try_commit(events().end(new)), &["shop.t", "mine", "drop that object"]);
        assert_eq!(db.t(), ["1|old"]);
        db.run(&format!("DROP {object}"));
        sink.restart();
        sink.commit(events().end(new));
        assert_eq!(db.t(), ["2|new"]);
    }
}

#[test]
fn a_recopy_does_not_cascade_from_rows_that_stay() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a"), pair(2, "b")]));
    db.run("CREATE TABLE notes (id int REFERENCES shop.t ON DELETE CASCADE); INSERT INTO notes VALUES (1)");
    sink.commit(events().copy(&t, [pair(1, "A"), pair(3, "c")]));
    assert_eq!(db.t(), ["1|A", "3|c"]);
    assert_eq!(db.rows("SELECT * FROM notes"), ["1"]);
}

#[test]
fn a_copy_brings_back_a_table_that_a_user_dropped() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a")]));
    db.run("DROP SCHEMA shop CASCADE");
    assert_fatal(sink.try_commit(events().insert(&t, &pair(2, "b"))), &["shop.t", "rowtide.checkpoints"]);
    sink.restart();
    sink.commit(events().copy(&t, [pair(2, "b")]).start(&t).each(Op::Read, &t, [pair(3, "c")]));
    db.run("DROP TABLE shop.t");
    sink.commit(events().end(&t));
    assert_eq!(db.t(), ["3|c"]);
}

#[test]
fn a_dropped_table_goes_unless_a_view_needs_it() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    let dropped = Event::Dropped(&t.name, &Default::default());
    sink.commit(events().event(dropped).copy(&t, [pair(1, "a")]).start(&t).insert(&t, &pair(2, "b")).event(dropped));
    assert_eq!(db.rows("SELECT to_regclass('shop.t'), (SELECT count(*) FROM rowtide.tables)"), ["NULL|0"]);
    assert_eq!(db.rows(STAGING_TABLES), ["0"]);

    sink.commit(events().copy(&t, [pair(1, "a")]));
    db.run("CREATE VIEW report AS SELECT * FROM shop.t");
    sink.commit(events().insert(&t, &pair(2, "b")).event(dropped));
    assert_eq!(db.rows("SELECT count(*) FROM report"), ["0"]);
    sink.commit(events().copy(&t, [pair(3, "c")]));
    assert_eq!(db.rows("SELECT * FROM report"), ["3|c"]);
}

#[test]
fn a_deselected_table_keeps_its_rows_and_warns_once() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    let deselected = Event::Deselected(&t.name, &Default::default());
    let log = log_of(|| {
        sink.commit(events().copy(&t, [pair(1, "a")]).start(&t).insert(&t, &pair(2, "b")).event(deselected));
        sink.restart();
        sink.commit(events().event(deselected));
    });
    assert!(log.lines().count() == 1 && log.contains("shop.t is no longer captured"), "{log}");
    assert_eq!(db.t(), ["1|a"]);
    assert_eq!(db.rows(STAGING_TABLES), ["0"]);
    sink.commit(events().copy(&t, [pair(3, "c")]));
    assert_eq!(db.t(), ["3|c"]);
}
