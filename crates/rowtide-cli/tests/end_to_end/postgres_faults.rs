//! A Postgres that restarts, crashes, goes back in time, falls silent, fills up or rejects a row.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use postgres::{Client, NoTls};
use rowtide_testbed::dialect::numbers;
use rowtide_testbed::{Fate, PostgresServer, Proxy, Signal};

use crate::harness::{Engine, Rig, Target, eventually, require};

const SINK_BACKEND: &str = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'rowtide'";

/// The tables `t`, with a key, and `bag`, which has none and so shows what is applied twice; and Postgres as the only
/// sink, behind a proxy.
struct Scene {
    rig: Rig,
    proxy: Proxy,
    url: String,
    writes: usize,
}

impl Scene {
    fn new() -> Self {
        Self::of(Rig::new())
    }

    /// With a Postgres of its own.
    fn with_server() -> (PostgresServer, Self) {
        let (server, mut rig) = (PostgresServer::start_with(&["--fsync=off"]).unwrap(), Rig::new());
        rig.target = Target::on(&server.url(), &rig.source.database);
        (server, Self::of(rig))
    }

    fn of(mut rig: Rig) -> Self {
        rig.source.fill("t", 1500);
        rig.source.run("CREATE TABLE bag (n INT, v TEXT); INSERT INTO bag SELECT id % 500, 'same' FROM t");
        let (proxy, url) = Proxy::in_front_of(&rig.target.url).unwrap();
        Self { rig, proxy, url, writes: 0 }
    }

    fn start(&self, more: &[&str]) -> Engine {
        Engine::start(&self.rig.arguments(), &[&["--sink", &self.url], more].concat(), Stdio::null())
    }

    /// An engine that has caught up.
    fn running(&mut self) -> Engine {
        let mut engine = self.start(&[]);
        engine.wait_for_log("following");
        self.wait_until_equal(&mut engine);
        engine
    }

    /// One transaction that must be applied exactly once.
    fn write(&mut self) {
        self.writes += 1;
        self.rig.source.run(&format!(
            "BEGIN; UPDATE t SET v = 'written' WHERE id = {0}; DELETE FROM bag WHERE n = {0} LIMIT 1;
             INSERT INTO bag (n, v) VALUES (-{0}, 'new'); COMMIT",
            self.writes
        ));
    }

    /// Runs `sql` in Postgres, with the source database's name for `$db`.
    fn run(&mut self, sql: &str) {
        self.rig.target.client.batch_execute(&sql.replace("$db", &self.rig.source.database)).unwrap();
    }

    fn text(&mut self, value: &str) -> String {
        let sql = format!("SELECT (SELECT {value})::text").replace("$db", &self.rig.source.database);
        self.rig.target.client.query_one(&sql, &[]).unwrap().get::<_, Option<_>>(0).unwrap_or_default()
    }

    fn wait_until(&mut self, condition: &str) {
        eventually(|| require(self.text(condition) == "true", condition));
    }

    fn wait_for_sinks(&mut self, count: usize, wait_event: &str) {
        self.wait_until(&format!("count(*) = {count} {SINK_BACKEND} AND wait_event = '{wait_event}'"));
    }

    fn wait_until_equal(&mut self, engine: &mut Engine) {
        let tables = self.rig.tables();
        eventually(|| {
            engine.assert_running();
            self.rig.target.compare(&tables).map_err(|difference| format!("{difference}\n{}", engine.log()))
        });
    }

    /// Waits for an engine with `--once`, compares, and gives its log.
    fn finish(&mut self, engine: Engine) -> String {
        let (log, tables) = (engine.success(), self.rig.tables());
        self.rig.target.compare(&tables).unwrap_or_else(|difference| panic!("{difference}\n{log}"));
        log
    }

    /// Stops an engine, and compares after a new start, by when a replay would have shown.
    fn stop(&mut self, engine: Engine) -> String {
        let log = engine.stop(Signal::Term);
        self.finish(self.start(&["--once"]));
        log
    }

