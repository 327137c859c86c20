//! Foreign key actions.

use std::sync::Arc;

use rowtide_core::ColumnSource::{Added, Kept};
use rowtide_core::Effect::{Delete, Set, SetNull};
use rowtide_core::Value::{Date, Int, Null, Text};
use rowtide_core::{ColumnType, Op, Table};

use crate::harness::*;

/// `shop.NAME (id INT PRIMARY KEY, parent INT)`, with a foreign key on `parent`.
fn child(name: &str) -> Arc<Table> {
    with_foreign_keys(&table_in("shop", name, &[("id", INT), ("parent", INT)], &[0]), &[&[1]])
}

#[test]
fn an_action_reaches_more_rows_than_fit_in_memory_at_once() {
    let (mut db, mut sink) = set_up();
    let (t, leaves) = (child("t"), child("leaves"));
    sink.commit(events().copy(&t, (1..=80_000).map(|id| [Int(id), Int(id / 80_000)])));
    sink.commit(events().copy(&leaves, (1..=80_000).step_by(1000).chain([80_000]).map(|id| [Int(id), Int(id)])));
    let steps = [step(&t, &[1], Delete, &[(1, &[0])]), step(&leaves, &[1], SetNull, &[])];
    sink.commit(events().action(&steps, &[Int(0)], &[]));
    assert_eq!(db.t(), ["80000|1"]);
    assert_eq!(db.rows("SELECT count(*), count(parent), max(parent) FROM shop.leaves"), ["81|1|80000"]);
}

#[test]
fn small_actions_share_statements_and_scan_nothing() {
    let (mut db, mut sink) = set_up();
    let t = child("t");
    sink.commit(events().copy(&t, (0..9000).map(|id| [Int(id), if id < 3000 { Null } else { Int(id - 3000) }])));
    db.run(
        "CREATE SEQUENCE public.statements;
         CREATE FUNCTION public.count() RETURNS trigger LANGUAGE plpgsql AS
             $$ BEGIN PERFORM nextval('public.statements'); RETURN NULL; END $$;
         CREATE TRIGGER count AFTER DELETE ON shop.t EXECUTE FUNCTION public.count()",
    );
    let (read, steps) = (db.rows_read(&mut sink), [step(&t, &[1], Delete, &[(0, &[0])])]);
    sink.commit((0..1000).fold(events(), |all, id| all.delete(&t, &[Int(id), Null]).action(&steps, &[Int(id)], &[])));
    assert_eq!(db.rows_read(&mut sink) - read, 3000);
    assert_eq!(db.rows("SELECT count(*), (SELECT last_value FROM statements) FROM shop.t"), ["6000|4"]);
}

#[test]
fn an_action_in_a_recopy_changes_only_the_staged_rows() {
    let (mut db, mut sink) = set_up();
    let t = child("t");
    let rows = [[Int(1), Int(7)], [Int(2), Int(8)]];
    sink.commit(events().copy(&t, rows).start(&t).each(Op::Read, &t, rows));
    sink.commit(events().action(&[step(&t, &[1], Delete, &[])], &[Int(7)], &[]));
    assert_eq!(db.t(), ["1|7", "2|8"]);
    assert_eq!(db.rows("SELECT count(*) FROM pg_indexes WHERE tablename LIKE 'staging%'"), ["2"]);
    sink.commit(events().end(&t));
    assert_eq!(db.t(), ["2|8"]);
}

#[test]
fn indexes_come_and_go_with_their_foreign_keys() {
    let (mut db, mut sink) = set_up();
    let plain = table(&[("a", INT), ("b", INT), ("c", INT)], &[0]);
    let first = with_foreign_keys(&plain, &[&[0], &[1], &[1, 0], &[2]]);
    sink.commit(events().start(&first).insert(&first, &[Int(1); 3]));
    assert_eq!(db.indexes(), ["t (a)"]);
    sink.commit(events().end(&first));
    assert_eq!(db.indexes(), ["t (a)", "t (b)", "t (c)"]);

    let index_of_b = "SELECT indexrelid FROM pg_index WHERE indrelid = 'shop.t'::regclass AND indkey::text = '2'";
    let index = db.rows(index_of_b);
    let second = with_foreign_keys(&table(&[("a", INT), ("c", INT), ("d", INT)], &[0]), &[&[1], &[2]]);
    sink.commit(events().alter(&first, &second, &[Kept(0), Kept(1), Added(Null)]));
    assert_eq!(db.indexes(), ["t (a)", "t (c)", "t (d)"]);
    assert_eq!(db.rows(index_of_b), index);

    let third = with_foreign_keys(&second, &[&[2]]);
    sink.commit(events().alter(&second, &third, &[Kept(0), Kept(1), Kept(2)]));
    assert_eq!(db.indexes(), ["t (a)", "t (d)"]);
    sink.commit(events().copy(&plain, [[Int(1); 3]]));
    assert_eq!(db.indexes(), ["t (a)"]);
}

