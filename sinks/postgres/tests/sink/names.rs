//! Names, and whose tables they are.

use rowtide_core::Value::Int;
use rowtide_core::{Event, Op};

use crate::harness::*;

#[test]
fn awkward_names_stay_as_they_are() {
    let (mut db, mut sink) = set_up();
    let names = ["offset", "Say\"What", "a`b; --", "名前", "x.y", "it's\\", "$1", "t", "k", "copies", "c0"];
    for (name, key) in [("excluded", &[1, 8][..]), ("d", &[])] {
        let t = table_in("My'\"db", name, &names.map(|name| (name, text())), key);
        let row = |value| names.map(|_| rowtide_core::Value::Text(value));
        sink.commit(events().copy(&t, [row("a")]));
        sink.commit(events().copy(&t, [row("a"), row("b\0")]));
        sink.commit(events().update(&t, &row("a"), &row("a")).delete(&t, &row("b\0")));
        let relation = format!(r#""My'""db".{name}"#);
        assert_eq!(db.rows(&format!(r#"SELECT "Say""What", "it's\" FROM {relation}"#)), ["a|a"]);
    }
}

#[test]
fn names_that_postgres_cannot_take_change_by_the_documented_rule() {
    let (mut db, mut sink) = set_up();
    let changed = |db: &mut Database, stem: &str, name: &str| {
        db.rows(&format!("SELECT '_{stem}_' || left(encode(sha256(convert_to('{name}', 'UTF8')), 'hex'), 16)"))
            .remove(0)
    };
    let (long_a, long_b) = (format!("{}a", "名".repeat(21)), format!("{}b", "名".repeat(21)));
    let xmin = changed(&mut db, "xmin", "xmin");
    let longest = "n".repeat(63);
    let columns = [long_a.as_str(), &long_b, "xmin", &xmin, &longest];
    let stem = "名".repeat(15);
    let expected = [
        changed(&mut db, &stem, &long_a),
        changed(&mut db, &stem, &long_b),
        xmin.clone(),
        changed(&mut db, &xmin, &xmin),
        longest.clone(),
    ];
    for database in ["pg_shop", "rowtide", "information_schema"] {
        let t = table_in(database, &long_a, &columns.map(|name| (name, INT)), &[2]);
        sink.commit(events().copy(&t, [[1, 2, 3, 4, 5].map(Int)]));
        let schema = changed(&mut db, database, database);
        let sql = format!("SELECT {} FROM {schema}.{}", expected.join(", "), expected[0]);
        assert_eq!(db.rows(&sql), ["1|2|3|4|5"]);
    }
}

#[test]
fn an_index_never_takes_a_tables_name() {
    let (mut db, mut sink) = set_up();
    sink.commit(events().copy(&pairs(), [pair(1, "a")]));
    let index = db.rows("SELECT indexname FROM pg_indexes WHERE schemaname = 'shop'").remove(0);
    for name in ["t_pkey", "t_key", &index] {
        sink.commit(events().copy(&table_in("shop", name, &[("id", INT)], &[0]), [[Int(1)]]));
    }
    assert_eq!(db.rows("SELECT count(*) FROM pg_tables WHERE schemaname = 'shop'"), ["4"]);
}

#[test]
fn a_users_table_is_never_touched() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    let users_table = "CREATE TABLE shop.t (id int PRIMARY KEY, v text); INSERT INTO shop.t VALUES (1, 'mine')";
    let check = |db: &mut Database, sink: &mut Driver| {
        sink.restart();
        assert_fatal(sink.try_commit(events().start(&t)), &["shop.t", "did not create it"]);
        sink.restart();
        assert_fatal(sink.try_commit(events().delete(&t, &pair(1, ""))), &["shop.t"]);
        sink.restart();
        sink.commit(events().end(&t).event(Event::Dropped(&t.name, &Default::default())));
        assert_eq!(db.t(), ["1|mine"]);
    };
    db.run(&format!("CREATE SCHEMA shop; {users_table}"));
    check(&mut db, &mut sink);

    db.run("DROP TABLE shop.t");
    sink.commit(events().copy(&t, [pair(1, "copied")]));
    db.run(&format!("DROP TABLE shop.t; {users_table}"));
    check(&mut db, &mut sink);
}

#[test]
fn another_sinks_table_is_never_touched() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a")]));
    let mut other = Driver::new(&db.url, "other");
    assert_eq!(other.open().unwrap(), None);
    other.commit(events().event(Event::Dropped(&t.name, &Default::default())));
    assert_fatal(other.try_commit(events().start(&t).each(Op::Read, &t, [pair(2, "b")])), &["the sink \"main\""]);
    assert_eq!(db.t(), ["1|a"]);
}
