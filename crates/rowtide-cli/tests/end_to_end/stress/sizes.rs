//! Memory stays bounded, whatever the size of a transaction, a table or a backlog.

use std::time::{Duration, Instant};

use mysql::prelude::Queryable;
use rowtide_testbed::Signal;
use rowtide_testbed::dialect::{numbers, show_log_status};

use super::digest::Shape;
use super::trial::{SINKS, Trial, assert_bounded, assert_no_recopy, print_header, print_row, rig_for_bulk};
use super::{MB, meter};
use crate::harness::{eventually, require};

const BULK: &str = include_str!("../../../../../xtask/sql/bulk.sql");
pub const BULK_SIZE: u64 = 1000;
const RANDOM_PIECE: u64 = 255;
/// With this, rows compress to a seventh, which spares the sinks' disk and still leaves a large compressed event.
const REPEATS: u64 = 7;
const NARROW_ROW: u64 = REPEATS * RANDOM_PIECE;
/// It just fills four of InnoDB's pages.
const WIDE_ROW: u64 = 36 * NARROW_ROW;
/// Memory is flat if ten times the work takes no more than this factor, plus what the queues can hold.
const FLAT: (f64, u64) = (1.25, 32 * MB);

/// An empty table for rows of about this size.
fn blobs(row_bytes: u64) -> Trial {
    let mut rig = rig_for_bulk();
    rig.source.run("CREATE TABLE blobs (id BIGINT PRIMARY KEY, body LONGBLOB NOT NULL)");
    Trial::new(rig, Shape { table: "blobs", columns: &["id", "body"], row_bytes })
}

fn new_body(row_bytes: u64) -> String {
    let pieces = row_bytes.min(WIDE_ROW).div_ceil(NARROW_ROW);
    let random = vec![format!("RANDOM_BYTES({RANDOM_PIECE})"); pieces as usize].join(", ");
    format!("REPEAT(CONCAT({random}), {})", row_bytes.div_ceil(pieces * RANDOM_PIECE))
}

/// Inserts at least `bytes`, with statements of about 16 MB, and after each tells `between` the part that is done.
fn insert(trial: &mut Trial, bytes: u64, mut between: impl FnMut(f64)) {
    let row_bytes = trial.shape.row_bytes;
    let (rows, at_once) = (bytes.div_ceil(row_bytes), (16 * MB).div_ceil(row_bytes));
    for done in (0..rows).step_by(at_once as usize) {
        let count = at_once.min(rows - done);
        let (body, numbers) = (new_body(row_bytes), numbers(1, count as usize));
        trial.rig.source.run(&format!("INSERT INTO blobs SELECT {done} + n, {body} FROM {numbers} ORDER BY n"));
        between((done + count) as f64 / rows as f64);
    }
}

/// Returns how much the log has grown.
fn commit_one_transaction(trial: &mut Trial, bytes: u64) -> u64 {
    trial.once(&SINKS);
    let status: mysql::Row = trial.rig.source.connection.query_first(show_log_status()).unwrap().unwrap();
    let file = trial.rig.server.as_ref().unwrap().data_folder().join(status.get::<String, _>(0).unwrap());
    trial.rig.source.run("BEGIN");
    insert(trial, bytes, |_| {});
    trial.rig.source.run("COMMIT");
    let logged = file.metadata().unwrap().len() - status.get::<u64, _>(1).unwrap();
    println!("One transaction of {} rows and {} MB takes {} MB of log.", bytes / NARROW_ROW, bytes / MB, logged / MB);
    print_header();
    logged
}

pub fn transaction(bytes: u64) {
    let mut trial = blobs(NARROW_ROW);
    assert!(commit_one_transaction(&mut trial, bytes) > bytes);
    let expected = trial.source();
    assert_bounded(&trial.measure("a transaction", expected), NARROW_ROW);
}

/// MySQL logs a transaction plainly if it would take over 1 GiB compressed, so these rows must compress well.
pub fn compressed_transaction(bytes: u64) {
    let mut trial = blobs(NARROW_ROW);
    trial.rig.source.run("SET binlog_transaction_compression = ON, binlog_transaction_compression_level_zstd = 1");
    let event = commit_one_transaction(&mut trial, bytes);
    assert!(event < bytes / 2, "the server did not compress it");
    let expected = trial.source();
    assert_bounded(&trial.measure("a compressed transaction", expected), event);
}