#[test]
fn a_later_part_of_the_key_is_not_looked_up_in_the_key() {
    let (mut db, mut sink) = set_up();
    let t = with_foreign_keys(&table(&[("a", INT), ("b", INT)], &[0, 1]), &[&[0], &[1]]);
    sink.commit(events().start(&t).end(&t));
    // To the planner, either index of an empty table is as good as the other.
    db.run("VACUUM ANALYZE shop.t");
    sink.commit(events().action(&[step(&t, &[1], Delete, &[])], &[Int(1)], &[]));
    db.rows_read(&mut sink);
    let scans = "SELECT indisprimary, idx_scan FROM pg_stat_user_indexes JOIN pg_index USING (indexrelid)
                 WHERE schemaname = 'shop' ORDER BY 1";
    assert_eq!(db.rows(scans), ["f|1", "t|0"]);
}

#[test]
fn strings_of_any_length_match_exactly_and_by_index() {
    let (mut db, mut sink) = set_up();
    let t = with_foreign_keys(&table(&[("id", INT), ("v", text())], &[0]), &[&[1]]);
    let mut rng = fastrand::Rng::with_seed(1);
    let long: String = (0..3072).map(|_| rng.alphanumeric()).collect();
    sink.commit(events().copy(&t, [pair(1, "a"), pair(2, "A"), pair(3, "a "), pair(4, &long)]));
    let (read, steps) = (db.rows_read(&mut sink), [step(&t, &[1], Delete, &[])]);
    sink.commit(events().action(&steps, &[Text("a")], &[]).action(&steps, &[Text(&long)], &[]));
    assert_eq!(db.rows_read(&mut sink) - read, 2);
    assert_eq!(db.t(), ["2|A", "3|a "]);
}

#[test]
fn new_values_pass_through_two_foreign_keys_to_one_row() {
    let (mut db, mut sink) = set_up();
    let columns = [("x", INT), ("y", INT)];
    let [top, middle, t] = ["top", "middle", "t"].map(|name| table_in("shop", name, &columns, &[0, 1]));
    let steps = [
        step(&top, &[0], Set, &[(1, &[0]), (2, &[0])]),
        step(&middle, &[0], Set, &[(3, &[0, 1])]),
        step(&middle, &[1], Set, &[(3, &[0, 1])]),
        step(&t, &[0, 1], Set, &[]),
    ];
    let copies = [&top, &middle, &t].iter().fold(events(), |all, table| all.copy(table, [[Int(1), Int(1)]]));
    sink.commit(copies.action(&steps, &[Int(1)], &[Int(2)]));
    assert_eq!(db.t(), ["2|2"]);
}

#[test]
fn a_stand_in_never_matches_wrongly() {
    let (zero, impossible, real) = (Date(date(0, 0, 0)), Date(date(2031, 2, 31)), Date(date(2031, 1, 1)));
    // What a row has, a match that would pass for it, and one that would not.
    let cases = [
        (text(), Text("a\0"), Text("a␀"), Text("b\0")),
        (text(), Text("a␀"), Text("a\0"), Text("a")),
        (ColumnType::Date, impossible, zero, real),
        (ColumnType::Date, zero, impossible, real),
    ];
    for (ty, stored, alike, other) in cases {
        for key in [&[0][..], &[1, 0]] {
            let (mut db, mut sink) = set_up();
            let t = with_foreign_keys(&table(&[("id", INT), ("v", ty.clone())], key), &[&[1]]);
            let steps = [step(&t, &[1], Delete, &[])];
            sink.commit(events().copy(&t, [[Int(7), stored]]).action(&steps, &[other], &[]));
            assert_fatal(
                sink.try_commit(events().action(&steps, &[alike], &[])),
                &["shop.t", r#""id": 7"#, "stand-in"],
            );
            assert_eq!(db.t().len(), 1);
        }
    }
}

#[test]
fn a_stand_in_is_neither_passed_on_nor_set() {
    for (ty, value) in [(text(), Text("\0")), (ColumnType::Date, Date(date(0, 0, 0)))] {
        let (_db, mut sink) = set_up();
        let mut t = Table::clone(&table(&[("id", INT), ("parent", INT), ("code", ty.clone())], &[0]));
        t.columns[2].nullable = false;
        let (t, leaves) = (Arc::new(t), table_in("shop", "leaves", &[("code", ty)], &[]));
        sink.commit(events().copy(&t, [[Int(7), Int(1), value]]).copy(&leaves, [[value]]));
        let steps = [step(&t, &[1], Delete, &[(1, &[2])]), step(&leaves, &[0], Delete, &[])];
        assert_fatal(sink.try_commit(events().action(&steps, &[Int(1)], &[])), &["shop.t", r#"{"id": 7}"#]);
    }
    let (_db, mut sink) = set_up();
    sink.commit(events().copy(&pairs(), [pair(7, "a")]));
    let set = events().action(&[step(&pairs(), &[1], Set, &[])], &[Text("a")], &[Text("\0")]);
    assert_fatal(sink.try_commit(set), &["shop.t", r#"{"id": 7}"#]);
}
