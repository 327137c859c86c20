//! What the benchmark times.

use std::time::Duration;

use anyhow::Result;
use mysql::prelude::Queryable;

use super::workload::Workload;

/// The contenders by name.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Entrant {
    Debezium,
    Stdout,
    Counter,
    Postgres,
    Tantivy,
    BareTantivy,
}

impl Entrant {
    pub fn label(self) -> &'static str {
        match self {
            Self::Debezium => "Debezium to /dev/null",
            Self::Stdout => "Rowtide to /dev/null",
            Self::Counter => "Rowtide to a sink that counts",
            Self::Postgres => "Rowtide to Postgres",
            Self::Tantivy => "Rowtide to tantivy",
            Self::BareTantivy => "tantivy alone",
        }
    }
}

/// An engine with a sink.
pub trait Contender {
    /// Reads up to the end of the log, and makes that the start of every run. Without this, a run is a first copy.
    fn mark_start(&mut self) -> Result<()>;

    /// Runs once from the start, and fails unless the result is what the workload expects.
    fn measure(&mut self) -> Result<Measurement>;

    /// Measures what is no rate, after all runs, and says it in a sentence.
    fn remark(&mut self) -> Result<Option<String>> {
        Ok(None)
    }
}

/// The MySQL server that a contender reads.
#[derive(Clone)]
pub struct Source {
    pub url: String,
    pub port: u16,
    pub workload: Workload,
}

impl Source {
    /// The pattern of the captured tables.
    pub fn tables(&self) -> String {
        format!("{}.*", self.workload.database)
    }

    /// MySQL's answer to the workload's digest.
    pub fn digest(&self) -> Result<String> {
        Ok(mysql::Conn::new(self.url.as_str())?.query_first(self.workload.digest)?.unwrap_or_default())
    }
}

pub struct Measurement {
    pub elapsed: Duration,
    /// Peak resident memory in bytes.
    pub peak_memory: u64,
}
