//! The example `to-postgres`, run twice with changes in between.

use anyhow::Result;

use super::compare::Sides;
use super::stage::Stage;

pub fn run(stage: &mut Stage) -> Result<()> {
    let mut sides = stage.start_postgres()?;
    run_once(stage, &mut sides)?;
    let changes = stage.rush_hour(200)?;
    println!("\nWhile it is not running, {changes} rows change.");
    run_once(stage, &mut sides)
}

fn run_once(stage: &Stage, sides: &mut Sides) -> Result<()> {
    let engine = stage.start_example("to-postgres", &[])?;
    engine.expect_line("Postgres is up to date")?;
    engine.finish()?;
    sides.show()
}
