//! Broken connections, lost logs, failing sinks and replays.

use std::sync::{Arc, Mutex};

use mysql::prelude::Queryable;
use rowtide::{Batch, Checkpoint, PostgresSink, Resume, Sink, SinkContext, SinkError, StdoutSink, async_trait};
use rowtide_testbed::Signal;
use rowtide_testbed::dialect::reset_log;
use tokio::runtime::Runtime;

use crate::harness::{Rig, eventually, require};

#[test]
fn goes_on_after_the_source_restarts() {
    let mut rig = Rig::with_own_server(&[]);
    rig.source.fill("t", 2);
    let mut engine = rig.start(&[]);
    rig.wait_until_equal(&mut engine);
    rig.server.as_mut().unwrap().restart().unwrap();
    rig.source.connection = rig.source.connect();
    rig.source.run("DELETE FROM t WHERE id = 1");
    rig.wait_until_equal(&mut engine);
    engine.stop(Signal::Term);
    assert_eq!(rig.consumer.ops, "rrd");
}

#[test]
fn goes_on_after_postgres_hangs_up() {
    let mut rig = Rig::new();
    rig.source.fill("t", 2);
    let mut engine = rig.start(&[]);
    rig.wait_until_equal(&mut engine);
    let others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    rig.target.client.batch_execute(&format!("SELECT pg_terminate_backend(pid) FROM {others}")).unwrap();
    rig.source.run("DELETE FROM t WHERE id = 1");
    rig.wait_until_equal(&mut engine);
    assert!(engine.stop(Signal::Term).contains("trying again"));
    assert_eq!(rig.consumer.ops, "rrd");
}

#[test]
fn copies_again_when_the_log_is_purged_or_reset() {
    let mut rig = Rig::with_own_server(&[]);
    rig.source.fill("t", 3);
    rig.source.run(reset_log());
    rig.once();
    // A file is told from its successor of the same name by the second in which it was made.
    rig.source.run(&format!("DELETE FROM t WHERE id = 1; DO SLEEP(1); {}; UPDATE t SET v = 'grown back'", reset_log()));
    assert!(rig.once().contains("is another file now"));
    rig.source.run("DELETE FROM t WHERE id = 2");
    eventually(|| {
        // A reader that has just gone keeps its file until the server notices.
        rig.source.run("FLUSH BINARY LOGS; PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY");
        let files: Vec<mysql::Row> = rig.source.connection.query("SHOW BINARY LOGS").unwrap();
        require(files.len() == 1, "the old file stays")
    });
    assert!(rig.once().contains("was purged or reset"));
    assert_eq!(rig.consumer.ops, "rrrtrrtr");
}

#[test]
fn follows_a_log_whose_checksums_come_and_go() {
    let mut rig = Rig::with_own_server(&["--binlog-checksum=NONE"]);
    rig.source.fill("t", 3);
    rig.once();
    for (id, checksum) in [(1, "CRC32"), (2, "NONE")] {
        rig.source.run(&format!("SET GLOBAL binlog_checksum = {checksum}; DELETE FROM t WHERE id = {id}"));
    }
    rig.once();
    assert_eq!(rig.consumer.ops, "rrrdd");
}

/// Passes everything on, keeps each batch, and fails every flush once it has seen `fails_after` changes.
struct Tap<S> {
    sink: S,
    batches: Arc<Mutex<Vec<Batch>>>,
    checkpoint: Arc<Mutex<Option<Checkpoint>>>,
    fails_after: usize,
}

impl<S> Tap<S> {
    fn new(sink: S, fails_after: usize) -> Self {
        Self { sink, batches: Arc::default(), checkpoint: Arc::default(), fails_after }
    }
}

#[async_trait]
impl<S: Sink> Sink for Tap<S> {
    async fn open(&mut self, context: &SinkContext) -> Result<Resume, SinkError> {
        self.sink.open(context).await
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        self.batches.lock().unwrap().push(batch.clone());
        self.sink.write(batch).await
    }

    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError> {
        if self.batches.lock().unwrap().iter().flat_map(Batch::changes).count() >= self.fails_after {
            return Err(SinkError::fatal("the disk is gone"));
        }
        *self.checkpoint.lock().unwrap() = Some(upto.clone());
        self.sink.flush(upto).await
    }

    async fn close(&mut self) -> Result<(), SinkError> {
        self.sink.close().await
    }
}

#[test]
fn replaying_batches_leaves_postgres_unchanged() {
    let mut rig = Rig::new();
    rig.source.fill("t", 50);
    let tap = Tap::new(PostgresSink::new(&rig.target.url), usize::MAX);
    let (batches, checkpoint) = (tap.batches.clone(), tap.checkpoint.clone());
    let runtime = Runtime::new().unwrap();
    let pipeline = runtime.block_on(rig.bare_pipeline().sink("postgres", tap).chunk_rows(20).start()).unwrap();
    runtime.block_on(pipeline.caught_up()).unwrap();
    rig.source
        .run("UPDATE t SET v = 'x' WHERE id < 9; DELETE FROM t WHERE id % 4 = 0; UPDATE t SET id = -id WHERE id > 40");
    runtime.block_on(async { pipeline.caught_up().await.and(pipeline.shutdown().await) }).unwrap();

    let (batches, checkpoint) = (batches.lock().unwrap().clone(), checkpoint.lock().unwrap().clone().unwrap());
    assert!(batches.len() > 4);
    let tables = rig.tables();
    for first in 0..batches.len() {
        runtime.block_on(async {
            let mut sink = PostgresSink::new(&rig.target.url);
            sink.open(&SinkContext::new("postgres")).await.unwrap();
            for batch in &batches[first..] {
                sink.write(batch).await.unwrap();
            }
            sink.flush(&checkpoint).await.unwrap();
            sink.close().await.unwrap();
        });
        rig.target.compare(&tables).unwrap();
    }
}

/// The consumer got rows that the checkpoint does not know of. If they are deleted meanwhile, it must still hear.
#[test]
fn rows_sent_ahead_of_the_checkpoint_do_not_outlive_a_crash() {
    for fails_after in [1, 100] {
        let mut rig = Rig::new();
        rig.source.fill("a", 400);
        rig.source.fill("b", 10);
        let tap = Tap::new(StdoutSink::to_file(rig.output()), fails_after);
        let failure = Runtime::new().unwrap().block_on(async {
            rig.bare_pipeline().sink("stdout", tap).chunk_rows(10).start().await.unwrap().stopped().await.unwrap_err()
        });
        assert_eq!(failure.to_string(), "sink stdout: the disk is gone");
        rig.source.run("DELETE FROM a WHERE id % 2 = 1; DELETE FROM b WHERE id % 2 = 1");
        rig.consumer.forgives_repeats = true;
        rig.once();
    }
}
