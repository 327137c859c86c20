//! What is wrong before the start gets a message with the cause and the fix.

use std::net::TcpListener;
use std::process::Stdio;

use rowtide_testbed::Release;
use rowtide_testbed::dialect::replication;

use crate::harness::{Engine, Rig};

fn refuses(rig: &Rig, parts: &[&str]) {
    rig.start(&["--once"]).fails_with(parts);
    assert_eq!(rig.output().metadata().unwrap().len(), 0);
}

fn with_table(mut rig: Rig) -> Rig {
    rig.source.fill("t", 1);
    rig
}

#[test]
fn an_unreachable_server() {
    let mut rig = Rig::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    rig.url = format!("mysql://app:sesame@{address}");
    refuses(&rig, &[&address, "check the host and port"]);
}

#[test]
fn a_wrong_password() {
    let mut rig = with_table(Rig::new());
    rig.use_account(&[]);
    rig.url = rig.url.replace("sesame", "sesame2");
    refuses(&rig, &["Access denied", "check the user and the password"]);
}

#[test]
fn each_missing_privilege_until_none_is() {
    let mut rig = with_table(Rig::new());
    let database = rig.source.database.clone();
    let mut granted = Vec::new();
    let is_mariadb = Release::under_test() == Release::MariaDb;
    let monitor = if is_mariadb { "BINLOG MONITOR ON *.*" } else { "REPLICATION CLIENT ON *.*" };
    // With a table that is read whole, every server needs the lock.
    rig.source.run("ALTER TABLE t DROP PRIMARY KEY");
    for (advice, privilege) in [
        (format!("GRANT {monitor} TO 'u"), monitor),
        ("GRANT REPLICATION SLAVE ON *.* TO 'u".into(), "REPLICATION SLAVE ON *.*"),
        ("GRANT SELECT ON <database>.* TO 'u".into(), "SELECT (id) ON $db.t"),
        (format!("GRANT SELECT ON `{database}`.`t` TO 'u"), "SELECT ON $db.t"),
        (format!("GRANT LOCK TABLES ON `{database}`.* TO 'u"), "LOCK TABLES ON $db.*"),
    ] {
        rig.use_account(&granted);
        refuses(&rig, &[&advice]);
        granted.push(privilege);
    }
    rig.use_account(&[&granted[..], &["SELECT ON $db.*"]].concat());
    rig.once();
}

#[test]
fn a_captured_table_that_the_account_cannot_see_is_not_passed_over() {
    let mut rig = with_table(Rig::new());
    rig.source.fill("hidden", 1);
    rig.use_account(&["REPLICATION CLIENT, REPLICATION SLAVE ON *.*", "LOCK TABLES ON $db.*", "SELECT ON $db.t"]);
    let mut engine = rig.start(&[]);
    engine.wait_for_log("copied");
    rig.source.run("DELETE FROM hidden");
    engine.fails_with(&["GRANT SELECT ON", "`hidden`"]);
}

#[test]
fn the_log_off() {
    refuses(&with_table(Rig::with_own_server(&["--skip-log-bin"])), &["binary log is off", "log_bin"]);
}

#[test]
fn a_log_without_whole_rows() {
    let mut rig = with_table(Rig::with_own_server(&[]));
    let scope = if matches!(Release::under_test(), Release::Mysql57 | Release::MariaDb) { "GLOBAL" } else { "PERSIST" };
    for (name, wrong, right) in [("binlog_format", "MIXED", "ROW"), ("binlog_row_image", "MINIMAL", "FULL")] {
        rig.source.run(&format!("SET GLOBAL {name} = '{wrong}'"));
        let fix = format!("SET {scope} {name} = '{right}'");
        refuses(&rig, &[&format!("{name}={wrong}"), &fix]);
        rig.source.run(&fix);
    }
    rig.once();
}

#[test]
fn a_replica_that_does_not_log_what_it_applies() {
    let mut rig = with_table(Rig::with_own_server(&[&replication("--log-replica-updates=OFF")]));
    // It is never started, so it connects to nothing.
    rig.source.run(&replication("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'"));
    refuses(&rig, &["is a replica", &replication("log_replica_updates=ON")]);
    rig.source.run(&replication("RESET REPLICA ALL"));
    rig.once();
}

#[test]
fn a_database_that_is_not_logged() {
    refuses(&with_table(Rig::with_own_server(&["--binlog-do-db=other"])), &["does not log", "binlog-do-db"]);
}

#[test]
fn patterns_that_match_nothing() {
    let mut rig = with_table(Rig::new());
    let database = rig.source.database.clone();
    rig.patterns = format!("{database}.x*");
    refuses(&rig, &["no table matches", &rig.patterns]);
    rig.patterns = format!("{database}.T");
    refuses(&rig, &["case-sensitive", &format!("{database}.t")]);
    rig.patterns = format!("{database}.t, {database}.later");
    assert!(rig.once().contains(&format!("{database}.later matches no table yet")));
}

#[test]
fn mistakes_in_the_arguments_do_not_show_a_password() {
    let rig = with_table(Rig::new());
    let fails = |more: &[&str], part| Engine::start(&rig.arguments(), more, Stdio::null()).fails_with(&[part]);
    fails(&["--sink", "postgress://app:sesame@127.0.0.1/x"], "stdout, postgres://… or tantivy:DIR");
    fails(&["--sink", "stdout", "postgres://app:sesame@127.0.0.1/x"], "unexpected argument");
    fails(&["--sink", "stdout", "--sink", "stdout"], "two sinks");
}

#[test]
fn a_damaged_or_newer_checkpoint_is_left_as_it_is() {
    let mut rig = with_table(Rig::new());
    rig.once();
    let path = rig.state_dir().join("stdout/checkpoint.json");
    let good = std::fs::read_to_string(&path).unwrap();
    for (text, part) in [(good[..20].to_owned(), "damaged"), (good.replace("\"format\":1", "\"format\":99"), "upgrade")]
    {
        std::fs::write(&path, &text).unwrap();
        rig.start(&["--once"]).fails_with(&["checkpoint.json", part]);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }
}
