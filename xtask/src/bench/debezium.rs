//! Debezium's embedded engine as a contender, timed from its first event to its last.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::{Context, Result, ensure};

use super::contender::{Contender, Measurement};
use super::source::Source;
use super::state::{STATE, State};
use super::workload::Job;
use crate::logged::Logged;

const SETTINGS: &[&str] = &[
    "name=bench",
    "topic.prefix=bench",
    "connector.class=io.debezium.connector.mysql.MySqlConnector",
    "database.hostname=127.0.0.1",
    "database.user=root",
    "database.password=",
    "database.server.id=5400",
    "offset.storage=org.apache.kafka.connect.storage.FileOffsetBackingStore",
    "schema.history.internal=io.debezium.storage.file.history.FileSchemaHistory",
    // The same work as Rowtide's: one envelope a change, without schemas or TLS.
    "converter.schemas.enable=false",
    "include.schema.changes=false",
    "tombstones.on.delete=false",
    "database.ssl.mode=disabled",
    "database.connectionTimeZone=UTC",
    // Tuned for throughput.
    "max.batch.size=8192",
    "max.queue.size=32768",
    "poll.interval.ms=5",
];

const REPORT: &str = "report";

/// The compiled `Peer.java`, and the Java that runs it.
#[derive(Clone)]
pub struct Peer {
    java: PathBuf,
    classpath: String,
}

impl Peer {
    pub fn build() -> Result<Self> {
        let java = env::var_os("JAVA_HOME").map_or("java".into(), |home| Path::new(&home).join("bin/java"));
        let java = which::which(java).context(
            "Debezium needs a JDK, 25 or later, in JAVA_HOME or on PATH: install one, \
             or pass --no-peer",
        )?;
        let maven = which::which("mvn")
            .context("Debezium needs Maven on PATH: install it (apt-get install maven), or pass --no-peer")?;

        eprintln!("Fetching Debezium and building its runner, with Maven");
        let build = env::current_exe()?.with_file_name("debezium-peer");
        let status = Command::new(maven)
            .args(["--quiet", "--batch-mode", "compile", "dependency:build-classpath"])
            .arg(format!("-Dpeer.build={}", build.display()))
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("debezium"))
            .stdout(io::stderr())
            .status()?;
        ensure!(
            status.success(),
            "Maven failed, with the output above: it needs a JDK, 25 or later; or pass --no-peer"
        );
        let libraries = fs::read_to_string(build.join("classpath"))?;
        Ok(Self { java, classpath: format!("{}:{libraries}", build.join("classes").display()) })
    }
}

pub struct Debezium {
    peer: Peer,
    source: Source,
    state: State,
}

impl Debezium {
    pub fn new(peer: &Peer, source: Source) -> Result<Self> {
        Ok(Self { peer: peer.clone(), source, state: State::empty()? })
    }

    /// It runs until `wanted` events have come or the stream stalls.
    fn spawn(&self, wanted: u64, settings: &[&str], stdout: Stdio) -> Result<Logged> {
        // The other half of the cores convert to JSON: on two cores, a second reader only slows the copy.
        let readers = thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2);
        Logged::spawn(&self.peer.java, self.state.workdir(), |command| {
            command
                .args(["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", &self.peer.classpath])
                .args(["Peer", REPORT, &wanted.to_string()])
                .args(SETTINGS)
                .args([
                    format!("database.port={}", self.source.port),
                    format!("database.include.list={}", self.source.workload.database),
                    format!("offset.storage.file.filename={STATE}/offsets"),
                    format!("schema.history.internal.file.filename={STATE}/schema-history"),
                    format!("snapshot.max.threads={readers}"),
                ])
                .args(settings)
                .stdout(stdout)
        })
    }

    /// Also returns how many events came.
    fn run(&self, wanted: u64, settings: &[&str]) -> Result<(u64, Measurement)> {
        let mut process = self.spawn(wanted, settings, Stdio::null())?;
        let whole = Measurement::of(&mut process)?;
        let report = fs::read_to_string(self.state.workdir().join(REPORT))?;
        let (events, nanoseconds) = report.split_once(' ').context("the peer's report is malformed")?;
        let events = events.parse()?;
        ensure!(events >= wanted, "it stalled after {events} of {wanted} events:\n{}", process.log());
        Ok((events, Measurement { elapsed: Duration::from_nanos(nanoseconds.parse()?), ..whole }))
    }
}

impl Contender for Debezium {
    fn mark_start(&mut self) -> Result<()> {
        // Debezium stores an offset only with an event, and here the first is the heartbeat that ends the snapshot.
        self.run(1, &["snapshot.mode=no_data", "heartbeat.interval.ms=100"])?;
        self.state.save()
    }

    fn measure(&mut self) -> Result<Measurement> {
        let snapshot = match self.source.job {
            Job::Copy => "snapshot.mode=initial",
            Job::Log => "snapshot.mode=no_data",
        };
        self.state.restore()?;
        let (events, measurement) = self.run(self.source.events()?, &[snapshot])?;
        self.source.check_events(events).map(|()| measurement)
    }

    fn follow(&mut self) -> Result<(Logged, Option<String>)> {
        self.state.restore()?;
        Ok((self.spawn(u32::MAX.into(), &["snapshot.mode=no_data"], Stdio::piped())?, None))
    }
}
