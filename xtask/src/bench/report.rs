//! The benchmark's results, as a Markdown table.

use super::contender::{Entrant, Measurement};
use super::workload::Workload;
use crate::text::thousands;

const HEADER: &str = "\
| Workload | Contender | Events a second, median | Slowest to fastest run | Times Debezium | Peak memory |
|---|---|--:|--:|--:|--:|
";

/// A contender, the one that it is held against, and the share of that one's rate that it should reach.
const TARGETS: &[(Entrant, Entrant, f64)] =
    &[(Entrant::Counter, Entrant::Stdout, 1.0), (Entrant::Tantivy, Entrant::BareTantivy, 0.7)];

/// One contender's runs of one workload.
pub struct Series {
    workload: &'static str,
    events: u64,
    pub entrant: Entrant,
    pub runs: Vec<Measurement>,
    pub remark: Option<String>,
}

impl Series {
    pub fn new(workload: &Workload, entrant: Entrant) -> Self {
        Self { workload: workload.name, events: workload.events, entrant, runs: Vec::new(), remark: None }
    }

    fn sorted_rates(&self) -> Vec<f64> {
        let mut rates: Vec<_> = self.runs.iter().map(|run| self.events as f64 / run.elapsed.as_secs_f64()).collect();
        rates.sort_by(f64::total_cmp);
        rates
    }

    fn median_rate(&self) -> f64 {
        let rates = self.sorted_rates();
        rates[(rates.len() - 1) / 2].midpoint(rates[rates.len() / 2])
    }

    fn row(&self, peer: Option<&Series>) -> String {
        let rates = self.sorted_rates();
        let [median, slowest, fastest] =
            [self.median_rate(), rates[0], rates[rates.len() - 1]].map(|rate| thousands(rate.round() as u64));
        let ratio = peer.map(|peer| format!("{:.1}", self.median_rate() / peer.median_rate())).unwrap_or_default();
        let peak = self.runs.iter().map(|run| run.peak_memory).max().unwrap_or_default();
        let megabytes = thousands(peak.div_ceil(1_000_000));
        let (workload, contender) = (self.workload, self.entrant.label());
        format!("| {workload} | {contender} | {median} | {slowest} to {fastest} | {ratio} | {megabytes} MB |\n")
    }
}

pub fn table(results: &[Series]) -> String {
    // Only the same work has a ratio.
    let peer_of = |series| beside(results, series, Entrant::Stdout, Entrant::Debezium);
    results.iter().fold(HEADER.to_owned(), |table, series| table + &series.row(peer_of(series)))
}

/// The targets that have no column, as a list.
pub fn remarks(results: &[Series]) -> String {
    let mut list = String::new();
    for series in results {
        let ratios = TARGETS.iter().filter_map(|&(entrant, other, target)| {
            let ratio = series.median_rate() / beside(results, series, entrant, other)?.median_rate();
            let (name, other) = (entrant.label(), other.label());
            Some(format!("{name} runs at {ratio:.2} times the rate of {other} (target: {target:.2})"))
        });
        list.extend(ratios.chain(series.remark.clone()).map(|remark| format!("- {}: {remark}\n", series.workload)));
    }
    list
}

/// If `series` is of `entrant`, the series of `other` on the same workload.
fn beside<'a>(results: &'a [Series], series: &Series, entrant: Entrant, other: Entrant) -> Option<&'a Series> {
    results.iter().find(|peer| series.entrant == entrant && peer.workload == series.workload && peer.entrant == other)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn series(workload: &'static str, entrant: Entrant, seconds: &[u64]) -> Series {
        let run = |&seconds| Measurement { elapsed: Duration::from_secs(seconds), peak_memory: seconds * 1_000_000 };
        Series { workload, events: 1_200_000, entrant, runs: seconds.iter().map(run).collect(), remark: None }
    }

    #[test]
    fn holds_a_contender_against_its_target() {
        let results = [("a", Entrant::Tantivy, 1), ("b", Entrant::Tantivy, 5), ("b", Entrant::BareTantivy, 4)];
        assert_eq!(
            remarks(&results.map(|(workload, entrant, seconds)| series(workload, entrant, &[seconds]))),
            "- b: Rowtide to tantivy runs at 0.80 times the rate of tantivy alone (target: 0.70)\n"
        );
    }

    #[test]
    fn compares_medians_within_a_workload() {
        let table = table(&[
            series("a", Entrant::Debezium, &[20, 40, 10]),
            series("a", Entrant::Stdout, &[2, 1]),
            series("b", Entrant::Stdout, &[3]),
        ]);
        let rows: Vec<_> = table.lines().skip(2).collect();
        assert_eq!(
            rows,
            [
                "| a | Debezium to /dev/null | 60,000 | 30,000 to 120,000 |  | 40 MB |",
                "| a | Rowtide to /dev/null | 900,000 | 600,000 to 1,200,000 | 15.0 | 2 MB |",
                "| b | Rowtide to /dev/null | 400,000 | 400,000 to 400,000 |  | 3 MB |",
            ]
        );
    }
}
