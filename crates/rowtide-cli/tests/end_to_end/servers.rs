//! Each way in which a source can be set up: its log's settings, as a replica, and with the least privileges.

use mysql::prelude::Queryable;
use rowtide_testbed::dialect::{GTIDS_ON, replication, show_log_status};
use rowtide_testbed::{MysqlServer, Release, left_out_without};

use crate::cases::read;
use crate::harness::{Rig, Source, Way, eventually, require, run_script_on};

/// Runs a few cases on one server with these options.
fn follows_with(options: &[&[&str]]) {
    let server = MysqlServer::start(&options.concat()).unwrap();
    for case in ["value_integers", "value_charsets", "value_spatial", "value_awkward_names", "ddl_everyday", "key_none"]
    {
        run_script_on(Rig::on(server.url(), None), &read(case), Way::StoppedBetween);
    }
}

/// MySQL 9.6 has them on by default.
const GTIDS_OFF: &[&str] = &["--loose-gtid-mode=OFF"];
const FULL_METADATA: &[&str] = &["--binlog-row-metadata=FULL"];
const MINIMAL_METADATA: &[&str] = &["--loose-binlog-row-metadata=MINIMAL"];

#[test]
fn gtids_on_and_minimal_metadata() {
    follows_with(&[GTIDS_ON, MINIMAL_METADATA]);
}

#[test]
fn gtids_on_and_full_metadata() {
    if !left_out_without("row-metadata") {
        follows_with(&[GTIDS_ON, FULL_METADATA]);
    }
}

#[test]
fn gtids_off_and_minimal_metadata() {
    if !left_out_without("gtid-mode") {
        follows_with(&[GTIDS_OFF, MINIMAL_METADATA]);
    }
}

#[test]
fn gtids_off_and_full_metadata() {
    if !left_out_without("gtid-mode") && !left_out_without("row-metadata") {
        follows_with(&[GTIDS_OFF, FULL_METADATA]);
    }
}

const FAMILY: &str = "CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE bag (n INT); \
    CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE); \
    INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (1, 1), (2, 2); INSERT INTO bag VALUES (1), (1)";
const FAMILY_CHANGES: &str = "DELETE FROM p WHERE id = 1; UPDATE p SET id = 3; DELETE FROM bag LIMIT 1";

#[test]
fn a_replica_as_the_source() {
    let primary = MysqlServer::start(&[]).unwrap();
    let mut rig = Rig::with_own_server(&["--server-id=2", &replication("--log-replica-updates=ON")]);
    let mut writer = Source::create(&primary.url(), &rig.source.database);
    let log_end = |writer: &mut Source| {
        let status: mysql::Row = writer.connection.query_first(show_log_status()).unwrap().unwrap();
        (status.get::<String, _>(0).unwrap(), status.get::<u64, _>(1).unwrap())
    };
    let ((file, offset), port) = (log_end(&mut writer), primary.port());
    rig.source.run(&replication(&format!(
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {port}, SOURCE_USER = 'root', \
         SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {offset}; START REPLICA"
    )));
    for sql in [FAMILY, FAMILY_CHANGES, "ALTER TABLE c ADD n INT; UPDATE c SET n = 1"] {
        writer.run(sql);
        let (file, offset) = log_end(&mut writer);
        let wait = replication(&format!("SELECT SOURCE_POS_WAIT('{file}', {offset}, 1) >= 0"));
        eventually(|| {
            require(rig.source.connection.query_first(&wait).unwrap() == Some(Some(true)), "the replica lags")
        });
        rig.once();
    }
    assert_eq!(rig.consumer.count('t'), 0);
}

/// The accounts are those of `docs/servers.md`.
#[test]
fn the_least_privileges() {
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/servers.md")).unwrap();
    let heading = if Release::under_test() == Release::MariaDb { "-- MariaDB" } else { "-- MySQL" };
    let lines = docs.lines().skip_while(|line| *line != heading).skip(1);
    let grants = lines.map_while(|line| line.strip_prefix("GRANT ")?.strip_suffix(" TO app;"));
    let grants: Vec<_> = grants.map(|grant| grant.replace("shop", "$db")).collect();

    let mut rig = Rig::new();
    rig.use_account(&Vec::from_iter(grants.iter().map(String::as_str)));
    for sql in [FAMILY, FAMILY_CHANGES] {
        rig.source.run(sql);
        rig.once();
    }
    assert_eq!(rig.consumer.count('t'), 0);
}

#[test]
fn cascaded_rows_come_from_the_log_unless_innodb_runs_the_actions() {
    if left_out_without("logged-cascades") {
        return;
    }
    for (mut rig, actions) in [(Rig::new(), 0), (Rig::with_own_server(&["--innodb-native-foreign-keys=ON"]), 2)] {
        for sql in [FAMILY, FAMILY_CHANGES] {
            rig.source.run(sql);
            rig.once();
        }
        assert_eq!((rig.consumer.count('m'), rig.consumer.count('t')), (actions, 0));
    }
}

#[test]
fn what_the_table_map_says_of_a_column_reveals_a_change_that_was_not_logged() {
    if left_out_without("row-metadata") {
        return;
    }
    let mut rig = Rig::with_own_server(FULL_METADATA);
    rig.source
        .run("CREATE TABLE t (y YEAR, g POINT, a INT, b VARCHAR(9) CHARSET latin1, c INT); INSERT INTO t () VALUES ()");
    rig.once();
    for (index, change) in
        ["MODIFY a INT UNSIGNED", "MODIFY b VARCHAR(9) CHARSET cp1251", "CHANGE c d INT"].iter().enumerate()
    {
        rig.source.run(&format!(
            "SET sql_log_bin = 0; ALTER TABLE t {change}; SET sql_log_bin = 1; INSERT INTO t () VALUES ()"
        ));
        rig.once();
        assert_eq!(rig.consumer.count('t'), index + 1, "{change}");
    }
}

#[test]
fn a_last_column_that_only_the_log_shows_costs_one_copy() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    rig.once();
    for id in 2..5 {
        rig.source.run(&format!(
            "SET sql_log_bin = 0; ALTER TABLE t ADD row_id BIGINT; SET sql_log_bin = 1; INSERT INTO t VALUES ({id}, 'v', 7); \
             SET sql_log_bin = 0; ALTER TABLE t DROP row_id; SET sql_log_bin = 1"
        ));
        rig.once();
    }
    assert_eq!(rig.consumer.ops, "rtrrcc");
}

#[test]
fn tables_whose_values_the_log_does_not_tell_are_refused() {
    if left_out_without("system-versioning") {
        return;
    }
    let mut rig = Rig::with_own_server(&["--mysql56-temporal-format=OFF"]);
    rig.source.run("CREATE TABLE t (at DATETIME(3)); SET GLOBAL mysql56_temporal_format = ON");
    rig.start(&["--once"]).fails_with(&["before MariaDB 10.1", "FORCE"]);
    rig.source.run("ALTER TABLE t FORCE");
    rig.once();
    rig.source.run(
        "CREATE TABLE v (n INT, s BIGINT UNSIGNED AS ROW START, e BIGINT UNSIGNED AS ROW END, \
         PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING",
    );
    rig.start(&["--once"]).fails_with(&["versioned by transaction id", "TIMESTAMP(6)"]);
}
