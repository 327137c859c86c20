//! Makes `POSTGRES_URL` equal to `MYSQL_URL`, and exits. The first run copies; later ones apply only what has changed.

use anyhow::{Context, Result};
use rowtide::{Pipeline, PostgresSink};

#[tokio::main]
async fn main() -> Result<()> {
    let source = std::env::var("MYSQL_URL").context("set MYSQL_URL")?;
    let target = std::env::var("POSTGRES_URL").context("set POSTGRES_URL")?;
    let pipeline = Pipeline::builder(source).sink("warehouse", PostgresSink::new(target)).start().await?;
    pipeline.caught_up().await?;
    pipeline.shutdown().await?;
    println!("Postgres is up to date");
    Ok(())
}
