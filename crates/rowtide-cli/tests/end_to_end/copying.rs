//! Copies in many small chunks, under writes, with restarts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use fastrand::Rng;
use mysql::Conn;
use mysql::prelude::Queryable;
use rowtide::{Batch, Checkpoint, Event, Follows, Op, Sink, SinkError, async_trait};
use rowtide_testbed::dialect::{GTIDS_ON, replication};
use rowtide_testbed::{Release, left_out_without};
use tokio::runtime::Runtime;

use crate::harness::{Rig, eventually, require};

const REPLICATION: &str = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*";

#[derive(Default)]
struct Counts {
    copied: AtomicUsize,
    changed_during_copy: AtomicUsize,
    finished: AtomicBool,
}

struct Counter(Arc<Counts>);

#[async_trait]
impl Sink for Counter {
    /// So that it shares the lane of the sinks whose progress it stands for.
    fn follows(&self) -> Follows {
        Follows::BOTH
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        for event in batch.events() {
            match event {
                Event::Change(change) if change.op == Op::Read => _ = self.0.copied.fetch_add(1, SeqCst),
                Event::Change(_) if !self.0.finished.load(SeqCst) => {
                    _ = self.0.changed_during_copy.fetch_add(1, SeqCst)
                }
                Event::CopyEnd(_) => self.0.finished.store(true, SeqCst),
                _ => {}
            }
        }
        Ok(())
    }

    async fn flush(&mut self, _: &Checkpoint) -> Result<(), SinkError> {
        Ok(())
    }
}

/// A table `t` with the key columns `columns`, a column `n` that picks rows at random, and a column `v`.
struct Keyed {
    definition: &'static str,
    columns: &'static str,
    key: fn(&mut Rng) -> Vec<String>,
}

const ROWS: usize = 1500;

impl Keyed {
    fn create(&self, rig: &mut Rig) {
        let mut random = Rng::with_seed(1);
        let rows: Vec<_> = (0..ROWS).map(|n| format!("({}, {n}, 0)", (self.key)(&mut random).join(", "))).collect();
        rig.source.run(&format!(
            "SET sql_mode = ''; CREATE TABLE t (n INT, v INT, KEY (n), {}; INSERT IGNORE INTO t ({}, n, v) VALUES {}",
            self.definition,
            self.columns,
            rows.join(", ")
        ));
    }

    fn statement(&self, random: &mut Rng) -> String {
        let (n, key) = (random.usize(..ROWS), (self.key)(random));
        match random.u8(..8) {
            0 | 1 => format!("INSERT IGNORE INTO t ({}, n, v) VALUES ({}, {n}, 0)", self.columns, key.join(", ")),
            2 | 3 => format!("DELETE FROM t WHERE n = {n} LIMIT 1"),
            4 => format!("UPDATE t SET v = v + 1 WHERE n BETWEEN {n} AND {n} + 5"),
            _ => {
                let settings: Vec<_> =
                    self.columns.split(", ").zip(key).map(|(name, value)| format!("{name} = {value}")).collect();
                format!("UPDATE IGNORE t SET {} WHERE n = {n} LIMIT 1", settings.join(", "))
            }
        }
    }

    /// Writers keep pace with the copy, so that they cannot outrun a debug build on a busy machine.
    fn write_until(&self, done: &AtomicBool, counts: &Counts, mut connection: Conn, seed: u64) {
        const DEADLOCK: u16 = 1213;
        // MySQL 5.7 can report this one in spite of IGNORE.
        const DUPLICATE_KEY: u16 = 1062;
        let mut random = Rng::with_seed(seed);
        connection.query_drop("SET sql_mode = ''").unwrap();
        let (started, mut written) = (Instant::now(), 0);
        while !done.load(SeqCst) {
            if written > 2 * counts.copied.load(SeqCst) + started.elapsed().as_millis() as usize / 20 {
                std::thread::sleep(Duration::from_millis(1));
                continue;
            }
            written += 1;
            let changes: Vec<_> = (0..random.u8(1..4)).map(|_| self.statement(&mut random)).collect();
            let end = if random.u8(..10) == 0 { "ROLLBACK" } else { "COMMIT" };
            for sql in ["BEGIN"].into_iter().chain(changes.iter().map(String::as_str)).chain([end]) {
                match connection.query_drop(sql) {
                    Err(mysql::Error::MySqlError(error)) if error.code == DEADLOCK => break,
                    Err(mysql::Error::MySqlError(error)) if error.code == DUPLICATE_KEY => {}
                    outcome => outcome.unwrap(),
                }
            }
        }
    }

