//! Follows `MYSQL_URL` into standard output, `POSTGRES_URL` and a search index in the folder `index`, until Ctrl-C or
//! SIGTERM. `rowtide search index QUERY` works meanwhile.

use anyhow::{Context, Result};
use rowtide::{Pipeline, PostgresSink, StdoutSink, TantivySink};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main]
async fn main() -> Result<()> {
    let source = std::env::var("MYSQL_URL").context("set MYSQL_URL")?;
    let target = std::env::var("POSTGRES_URL").context("set POSTGRES_URL")?;
    let pipeline = Pipeline::builder(source)
        .sink("stdout", StdoutSink::new())
        .sink("warehouse", PostgresSink::new(target))
        .sink("search", TantivySink::new("index"))
        .start()
        .await?;

    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        outcome = pipeline.stopped() => outcome?,
        _ = tokio::signal::ctrl_c() => {}
        _ = terminate.recv() => {}
    }
    // After a clean stop, the next run repeats no line.
    Ok(pipeline.shutdown().await?)
}
