//! The benchmark's results, as Markdown tables.

use super::contender::Entrant::{
    self, BarePostgres, BareTantivy, Chameleon, Counter, Debezium, Postgres, Stdout, Tantivy, Transport,
};
use super::series::Series;
use crate::text::{table, thousands};

#[derive(Clone, Copy)]
enum Goal {
    /// At least this many times the other's rate, in at most [`JSON_MEGABYTES`] if that is Debezium.
    Rate(f64),
    /// At most this many times the other's time.
    Time(f64),
}

const JSON_MEGABYTES: u64 = 100;
/// A race, a contender, the one that it is held against, and how.
const TARGETS: &[(&str, Entrant, Entrant, Goal)] = &[
    ("bulk", Stdout, Debezium, Goal::Rate(20.0)),
    ("small", Stdout, Debezium, Goal::Rate(10.0)),
    ("bulk copy", Stdout, Debezium, Goal::Rate(10.0)),
    ("bulk", Postgres, BarePostgres, Goal::Time(1.5)),
    ("bulk copy", Postgres, BarePostgres, Goal::Time(1.5)),
    ("small-8.0", Postgres, Chameleon, Goal::Rate(20.0)),
    ("bulk", Tantivy, BareTantivy, Goal::Rate(0.8)),
    ("small", Tantivy, BareTantivy, Goal::Rate(0.8)),
    ("bulk copy", Tantivy, BareTantivy, Goal::Rate(0.8)),
];
/// A breadth workload to JSON meets either.
const TIMES_DEBEZIUM: f64 = 5.0;
const TIMES_TRANSPORT: f64 = 1.5;

pub fn all(results: &[Series]) -> String {
    let remarks = results.iter().filter_map(|series| Some(format!("- {}: {}\n", series.race, series.remark.as_ref()?)));
    [rates(results), targets(results), breadth(results), remarks.collect()].concat()
}

pub fn verdict(is_met: bool) -> String {
    if is_met { "met" } else { "**missed**" }.into()
}

fn memory(series: &Series) -> String {
    series.peak_megabytes().map(|megabytes| format!("{} MB", thousands(megabytes))).unwrap_or_default()
}

fn rates(results: &[Series]) -> String {
    let row = |series: &Series| {
        let (name, seconds) = (series.entrant.label().into(), series.seconds());
        let spread = format!("{:.2} to {:.2}", seconds[0], seconds[seconds.len() - 1]);
        [series.race.clone(), name, thousands(series.rate()), format!("{:.2}", series.median()), spread, memory(series)]
    };
    let header = ["Workload", "Contender", "Events a second", "Seconds", "Fastest to slowest", "Peak memory"];
    table(header, 2, results.iter().map(row))
}

fn targets(results: &[Series]) -> String {
    let row = |&(race, entrant, other, goal): &(&str, Entrant, Entrant, Goal)| {
        let (ours, theirs) = Series::find(results, race, entrant).zip(Series::find(results, race, other))?;
        let ratio = |ours: f64, theirs: f64| if let Goal::Rate(_) = goal { theirs / ours } else { ours / theirs };
        let rounds =
            ours.runs.iter().zip(&theirs.runs).map(|(a, b)| ratio(a.elapsed.as_secs_f64(), b.elapsed.as_secs_f64()));
        let (least, most) = rounds.fold((f64::MAX, 0.0), |(least, most), it| (it.min(least), it.max(most)));
        let median = ratio(ours.median(), theirs.median());
        let fits = other != Debezium || ours.peak_megabytes().is_some_and(|peak| peak <= JSON_MEGABYTES);
        let (target, is_met) = match goal {
            Goal::Rate(times) => (format!("{times}× the rate of {}", other.label()), median >= times && fits),
            Goal::Time(times) => (format!("{times}× the time of {}", other.label()), median <= times),
        };
        let (median, spread) = (format!("{median:.2}"), format!("{least:.2} to {most:.2}"));
        Some([race.into(), entrant.label().into(), target, verdict(is_met), median, spread, memory(ours)])
    };
    let header = ["Workload", "Contender", "Target", "", "Ratio", "By round", "Peak memory"];
    table(header, 4, TARGETS.iter().filter_map(row))
}

