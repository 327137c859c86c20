//! Connections that go silent, and statements that only seem to.

use std::time::Duration;

use rowtide_core::{Checkpoint, Op};
use rowtide_postgres::PostgresSink;
use rowtide_testbed::{Fate, Proxy};

use crate::harness::*;

const LIMIT: Duration = Duration::from_millis(400);
const LOCKS: &str = "FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database()
                     WHERE locktype = 'advisory'";

/// An open sink with a short limit, and `shop.t` with one row.
fn behind_proxy(url: &str) -> (Proxy, Driver) {
    let (proxy, url) = Proxy::in_front_of(url).unwrap();
    let mut sink = Driver::of(PostgresSink::new(url).silence_limit(LIMIT), "main");
    sink.open().unwrap();
    sink.commit(events().copy(&pairs(), [pair(0, "a")]));
    (proxy, sink)
}

/// Silences the first connection that sends `text`, which gets through.
fn silence_at(proxy: &Proxy, text: &'static str) {
    let mut is_spent = false;
    proxy.filter(move |traffic| {
        let is_due = !is_spent && !traffic.from_server && String::from_utf8_lossy(&traffic.bytes).contains(text);
        is_spent |= is_due;
        if is_due { Fate::Silence } else { Fate::Pass }
    });
}

/// A user who may log in, and whose sessions are set to the database's owner.
fn url_of_new_user(db: &mut Database, options: &str) -> String {
    let name = db.name.clone();
    db.run(&format!(
        "CREATE ROLE {name}_owner; ALTER DATABASE {name} OWNER TO {name}_owner;
         CREATE ROLE {name} LOGIN IN ROLE {name}_owner {options}; ALTER ROLE {name} SET role = {name}_owner"
    ));
    db.url.replace("postgres@", &format!("{name}@"))
}

#[test]
fn silence_is_noticed_wherever_it_falls_and_the_abandoned_backend_is_ended() {
    let mut db = Database::new();
    let (proxy, mut sink) = behind_proxy(&url_of_new_user(&mut db, ""));
    let (t, long) = (pairs(), "x".repeat(1000));
    let wider = table(&[("id", BIGINT), ("v", text())], &[0]);
    let changes = || events().delete(&t, &pair(0, "a")).each(Op::Create, &t, (1..=3000).map(|id| pair(id, &long)));
    for moment in ["BEGIN", "DELETE FROM", "FROM STDIN", "xxxxxxxx", "TO STDOUT", "ALTER TABLE"] {
        silence_at(&proxy, moment);
        assert_retryable(sink.try_commit(changes().copy(&wider, [pair(1, "b")])), "silent");
        assert_eq!(db.rows(&format!("SELECT count(*) {LOCKS}")), ["1"], "{moment}");
        sink.open().unwrap();
        assert_eq!(db.t(), ["0|a"]);
    }
    silence_at(&proxy, "SELECT head");
    assert_retryable(sink.open(), "silent");
    sink.open().unwrap();

    silence_at(&proxy, "COMMIT");
    sink.write(changes()).unwrap();
    assert_retryable(sink.flush(&Checkpoint::for_test(1, &[])), "silent");
    assert_eq!(sink.restart(), Some(Checkpoint::for_test(1, &[])));
    assert_eq!(db.t().len(), 3000);
}

#[test]
fn silence_is_noticed_when_no_new_connection_gets_through_either() {
    let db = Database::new();
    let (proxy, mut sink) = behind_proxy(&db.url);
    proxy.filter(|_| Fate::Cut);
    proxy.silence();
    assert_retryable(sink.try_commit(events()), "silent");
    sink.close();
    proxy.filter(|_| Fate::Pass);
    sink.open().unwrap();
}

#[test]
fn closing_a_silent_connection_frees_the_lock() {
    let mut db = Database::new();
    let (proxy, mut sink) = behind_proxy(&db.url);
    proxy.silence();
    sink.close();
    db.wait_until(&format!("count(*) = 0 {LOCKS}"));
}

#[test]
fn a_slow_statement_and_a_users_lock_are_waited_for() {
    // With one connection for the user, the inquiries are turned away.
    for options in ["", "CONNECTION LIMIT 1"] {
        let mut db = Database::new();
        let (_proxy, mut sink) = behind_proxy(&url_of_new_user(&mut db, options));
        db.run(
            "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
             CREATE TRIGGER dawdle AFTER INSERT ON shop.t EXECUTE FUNCTION dawdle()",
        );
        db.run("BEGIN; LOCK shop.t");
        let blocked = std::thread::spawn(move || log_of(|| sink.commit(events().insert(&pairs(), &pair(1, "b")))));
        db.wait_until(
            "count(*) = 1 FROM pg_locks WHERE relation = 'shop.t'::regclass AND clock_timestamp() > waitstart + '1 s'",
        );
        db.run("COMMIT");
        blocked.join().unwrap();
        assert_eq!(db.t(), ["0|a", "1|b"]);
    }
}

/// The backend waits for its client all this time.
#[test]
fn a_slow_network_is_not_silence() {
    let mut db = Database::new();
    let (proxy, mut sink) = behind_proxy(&db.url);
    proxy.delay(LIMIT / 8);
    let mut all = events();
    for name in ["a", "b", "c"] {
        all = all.copy(&table_in("shop", name, &[("id", INT), ("v", text())], &[]), [pair(1, name)]);
    }
    sink.commit(all);
    assert_eq!(db.rows("SELECT * FROM shop.c"), ["1|c"]);
}
