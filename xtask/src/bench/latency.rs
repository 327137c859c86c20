//! How soon a running engine shows a commit, how soon a restarted one does, and what an idle one costs.

use std::io::{BufRead, BufReader};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mysql::prelude::Queryable;
use postgres::{Client, NoTls};
use rowtide_testbed::MysqlServer;

use super::MYSQL_OPTIONS;
use super::contender::{Contender, Entrant, Factory};
use super::report::verdict;
use super::source::Source;
use super::workload::{Job, Workload};
use crate::logged::Logged;
use crate::script;
use crate::text::table;

pub const NAME: &str = "latency";
const PACE: Duration = Duration::from_millis(1);
/// For the JVM's compiler.
const WARM_UP: usize = 5000;
const TIMED: usize = 10_000;
const STARTS: usize = 3;
const IDLE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_micros(200);
const PATIENCE: Duration = Duration::from_secs(60);

/// Each with its target for the 99th percentile, in milliseconds.
const ENTRANTS: [(Entrant, f64); 3] = [(Entrant::Debezium, 0.0), (Entrant::Stdout, 5.0), (Entrant::Postgres, 20.0)];
const START_TARGET: f64 = 100.0;
const IDLE_TARGET: f64 = 1.0;

pub fn run(factory: &Factory) -> Result<String> {
    let mysql = MysqlServer::start(MYSQL_OPTIONS)?;
    let source = Source::new(&mysql, &Arc::new(Workload { database: "live", ..Workload::default() }), Job::Log)?;
    let (mut rows, mut peer_p99) = (Vec::new(), f64::MAX);
    for (entrant, target) in ENTRANTS.into_iter().filter(|(entrant, _)| factory.entrants.contains(entrant)) {
        eprintln!("{NAME}: {}", entrant.label());
        script::run(
            "DROP DATABASE IF EXISTS live; CREATE DATABASE live; CREATE TABLE live.t (n INT PRIMARY KEY)",
            &mysql,
        )?;
        let Figures { start, median, p99, idle } =
            measure(&mut *factory.make(entrant, &source)?, &source).context(entrant.label())?;
        let cell = |figure: String, is_met| match entrant {
            Entrant::Debezium => figure,
            _ => format!("{figure}, {}", verdict(is_met)),
        };
        rows.push([
            entrant.label().into(),
            format!("{median:.1} ms"),
            cell(format!("{p99:.1} ms"), p99 <= target && p99 < peer_p99),
            cell(format!("{start:.0} ms"), start <= START_TARGET),
            cell(format!("{idle:.1}%"), idle < IDLE_TARGET),
        ]);
        if entrant == Entrant::Debezium {
            peer_p99 = p99;
        }
    }
    Ok(table(["Contender", "Median latency", "99th percentile", "Start to first event", "Idle, of a core"], 1, rows))
}

/// In milliseconds, and percent.
struct Figures {
    start: f64,
    median: f64,
    p99: f64,
    idle: f64,
}

fn measure(contender: &mut dyn Contender, source: &Source) -> Result<Figures> {
    let mut writer = source.connect()?;
    contender.mark_start()?;
    writer.query_drop("INSERT INTO live.t VALUES (0)")?;
    let mut starts = Vec::new();
    let (process, arrivals) = loop {
        let (process, arrivals) = follow(contender)?;
        starts.push(arrivals.recv_timeout(PATIENCE).with_context(|| process.log())? - process.started);
        if starts.len() == STARTS {
            break (process, arrivals);
        }
    };

    // Timed from before the commit, which the engine may see before this connection does.
    let (first, mut sent) = (Instant::now(), Vec::new());
    for n in 1..=WARM_UP + TIMED {
        thread::sleep((first + PACE * n as u32).saturating_duration_since(Instant::now()));
        sent.push(Instant::now());
        writer.query_drop(format!("INSERT INTO live.t VALUES ({n})"))?;
    }
    let wait = |sent: Instant| Ok(arrivals.recv_timeout(PATIENCE).with_context(|| process.log())? - sent);
    let mut waits = sent.into_iter().map(wait).collect::<Result<Vec<_>>>()?.split_off(WARM_UP);

    let before = process.cpu_time()?;
    thread::sleep(IDLE);
    let idle = 100.0 * (process.cpu_time()? - before).div_duration_f64(IDLE);
    let (median, p99) = (percentile(&mut waits, 50), percentile(&mut waits, 99));
    Ok(Figures { start: percentile(&mut starts, 50), median, p99, idle })
}

fn percentile(times: &mut [Duration], percent: usize) -> f64 {
    times.select_nth_unstable(times.len() * percent / 100).1.as_secs_f64() * 1000.0
}

/// Starts the contender, and tells when each row is first seen.
fn follow(contender: &mut dyn Contender) -> Result<(Logged, mpsc::Receiver<Instant>)> {
    let ((mut process, database), (seen, arrivals)) = (contender.follow()?, mpsc::channel());
    let lines = BufReader::new(process.take_stdout()?).lines();
    let Some(url) = database else {
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|_| seen.send(Instant::now())));
        return Ok((process, arrivals));
    };
    thread::spawn(move || {
        let (mut client, mut count) = (Client::connect(&url, NoTls)?, 0);
        let query = client.prepare("SELECT COALESCE(max(n) + 1, 0) FROM live.t")?;
        while count <= (WARM_UP + TIMED) as i32 {
            let (rows, now) = (client.query_one(&query, &[])?.try_get(0)?, Instant::now());
            (std::mem::replace(&mut count, rows)..rows).try_for_each(|_| seen.send(now))?;
            thread::sleep(POLL_INTERVAL);
        }
        anyhow::Ok(())
    });
    Ok((process, arrivals))
}
