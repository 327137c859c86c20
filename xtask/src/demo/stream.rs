//! Follows the shop in a program's standard output.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::engine::Engine;
use super::stage::Stage;
use crate::text::thousands;

/// Each changes one row, and the summary of its event begins like this.
const SHOWN_CHANGES: &[(&str, &str)] = &[
    ("INSERT INTO orders (customer_id, total) VALUES (7, 42.50)", "op=c orders id=1001 "),
    ("UPDATE orders SET status = 'paid' WHERE id = 1001", r#"op=u orders id=1001 status="paid" (was "new")"#),
    ("UPDATE customers SET city = 'Kraków' WHERE id = 7", r#"op=u customers id=7 city="Kraków""#),
    ("DELETE FROM orders WHERE id = 13", "op=d orders id=13"),
];

/// The example `to-stdout`.
pub fn run(stage: &mut Stage) -> Result<()> {
    let engine = stage.start_example("to-stdout", &[])?;
    show(stage, &engine)
}

/// Shows and checks the copy, and a few changes.
pub fn show(stage: &mut Stage, engine: &Engine) -> Result<()> {
    let rows = stage.count("customers")? + stage.count("orders")?;
    let copied = (0..rows).map(|_| engine.next_line()).collect::<Result<Vec<_>>>()?;
    for line in &copied {
        ensure!(serde_json::from_str::<Value>(line)?["op"] == "r", "expected a copied row, but it printed {line}");
    }
    let (rows, first) = (thousands(rows), &copied[0]);
    println!("\nIt copied {rows} rows. Each is a line of standard output, in Debezium's format:\n{first}");

    println!("\nNow it follows the log.");
    for (statement, expected) in SHOWN_CHANGES {
        stage.execute(statement)?;
        let summary = summary(&serde_json::from_str(&engine.next_line()?)?);
        println!("      -> {summary}");
        ensure!(summary.starts_with(expected), "expected {expected}");
    }
    Ok(())
}

/// An envelope in a few words: what happened to which row, and the values that are new.
fn summary(event: &Value) -> String {
    let (before, after) = (&event["before"], &event["after"]);
    let id = if after.is_null() { &before["id"] } else { &after["id"] };
    let changed = after.as_object().into_iter().flatten().filter(|(name, new)| *name != "id" && before[name] != **new);
    let values = changed.map(|(name, new)| match before.get(name) {
        Some(old) => format!(" {name}={new} (was {old})"),
        None => format!(" {name}={new}"),
    });
    let [op, table] = [&event["op"], &event["source"]["table"]].map(|text| text.as_str().unwrap_or("?"));
    format!("op={op} {table} id={id}{}", values.collect::<String>())
}
