//! The contenders that `rowtide-bench` runs.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::contender::{Contender, Measurement};
use super::programs::Programs;
use super::source::Source;
use super::state::{STATE, State};

#[derive(Clone, Copy)]
pub enum Mode {
    /// The library, with a `Sink` that only counts.
    Count,
    /// One connection that reads the log or the rows, and looks at neither.
    Transport,
    /// tantivy with the sink's schema and threads, timed from when the sink's documents are all in memory.
    BareTantivy,
}

pub struct Embedded {
    programs: Programs,
    source: Source,
    state: State,
    mode: Mode,
}

impl Embedded {
    pub fn new(programs: &Programs, source: &Source, mode: Mode) -> Result<Self> {
        Ok(Self { programs: programs.clone(), source: source.clone(), state: State::empty()?, mode })
    }

    fn run(&self) -> Result<(Vec<f64>, Measurement)> {
        let command = match self.mode {
            Mode::Count => "count",
            Mode::Transport => "transport",
            Mode::BareTantivy => "bare",
        };
        self.programs.run_embedded(&self.state, &[command, &self.source.url, &self.source.tables(), STATE])
    }
}

impl Contender for Embedded {
    fn mark_start(&mut self) -> Result<()> {
        self.run()?;
        self.state.save()
    }

    fn measure(&mut self) -> Result<Measurement> {
        self.state.restore()?;
        let (printed, whole) = self.run()?;
        match (self.mode, &printed[..]) {
            (Mode::Count, &[events]) => self.source.check_events(events as u64).map(|()| whole),
            (Mode::Transport, &[bytes]) if bytes > 0.0 => Ok(Measurement { bytes: Some(bytes as u64), ..whole }),
            (Mode::BareTantivy, &[seconds, documents]) => {
                let rows = self.source.rows()?;
                ensure!(documents == rows as f64, "the index has {documents} rows, but MySQL has {rows}");
                Ok(Measurement { elapsed: Duration::from_secs_f64(seconds), ..whole })
            }
            _ => bail!("it printed {printed:?}"),
        }
    }
}
