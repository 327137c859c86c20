//! Rowtide as a contender: `rowtide run --once`, timed as a whole process.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::contender::{Contender, Measurement};
use super::postgres::Target;
use super::programs::Programs;
use super::source::Source;
use super::state::{STATE, State};
use super::workload::Job;
use crate::logged::Logged;

/// In the state folder, since it holds a checkpoint.
const INDEX: &str = "state/index";

pub struct Sinks {
    pub stdout: bool,
    pub postgres: bool,
    pub index: bool,
}

pub struct Command {
    programs: Programs,
    source: Source,
    state: State,
    sinks: Sinks,
    pub postgres: Option<Target>,
    has_counted_lines: bool,
}

impl Command {
    pub fn new(programs: &Programs, source: &Source, sinks: Sinks) -> Result<Self> {
        let (state, postgres) = (State::empty()?, sinks.postgres.then(|| Target::start(source)).transpose()?);
        Ok(Self {
            programs: programs.clone(),
            source: source.clone(),
            state,
            sinks,
            postgres,
            has_counted_lines: false,
        })
    }

    /// Puts every sink back to the start.
    fn restore(&mut self) -> Result<()> {
        self.postgres.iter_mut().try_for_each(Target::restore)?;
        self.state.restore()
    }

    fn spawn(&self, flags: &[&str], stdout: Stdio) -> Result<Logged> {
        let sinks = [
            self.sinks.stdout.then(|| "stdout".into()),
            self.postgres.as_ref().map(|target| target.url.clone()),
            self.sinks.index.then(|| format!("tantivy:{INDEX}")),
        ];
        Logged::spawn(&self.programs.command, self.state.workdir(), |command| {
            command.args(["run", "--source", &self.source.url, "--tables", &self.source.tables(), "--state", STATE]);
            command.args(sinks.iter().flatten().flat_map(|sink| ["--sink", sink])).args(flags).stdout(stdout)
        })
    }

    /// Runs from the start, and leaves the sinks as they are then.
    pub fn catch_up(&mut self) -> Result<Measurement> {
        self.restore()?;
        Measurement::of(&mut self.spawn(&["--once"], Stdio::null())?)
    }

    /// A run of its own, since reading the lines would take a core from the timed one.
    fn count_lines(&mut self) -> Result<()> {
        self.restore()?;
        let mut process = self.spawn(&["--once"], Stdio::piped())?;
        let (mut output, mut line, mut events) = (BufReader::new(process.take_stdout()?), String::new(), 0);
        while output.read_line(&mut line)? > 0 {
            // Debezium has no line for a foreign key action.
            events += u64::from(self.source.workload.is_by_key || !line.contains(r#""op":"m""#));
            line.clear();
        }
        process.finish()?;
        self.source.check_events(events).with_context(|| process.log())
    }

    fn check_index(&self) -> Result<()> {
        let (documents, _) = self.programs.run_embedded(&self.state, &["documents", INDEX])?;
        let rows = self.source.rows()?;
        ensure!(documents == [rows as f64], "the index has {documents:?} rows, but MySQL has {rows}");
        Ok(())
    }
}

impl Contender for Command {
    fn mark_start(&mut self) -> Result<()> {
        self.catch_up()?;
        self.postgres.iter_mut().try_for_each(Target::save)?;
        self.state.save()
    }

    fn measure(&mut self) -> Result<Measurement> {
        if self.sinks.stdout && !std::mem::replace(&mut self.has_counted_lines, true) {
            self.count_lines()?;
        }
        let measurement = self.catch_up()?;
        self.sinks.index.then(|| self.check_index()).transpose()?;
        self.postgres.iter_mut().try_for_each(|target| target.check_and_drop(&self.source))?;
        Ok(measurement)
    }

    /// Times how soon a row can be found, in the index that the last copy of bulk left.
    fn remark(&mut self) -> Result<Option<String>> {
        if !self.sinks.index || self.source.job != Job::Copy || self.source.workload.is_breadth {
            return Ok(None);
        }
        let arguments = ["latency", &self.source.url, &self.source.tables(), INDEX];
        let (mut waits, _) = self.programs.run_embedded(&self.state, &arguments)?;
        waits.sort_by(f64::total_cmp);
        let longest = waits.last().context("it printed no times")? * 1000.0;
        let (median, rows) = (waits[waits.len() / 2] * 1000.0, waits.len());
        Ok(Some(format!(
            "an idle engine makes a row searchable in {median:.0} ms at the median of {rows}, and {longest:.0} ms at \
             most (target: 250 ms at the median)"
        )))
    }

    fn follow(&mut self) -> Result<(Logged, Option<String>)> {
        self.restore()?;
        Ok((self.spawn(&[], Stdio::piped())?, self.postgres.as_ref().map(|target| target.url.clone())))
    }
}
