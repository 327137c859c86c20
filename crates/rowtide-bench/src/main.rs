//! What `cargo xtask bench` needs in process. It is a program of its own, so that xtask builds without the engine.
//!
//! Each command prints numbers, one a line.

mod tables;
mod transport;

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use mysql::prelude::Queryable;
use rowtide_core::{Batch, Checkpoint, Follows, Pipeline, PipelineBuilder, Sink, SinkError, async_trait};
use rowtide_tantivy::{SearchReader, TantivySink, bare};

const PROBES: usize = 101;
/// The sink's settings merge only what is committed. With a single commit, all merging would come after the indexing.
const CHANGES_A_COMMIT: usize = 200_000;

#[derive(Parser)]
enum Command {
    /// Catch up into a sink that only counts, and print the count
    Count(Source),
    /// Only read the rows, or on later runs the log, and print the bytes
    Transport(Source),
    /// Make every change's documents, then apply them with tantivy alone, and print the seconds and the documents
    Bare(Source),
    /// Commit rows one at a time to a new table, and print the seconds until each is found in the index
    Latency(Source),
    /// Replicate so many new tables to Postgres, and print what each kind of work takes
    Tables { source: String, target: String, count: usize },
    /// Print how many documents an index has
    Documents { folder: PathBuf },
}

#[derive(clap::Args)]
struct Source {
    url: String,
    tables: String,
    /// For the checkpoint or the index
    folder: PathBuf,
}

#[tokio::main]
async fn main() -> Result<()> {
    match Command::parse() {
        Command::Count(source) => {
            let counts = gather(&source, &source.folder, |batch| batch.changes().count()).await?;
            println!("{}", counts.iter().sum::<usize>());
        }
        Command::Transport(source) => println!("{}", transport::read(&source).await?),
        Command::Bare(source) => {
            let (elapsed, documents) = index_bare(&source).await?;
            println!("{}\n{documents}", elapsed.as_secs_f64());
        }
        Command::Latency(source) => probe(&source).await?.iter().for_each(|wait| println!("{}", wait.as_secs_f64())),
        Command::Tables { source, target, count } => tables::measure(&source, &target, count).await?,
        Command::Documents { folder } => println!("{}", SearchReader::open(folder)?.searcher()?.num_docs()),
    }
    Ok(())
}

struct Gather<F, T>(F, mpsc::Sender<T>);

#[async_trait]
impl<F: Fn(&Batch) -> T + Send + 'static, T: Send + 'static> Sink for Gather<F, T> {
    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        self.1.send(self.0(batch)).map_err(|_| SinkError::Closed)
    }

    async fn flush(&mut self, _upto: &Checkpoint) -> Result<(), SinkError> {
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::BOTH
    }
}

fn builder(source: &Source) -> PipelineBuilder {
    Pipeline::builder(&source.url).tables([&source.tables])
}

/// Catches up, and gives what `each` made of every batch.
async fn gather<T: Send + 'static>(
    source: &Source,
    state: &Path,
    each: impl Fn(&Batch) -> T + Send + 'static,
) -> Result<Vec<T>> {
    let (sender, results) = mpsc::channel();
    let pipeline = builder(source).state_dir(state).sink("gather", Gather(each, sender)).start().await?;
    pipeline.caught_up().await?;
    pipeline.shutdown().await?;
    Ok(results.try_iter().collect())
}

async fn index_bare(source: &Source) -> Result<(Duration, u64)> {
    let of_change = bare::edits();
    let of_batch = move |batch: &Batch| batch.changes().map(&of_change).collect::<Vec<_>>();
    let batches = gather(source, &source.folder.join("checkpoint"), of_batch).await?;

    let started = Instant::now();
    let mut writer = bare::writer(&source.folder)?;
    let index = writer.index().clone();
    for (count, (deleted, added)) in (1..).zip(batches.into_iter().flatten()) {
        deleted.into_iter().for_each(|term| _ = writer.delete_term(term));
        added.into_iter().try_for_each(|document| writer.add_document(document).map(drop))?;
        if count % CHANGES_A_COMMIT == 0 {
            writer.commit()?;
        }
    }
    writer.commit()?;
    writer.wait_merging_threads()?;
    Ok((started.elapsed(), index.reader()?.searcher().num_docs()))
}

async fn probe(source: &Source) -> Result<Vec<Duration>> {
    let mut mysql = mysql::Conn::new(source.url.as_str())?;
    mysql.query_drop("CREATE DATABASE probe")?;
    mysql.query_drop("CREATE TABLE probe.probes (id INT PRIMARY KEY, word TEXT)")?;
    let sink = TantivySink::new(&source.folder);
    let reader = sink.reader();
    let pipeline = builder(source).tables(["probe.*"]).sink("search", sink).start().await?;
    let mut waits = Vec::new();
    for id in 0..PROBES {
        pipeline.caught_up().await?;
        // Timed from before the commit, which the engine may see before this connection does.
        let started = Instant::now();
        mysql.query_drop(format!("INSERT INTO probe.probes VALUES ({id}, 'probe{id}')"))?;
        while reader.search(&format!("probe{id}"), 1)?.is_empty() {
            ensure!(started.elapsed() < Duration::from_secs(60), "row {id} never became searchable");
            std::thread::sleep(Duration::from_millis(1));
        }
        waits.push(started.elapsed());
    }
    pipeline.shutdown().await?;
    Ok(waits)
}
