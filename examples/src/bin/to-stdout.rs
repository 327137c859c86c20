//! Prints every row of the database in `MYSQL_URL`, and then every change, as lines in Debezium's format.

use anyhow::{Context, Result};
use rowtide::{Pipeline, StdoutSink};

#[tokio::main]
async fn main() -> Result<()> {
    let source = std::env::var("MYSQL_URL").context("set MYSQL_URL")?;
    let pipeline = Pipeline::builder(source).sink("stdout", StdoutSink::new()).start().await?;
    Ok(pipeline.stopped().await?)
}