    /// Stops the pipeline after every few hundred rows until the copy is complete. Returns how often that was.
    fn copy_under_writes(&self, rig: &mut Rig) -> (usize, Arc<Counts>) {
        struct SetOnDrop<'a>(&'a AtomicBool);
        impl Drop for SetOnDrop<'_> {
            fn drop(&mut self) {
                self.0.store(true, SeqCst);
            }
        }
        self.create(rig);
        let (runtime, counts, done) = (Runtime::new().unwrap(), Arc::new(Counts::default()), AtomicBool::new(false));
        let mut runs = 0;
        std::thread::scope(|threads| {
            let _stops_writers = SetOnDrop(&done);
            for seed in [2, 3] {
                let (connection, done, counts) = (rig.source.connect(), &done, &counts);
                threads.spawn(move || self.write_until(done, counts, connection, seed));
            }
            while !counts.finished.load(SeqCst) {
                let builder = rig.pipeline().sink("counter", Counter(counts.clone())).chunk_rows(7).copy_connections(3);
                let goal = counts.copied.load(SeqCst) + 300;
                let pipeline = runtime.block_on(builder.start()).unwrap();
                eventually(|| {
                    let failure =
                        runtime.block_on(async { tokio::time::timeout(Duration::ZERO, pipeline.stopped()).await });
                    assert!(failure.is_err(), "{failure:?}");
                    require(counts.copied.load(SeqCst) >= goal || counts.finished.load(SeqCst), "the copy is stuck")
                });
                runtime.block_on(pipeline.shutdown()).unwrap();
                runs += 1;
            }
        });
        rig.once();
        assert_eq!(rig.consumer.count('t'), 0, "the copy started again");
        (runs, counts)
    }

    fn check_on(&self, mut rig: Rig) {
        let (runs, counts) = self.copy_under_writes(&mut rig);
        assert!(runs > 1, "no restart came in the middle");
        assert!(counts.changed_during_copy.load(SeqCst) > 0, "no write came during the copy");
    }
}

/// Text whose order under a collation is far from that of its bytes.
fn word(random: &mut Rng) -> String {
    let letters = ["a", "A", "b", "B", "é", "E", "ß", "ss", "Z", "z", "_", " ", "\t", "ä", "0", "ch", "~"];
    let text: String = (0..random.usize(..6)).map(|_| random.choice(letters).unwrap()).collect();
    format!("_utf8mb4 X'{}'", hex::encode(text))
}

const INTEGER: Keyed = Keyed {
    definition: "k BIGINT PRIMARY KEY)",
    columns: "k",
    key: |random| vec![(random.i64(..) >> random.u8(..56)).to_string()],
};

#[test]
fn integer_key() {
    INTEGER.check_on(Rig::new());
}

#[test]
fn integer_key_with_gtids() {
    INTEGER.check_on(Rig::with_own_server(GTIDS_ON));
}

#[test]
fn integer_key_without_access_to_performance_schema() {
    let mut rig = Rig::new();
    rig.use_account(&[REPLICATION, "SELECT, LOCK TABLES ON $db.*"]);
    INTEGER.check_on(rig);
}

#[test]
fn dense_integer_keys_with_holes_and_up_to_the_greatest() {
    let unsigned = |random: &mut Rng| vec![(u64::MAX - random.u64(..1500) - 20_000 * random.u64(..2)).to_string()];
    Keyed { definition: "k BIGINT UNSIGNED PRIMARY KEY)", columns: "k", key: unsigned }.check_on(Rig::new());
    let signed = |random: &mut Rng| vec![(random.i16(-900..900) ^ (i16::MAX * random.i16(0..2))).to_string()];
    Keyed { definition: "k SMALLINT PRIMARY KEY)", columns: "k", key: signed }.check_on(Rig::new());
}

#[test]
fn composite_key() {
    let key = |random: &mut Rng| {
        let bytes: Vec<u8> =
            (0..random.usize(..3)).map(|_| random.choice([0, 1, 0x20, 0x7F, 0x80, 0xFF]).unwrap()).collect();
        vec![
            (u64::MAX - random.u64(..3) * (1 << 62)).to_string(),
            format!("X'{}'", hex::encode(bytes)),
            random.i8(..).to_string(),
        ]
    };
    let definition = "a BIGINT UNSIGNED, b VARBINARY(4), c TINYINT, PRIMARY KEY (a, b DESC, c))";
    Keyed { definition, columns: "a, b, c", key }.check_on(Rig::new());
}

