//! What a start, a flush and a DDL statement cost with few and with many captured tables.

use std::time::{Duration, Instant};

use anyhow::Result;
use mysql::prelude::Queryable;
use rowtide_core::Pipeline;
use rowtide_postgres::PostgresSink;

const REPEATS: usize = 101;

/// Prints the seconds of the first copy, of a restart, and the medians for a commit and for an ALTER TABLE, each until
/// Postgres has it.
pub async fn measure(source: &str, target: &str, count: usize) -> Result<()> {
    let (mut mysql, database) = (mysql::Conn::new(source)?, format!("tables{count}"));
    mysql.query_drop(format!("CREATE DATABASE {database}"))?;
    for table in 0..count {
        mysql.query_drop(format!(
            "CREATE TABLE {database}.t{table} (id INT PRIMARY KEY, n INT, v VARCHAR(40), KEY (n))"
        ))?;
    }
    let start = async || -> Result<Pipeline> {
        let started = Instant::now();
        let pipeline = Pipeline::builder(format!("{source}/{database}"))
            .sink(&database, PostgresSink::new(target))
            .start()
            .await?;
        pipeline.caught_up().await?;
        println!("{}", started.elapsed().as_secs_f64());
        Ok(pipeline)
    };
    start().await?.shutdown().await?;
    let pipeline = start().await?;

    for statement in ["INSERT INTO $.t0 (id) VALUES (#)", "ALTER TABLE $.t0 ADD c# INT DEFAULT #"] {
        let mut waits = Vec::<Duration>::new();
        for repeat in 0..REPEATS {
            mysql.query_drop(statement.replace('$', &database).replace('#', &repeat.to_string()))?;
            let committed = Instant::now();
            pipeline.caught_up().await?;
            waits.push(committed.elapsed());
        }
        println!("{}", waits.select_nth_unstable(REPEATS / 2).1.as_secs_f64());
    }
    Ok(pipeline.shutdown().await?)
}
