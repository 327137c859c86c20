//! The contenders that need `rowtide-bench`: a sink that counts, the index, and tantivy alone.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::contender::{Contender, Measurement, Source};
use super::programs::Programs;
use super::rowtide::Rowtide;
use super::state::{STATE, State};
use super::workload::Timed;
use crate::logged::Logged;

struct Embedded {
    program: PathBuf,
    source: Source,
}

impl Embedded {
    fn new(programs: &Programs, source: &Source) -> Self {
        Self { program: programs.embedded.clone(), source: source.clone() }
    }

    /// Gives the numbers that it printed, and what the whole process took.
    fn run(&self, state: &State, arguments: &[&str]) -> Result<(Vec<f64>, Measurement)> {
        let started = Instant::now();
        let mut process =
            Logged::spawn(&self.program, state.workdir(), |command| command.args(arguments).stdout(Stdio::piped()))?;
        let printed = io::read_to_string(process.take_stdout()?)?;
        let peak_memory = process.finish()?;
        let measurement = Measurement { elapsed: started.elapsed(), peak_memory };
        Ok((printed.lines().map(str::parse).collect::<Result<_, _>>()?, measurement))
    }

    fn read_source(&self, state: &State, command: &str) -> Result<(Vec<f64>, Measurement)> {
        self.run(state, &[command, &self.source.url, &self.source.tables(), STATE])
    }
}

/// The library, with a `Sink` that only counts.
pub struct IntoCounter(Embedded, State);

impl IntoCounter {
    pub fn new(programs: &Programs, source: Source) -> Result<Self> {
        Ok(Self(Embedded::new(programs, &source), State::empty()?))
    }
}

impl Contender for IntoCounter {
    fn mark_start(&mut self) -> Result<()> {
        self.0.read_source(&self.1, "count")?;
        self.1.save()
    }

    fn measure(&mut self) -> Result<Measurement> {
        self.1.restore()?;
        let (counted, measurement) = self.0.read_source(&self.1, "count")?;
        let expected = self.0.source.workload.events;
        ensure!(counted == [expected as f64], "it counted {counted:?} events, not {expected}");
        Ok(measurement)
    }
}

/// tantivy with the sink's schema and threads, timed from when the sink's documents are all in memory.
pub struct BareTantivy(Embedded, State);

impl BareTantivy {
    pub fn new(programs: &Programs, source: Source) -> Result<Self> {
        Ok(Self(Embedded::new(programs, &source), State::empty()?))
    }
}

impl Contender for BareTantivy {
    fn mark_start(&mut self) -> Result<()> {
        bail!("it only takes part in a copy")
    }

    fn measure(&mut self) -> Result<Measurement> {
        self.1.restore()?;
        let (seconds, whole) = self.0.read_source(&self.1, "bare")?;
        Ok(Measurement { elapsed: Duration::from_secs_f64(*seconds.first().context("it printed no time")?), ..whole })
    }
}

/// The command, with the index as its sink. The index is the state folder, since it holds the checkpoint.
pub struct IntoTantivy {
    rowtide: Rowtide,
    embedded: Embedded,
    sink: String,
}

impl IntoTantivy {
    pub fn new(programs: &Programs, source: Source) -> Result<Self> {
        let embedded = Embedded::new(programs, &source);
        Ok(Self { rowtide: Rowtide::new(&programs.command, source)?, embedded, sink: format!("tantivy:{STATE}") })
    }
}

impl Contender for IntoTantivy {
    fn mark_start(&mut self) -> Result<()> {
        self.rowtide.mark_start(&self.sink)
    }

    fn measure(&mut self) -> Result<Measurement> {
        let measurement = self.rowtide.time(&self.sink)?;
        let (documents, _) = self.embedded.run(&self.rowtide.state, &["documents", STATE])?;
        let (rows, source) = (documents.first().context("it printed no count")?, self.embedded.source.digest()?);
        ensure!(source.starts_with(&format!("{rows} rows")), "the index has {rows} rows, but MySQL has {source}");
        Ok(measurement)
    }

    /// Times how soon a row can be found, in the index that the last copy left.
    fn remark(&mut self) -> Result<Option<String>> {
        let Timed::Copy = self.embedded.source.workload.timed else { return Ok(None) };
        let (mut waits, _) = self.embedded.read_source(&self.rowtide.state, "latency")?;
        waits.sort_by(f64::total_cmp);
        let longest = waits.last().context("it printed no times")? * 1000.0;
        let (median, rows) = (waits[waits.len() / 2] * 1000.0, waits.len());
        Ok(Some(format!(
            "an idle engine makes a row searchable in {median:.0} ms at the median of {rows}, and {longest:.0} ms at \
             most (target: 250 ms at the median)"
        )))
    }
}
