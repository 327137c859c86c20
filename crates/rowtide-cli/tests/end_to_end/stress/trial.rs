//! Runs the command into one sink at a time, compares that with the source, and prints what it took.

use std::fs;
use std::process::Stdio;

use super::MB;
use super::digest::{Digest, Shape};
use super::meter::{self, Usage};
use crate::harness::{Engine, Rig};

/// What the engine may take whatever the size of a table or a transaction.
const MEMORY: u64 = 256 * MB;
/// And this many times the largest row or compressed event.
const COPIES: u64 = 6;

/// Makes loading cheap. No server crashes here.
const SOURCE_OPTIONS: &[&str] = &[
    "--innodb-buffer-pool-size=2G",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=OFF",
    "--sync-binlog=0",
    "--max-allowed-packet=1G",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sink {
    Stdout,
    Postgres,
    Index,
}

pub const SINKS: [Sink; 3] = [Sink::Stdout, Sink::Postgres, Sink::Index];

pub fn rig_for_bulk() -> Rig {
    let mut rig = Rig::with_own_server(SOURCE_OPTIONS);
    rig.source.run("ALTER INSTANCE DISABLE INNODB REDO_LOG");
    let sql = format!("ALTER DATABASE {} SET default_toast_compression = lz4", rig.source.database);
    rig.target.client.batch_execute(&sql).unwrap();
    rig
}

/// One table of a source, on its way to each sink.
pub struct Trial {
    pub rig: Rig,
    pub shape: Shape,
    /// What the lines so far add up to.
    pub stdout: Digest,
}

impl Trial {
    pub fn new(rig: Rig, shape: Shape) -> Self {
        Self { rig, shape, stdout: Digest::default() }
    }

    /// Starts the command, with standard output in a pipe.
    pub fn start(&self, sinks: &[Sink], more: &[&str]) -> Engine {
        let name = |sink: &Sink| match sink {
            Sink::Stdout => "stdout".into(),
            Sink::Postgres => self.rig.target.url.clone(),
            Sink::Index => self.rig.index.sink(),
        };
        let sinks = sinks.iter().map(|sink| format!("--sink={}", name(sink)));
        Engine::start(&Vec::from_iter(self.rig.arguments().into_iter().chain(sinks)), more, Stdio::piped())
    }

    pub fn once(&mut self, sinks: &[Sink]) -> Usage {
        let mut engine = self.start(sinks, &["--once"]);
        let meter = meter::watch(&mut engine);
        self.shape.follow(engine.process.child().stdout.take().unwrap(), &mut self.stdout, None);
        let usage = meter.join().unwrap();
        assert_no_recopy(&engine.success());
        usage
    }

    pub fn source(&mut self) -> Digest {
        let digest = self.shape.in_source(&mut self.rig.source);
        assert!(digest.rows > 0);
        digest
    }

    pub fn assert_holds(&mut self, sink: Sink, expected: Digest) {
        let found = match sink {
            Sink::Stdout => self.stdout,
            Sink::Postgres => self.shape.in_postgres(&mut self.rig.target, &self.rig.source.database),
            Sink::Index => self.shape.in_index(&self.rig.index.folder),
        };
        assert_eq!(found, expected, "{sink:?} differs from the source");
    }

    /// Brings each sink up to date, compares it, and empties it, so that its next run is a copy.
    pub fn measure(&mut self, what: &str, expected: Digest) -> [Usage; 3] {
        SINKS.map(|sink| {
            let usage = self.once(&[sink]);
            print_row(what, &format!("{sink:?}"), usage);
            self.assert_holds(sink, expected);
            self.empty(sink);
            usage
        })
    }

    fn empty(&mut self, sink: Sink) {
        let rig = &mut self.rig;
        match sink {
            Sink::Stdout => {
                self.stdout = Digest::default();
                fs::remove_dir_all(rig.state_dir()).unwrap();
            }
            Sink::Postgres => {
                let sql = format!("DROP SCHEMA rowtide, {} CASCADE", rig.source.database);
                rig.target.client.batch_execute(&sql).unwrap();
            }
            Sink::Index => fs::remove_dir_all(&rig.index.folder).unwrap(),
        }
    }
}

pub fn assert_no_recopy(log: &str) {
    assert!(!log.contains("again, since"), "{log}");
}

pub fn print_header() {
    println!("\n| Work | Sink | Peak memory | Without mapped files | Time | CPU |\n|---|---|--:|--:|--:|--:|");
}

pub fn print_row(what: &str, sink: &str, usage: Usage) {
    let (peak, anonymous) = (usage.peak / MB, usage.peak_anonymous / MB);
    let (elapsed, cpu) = (usage.elapsed.as_secs_f64(), usage.cpu.as_secs_f64());
    println!("| {what} | {sink} | {peak} MB | {anonymous} MB | {elapsed:.1} s | {cpu:.1} s |");
}

/// `largest` is the size of the largest row or compressed event.
pub fn assert_bounded(usages: &[Usage], largest: u64) {
    let (peak, limit) = (usages.iter().map(|usage| usage.peak).max().unwrap(), MEMORY + COPIES * largest);
    println!("\nThe limit is {} MB: {} MB and {COPIES} times {largest} bytes.", limit / MB, MEMORY / MB);
    assert!(peak <= limit, "the engine took {} MB", peak / MB);
}
