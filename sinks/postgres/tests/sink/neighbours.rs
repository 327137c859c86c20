//! Users who write to the sink's tables, and their deferred constraints.

use rowtide_core::Value::Int;
use rowtide_core::{Effect, Event, Op};

use crate::harness::*;

#[test]
fn a_row_that_a_user_updates_just_then_is_still_changed() {
    for key in [&[0][..], &[]] {
        for effect in [None, Some(Effect::Delete), Some(Effect::SetNull)] {
            let (mut db, mut sink) = set_up();
            let t = with_foreign_keys(&table(&[("id", INT), ("parent", INT)], key), &[&[1]]);
            sink.commit(events().copy(&t, [[Int(1), Int(7)], [Int(2), Int(8)]]));
            db.run("ALTER TABLE shop.t ADD note int DEFAULT 0");
            let changes = || match effect {
                Some(effect) => events().action(&[step(&t, &[1], effect, &[])], &[Int(7)], &[]),
                None => events().delete(&t, &[Int(1), Int(7)]),
            };
            // The user gets in the way of the replay too.
            for is_replay in [false, true] {
                let mut user = connect(&db.url);
                user.batch_execute("BEGIN; UPDATE shop.t SET note = note + 1").unwrap();
                let outcome = std::thread::scope(|scope| {
                    let blocked = scope.spawn(|| sink.try_commit(changes()));
                    db.wait_until(&format!("count(*) = 1 {SINK_BACKEND} AND wait_event = 'transactionid'"));
                    user.batch_execute("COMMIT").unwrap();
                    blocked.join().unwrap()
                });
                if outcome.is_ok() {
                    break;
                }
                assert!(!is_replay, "{outcome:?}");
                assert_retryable(outcome, "another session");
                sink.restart();
            }
            let expected = if effect == Some(Effect::SetNull) { &["1|NULL", "2|8"][..] } else { &["2|8"] };
            assert_eq!(db.rows("SELECT id, parent FROM shop.t ORDER BY id"), expected, "{key:?} {effect:?}");
        }
    }
}

#[test]
fn a_trigger_may_keep_a_row_from_being_deleted() {
    let (mut db, mut sink) = set_up();
    sink.commit(events().copy(&pairs(), [pair(1, "a")]));
    db.run(
        "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER keep BEFORE DELETE ON shop.t FOR EACH ROW EXECUTE FUNCTION keep()",
    );
    sink.try_twice(|| events().delete(&pairs(), &pair(1, "a")).insert(&pairs(), &pair(2, "b"))).unwrap();
    assert_eq!(db.t(), ["1|a", "2|b"]);
}

#[test]
fn a_deferred_constraint_holds_up_neither_a_recopy_nor_a_drop() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a")]));
    db.run(
        "CREATE TABLE ids (id int PRIMARY KEY); INSERT INTO ids VALUES (1), (2);
         ALTER TABLE shop.t ADD FOREIGN KEY (id) REFERENCES ids INITIALLY DEFERRED",
    );
    let (renamed, keyless) = (table(&[("id", INT), ("w", text())], &[0]), table(&[("id", INT), ("w", text())], &[]));
    for (old, new) in [(&t, &renamed), (&renamed, &keyless), (&keyless, &t)] {
        sink.commit(events().insert(old, &pair(2, "b")).copy(new, [pair(1, "c")]));
        assert_eq!(db.t(), ["1|c"]);
    }
    sink.commit(events().insert(&t, &pair(2, "b")).event(Event::Dropped(&t.name, &Default::default())));
    assert_eq!(db.rows("SELECT to_regclass('shop.t')"), ["NULL"]);
}

#[test]
fn an_index_for_an_action_does_not_check_constraints_inside_a_transaction() {
    let (mut db, mut sink) = set_up();
    let child = with_foreign_keys(&table_in("shop", "child", &[("id", INT), ("parent", INT)], &[0]), &[&[1]]);
    sink.commit(events().copy(&pairs(), [pair(1, "a")]).start(&child).insert(&child, &[Int(1), Int(1)]));
    db.run("ALTER TABLE shop.child ADD FOREIGN KEY (parent) REFERENCES shop.t INITIALLY DEFERRED");
    let changes = events().delete(&child, &[Int(9), Int(9)]).delete(&pairs(), &pair(1, "a"));
    sink.commit(changes.action(&[step(&child, &[1], Effect::Delete, &[])], &[Int(1)], &[]));
    assert_eq!(db.rows("SELECT count(*) FROM shop.child"), ["0"]);
}

#[test]
fn a_renamed_table_is_not_touched_and_its_index_is_named() {
    let (mut db, mut sink) = set_up();
    sink.commit(events().start(&pairs()).each(Op::Read, &pairs(), [pair(1, "a")]));
    db.run("ALTER TABLE shop.t RENAME TO kept");
    assert_fatal(sink.try_commit(events().start(&pairs())), &["_t_key_", "rename or drop"]);
    assert_eq!(db.rows("SELECT * FROM shop.kept"), ["1|a"]);
}
