//! The example `cache`, while cached and other customers change.

use anyhow::Result;

use super::stage::Stage;

/// Each statement, and what the example prints after it.
const CHANGES: &[(&str, &[&str])] = &[
    (
        "UPDATE customers SET city = 'Kraków' WHERE id = 7",
        &["evicted 7 (Smørrebrød H.): Update", "loaded 7: Smørrebrød H., Kraków"],
    ),
    ("UPDATE customers SET city = 'Oslo' WHERE id = 50", &[]),
    ("DELETE FROM orders WHERE id = 7", &[]),
    ("DELETE FROM customers WHERE id = 8", &["evicted 8 (Bakery I.): Delete", "loaded 8: no such customer"]),
    ("TRUNCATE customers", &["loaded 7: no such customer", "loaded 8: no such customer"]),
];

pub fn run(stage: &mut Stage) -> Result<()> {
    let engine = stage.start_example("cache", &["7", "8"])?;
    engine.expect_line("loaded 7: Smørrebrød H., São Paulo")?;
    engine.expect_line("loaded 8: Bakery I., Lagos")?;

    println!("\nOnly a change to a cached customer makes it read again.");
    for (statement, lines) in CHANGES {
        stage.execute(statement)?;
        lines.iter().try_for_each(|line| engine.expect_line(line))?;
    }
    Ok(())
}