#[test]
fn collated_text_key() {
    let definition = "k VARCHAR(12) /*M! COLLATE utf8mb4_uca1400_ai_ci */ PRIMARY KEY)";
    Keyed { definition, columns: "k", key: |random| vec![word(random)] }.check_on(Rig::new());
}

#[test]
fn padded_text_keys_in_other_character_sets() {
    let definition = "a ENUM('z','a','m') NOT NULL, b CHAR(12) COLLATE latin1_german2_ci NOT NULL, \
                      c VARCHAR(12) COLLATE utf16_czech_ci NOT NULL, UNIQUE (a, b, c DESC))";
    let key = |random: &mut Rng| vec![random.u8(..4).to_string(), format!("LEFT({}, 1)", word(random)), word(random)];
    Keyed { definition, columns: "a, b, c", key }.check_on(Rig::new());
}

#[test]
fn key_of_dates_times_and_fractions() {
    let key = |random: &mut Rng| {
        let choices: [&[&str]; 7] = [
            &["'0000-00-00'", "'1999-12-31'", "'2031-04-05'"],
            &["'-100:00:00.5'", "'-00:00:00.1'", "'09:00:00'", "'100:00:00'"],
            &["-10.5", "-0.01", "9.99", "10"],
            &["-0.7", "0", "0.1", "16777216"],
            &["'1970-01-02 00:00:00.001'", "'2030-01-01 00:00:00'"],
            &["0", "1", "0x8000000000000000"],
            &["0", "1901", "2155"],
        ];
        choices.iter().map(|values| random.choice(*values).unwrap().to_string()).collect()
    };
    let definition = "a DATE, b TIME(1), c DECIMAL(5,2), d FLOAT, e TIMESTAMP(3), f BIT(64), g YEAR, PRIMARY KEY (a, b, c, d, e, f, g))";
    Keyed { definition, columns: "a, b, c, d, e, f, g", key }.check_on(Rig::new());
}

#[test]
fn key_of_addresses_and_uuids() {
    let key = |random: &mut Rng| {
        let uuid = format!(
            "'{:012x}{}{:03x}8{:015x}'",
            random.u64(..1 << 48),
            random.u8(1..8),
            random.u16(..4096),
            random.u64(..1 << 60)
        );
        vec![format!("'{}.0.0.0'", random.u8(9..11)), format!("'{:x}::'", random.u8(15..17)), uuid]
    };
    if !left_out_without("uuid-and-inet") {
        Keyed { definition: "a INET4, b INET6, c UUID, PRIMARY KEY (a, b, c))", columns: "a, b, c", key }
            .check_on(Rig::new());
    }
}

#[test]
fn tables_that_are_read_whole() {
    for definition in ["k INT)", "k INT, UNIQUE (k, n)) ENGINE = MyISAM"] {
        let mut rig = Rig::new();
        Keyed { definition, columns: "k", key: |random| vec![random.u8(..3).to_string()] }.copy_under_writes(&mut rig);
        assert!(rig.consumer.count('r') > ROWS / 2);
    }
}

#[test]
fn rows_far_larger_than_those_before_them() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1300);
    rig.source.run("ALTER TABLE t MODIFY v LONGTEXT; UPDATE t SET v = REPEAT(v, 2000) WHERE id BETWEEN 1100 AND 1200");
    rig.once();
    assert_eq!(rig.consumer.ops, "r".repeat(1300));
}

