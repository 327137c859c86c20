//! What the benchmark times.

use std::time::Duration;

use anyhow::{Result, bail};

use super::chameleon::Chameleon;
use super::command::{Command, Sinks};
use super::debezium::{Debezium, Peer};
use super::embedded::{Embedded, Mode};
use super::postgres::PostgresAlone;
use super::programs::Programs;
use super::source::Source;
use super::workload::Job;
use crate::logged::Logged;

/// The contenders by name.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Entrant {
    Debezium,
    Stdout,
    Counter,
    Transport,
    Postgres,
    BarePostgres,
    Chameleon,
    Tantivy,
    BareTantivy,
    AllSinks,
}

impl Entrant {
    pub fn label(self) -> &'static str {
        match self {
            Self::Debezium => "Debezium to JSON",
            Self::Stdout => "Rowtide to JSON",
            Self::Counter => "Rowtide to a sink that counts",
            Self::Transport => "the transport alone",
            Self::Postgres => "Rowtide to Postgres",
            Self::BarePostgres => "Postgres alone",
            Self::Chameleon => "pg_chameleon",
            Self::Tantivy => "Rowtide to the index",
            Self::BareTantivy => "tantivy alone",
            Self::AllSinks => "Rowtide to all three",
        }
    }

    fn takes_part(self, Source { workload, job, .. }: &Source) -> bool {
        match self {
            Self::Chameleon => workload.is_for_chameleon,
            _ if workload.is_for_chameleon => self == Self::Postgres,
            Self::BarePostgres => *job == Job::Copy || workload.postgres_alone.is_some(),
            Self::BareTantivy => workload.is_by_key,
            Self::AllSinks => workload.feeds_all_sinks,
            _ => true,
        }
    }
}

/// An engine with a sink, or one of their limits.
pub trait Contender {
    /// Reads up to the end of the log, and makes that the start of every run. Without this, a run is a first copy.
    fn mark_start(&mut self) -> Result<()>;

    /// Runs once from the start, and fails unless the result is what the workload expects.
    fn measure(&mut self) -> Result<Measurement>;

    /// Measures what is no rate, after all runs, and says it in a sentence.
    fn remark(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Runs from the start until it is dropped, with its output piped. Also gives its Postgres database, if any.
    fn follow(&mut self) -> Result<(Logged, Option<String>)> {
        bail!("it does not follow the log")
    }
}

#[derive(Default)]
pub struct Measurement {
    pub elapsed: Duration,
    /// Peak resident memory in bytes, if it is a process of its own.
    pub peak_memory: Option<u64>,
    /// What the source sent, if it counts that.
    pub bytes: Option<u64>,
}

impl Measurement {
    /// Waits for the process to succeed.
    pub fn of(process: &mut Logged) -> Result<Self> {
        let peak_memory = Some(process.finish()?);
        Ok(Self { elapsed: process.started.elapsed(), peak_memory, bytes: None })
    }
}

/// Makes the chosen contenders, with no state yet.
pub struct Factory {
    pub entrants: Vec<Entrant>,
    programs: Programs,
    peer: Option<Peer>,
}

impl Factory {
    pub fn build(entrants: Vec<Entrant>) -> Result<Self> {
        let peer = entrants.contains(&Entrant::Debezium).then(Peer::build).transpose()?;
        Ok(Self { entrants, programs: Programs::build()?, peer })
    }

    /// Those that take part in this race.
    pub fn field(&self, source: &Source) -> Result<Vec<(Entrant, Box<dyn Contender>)>> {
        let entrants = self.entrants.iter().filter(|entrant| entrant.takes_part(source));
        entrants.map(|&entrant| Ok((entrant, self.make(entrant, source)?))).collect()
    }

    pub fn make(&self, entrant: Entrant, source: &Source) -> Result<Box<dyn Contender>> {
        let command = |stdout, postgres, index| Command::new(&self.programs, source, Sinks { stdout, postgres, index });
        let embedded = |mode| Embedded::new(&self.programs, source, mode);
        Ok(match (entrant, &self.peer) {
            (Entrant::Debezium, Some(peer)) => Box::new(Debezium::new(peer, source.clone())?),
            (Entrant::Debezium, None) => bail!("Debezium was not built"),
            (Entrant::Stdout, _) => Box::new(command(true, false, false)?),
            (Entrant::Postgres, _) => Box::new(command(false, true, false)?),
            (Entrant::Tantivy, _) => Box::new(command(false, false, true)?),
            (Entrant::AllSinks, _) => Box::new(command(true, true, true)?),
            (Entrant::Counter, _) => Box::new(embedded(Mode::Count)?),
            (Entrant::Transport, _) => Box::new(embedded(Mode::Transport)?),
            (Entrant::BareTantivy, _) => Box::new(embedded(Mode::BareTantivy)?),
            (Entrant::Chameleon, _) => Box::new(Chameleon::new(source)?),
            (Entrant::BarePostgres, _) => Box::new(PostgresAlone::new(&self.programs, source)?),
        })
    }
}
