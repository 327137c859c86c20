//! A stock Postgres as a target, and as a contender that loads the same rows from files.

use std::time::Instant;

use anyhow::{Result, ensure};
use postgres::{Client, NoTls};
use rowtide_testbed::{PostgresServer, Proxy};

use super::command::{Command, Sinks};
use super::contender::{Contender, Measurement};
use super::programs::Programs;
use super::source::Source;
use super::workload::Job;

pub const TARGET: &str = "target";

/// The sink's checkpoint lives in the target, so each run gets a copy of the database `saved`.
pub struct Target {
    pub url: String,
    admin: Client,
    _network: Option<Proxy>,
    pub server: PostgresServer,
}

impl Target {
    pub fn start(source: &Source) -> Result<Self> {
        let server = PostgresServer::start()?;
        let mut admin = Client::connect(&server.url(), NoTls)?;
        admin.batch_execute("CREATE DATABASE saved")?;
        let (_network, url) = source.workload.network_to(&server.database_url(TARGET))?;
        Ok(Self { url, admin, _network, server })
    }

    /// One at a time, since these statements refuse to run in a transaction.
    fn execute(&mut self, statements: &[&str]) -> Result<()> {
        Ok(statements.iter().try_for_each(|statement| self.admin.batch_execute(statement))?)
    }

    fn connect(&self) -> Result<Client> {
        Ok(Client::connect(&self.server.database_url(TARGET), NoTls)?)
    }

    pub fn save(&mut self) -> Result<()> {
        self.execute(&["DROP DATABASE saved", "ALTER DATABASE target RENAME TO saved"])
    }

    pub fn restore(&mut self) -> Result<()> {
        self.execute(&["DROP DATABASE IF EXISTS target (FORCE)", "CREATE DATABASE target TEMPLATE saved", "CHECKPOINT"])
    }

    /// Its answers to the workload's digests.
    pub fn digests(&self, source: &Source) -> Result<Vec<String>> {
        let mut client = self.connect()?;
        source.workload.digests().map(|sql| Ok(client.query_one(&sql, &[])?.try_get(0)?)).collect()
    }

    /// Drops it at once, or its autovacuum would slow the next contender.
    pub fn check_and_drop(&mut self, source: &Source) -> Result<()> {
        for (found, expected) in self.digests(source)?.into_iter().zip(source.digests()?) {
            ensure!(found == expected, "Postgres has {found}, but MySQL has {expected}");
        }
        self.execute(&["DROP DATABASE target (FORCE)"])
    }
}

/// Its tables and its files are made from one copy by Rowtide, so they have the same types and keys.
pub struct PostgresAlone {
    copier: Command,
    source: Source,
    /// Each script is one transaction.
    timed: Option<Vec<String>>,
}

impl PostgresAlone {
    pub fn new(programs: &Programs, source: &Source) -> Result<Self> {
        let copier = Command::new(programs, source, Sinks { stdout: false, postgres: true, index: false })?;
        Ok(Self { copier, source: source.clone(), timed: None })
    }

    fn target(&mut self) -> &mut Target {
        self.copier.postgres.as_mut().expect("the copier writes to Postgres")
    }

    /// Writes the files, saves the emptied tables, and returns the scripts to time.
    fn prepare(&mut self) -> Result<Vec<String>> {
        self.copier.catch_up()?;
        let (workload, job) = (self.source.workload.clone(), self.source.job);
        let copy =
            |way| workload.table_names().map(move |it| format!("COPY {it} {way} '$folder/{it}' (FORMAT binary)"));
        let script = workload.postgres_alone.filter(|_| job == Job::Log);
        let (write, timed) = match script.and_then(|script| script.split_once("-- Timed:\n")) {
            Some((write, timed)) => (vec![write.into()], vec![timed.into()]),
            None => (copy("TO").collect(), copy("FROM").collect::<Vec<_>>()),
        };
        let (mut client, folder) = (self.target().connect()?, self.target().server.data_folder());
        let in_folder = |script: String| script.replace("$folder", &folder.to_string_lossy());
        for script in write.into_iter().chain(workload.table_names().map(|table| format!("TRUNCATE {table}"))) {
            client.batch_execute(&in_folder(script))?;
        }
        client.close()?;
        self.target().save()?;
        Ok(timed.chunks(64).map(|scripts| in_folder(scripts.join(";"))).collect())
    }
}

impl Contender for PostgresAlone {
    fn mark_start(&mut self) -> Result<()> {
        Ok(())
    }

    fn measure(&mut self) -> Result<Measurement> {
        let timed = self.timed.take().map_or_else(|| self.prepare(), Ok)?;
        self.target().restore()?;
        let (mut client, started) = (self.target().connect()?, Instant::now());
        timed.iter().try_for_each(|script| client.batch_execute(script))?;
        let (elapsed, source) = (started.elapsed(), self.source.clone());
        self.target().check_and_drop(&source)?;
        self.timed = Some(timed);
        Ok(Measurement { elapsed, ..Measurement::default() })
    }
}
