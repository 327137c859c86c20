//! Rows that Postgres rejects for good.

use rowtide_core::Value::{Int, Json, Text};
use rowtide_core::{ColumnType, Effect, Op};

use crate::harness::*;

/// What refuses the value `bad` in `shop.t.v`, and how it is taken away.
const OBSTACLES: [(&str, &str); 5] = [
    ("ALTER TABLE shop.t ADD CONSTRAINT mine CHECK (v <> 'bad')", "ALTER TABLE shop.t DROP CONSTRAINT mine"),
    ("CREATE INDEX mine ON shop.t ((1 / (v <> 'bad')::int))", "DROP INDEX shop.mine"),
    ("CREATE UNIQUE INDEX mine ON shop.t ((1)) WHERE v IN ('bad', 'v1')", "DROP INDEX shop.mine"),
    (
        "CREATE TABLE mine AS SELECT 'v' || n AS v FROM generate_series(0, 5000) n; ALTER TABLE mine ADD UNIQUE (v);
         ALTER TABLE shop.t ADD FOREIGN KEY (v) REFERENCES mine (v)",
        "INSERT INTO mine VALUES ('bad')",
    ),
    (
        "CREATE FUNCTION mine() RETURNS trigger LANGUAGE plpgsql AS
             $$ BEGIN RAISE '%', repeat('no ', 9999) USING ERRCODE = '45000'; END $$;
         CREATE TRIGGER mine AFTER INSERT OR UPDATE ON shop.t FOR EACH ROW WHEN (new.v = 'bad') EXECUTE FUNCTION mine()",
        "DROP TRIGGER mine ON shop.t",
    ),
];

#[test]
fn a_row_that_a_users_object_rejects_is_named_in_changes_and_in_recopies() {
    let texts: Vec<_> = (0..3000).map(|id| if id == 2345 { "bad".to_owned() } else { format!("v{id}") }).collect();
    let rows = || texts.iter().zip(0..).map(|(v, id)| pair(id, v));
    let (keyless, wider) = (table(&[("id", INT), ("v", text())], &[]), table(&[("id", BIGINT), ("v", text())], &[0]));
    let (mut db, mut sink) = set_up();
    for (obstacle, remedy) in OBSTACLES {
        let ways = [(pairs(), None), (keyless.clone(), None), (pairs(), Some(pairs())), (pairs(), Some(wider.clone()))];
        for (t, recopied) in ways {
            sink.commit(events().copy(&t, [pair(-1, "v0")]));
            db.run(obstacle);
            let changes = || match &recopied {
                Some(new) => events().copy(new, rows()),
                None => events().delete(&t, &pair(-1, "v0")).each(Op::Create, &t, rows()),
            };
            let words = [r#"rejects the row {"id":2345"#, "shop.t", "drop or change"];
            let message = assert_fatal(sink.try_commit(changes()), &words);
            assert!(message.len() < 1000, "{message}");
            assert_eq!(db.t(), ["-1|v0"]);
            db.run(remedy);
            sink.restart();
            sink.commit(changes());
            assert_eq!(db.t().len(), 3000);
            db.run("DROP TABLE IF EXISTS shop.t, mine; DROP FUNCTION IF EXISTS mine");
        }
    }
}

#[test]
fn values_that_swap_do_not_pass_for_the_rejected_row() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a"), pair(2, "b"), pair(3, "c"), pair(4, "d")]));
    db.run("CREATE UNIQUE INDEX seat ON shop.t (v)");
    let update = |all: Events, (id, v)| all.update(&t, &pair(id, ""), &pair(id, v));
    let changes = [(1, "c"), (2, "d"), (3, "a")].into_iter().fold(events(), update);
    assert_fatal(sink.try_commit(changes), &[r#"{"id":2}"#, "seat"]);
}

#[test]
fn a_row_that_may_not_be_deleted_is_named() {
    let (mut db, mut sink) = set_up();
    let (t, rows) = (pairs(), || (0..500).map(|id| pair(id, "a")));
    sink.commit(events().copy(&t, rows()));
    db.run("CREATE TABLE notes (id int REFERENCES shop.t); INSERT INTO notes VALUES (321)");
    for changes in [events().each(Op::Delete, &t, rows()), events().copy(&t, [pair(1, "a")])] {
        assert_fatal(sink.try_commit(changes), &[r#"{"id":321} of table shop.t"#, "notes"]);
        sink.restart();
    }
}

#[test]
fn a_row_past_a_limit_of_postgres_is_named() {
    let (_db, mut sink) = set_up();
    let mut rng = fastrand::Rng::with_seed(5);
    let long: String = std::iter::repeat_with(|| rng.alphanumeric()).take(20_000).collect();
    let t = table(&[("v", text()), ("id", INT)], &[0, 1]);
    for length in [3000, long.len()] {
        let key = format!("a\n{}", &long[..length]);
        let rows = || (0..9).map(|id| [Text(if id == 7 { &key } else { "a" }), Int(id)]);
        // The second copy is a re-copy.
        for earlier in [events(), events().start(&t).end(&t)] {
            assert_fatal(sink.try_commit(earlier.copy(&t, rows())), &[r#"{"v":"a\n"#, r#"…","id":7}"#, "index row"]);
            sink.restart();
        }
    }

    let names: Vec<_> = (0..1000).map(|n| format!("c{n}")).collect();
    let columns: Vec<_> = names.iter().map(|name| (name.as_str(), text())).collect();
    let wide = table(&columns, &[0]);
    let rows = ["a", "ten digits", "b"].map(|v| vec![Text(v); 1000]);
    assert_fatal(sink.try_commit(events().copy(&wide, rows)), &[r#"{"c0":"ten digits"}"#, "row is too big"]);

    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    for (key, json) in [(&[0][..], deep.as_str()), (&[], "1e999999")] {
        sink.restart();
        let t = table(&[("id", INT), ("j", ColumnType::Json)], key);
        let rows = (0..9).map(|id| [Int(id), Json(if id == 7 { json } else { "[]" })]);
        assert_fatal(sink.try_commit(events().copy(&t, rows)), &[r#"{"id":7} of table shop.t"#, "leave the table out"]);
    }
}

#[test]
fn a_row_that_an_action_may_not_change_is_named() {
    let (mut db, mut sink) = set_up();
    let t = with_foreign_keys(&table(&[("id", INT), ("parent", INT)], &[0]), &[&[1]]);
    sink.commit(events().start(&t).end(&t));
    db.run("ALTER TABLE shop.t ADD CONSTRAINT mine CHECK (parent IS NOT NULL OR id <> 1234)");
    let steps = [step(&t, &[1], Effect::SetNull, &[])];
    let changes =
        || events().each(Op::Create, &t, (0..2000).map(|id| [Int(id), Int(id % 2)])).action(&steps, &[Int(0)], &[]);
    assert_fatal(sink.try_twice(changes), &[r#"{"id":1234} of table shop.t"#, "mine", "drop or change"]);
    db.run("ALTER TABLE shop.t DROP CONSTRAINT mine");
    sink.restart();
    sink.commit(changes());
    assert_eq!(db.rows("SELECT count(*), count(parent) FROM shop.t"), ["2000|1000"]);
}
