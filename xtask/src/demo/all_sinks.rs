//! Follows the shop into stdout, Postgres and a search index at once.

use anyhow::{Context, Result, ensure};

use super::compare::Sides;
use super::engine::Engine;
use super::stage::Stage;
use super::stream;
use crate::text::thousands;

const RUSH_TRANSACTIONS: u64 = 2000;

pub fn run_command(stage: &mut Stage) -> Result<()> {
    let sides = stage.start_postgres()?;
    let (source, target) = (&stage.mysql_url(), &stage.postgres_url().context("Postgres is not running")?);
    let arguments = ["run", "--source", source, "--sink", "stdout", "--sink", target, "--sink", "tantivy:index"];
    let engine = stage.start_rowtide(&arguments)?;
    show(stage, engine, sides)
}

pub fn run_example(stage: &mut Stage) -> Result<()> {
    let sides = stage.start_postgres()?;
    let engine = stage.start_example("to-all", &[])?;
    show(stage, engine, sides)
}

fn show(stage: &mut Stage, engine: Engine, mut sides: Sides) -> Result<()> {
    stream::show(stage, &engine)?;

    println!("\nThe index follows too, and finds a word whatever its case and accents.");
    stage.execute("INSERT INTO customers VALUES (101, 'Crêperie Nord', 'Reykjavík')")?;
    engine.skip_lines(1)?;
    let hits = engine.await_ok(|| {
        let hits = stage.rowtide_output(&["search", "index", "reykjavik"])?;
        ensure!(hits.contains("customers") && hits.contains("Reykjavík"), "the search printed {hits:?}");
        Ok(hits)
    })?;
    println!("\n$ rowtide search index reykjavik\n{}", hits.trim_end());

    let changes = stage.rush_hour(RUSH_TRANSACTIONS)?;
    engine.skip_lines(changes)?;
    let (transactions, changes) = (thousands(RUSH_TRANSACTIONS), thousands(changes));
    println!("\nRush hour: {transactions} transactions, and all {changes} changes arrived.");

    engine.await_ok(|| sides.compare())?;
    engine.stop()?;
    println!("\nStopped it with SIGTERM.");
    sides.show()
}