    /// Lets each of `texts` in turn reach Postgres, swallows the answer to the last, and gives that connection `fate`.
    /// It does so `times` times, and counts them.
    fn lose_answer(&self, texts: &'static [&'static str], fate: Fate, times: usize) -> Arc<AtomicUsize> {
        let (count, mut seen, mut asker) = (Arc::new(AtomicUsize::new(0)), 0, None);
        let lost = count.clone();
        self.proxy.filter(move |traffic| {
            if traffic.from_server && asker.take_if(|asker| *asker == traffic.connection).is_some() {
                traffic.bytes.clear();
                lost.fetch_add(1, SeqCst);
                return fate;
            }
            if !traffic.from_server
                && lost.load(SeqCst) < times
                && String::from_utf8_lossy(&traffic.bytes).contains(texts[seen])
            {
                seen = (seen + 1) % texts.len();
                asker = (seen == 0).then_some(traffic.connection);
            }
            Fate::Pass
        });
        count
    }

    fn restart(&mut self, server: &mut PostgresServer, signal: Signal, meanwhile: impl FnOnce(&Path)) {
        server.stop(signal).unwrap();
        meanwhile(&server.data_folder());
        server.start_again().unwrap();
        self.rig.target.reconnect();
    }
}

fn copy_folder(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-Rp").args([from, to]).status().unwrap().success());
}

#[test]
fn postgres_may_restart_or_crash_at_any_step() {
    let (mut server, mut scene) = Scene::with_server();
    for (round, signal) in [Signal::Interrupt, Signal::Quit].into_iter().enumerate() {
        let (name, child) = (format!("copied{round}"), format!("child{round}"));
        let moments: [(String, &[&str]); 7] = [
            (format!("CREATE TABLE {name} (id INT, v TEXT); INSERT INTO {name} SELECT id, v FROM t"), &["FROM STDIN"]),
            ("DO 0".into(), &["DELETE FROM ONLY", "COMMIT"]),
            (format!("ALTER TABLE bag ADD extra{round} INT DEFAULT 5"), &["DROP DEFAULT"]),
            (format!("ALTER TABLE {name} MODIFY id BIGINT"), &["TRUNCATE"]),
            (format!("ALTER TABLE {name} MODIFY id INT"), &["COPY \"rowtide\".\"staging_"]),
            (
                format!(
                    "CREATE TABLE {child} (id INT, parent INT, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE);
                     INSERT INTO {child} SELECT id, 1000 + id % 9 FROM t; ALTER TABLE {name} MODIFY id DOUBLE"
                ),
                &["DROP TABLE \"rowtide\""],
            ),
            (format!("DELETE FROM t WHERE id = 100{}", 8 - round), &["child"]),
        ];
        for (sql, texts) in moments {
            // The rows of the first round's child keep their parents.
            scene.rig.source.run(&sql.replace("id % 9", &format!("id % {}", 9 - round)));
            scene.write();
            let lost = scene.lose_answer(texts, Fate::Silence, 1);
            let mut engine = scene.start(&["--once"]);
            eventually(|| {
                engine.assert_running();
                require(lost.load(SeqCst) == 1, &format!("never sent: {texts:?}"))
            });
            assert_eq!(scene.text("count(*) FROM pg_class WHERE relpersistence <> 'p'"), "0");
            server.stop(signal).unwrap();
            scene.proxy.cut();
            server.start_again().unwrap();
            scene.rig.target.reconnect();
            assert!(scene.finish(engine).contains("trying again"));
        }
    }
}

#[test]
fn a_commit_whose_answer_is_lost_is_not_applied_again() {
    let mut scene = Scene::new();
    let lost = scene.lose_answer(&["INSERT INTO rowtide.checkpoints"], Fate::Cut, 3);
    scene.finish(scene.start(&["--once"]));
    assert!(lost.load(SeqCst) > 0);
    let mut engine = scene.running();
    for _ in 0..3 {
        let lost = scene.lose_answer(&["written", "COMMIT"], Fate::Cut, 1);
        scene.write();
        eventually(|| require(lost.load(SeqCst) == 1, "no answer was lost"));
    }
    scene.write();
    scene.wait_until_equal(&mut engine);
    scene.stop(engine);
}