/// The workloads that are furthest from the transport come first.
fn breadth(results: &[Series]) -> String {
    let row = |transport: &Series| {
        let seconds = |entrant| Series::find(results, &transport.race, entrant).map(Series::median);
        let ratio = |first, second| Some(seconds(first)? / seconds(second)?);
        let megabytes = transport.runs.first()?.bytes? as f64 / 1e6;
        let beside = |entrant, limit| {
            let rate = seconds(entrant).map(|seconds| format!("{:.0}", megabytes / seconds)).unwrap_or_default();
            rate + &ratio(entrant, limit).map(|times| format!(" ({times:.1}×)")).unwrap_or_default()
        };
        let (gap, lead) = (ratio(Stdout, Transport), ratio(Debezium, Stdout));
        let is_met = gap.is_some_and(|gap| gap <= TIMES_TRANSPORT) || lead.is_some_and(|lead| lead >= TIMES_DEBEZIUM);
        let cells = [
            transport.race.clone(),
            if is_met || lead.is_some() { verdict(is_met) } else { String::new() },
            lead.map(|lead| format!("{lead:.1}")).unwrap_or_default(),
            beside(Stdout, Transport),
            beside(Counter, Transport),
            beside(Postgres, BarePostgres),
            beside(Tantivy, BareTantivy),
        ];
        Some((gap.unwrap_or_default(), cells))
    };
    let mut rows: Vec<_> =
        results.iter().filter(|it| it.is_breadth && it.entrant == Transport).filter_map(row).collect();
    rows.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let header = ["Workload", "", "Times Debezium", "JSON, MB/s", "Library, MB/s", "Postgres, MB/s", "Index, MB/s"];
    table(header, 2, rows.into_iter().map(|(_, cells)| cells))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::contender::Measurement;
    use super::*;

    fn series(race: &str, entrant: Entrant, seconds: &[u64]) -> Series {
        let run = |&seconds| Measurement {
            elapsed: Duration::from_secs(seconds),
            peak_memory: Some(seconds * 1_000_000),
            bytes: Some(120_000_000),
        };
        let runs = seconds.iter().map(run).collect();
        Series { race: race.into(), is_breadth: true, events: 1_200_000, entrant, runs, remark: None }
    }

    fn rows(table: &str) -> Vec<&str> {
        table.trim().lines().skip(2).collect()
    }

    #[test]
    fn holds_medians_against_their_targets() {
        let results = [
            series("bulk", Debezium, &[60, 40, 10]),
            series("bulk", Stdout, &[2, 1, 4]),
            series("bulk", Postgres, &[8]),
            series("bulk", BarePostgres, &[5]),
            series("small", Stdout, &[1]),
        ];
        assert_eq!(
            rows(&targets(&results)),
            [
                "| bulk | Rowtide to JSON | 20× the rate of Debezium to JSON | met | 20.00 | 2.50 to 40.00 | 4 MB |",
                "| bulk | Rowtide to Postgres | 1.5× the time of Postgres alone | **missed** | 1.60 | 1.60 to 1.60 | 8 MB |",
            ]
        );
        assert_eq!(rows(&rates(&results))[0], "| bulk | Debezium to JSON | 30,000 | 40.00 | 10.00 to 60.00 | 60 MB |");
    }

    #[test]
    fn ranks_breadth_by_its_distance_from_the_transport() {
        let race = |name, times: [u64; 3]| {
            [Transport, Stdout, Debezium]
                .into_iter()
                .zip(times)
                .map(move |(entrant, time)| series(name, entrant, &[time]))
        };
        let results: Vec<_> = race("near", [2, 3, 6]).chain(race("far", [1, 4, 16])).collect();
        assert_eq!(
            rows(&breadth(&results)),
            ["| far | **missed** | 4.0 | 30 (4.0×) |  |  |  |", "| near | met | 2.0 | 40 (1.5×) |  |  |  |"]
        );
    }
}
