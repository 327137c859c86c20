//! Follows `MYSQL_URL` into the file `mirror.db` through a custom sink. Each change is applied exactly once, however
//! the program ends.

mod sink;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use rowtide::Pipeline;

use self::sink::SqliteSink;

#[tokio::main]
async fn main() -> Result<()> {
    let source = std::env::var("MYSQL_URL").context("set MYSQL_URL")?;
    let pool = sink::pool("mirror.db".as_ref());
    let pipeline = Pipeline::builder(source).sink("sqlite", SqliteSink::new(pool.clone())).start().await?;
    pipeline.caught_up().await?;

    let count = "SELECT source, count(*) FROM mirror GROUP BY source ORDER BY source";
    for (table, rows) in sqlx::query_as::<_, (String, i64)>(count).fetch_all(&pool).await? {
        println!("{table}: {rows} rows");
    }
    Ok(pipeline.stopped().await?)
}
