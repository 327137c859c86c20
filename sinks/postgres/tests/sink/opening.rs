//! Opening, the checkpoint, and faults of the connection.

use std::net::TcpListener;

use rowtide_core::{Checkpoint, SinkError};
use rowtide_testbed::PostgresServer;

use crate::harness::*;

#[test]
fn the_checkpoint_comes_back_and_blobs_are_written_once() {
    let (mut db, mut sink) = set_up();
    assert_eq!(sink.restart(), None);
    let kept = "SELECT xmin FROM rowtide.blobs WHERE content = 'kept'";
    sink.flush(&Checkpoint::for_test(1, &["kept", "spare"])).unwrap();
    let written_by = db.rows(kept);
    for step in [2, 3] {
        let checkpoint = Checkpoint::for_test(step, &["it's \\ new", "kept", "kept"]);
        sink.flush(&checkpoint).unwrap();
        assert_eq!(sink.restart(), Some(checkpoint));
    }
    assert_eq!(db.rows("SELECT content FROM rowtide.blobs ORDER BY 1"), ["it's \\ new", "kept"]);
    assert_eq!(db.rows(kept), written_by);
}

#[test]
fn a_lost_connection_is_retryable_and_loses_only_what_was_not_flushed() {
    let (mut db, mut sink) = set_up();
    let (t, first) = (pairs(), Checkpoint::for_test(1, &[]));
    sink.write(events().copy(&t, [pair(1, "a")])).unwrap();
    sink.flush(&first).unwrap();
    sink.write(events().copy(&t, [pair(2, "b")])).unwrap();
    assert_eq!(db.rows(&format!("SELECT pg_terminate_backend(pid, 60000) {SINK_BACKEND}")), ["t"]);
    let result = sink.flush(&Checkpoint::for_test(2, &[]));
    assert!(matches!(result, Err(SinkError::Retryable(_))), "{result:?}");
    assert_eq!(sink.restart(), Some(first));
    assert_eq!(db.t(), ["1|a"]);
}

#[test]
fn a_deadlock_is_retryable() {
    let (mut db, mut sink) = set_up();
    sink.commit(events().copy(&pairs(), [pair(1, "a")]));
    db.run(
        "CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE deadlock_detected; END';
         CREATE TRIGGER lose BEFORE INSERT ON shop.t EXECUTE FUNCTION lose()",
    );
    let result = sink.try_commit(events().insert(&pairs(), &pair(2, "b")));
    assert!(matches!(result, Err(SinkError::Retryable(_))), "{result:?}");
}

#[test]
fn a_failed_commit_is_noticed() {
    let (mut db, mut sink) = set_up();
    sink.commit(events().copy(&pairs(), [pair(1, "a")]));
    db.run("ALTER TABLE shop.t ADD CONSTRAINT late UNIQUE (v) INITIALLY DEFERRED");
    sink.write(events().insert(&pairs(), &pair(2, "a"))).unwrap();
    assert_fatal(sink.flush(&Checkpoint::for_test(7, &[])), &["cannot commit to table shop.t", "late", "(v)=(a)"]);
    assert_eq!(sink.restart(), Some(Checkpoint::for_test(0, &[])));
}

#[test]
fn a_second_sink_of_one_name_waits_and_is_then_refused() {
    let (mut db, first) = set_up();
    let pid = db.rows(&format!("SELECT pid {SINK_BACKEND}")).remove(0);
    let mut second = Driver::new(&db.url, "main");
    assert_fatal(second.open(), &["another process", "\"main\"", &pid]);

    let waiting = std::thread::spawn(move || second.open());
    db.wait_until(&format!("count(*) = 1 {SINK_BACKEND} AND wait_event = 'advisory'"));
    drop(first);
    assert_eq!(waiting.join().unwrap().unwrap(), None);
}

#[test]
fn sinks_that_start_together_share_the_schema() {
    let mut db = Database::new();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let mut sink = Driver::new(&db.url, name);
            scope.spawn(move || sink.open().and_then(|_| sink.try_commit(events())).unwrap());
        }
    });
    assert_eq!(db.rows("SELECT sink FROM rowtide.checkpoints ORDER BY 1"), ["a", "b", "c", "d"]);
}

