//! Applying changes: replays, tables of every shape, and rows that Postgres rejects.

use rowtide_core::Value::{Double, Int, Json, Null, Text};
use rowtide_core::{Checkpoint, ColumnType, Op};

use crate::harness::*;

#[test]
fn replaying_batches_changes_nothing() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    let snapshot = || events().each(Op::Read, &t, (0..5000).map(|id| pair(id, "cop\0ied")));
    let changes = || {
        let events = events().delete(&t, &pair(1, "")).update(&t, &pair(2, ""), &pair(2, "updated"));
        events.insert(&t, &pair(-1, "new")).insert(&t, &pair(-2, "brief")).delete(&t, &pair(-2, "brief"))
    };
    sink.write(events().start(&t)).unwrap();
    sink.write(snapshot()).unwrap();
    sink.commit(changes().end(&t));
    let state = |db: &mut Database| (db.t(), db.rows("SELECT * FROM rowtide.stand_ins ORDER BY row_key"));
    let first = state(&mut db);
    assert_eq!((first.0.len(), first.1.len()), (5000, 4998));
    assert_eq!(first.0[..4], ["-1|new", "0|cop␀ied", "2|updated", "3|cop␀ied"]);

    sink.commit(changes());
    assert_eq!(state(&mut db), first);
    sink.restart();
    sink.commit(snapshot());
    sink.commit(changes().end(&t));
    assert_eq!(state(&mut db), first);
    sink.write(events().start(&t)).unwrap();
    sink.write(snapshot()).unwrap();
    sink.commit(changes().end(&t));
    assert_eq!(state(&mut db), first);
}

#[test]
fn an_update_of_a_missing_row_inserts_and_a_delete_does_nothing() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a")]).update(&t, &pair(2, ""), &pair(2, "b")).delete(&t, &pair(3, "")));
    assert_eq!(db.t(), ["1|a", "2|b"]);
}

#[test]
fn rows_beyond_the_memory_limit_go_into_the_open_transaction_unseen() {
    let (mut db, mut sink) = set_up();
    let (t, long) = (pairs(), "x".repeat(1000));
    sink.commit(events().copy(&t, [pair(0, "a")]));
    sink.write(events().each(Op::Create, &t, (1..10_000).map(|id| pair(id, &long)))).unwrap();
    assert_eq!(db.rows("SELECT pg_relation_size('shop.t') > 4e6"), ["t"]);
    assert_eq!(db.t(), ["0|a"]);
    sink.restart();
    sink.flush(&Checkpoint::for_test(1, &[])).unwrap();
    assert_eq!(db.t(), ["0|a"]);
}

#[test]
fn without_a_key_a_delete_removes_one_exactly_equal_row() {
    let (mut db, mut sink) = set_up();
    let t = table(&[("a", INT), ("f", ColumnType::Double), ("j", ColumnType::Json)], &[]);
    let row = |f, j| [Null, Double(f), Json(j)];
    let same = row(0.0, "[1]");
    sink.commit(events().copy(&t, [same, row(-0.0, "[1]"), same, row(0.0, "[1.0]"), same, same]));
    sink.commit(events().delete(&t, &row(-0.0, "[1]")).delete(&t, &row(0.0, "[1.0]")).delete(&t, &row(9.0, "[]")));
    assert_eq!(db.t(), ["NULL|0|[1]"; 4]);
    sink.commit(events().delete(&t, &same).update(&t, &same, &row(2.5, "[1]")));
    assert_eq!(db.t(), ["NULL|0|[1]", "NULL|0|[1]", "NULL|2.5|[1]"]);
}

#[test]
fn deletes_read_no_other_rows_though_planned_on_an_empty_table() {
    for key in [&[0][..], &[]] {
        let (mut db, mut sink) = set_up();
        let t = table(&[("id", INT), ("v", text())], key);
        sink.commit(events().start(&t).end(&t));
        db.run("ALTER TABLE shop.t SET (autovacuum_enabled = off); ANALYZE shop.t");
        (0..10).for_each(|id| sink.commit(events().delete(&t, &pair(id, "a"))));
        sink.commit(events().each(Op::Create, &t, (0..20_000).map(|id| pair(id, "a"))));
        (0..50).for_each(|id| sink.commit(events().delete(&t, &pair(id * 400, "a"))));
        // A backend reports its counters at the latest when it ends.
        drop(sink);
        db.wait_until("n_tup_del = 50 FROM pg_stat_user_tables WHERE relname = 't'");
        let read = "SELECT seq_tup_read + idx_tup_read <= 100 FROM pg_stat_user_tables
                    JOIN pg_stat_user_indexes USING (relid, relname) WHERE relname = 't'";
        assert_eq!(db.rows(read), ["t"], "key {key:?}");
    }
}

