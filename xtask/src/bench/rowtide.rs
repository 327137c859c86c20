//! Rowtide as a contender: `rowtide run --once`, timed as a whole process.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Result, ensure};
use postgres::{Client, NoTls};
use rowtide_testbed::PostgresServer;

use super::contender::{Contender, Measurement, Source};
use super::state::{STATE, State};
use crate::logged::Logged;

pub struct Rowtide {
    program: PathBuf,
    source: Source,
    pub state: State,
}

impl Rowtide {
    pub fn new(program: &Path, source: Source) -> Result<Self> {
        Ok(Self { program: program.to_owned(), source, state: State::empty()? })
    }

    fn spawn(&self, sink: &str, stdout: Stdio) -> Result<Logged> {
        let tables = self.source.tables();
        Logged::spawn(&self.program, self.state.workdir(), |command| {
            command.args(["run", "--source", &self.source.url, "--tables", &tables, "--sink", sink]);
            command.args(["--state", STATE, "--once"]).stdout(stdout)
        })
    }

    pub fn mark_start(&self, sink: &str) -> Result<()> {
        self.spawn(sink, Stdio::null())?.finish()?;
        self.state.save()
    }

    pub fn time(&self, sink: &str) -> Result<Measurement> {
        self.state.restore()?;
        let started = Instant::now();
        let peak_memory = self.spawn(sink, Stdio::null())?.finish()?;
        Ok(Measurement { elapsed: started.elapsed(), peak_memory })
    }
}

/// Writes Debezium's envelope to /dev/null.
pub struct IntoStdout {
    rowtide: Rowtide,
    counted: bool,
}

impl IntoStdout {
    pub fn new(program: &Path, source: Source) -> Result<Self> {
        Ok(Self { rowtide: Rowtide::new(program, source)?, counted: false })
    }

    /// A run of its own, since reading the lines would take a core from the timed one.
    fn count_events(&self) -> Result<()> {
        self.rowtide.state.restore()?;
        let mut process = self.rowtide.spawn("stdout", Stdio::piped())?;
        let mut lines = BufReader::new(process.take_stdout()?);
        let mut events = 0;
        while lines.skip_until(b'\n')? > 0 {
            events += 1;
        }
        process.finish()?;
        let expected = self.rowtide.source.workload.events;
        ensure!(events == expected, "it gave {events} events, not {expected}:\n{}", process.log());
        Ok(())
    }
}

impl Contender for IntoStdout {
    fn mark_start(&mut self) -> Result<()> {
        self.rowtide.mark_start("stdout")
    }

    fn measure(&mut self) -> Result<Measurement> {
        if !self.counted {
            self.count_events()?;
            self.counted = true;
        }
        self.rowtide.time("stdout")
    }
}

/// Writes to a stock Postgres. The sink's checkpoint lives in the target, so each run gets a copy of the database
/// `saved`, which stands at the start.
pub struct IntoPostgres {
    rowtide: Rowtide,
    admin: Client,
    target_url: String,
    _server: PostgresServer,
}

impl IntoPostgres {
    pub fn new(program: &Path, source: Source) -> Result<Self> {
        let server = PostgresServer::start()?;
        let mut admin = Client::connect(&server.url(), NoTls)?;
        admin.batch_execute("CREATE DATABASE saved")?;
        let target_url = server.database_url("target");
        Ok(Self { rowtide: Rowtide::new(program, source)?, admin, target_url, _server: server })
    }

    /// One at a time, since these statements refuse to run in a transaction.
    fn execute(&mut self, statements: &[&str]) -> Result<()> {
        Ok(statements.iter().try_for_each(|statement| self.admin.batch_execute(statement))?)
    }

    fn check_target(&self) -> Result<()> {
        let (source, workload) = (self.rowtide.source.digest()?, &self.rowtide.source.workload);
        let target: String = Client::connect(&self.target_url, NoTls)?.query_one(workload.digest, &[])?.try_get(0)?;
        ensure!(source == target, "Postgres has {target}, but MySQL has {source}");
        Ok(())
    }
}

impl Contender for IntoPostgres {
    fn mark_start(&mut self) -> Result<()> {
        self.execute(&["ALTER DATABASE saved RENAME TO target"])?;
        self.rowtide.mark_start(&self.target_url)?;
        self.execute(&["ALTER DATABASE target RENAME TO saved"])
    }

    fn measure(&mut self) -> Result<Measurement> {
        self.execute(&["CREATE DATABASE target TEMPLATE saved", "CHECKPOINT"])?;
        let measurement = self.rowtide.time(&self.target_url)?;
        self.check_target()?;
        // At once, or its autovacuum would slow the next contender.
        self.execute(&["DROP DATABASE target"])?;
        Ok(measurement)
    }
}