#[test]
fn the_databases_settings_do_not_matter() {
    let mut db = Database::new();
    db.run("CREATE FUNCTION public.unnest(int[]) RETURNS SETOF int LANGUAGE sql AS 'SELECT 0'");
    for setting in [
        "search_path = public, pg_catalog",
        "statement_timeout = 200",
        "lock_timeout = 200",
        "idle_in_transaction_session_timeout = 200",
        "standard_conforming_strings = off",
        "default_transaction_isolation = serializable",
    ] {
        db.run(&format!("ALTER DATABASE {} SET {setting}", db.name));
    }
    let mut sink = Driver::new(&db.url, "it's \\");
    sink.open().unwrap();
    let t = pairs();
    sink.commit(events().copy(&t, [pair(1, "a")]));
    sink.write(events().start(&t).insert(&t, &pair(2, "b"))).unwrap();
    let lasts = "AND clock_timestamp() > state_change + '400 ms'";
    db.wait_until(&format!("count(*) = 1 {SINK_BACKEND} AND state = 'idle in transaction' {lasts}"));

    db.run("BEGIN; LOCK shop.t");
    let blocked = std::thread::spawn(move || sink.try_commit(events().end(&t)).map(|()| sink.restart()));
    db.wait_until(
        "count(*) = 1 FROM pg_locks WHERE relation = 'shop.t'::regclass AND clock_timestamp() > waitstart + '400 ms'",
    );
    db.run("COMMIT");
    assert_eq!(blocked.join().unwrap().unwrap(), Some(Checkpoint::for_test(0, &[])));
    assert_eq!(db.t(), ["2|b"]);
}

#[test]
fn an_unfit_database_is_refused() {
    let db = Database::with_options("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    assert_fatal(Driver::new(&db.url, "main").open(), &["LATIN1", "ENCODING 'UTF8'"]);
    assert_fatal(Driver::new(&format!("{}_not", db.url), "main").open(), &["_not", "CREATE DATABASE"]);
}

#[test]
fn an_unreachable_server_is_named() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://app:hunter2@{}/shop", address.local_addr().unwrap());
    let place = address.local_addr().unwrap().to_string();
    let hang_up = std::thread::spawn(move || drop(address.accept()));
    let Err(SinkError::Retryable(error)) = Driver::new(&url, "main").open() else { panic!("not retryable") };
    hang_up.join().unwrap();
    let message = error.to_string();
    assert!(message.contains(&place) && message.contains("is running") && !message.contains("hunter2"), "{message}");
}

#[test]
fn a_bad_url_is_refused_without_showing_it() {
    let urls = [
        "hunter2",
        "mysql://app:hunter2@127.0.0.1/shop",
        "postgres://app:hunter2@127.0.0.1:port/shop",
        "postgres://127.0.0.1:1/hunter2@127.0.0.1/shop",
        "postgres://127.0.0.1:1?hunter2@127.0.0.1/shop",
        "postgres://app@127.0.0.1:1/shop?pasword=hunter2",
        "postgres://app@127.0.0.1:1/shop?sslmode=hunter2",
    ];
    for url in urls {
        let log = log_of(|| {
            let message = assert_fatal(Driver::new(url, "main").open(), &["URL is invalid"]);
            assert!(!message.contains("hunter2"), "{message}");
        });
        assert_eq!(log, "");
    }
}

#[test]
fn a_user_needs_the_password_and_only_the_documented_privileges() {
    let server = PostgresServer::start_with(&["--fsync=off"]).unwrap();
    let mut admin = connect(&server.url());
    let loaded = rows(&mut admin, "SELECT pg_conf_load_time()");
    let rules = "host all postgres 127.0.0.1/32 trust\nhost all app 127.0.0.1/32 scram-sha-256\n";
    std::fs::write(rows(&mut admin, "SHOW hba_file").remove(0), rules).unwrap();
    admin.batch_execute("CREATE ROLE app LOGIN PASSWORD 'p@ss/word'; SELECT pg_reload_conf()").unwrap();
    while rows(&mut connect(&server.url()), "SELECT pg_conf_load_time()") == loaded {}
    let sink = |password| Driver::new(&server.url().replace("postgres@", &format!("app:{password}@")), "main");

    let message = assert_fatal(sink("hunter2").open(), &["\"app\"", "check the user and password"]);
    assert!(!message.contains("hunter2"), "{message}");
    let mut sink = sink("p%40ss%2Fword");
    assert_fatal(sink.open(), &["permission denied", "GRANT"]);
    admin.batch_execute("CREATE SCHEMA rowtide; CREATE SCHEMA shop; GRANT ALL ON SCHEMA rowtide, shop TO app").unwrap();
    sink.open().unwrap();
    sink.commit(
        events().copy(&pairs(), [pair(1, "a")]).copy(&table(&[("id", BIGINT), ("v", text())], &[]), [pair(2, "b")]),
    );
    assert_eq!(rows(&mut admin, "SELECT * FROM shop.t"), ["2|b"]);
}