/// Under semi-synchronous replication with no replica, a commit stays in the log, unseen, until a timeout.
#[test]
fn a_transaction_that_is_logged_but_not_yet_visible() {
    let accounts: [&[&str]; 3] = [
        &[REPLICATION, "SELECT ON *.*"],
        &[REPLICATION, "SELECT, LOCK TABLES ON $db.*"],
        &[REPLICATION, "SELECT ON $db.*"],
    ];
    // MySQL 5.7 records no locks by default, and 9.6 has GTIDs.
    const LOCKS: &[&str] = &["--performance-schema-instrument=wait/lock/metadata/sql/mdl=ON", "--loose-gtid-mode=OFF"];
    for (privileges, options) in accounts.into_iter().zip([LOCKS, LOCKS, GTIDS_ON]) {
        let server = rowtide_testbed::MysqlServer::start(options).unwrap();
        let mut statements = vec!["INSERT INTO t VALUES (4, 'late')"];
        // An account that sees no commits finds such a table only at its first write.
        statements.extend((!privileges.concat().contains("LOCK")).then_some("CREATE TABLE late (id INT PRIMARY KEY)"));
        for (number, sql) in statements.into_iter().enumerate() {
            let mut rig = Rig::on(server.url(), None);
            rig.use_account(privileges);
            rig.source.fill("t", 3);
            rig.source.run(&replication(match (Release::under_test(), number) {
                (Release::MariaDb, _) => "SET GLOBAL rpl_semi_sync_source_wait_point = AFTER_SYNC",
                (_, 0) => "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'",
                _ => "DO 0",
            }));
            rig.source.run(&replication(
                "SET GLOBAL rpl_semi_sync_source_timeout = 2500, GLOBAL rpl_semi_sync_source_enabled = ON",
            ));
            let mut writer = rig.source.connect();
            let writer = std::thread::spawn(move || writer.query_drop(sql).unwrap());
            let waiting = "SELECT 1 FROM information_schema.PROCESSLIST WHERE STATE LIKE 'Waiting for semi-sync ACK%'";
            eventually(|| {
                require(rig.source.connection.query_first::<u8, _>(waiting).unwrap().is_some(), "no commit waits")
            });
            let engine = rig.start(&["--once"]);
            writer.join().unwrap();
            engine.success();
            rig.assert_equal();
            rig.source.run(&replication("SET GLOBAL rpl_semi_sync_source_enabled = OFF"));
        }
    }
}

#[test]
fn an_idle_open_transaction_does_not_hold_up_a_copy() {
    // MySQL 5.7 as installed does not show who is committing, so there the copy takes its momentary lock.
    let mut rig = if Release::under_test() == Release::Mysql57 { Rig::with_own_server(GTIDS_ON) } else { Rig::new() };
    rig.source.fill("t", 3);
    rig.source.run("BEGIN; INSERT INTO t VALUES (4, 'open')");
    rig.once();
    rig.source.run("COMMIT");
    rig.once();
    assert_eq!(rig.consumer.ops, "rrrc");
}

#[test]
fn writers_that_leave_no_gap_do_not_starve_a_table_s_lock_and_nothing_is_flushed() {
    let mut rig = Rig::with_own_server(&[]);
    rig.source.run("CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (0)");
    let flushes = |connection: &mut Conn| -> Option<(String, u64)> {
        connection.query_first("SHOW GLOBAL STATUS LIKE 'Com_flush'").unwrap()
    };
    let mut other = rig.source.connect();
    let (flushes_before, mut engine) = (flushes(&mut other), rig.start(&["--once"]));
    // Each transaction ends only once the next has begun, or has been made to wait.
    let mut writers = [&mut other, &mut rig.source.connection];
    eventually(|| {
        writers[0].query_drop("BEGIN").unwrap();
        std::thread::scope(|threads| {
            let [next, last] = &mut writers;
            let insert = threads.spawn(|| next.query_drop("INSERT INTO t VALUES (1)"));
            std::thread::sleep(Duration::from_millis(100));
            last.query_drop("COMMIT").unwrap();
            insert.join().unwrap().unwrap();
        });
        writers.reverse();
        require(engine.process.child().try_wait().unwrap().is_some(), &engine.log())
    });
    writers[1].query_drop("COMMIT").unwrap();
    engine.success();
    rig.once();
    assert_eq!(flushes(&mut other), flushes_before);
}

#[test]
fn a_prepared_transaction_does_not_hold_up_a_copy_and_counts_when_it_commits() {
    let mut rig = Rig::with_own_server(rowtide_testbed::dialect::GTIDS_ON);
    rig.source.fill("t", 3);
    let mut preparer = rig.source.connect();
    for sql in ["XA START 'x'", "INSERT INTO t VALUES (4, 'prepared')", "XA END 'x'", "XA PREPARE 'x'"] {
        preparer.query_drop(sql).unwrap();
    }
    rig.once();
    preparer.query_drop("XA COMMIT 'x'").unwrap();
    assert!(rig.once().contains("an XA transaction"));
}