/// A commit that waits for a standby is written, cannot be taken back, and is not visible yet.
#[test]
fn a_commit_that_is_still_under_way_is_not_applied_again() {
    let (_server, mut scene) = Scene::with_server();
    scene.finish(scene.start(&["--once"]));
    let await_standby = |scene: &mut Scene, name: &str| {
        scene.run(&format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'"));
        scene.run("SELECT pg_reload_conf()");
    };
    // Only a commit that has written to `bag` waits.
    scene.run(
        "ALTER DATABASE $db SET synchronous_commit = local;
         CREATE FUNCTION await() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN SET LOCAL synchronous_commit = on; RETURN NULL; END';
         CREATE TRIGGER await AFTER INSERT ON $db.bag EXECUTE FUNCTION await()",
    );
    await_standby(&mut scene, "absent");
    let mut engine = scene.running();
    scene.write();
    scene.wait_for_sinks(1, "SyncRep");
    scene.proxy.cut();
    scene.wait_until_equal(&mut engine);

    scene.write();
    scene.wait_for_sinks(1, "SyncRep");
    drop(engine);
    let successor = scene.start(&["--once"]);
    scene.wait_for_sinks(1, "advisory");
    await_standby(&mut scene, "");
    scene.finish(successor);
}

#[test]
fn a_server_that_takes_no_writes_for_a_while_is_waited_for() {
    let (mut server, mut scene) = Scene::with_server();
    let mut engine = scene.running();
    // This server starts, but takes no connections.
    server.stop(Signal::Interrupt).unwrap();
    let (standby, settings) =
        ["standby.signal", "postgresql.auto.conf"].map(|file| server.data_folder().join(file)).into();
    fs::write(&standby, "").unwrap();
    fs::write(&settings, "hot_standby = off").unwrap();
    server.start_again().unwrap();
    scene.write();
    engine.wait_for_log("the database system is");
    scene.restart(&mut server, Signal::Interrupt, |_| fs::write(&settings, "").unwrap());
    engine.wait_for_log("Postgres is a standby");
    scene.run("SELECT pg_promote()");
    scene.wait_until_equal(&mut engine);
    scene.stop(engine);

    // This one waits for the test's client before it shuts down.
    let mut engine = scene.running();
    server.drain().unwrap();
    eventually(|| require(Client::connect(&server.url(), NoTls).is_err(), "it is not shutting down"));
    scene.proxy.cut();
    scene.write();
    engine.wait_for_log("is shutting down");
    scene.restart(&mut server, Signal::Interrupt, |_| ());
    scene.wait_until_equal(&mut engine);
    scene.stop(engine);
}

#[test]
fn too_many_connections_and_a_deadlock_pass() {
    let mut scene = Scene::new();
    scene.run("CREATE ROLE $db LOGIN; ALTER DATABASE $db OWNER TO $db");
    scene.url = scene.url.replace("postgres@", &format!("{}@", scene.rig.source.database));
    let mut engine = scene.running();
    scene.run("ALTER ROLE $db CONNECTION LIMIT 0");
    scene.proxy.cut();
    scene.write();
    engine.wait_for_log("too many connections");
    scene.run("ALTER ROLE $db CONNECTION LIMIT -1");
    scene.wait_until_equal(&mut engine);

    // The sink takes `t` and waits for a first user, then for a second, who by then waits for `t`.
    let (url, db) = (scene.rig.target.url.clone(), scene.rig.source.database.clone());
    scene.run(
        "CREATE TABLE first (); CREATE TABLE second ();
         CREATE FUNCTION queue() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS
             'BEGIN LOCK public.first; LOCK public.second; RETURN NULL; END';
         CREATE TRIGGER queue AFTER INSERT ON $db.t EXECUTE FUNCTION queue()",
    );
    let [mut first, mut second] = ["first", "second"].map(|table| {
        let mut user = Client::connect(&url, NoTls).unwrap();
        user.batch_execute(&format!("SET deadlock_timeout = '1h'; BEGIN; LOCK {table}")).unwrap();
        user
    });
    scene.write();
    scene.wait_for_sinks(1, "relation");
    let second = std::thread::spawn(move || second.batch_execute(&format!("LOCK {db}.t; COMMIT")));
    scene.wait_until("count(*) = 1 FROM pg_locks WHERE relation = '$db.t'::regclass AND NOT granted");
    first.batch_execute("COMMIT").unwrap();
    second.join().unwrap().unwrap();
    scene.wait_until_equal(&mut engine);
    assert!(scene.stop(engine).contains("deadlock detected"));
}

#[test]
fn a_restored_postgres_goes_on_from_its_own_checkpoint() {
    let (mut server, mut scene) = Scene::with_server();
    scene.finish(scene.start(&["--once"]));
    let backup = server.data_folder().with_file_name("backup");
    scene.restart(&mut server, Signal::Interrupt, |data| copy_folder(data, &backup));
    let mut engine = scene.running();
    scene.write();
    scene.rig.source.run("ALTER TABLE bag ADD extra INT DEFAULT 5");
    scene.write();
    scene.wait_until_equal(&mut engine);
    scene.restart(&mut server, Signal::Quit, |data| {
        fs::remove_dir_all(data).unwrap();
        fs::rename(&backup, data).unwrap();
    });
    scene.write();
    scene.wait_until_equal(&mut engine);

    // A dump is restored with the sink's session left open.
    let tables = ["$db.t", "$db.bag", "rowtide.blobs", "rowtide.checkpoints"];
    let each = |sql: fn(usize, &str) -> String| (0..).zip(tables).map(|(n, table)| sql(n, table)).collect::<String>();
    let dump = each(|n, table| format!("CREATE TABLE dump{n} AS TABLE {table};"));
    scene.run(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; {dump} COMMIT"));
    scene.write();
    scene.wait_until_equal(&mut engine);
    scene.run(&each(|n, table| format!("DELETE FROM {table}; INSERT INTO {table} TABLE dump{n};")));
    scene.write();
    scene.wait_until_equal(&mut engine);
    assert!(scene.stop(engine).contains("was restored or deleted"));
}

#[test]
fn a_silent_connection_to_postgres_is_given_up() {
    let mut scene = Scene::new();
    let mut engine = scene.running();
    scene.lose_answer(&["written", "COMMIT"], Fate::Silence, 1);
    scene.write();
    engine.wait_for_log("gone silent");
    scene.write();
    scene.wait_until_equal(&mut engine);
    scene.stop(engine);
}

#[test]
fn a_killed_process_whose_statement_still_waits_does_not_keep_out_the_next() {
    let mut scene = Scene::new();
    let engine = scene.running();
    let mut user = Client::connect(&scene.rig.target.url, NoTls).unwrap();
    user.batch_execute(&format!("BEGIN; LOCK {}.t", scene.rig.source.database)).unwrap();
    scene.write();
    scene.wait_for_sinks(1, "relation");
    drop(engine);
    let mut successor = scene.start(&["--once"]);
    successor.wait_for_log("waits for a lock");
    drop(user);
    scene.finish(successor);
}

/// The file of an empty table is swapped for the device that is always full.
#[test]
fn a_full_disk_in_postgres_is_named_and_loses_nothing() {
    let (mut server, mut scene) = Scene::with_server();
    scene.rig.source.run("CREATE TABLE log (n INT)");
    scene.finish(scene.start(&["--once"]));
    let file = server.data_folder().join(scene.text("pg_relation_filepath('$db.log')"));
    let aside = file.with_file_name("aside");
    scene.restart(&mut server, Signal::Interrupt, |_| {
        fs::rename(&file, &aside).unwrap();
        std::os::unix::fs::symlink("/dev/full", &file).unwrap();
    });
    scene.write();
    scene.rig.source.run("INSERT INTO log VALUES (1), (1)");
    scene.write();
    let mut engine = scene.start(&["--once"]);
    engine.wait_for_log("No space left on device; make room on the disk of Postgres");
    scene.restart(&mut server, Signal::Interrupt, |_| fs::rename(&aside, &file).unwrap());
    scene.finish(engine);
}

#[test]
fn a_row_that_postgres_rejects_stops_the_sink_until_that_is_mended() {
    let mut scene = Scene::new();
    scene.finish(scene.start(&["--once"]));
    scene.run("ALTER TABLE $db.bag ADD CONSTRAINT mine CHECK (n <> -2)");
    (0..3).for_each(|_| scene.write());
    for _ in 0..2 {
        scene.start(&["--once"]).fails_with(&["sink postgres", ".bag", r#"{"n":-2,"v":"new"}"#, "mine"]);
        assert_eq!(scene.text("count(*) FROM $db.bag WHERE n < -1"), "0");
    }
    scene.run("ALTER TABLE $db.bag DROP CONSTRAINT mine");
    scene.finish(scene.start(&["--once"]));

    // The longest key that MySQL takes, of bytes that do not compress.
    let long = format!(
        "INSERT INTO wide SELECT UNHEX(GROUP_CONCAT(SHA2(n, 512) ORDER BY n SEPARATOR '')) FROM {}",
        numbers(1, 48)
    );
    let too_long = ["sink postgres", ".wide", r#"the row {"k":"\\x4dff4ea340f0a823"#, "…", "index row size"];
    scene.rig.source.run("SET group_concat_max_len = 9999; CREATE TABLE wide (k VARBINARY(3072) PRIMARY KEY)");
    scene.rig.source.run(&long);
    scene.start(&["--once"]).fails_with(&too_long);
    scene.rig.source.run("DELETE FROM wide");
    scene.finish(scene.start(&["--once"]));

    scene.rig.source.run(&long);
    scene.start(&["--once"]).fails_with(&too_long);
    scene.rig.source.run("UPDATE wide SET k = LEFT(k, 2000)");
    scene.run("DELETE FROM rowtide.checkpoints");
    scene.finish(scene.start(&["--once"]));
}