#[test]
fn a_table_that_is_all_key() {
    let (mut db, mut sink) = set_up();
    let t = table(&[("id", INT), ("v", text())], &[1, 0]);
    sink.commit(events().copy(&t, [pair(1, "a"), pair(1, "b")]));
    sink.commit(events().insert(&t, &pair(1, "a")).delete(&t, &pair(1, "b")).insert(&t, &pair(1, "A")));
    assert_eq!(db.rows("SELECT * FROM shop.t ORDER BY v COLLATE \"C\""), ["1|A", "1|a"]);
}

#[test]
fn a_table_of_a_thousand_columns() {
    let names: Vec<_> = (0..1000).map(|n| format!("column {n}")).collect();
    let columns: Vec<_> = names.iter().map(|name| (name.as_str(), INT)).collect();
    let row = |id, step: i64| (0..1000).map(|n| Int(id + n * step)).collect::<Vec<_>>();
    for key in [&[0][..], &[]] {
        let (mut db, mut sink) = set_up();
        let t = table(&columns, key);
        sink.commit(events().copy(&t, (0..10).map(|id| row(id, 1))));
        sink.commit(events().update(&t, &row(0, 1), &row(0, 2)).each(Op::Delete, &t, (2..10).map(|id| row(id, 1))));
        assert_eq!(db.rows(r#"SELECT "column 0", "column 999" FROM shop.t ORDER BY 1"#), ["0|1998", "1|1000"]);
    }
}

#[test]
fn a_row_of_40_megabytes() {
    let (old, new) = ("v ".repeat(10_000_000), "w ".repeat(20_000_000));
    for key in [&[0][..], &[]] {
        let (mut db, mut sink) = set_up();
        let t = table(&[("id", INT), ("v", text())], key);
        sink.commit(events().copy(&t, [pair(1, &old)]));
        sink.commit(events().update(&t, &pair(1, &old), &pair(1, &new)));
        assert_eq!(db.rows("SELECT v = repeat('w ', 20000000) FROM shop.t"), ["t"]);
    }
}

#[test]
fn values_may_swap_under_a_users_unique_index() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a"), pair(2, "b")]));
    db.run("CREATE UNIQUE INDEX seat ON shop.t (v)");
    let swap = events().update(&t, &pair(1, "a"), &pair(1, "tmp")).update(&t, &pair(2, "b"), &pair(2, "a"));
    sink.commit(swap.update(&t, &pair(1, "tmp"), &pair(1, "b")));
    assert_eq!(db.t(), ["1|b", "2|a"]);
    assert_fatal(sink.try_commit(events().insert(&t, &pair(3, "a"))), &["shop.t", "seat", "(v)=(a)"]);
}

#[test]
fn a_rejected_row_is_named_and_nothing_is_committed() {
    let (mut db, mut sink) = set_up();
    let t = table(&[("id", INT), ("v", text())], &[0, 1]);
    let too_long_for_an_index: String = std::iter::repeat_with(fastrand::alphanumeric).take(5000).collect();
    for ids in [777..778, 0..5000] {
        let rows = ids.map(|id| [Int(id), Text(if id == 777 { &too_long_for_an_index } else { "a" })]);
        sink.write(events().copy(&t, rows)).unwrap();
        let message = assert_fatal(sink.flush(&Checkpoint::for_test(1, &[])), &["shop.t", r#"{"id":777,"#, "index"]);
        assert!(message.len() < 1000, "{message}");
        assert_fatal(sink.flush(&Checkpoint::for_test(1, &[])), &["has failed"]);
        assert_eq!(sink.restart(), None);
        assert_eq!(db.rows("SELECT to_regclass('shop.t')"), ["NULL"]);
    }
}

#[test]
fn a_value_cannot_forge_a_log_line() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().start(&t).end(&t));
    db.run("ALTER TABLE shop.t ADD CONSTRAINT short CHECK (length(v) < 3)");
    let rows = [pair(1, "a"), pair(2, "a\nERROR forged"), pair(3, "a")];
    assert_fatal(sink.try_commit(events().each(Op::Create, &t, rows)), &[r#"{"id":2}"#, "short", r"a\nERROR"]);
}
