//! One contender's runs in one race.

use super::contender::{Entrant, Measurement};
use super::source::Source;
use super::workload::Job;

pub struct Series {
    /// The workload's name, and the job's unless that is the log.
    pub race: String,
    pub is_breadth: bool,
    pub events: u64,
    pub entrant: Entrant,
    pub runs: Vec<Measurement>,
    pub remark: Option<String>,
}

impl Series {
    pub fn new(Source { workload, job, .. }: &Source, entrant: Entrant, events: u64) -> Self {
        let race = format!("{}{}", workload.name, if *job == Job::Copy { " copy" } else { "" });
        Self { race, is_breadth: workload.is_breadth, events, entrant, runs: Vec::new(), remark: None }
    }

    pub fn find<'a>(results: &'a [Self], race: &str, entrant: Entrant) -> Option<&'a Self> {
        results.iter().find(|series| series.race == race && series.entrant == entrant)
    }

    /// From the fastest run to the slowest.
    pub fn seconds(&self) -> Vec<f64> {
        let mut seconds: Vec<_> = self.runs.iter().map(|run| run.elapsed.as_secs_f64()).collect();
        seconds.sort_by(f64::total_cmp);
        seconds
    }

    pub fn median(&self) -> f64 {
        let seconds = self.seconds();
        seconds[(seconds.len() - 1) / 2].midpoint(seconds[seconds.len() / 2])
    }

    pub fn rate(&self) -> u64 {
        (self.events as f64 / self.median()).round() as u64
    }

    pub fn peak_megabytes(&self) -> Option<u64> {
        self.runs.iter().filter_map(|run| run.peak_memory).max().map(|bytes| bytes.div_ceil(1_000_000))
    }
}
