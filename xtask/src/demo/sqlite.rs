//! The example `sqlite`, killed while orders change. Its sink only inserts, so a repeated change would add a row.

use anyhow::Result;

use super::engine::Engine;
use super::stage::Stage;

pub fn run(stage: &mut Stage) -> Result<()> {
    for _ in 0..2 {
        let engine = start_and_count(stage)?;
        let before = stage.rush_hour(300)?;
        drop(engine);
        let after = stage.rush_hour(100)?;
        println!("\nKilled it with SIGKILL after {before} changes, and made {after} more.");
    }
    start_and_count(stage)?;
    println!("\nMySQL has just as many rows: none was lost, and none came twice.");
    Ok(())
}

fn start_and_count(stage: &mut Stage) -> Result<Engine> {
    let engine = stage.start_example("sqlite", &[])?;
    for table in ["shop.customers", "shop.orders"] {
        engine.expect_line(&format!("{table}: {} rows", stage.count(table)?))?;
    }
    Ok(engine)
}
