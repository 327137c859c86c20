//! One transaction takes a log file past 4 GiB, where the offsets in its events wrap around.

use mysql::prelude::Queryable;
use rowtide_testbed::dialect::{numbers, show_log_status};
use rowtide_testbed::{Proxy, Signal};

use super::trial::{assert_no_recopy, rig_for_bulk};
use crate::harness::{Rig, Trap};

const FILLER_ROWS: u64 = 16;
const FILLER_ROW_BYTES: u64 = 1 << 20;

pub fn run(mark: u64) {
    let mut rig = rig_for_bulk();
    rig.source.run(&format!(
        "SET GLOBAL max_binlog_size = {}; CREATE TABLE t (id INT PRIMARY KEY); \
         CREATE TABLE filler (id INT PRIMARY KEY, n INT, body LONGBLOB); \
         INSERT INTO filler SELECT n, 0, REPEAT('x', {FILLER_ROW_BYTES}) FROM {}; FLUSH BINARY LOGS",
        mark / 4,
        numbers(1, FILLER_ROWS as usize)
    ));
    rig.capture_only("t");
    rig.once();

    // An update logs each row twice and whole, though it writes only four bytes of it to the table.
    let (file, rounds) = (current_file(&mut rig), mark.div_ceil(2 * FILLER_ROWS * FILLER_ROW_BYTES) + 1);
    rig.source.run("BEGIN");
    for id in 0..rounds {
        rig.source.run(&format!("INSERT INTO t VALUES ({id}); UPDATE filler SET n = n + 1"));
    }
    rig.source.run(&format!("INSERT INTO t VALUES ({rounds}); COMMIT"));
    let (mut expected, end) = inserts_and_end(&mut rig, &file);
    assert!(expected[0].1 < mark && mark < expected[rounds as usize].1);

    // The file's last event names the next. Without it, the checkpoint stays at the transaction's end. Answers to
    // queries name that file too, but not after an offset of 4.
    let (proxy, url) = Proxy::in_front_of(&rig.url).unwrap();
    let (direct_url, next_file) = (std::mem::replace(&mut rig.url, url), current_file(&mut rig));
    assert_ne!(next_file, file);
    let trap = Trap::before(&proxy, &format!("\x04\0\0\0\0\0\0\0{next_file}"));
    let mut engine = rig.start(&[]);
    trap.wait(&mut engine);
    rig.wait_until_equal(&mut engine);
    engine.stop(Signal::Term);
    drop(trap);
    let head: String = rig.target.client.query_one("SELECT head FROM rowtide.checkpoints", &[]).unwrap().get(0);
    assert!(head.contains(&file) && head.contains(&end.to_string()), "not at {file}:{end}: {head}");
    assert_eq!(positions(&rig), expected);
    println!("{} lines have the server's positions, and the checkpoint is at {file}:{end}.", expected.len());

    rig.url = direct_url;
    rig.source.run("INSERT INTO t VALUES (-1)");
    expected.extend(inserts_and_end(&mut rig, &next_file).0);
    assert_no_recopy(&rig.once());
    assert_eq!(positions(&rig), expected);
    println!("A restart from there copies nothing and repeats nothing.");
}

fn current_file(rig: &mut Rig) -> String {
    rig.source.connection.query_first::<mysql::Row, _>(show_log_status()).unwrap().unwrap().get(0).unwrap()
}

/// Where the server says that each insert starts, and where the file's last event does.
fn inserts_and_end(rig: &mut Rig, file: &str) -> (Vec<(String, u64)>, u64) {
    let event = |row: mysql::Row| (row.get::<String, _>("Event_type").unwrap(), row.get::<u64, _>("Pos").unwrap());
    let events = rig.source.connection.query_map(format!("SHOW BINLOG EVENTS IN '{file}'"), event).unwrap();
    let inserts = events.iter().filter(|(kind, _)| kind == "Write_rows").map(|(_, offset)| (file.into(), *offset));
    (inserts.collect(), events.last().unwrap().1)
}

fn positions(rig: &Rig) -> Vec<(String, u64)> {
    let sources = rig.consumer.sources.iter();
    sources.map(|source| (source["file"].as_str().unwrap().into(), source["pos"].as_u64().unwrap())).collect()
}
