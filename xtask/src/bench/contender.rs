//! What the benchmark times.

use std::time::Duration;

use anyhow::Result;

use super::workload::Workload;

/// The contenders by name.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Entrant {
    Debezium,
    Stdout,
    Postgres,
}

impl Entrant {
    pub fn label(self) -> &'static str {
        match self {
            Self::Debezium => "Debezium to /dev/null",
            Self::Stdout => "Rowtide to /dev/null",
            Self::Postgres => "Rowtide to Postgres",
        }
    }
}

/// An engine with a sink.
pub trait Contender {
    /// Reads up to the end of the log, and makes that the start of every run. Without this, a run is a first copy.
    fn mark_start(&mut self) -> Result<()>;

    /// Runs once from the start, and fails unless the result is what the workload expects.
    fn measure(&mut self) -> Result<Measurement>;
}

/// The MySQL server that a contender reads.
#[derive(Clone)]
pub struct Source {
    pub url: String,
    pub port: u16,
    pub workload: Workload,
}

pub struct Measurement {
    pub elapsed: Duration,
    /// Peak resident memory in bytes.
    pub peak_memory: u64,
}
