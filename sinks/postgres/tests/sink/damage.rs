//! A schema `rowtide` that is damaged, foreign or newer.

use rowtide_core::Checkpoint;

use crate::harness::*;

/// Every table of the schema with its columns and rows.
fn contents(db: &mut Database) -> Vec<String> {
    db.rows("SELECT schema_to_xml_and_xmlschema('rowtide', true, false, '')")
}

#[test]
fn an_unfit_schema_is_refused_and_left_as_it_is() {
    let foreign = "DROP SCHEMA rowtide CASCADE; CREATE SCHEMA rowtide; CREATE TABLE rowtide";
    let unfit = "damaged, or not Rowtide's";
    let cases = [
        ("UPDATE rowtide.format SET version = 2; DROP TABLE rowtide.blobs".to_owned(), "format 2, which"),
        ("UPDATE rowtide.format SET version = 0".to_owned(), unfit),
        ("DELETE FROM rowtide.format".to_owned(), unfit),
        ("INSERT INTO rowtide.format VALUES (1)".to_owned(), unfit),
        ("DROP TABLE rowtide.format".to_owned(), unfit),
        ("DROP TABLE rowtide.checkpoints".to_owned(), unfit),
        ("DROP TABLE rowtide.stand_ins".to_owned(), unfit),
        ("ALTER TABLE rowtide.tables DROP recopying".to_owned(), unfit),
        (format!("{foreign}.accounts AS SELECT 1 AS id"), unfit),
        (format!("{foreign}.format AS SELECT 'A4' AS paper"), unfit),
        (format!("{foreign}.format AS SELECT 'A4' AS version"), unfit),
        ("UPDATE rowtide.checkpoints SET head = left(head, 20)".to_owned(), "checkpoint is damaged"),
        (r#"UPDATE rowtide.checkpoints SET head = '{"format":99}'"#.to_owned(), "upgrade Rowtide"),
        ("UPDATE rowtide.blobs SET content = 'other'".to_owned(), "checkpoint is damaged"),
    ];
    let mut db = Database::new();
    for (damage, words) in cases {
        let mut sink = db.sink();
        sink.flush(&Checkpoint::for_test(1, &["blob"])).unwrap();
        db.run(&damage);
        let before = contents(&mut db);
        assert_fatal(sink.open(), &["rowtide", words]);
        assert_eq!(contents(&mut db), before);
        db.run("DROP SCHEMA rowtide CASCADE");
    }
}

#[test]
fn deleting_the_checkpoint_also_mends_a_damaged_blob() {
    let (mut db, mut sink) = set_up();
    let checkpoint = Checkpoint::for_test(1, &["blob"]);
    sink.flush(&checkpoint).unwrap();
    db.run("UPDATE rowtide.blobs SET content = 'other'; DELETE FROM rowtide.checkpoints");
    assert_eq!(sink.restart(), None);
    sink.flush(&checkpoint).unwrap();
    assert_eq!(sink.restart(), Some(checkpoint));
}

#[test]
fn a_checkpoint_that_is_deleted_under_an_open_sink_is_not_overwritten() {
    let (mut db, mut sink) = set_up();
    sink.commit(events().copy(&pairs(), [pair(1, "a")]));
    db.run("DELETE FROM rowtide.checkpoints");
    assert_retryable(sink.try_commit(events().insert(&pairs(), &pair(2, "b"))), "restored or deleted");
    assert_eq!(sink.restart(), None);
    assert_eq!(db.t(), ["1|a"]);
}

#[test]
fn a_table_that_a_crash_would_empty_is_refused() {
    let (mut db, mut sink) = set_up();
    sink.commit(events().copy(&pairs(), [pair(1, "a")]));
    db.run("ALTER TABLE shop.t SET UNLOGGED");
    assert_fatal(sink.open(), &["shop.t", "UNLOGGED"]);
    db.run("ALTER TABLE shop.t SET LOGGED");
    sink.open().unwrap();
}