pub fn rows(row_bytes: u64) {
    let mut trial = blobs(row_bytes);
    trial.once(&SINKS);
    insert(&mut trial, 8 * row_bytes, |_| {});
    let body = new_body(row_bytes);
    trial.rig.source.run(&format!("UPDATE blobs SET body = {body} WHERE id <= 2; DELETE FROM blobs WHERE id = 3"));
    let expected = trial.source();
    println!("Eight rows of {} MB are inserted, two updated and one deleted.", row_bytes / MB);
    print_header();
    // An update holds its row twice.
    assert_bounded(&trial.measure("their log", expected), 2 * row_bytes);
    print_header();
    assert_bounded(&trial.measure("their copy", expected), row_bytes);
}

pub fn table(bytes: u64) {
    let mut trial = blobs(WIDE_ROW);
    trial.rig.source.run("SET sql_log_bin = 0");
    let started = Instant::now();
    insert(&mut trial, bytes, |_| {});
    let expected = trial.source();
    println!("The table has {} rows and {} MB, and took {:.0?} to make.", expected.rows, bytes / MB, started.elapsed());
    print_header();
    assert_bounded(&trial.measure("its copy", expected), WIDE_ROW);
}

/// Nobody reads the pipe for `seconds`, while `bytes` are written: half at once, and the rest bit by bit.
pub fn stalled_reader(bytes: u64, seconds: u64) {
    let mut trial = blobs(WIDE_ROW);
    // At full scale this is the default, 60.
    trial.rig.source.run(&format!("SET GLOBAL net_write_timeout = {}", (seconds * 2).div_ceil(5)));
    trial.once(&SINKS);
    let mut engine = trial.start(&SINKS, &[]);
    let (meter, mut blocked_since) = (meter::watch(&mut engine), None);
    insert(&mut trial, bytes, |done| {
        // By then every buffer between the server and the pipe is full.
        if done >= 0.5 {
            let due = Duration::from_secs(seconds).mul_f64(2.0 * done - 1.0);
            std::thread::sleep(due.saturating_sub(blocked_since.get_or_insert_with(Instant::now).elapsed()));
        }
    });
    engine.assert_running();
    println!("{} MB were written, and the reader blocked for {seconds} s after half of them.", bytes / MB);

    let (expected, mut pipe) = (trial.source(), engine.process.child().stdout.take().unwrap());
    let (shape, mut digest) = (trial.shape, trial.stdout);
    let reader = std::thread::spawn(move || {
        shape.follow(&mut pipe, &mut digest, Some(expected));
        (digest, pipe)
    });
    eventually(|| require(reader.is_finished(), &format!("the lines never add up to the table:\n{}", engine.log())));
    // A closed pipe would end the engine.
    let _pipe;
    (trial.stdout, _pipe) = reader.join().unwrap();
    let log = engine.stop(Signal::Term);
    assert_no_recopy(&log);
    println!("The engine connected again {} times.", log.matches("trying again").count());
    let usage = meter.join().unwrap();
    print_header();
    print_row("a stalled reader", "all three", usage);
    trial.once(&SINKS);
    SINKS.into_iter().for_each(|sink| trial.assert_holds(sink, expected));
    assert_bounded(&[usage], WIDE_ROW);
}

/// `size` is the argument of the workload's procedure.
pub fn bulk_once_and_tenfold(size: u64) {
    let shape = Shape { table: "orders", columns: &["id", "status", "total", "email", "city"], row_bytes: 250 };
    print_header();
    let [once, tenfold] = [size, 10 * size].map(|size| {
        let mut trial = Trial::new(rig_for_bulk(), shape);
        trial.rig.source.run(BULK.split_once("USE shop;").unwrap().1);
        trial.once(&SINKS);
        trial.rig.source.run(&format!("CALL churn({size})"));
        let expected = trial.source();
        let log = trial.measure(&format!("a log of {} changes", size * 1500), expected);
        [log, trial.measure(&format!("a copy of {} rows", expected.rows), expected)].concat()
    });

    println!("\n| Ten times the | Sink | Memory | Time | CPU |\n|---|---|--:|--:|--:|");
    let mut grown = Vec::new();
    let runs = ["log", "copy"].into_iter().flat_map(|work| SINKS.map(|sink| (work, sink)));
    for ((work, sink), (small, large)) in runs.zip(once.iter().zip(&tenfold)) {
        let memory = large.peak as f64 / small.peak as f64;
        let (time, cpu) = (large.elapsed.div_duration_f64(small.elapsed), large.cpu.div_duration_f64(small.cpu));
        println!("| {work} | {sink:?} | × {memory:.2} | × {time:.1} | × {cpu:.1} |");
        grown.extend((large.peak > (small.peak as f64 * FLAT.0) as u64 + FLAT.1).then_some((work, sink)));
    }
    assert_bounded(&[once, tenfold].concat(), shape.row_bytes);
    // Less than the whole workload does not fill the buffers, so memory rightly grows.
    assert!(size < BULK_SIZE || grown.is_empty(), "memory grows with the work: {grown:?}");
}
