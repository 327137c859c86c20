//! How `rowtide run` starts, stops and goes on.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rowtide_testbed::Signal;

use crate::harness::{Engine, Rig};

#[test]
fn a_signal_stops_it_cleanly_and_a_restart_repeats_nothing() {
    let mut rig = Rig::new();
    rig.source.fill("t", 2);
    for signal in [Signal::Term, Signal::Interrupt] {
        let mut engine = rig.start(&[]);
        rig.wait_until_equal(&mut engine);
        rig.source.run("UPDATE t SET v = CONCAT(v, '+') WHERE id = 1");
        engine.stop(signal);
        rig.source.run("INSERT INTO t SELECT MAX(id) + 1, 'while stopped' FROM t");
    }
    let log = rig.once();
    assert_eq!(rig.consumer.ops, "rrucuc");
    assert_eq!(log.matches("following").count(), 1, "the sinks no longer share a lane: {log}");
}

fn read_one_line_and_hang_up(rig: &Rig, more: &[&str]) {
    let mut engine = Engine::start(&rig.arguments(), &[&["--sink", "stdout"], more].concat(), Stdio::piped());
    let mut line = String::new();
    BufReader::new(engine.process.child().stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert!(line.ends_with("}\n"));
    let log = engine.success();
    assert!(!log.contains("WARN") && !log.to_lowercase().contains("error"), "{log}");
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_loses_nothing() {
    let mut rig = Rig::new();
    rig.source.fill("t", 3000);
    read_one_line_and_hang_up(&rig, &["--once"]);
    rig.once();
    rig.source.run("UPDATE t SET v = 'new'");
    read_one_line_and_hang_up(&rig, &[]);
    rig.once();
    assert_eq!(rig.consumer.count('u'), 3000);
}

#[test]
fn a_closed_pipe_ends_it_while_the_source_is_idle() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    read_one_line_and_hang_up(&rig, &[]);
}

#[test]
fn a_change_of_patterns_copies_only_what_is_new() {
    let mut rig = Rig::new();
    ["a", "b", "c"].into_iter().for_each(|table| rig.source.fill(table, 2));
    rig.capture_only("a,b");
    rig.once();
    rig.capture_only("b,c");
    rig.target.leftovers = 1;
    rig.once();
    assert_eq!(rig.consumer.ops, "rrrrtrr");
}

#[test]
fn a_new_sink_is_copied_while_the_other_goes_on() {
    let mut rig = Rig::new();
    rig.source.fill("t", 2);
    Engine::start(&rig.arguments(), &["--sink", "stdout", "--once"], rig.output().into()).success();
    rig.source.run("DELETE FROM t WHERE id = 1");
    rig.once();
    assert_eq!(rig.consumer.ops, "rrd");
}

#[test]
fn postgres_needs_no_state_directory_and_the_url_may_name_the_database() {
    let mut rig = Rig::new();
    rig.source.fill("t", 2);
    let (source, state) = (format!("{}/{}", rig.url, rig.source.database), rig.state_dir());
    let arguments = ["run", "--source", &source, "--state", state.to_str().unwrap(), "--once"].map(String::from);
    Engine::start(&arguments, &["--sink", &rig.target.url], Stdio::null()).success();
    let tables = rig.tables();
    rig.target.compare(&tables).unwrap();
    assert!(!state.exists());
}

#[test]
fn a_second_process_on_the_same_state_is_refused() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    let mut first = rig.start(&[]);
    rig.wait_until_equal(&mut first);
    Engine::start(&rig.arguments(), &["--sink", "stdout"], Stdio::null()).fails_with(&["another process is using"]);
    first.stop(Signal::Term);
}

#[test]
fn names_in_any_case_on_a_server_that_folds_them() {
    let mut rig = Rig::with_own_server(&["--lower-case-table-names=1"]);
    rig.source.fill("Orders", 2);
    rig.patterns = format!("{}.ORDERS", rig.source.database.to_uppercase());
    rig.once();
    rig.source.run("ALTER TABLE oRDERS ADD n INT DEFAULT 4");
    rig.once();
}

#[test]
fn an_interrupted_once_is_no_success() {
    let mut rig = Rig::new();
    rig.source.run("CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (1)");
    let mut engine = rig.start(&["--once"]);
    engine.wait_for_log("copying");
    engine.process.signal(Signal::Term).unwrap();
    engine.fails_with(&["stopped before catching up"]);
}

#[test]
fn a_postgres_sink_keeps_its_checkpoint_when_another_is_taken_out() {
    let (mut rig, other) = (Rig::new(), Rig::new());
    rig.source.fill("t", 1);
    for sinks in [&["--sink", &other.target.url, "--sink", &rig.target.url][..], &["--sink", &rig.target.url]] {
        let log = Engine::start(&rig.arguments(), &[sinks, &["--once"]].concat(), Stdio::null()).success();
        assert_eq!(log.contains("copying"), sinks.len() == 4, "{log}");
    }
}

#[test]
fn a_row_without_a_key_is_found_though_its_virtual_column_depends_on_the_session() {
    let mut rig = Rig::new();
    rig.source.run(
        "SET time_zone = '+09:00'; CREATE TABLE t (at TIMESTAMP NULL, day DATE AS (DATE(at)) VIRTUAL); \
         INSERT INTO t (at) VALUES ('2020-01-02 01:00')",
    );
    rig.consumer.ignored_columns.push("day".into());
    rig.start(&["--once"]).success();
    rig.source.run("DELETE FROM t");
    rig.once();
}
