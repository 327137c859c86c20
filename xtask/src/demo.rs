//! `cargo xtask demo`: a small shop, replicated to Postgres and stdout while its orders change.

mod compare;
mod engine;

use anyhow::Result;
use mysql::prelude::Queryable;
use mysql::{Conn, TxOpts};
use rowtide_testbed::{MysqlServer, PostgresServer};
use serde_json::Value;

use self::compare::Sides;
use self::engine::Engine;
use crate::text::thousands;
use crate::{cargo, script};

/// Each changes one row.
const SHOWN_CHANGES: &[&str] = &[
    "INSERT INTO orders (customer_id, total) VALUES (7, 42.50)",
    "UPDATE orders SET status = 'paid' WHERE id = 1001",
    "UPDATE customers SET city = 'Kraków' WHERE id = 7",
    "DELETE FROM orders WHERE id = 13",
];

const RUSH_TRANSACTIONS: u64 = 2000;

pub fn run() -> Result<()> {
    let program = cargo::build_rowtide("dev")?;

    println!("Starting a throwaway MySQL and Postgres, and loading a small shop.");
    let mysql = MysqlServer::start(&["--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"])?;
    let postgres = PostgresServer::start()?;
    script::run(include_str!("../sql/shop.sql"), &mysql)?;
    let mut shop = Conn::new(format!("{}/shop", mysql.url()).as_str())?;
    let mut sides = Sides::connect(&mysql, &postgres)?;

    let (source, target) = (mysql.url(), postgres.url());
    println!("\n$ rowtide run --source {source} --tables 'shop.*' \\\n    --sink stdout --sink {target}");
    let engine = Engine::start(&program, &source, &target)?;
    let rows = sides.source_rows()?;
    let first = engine.next_event()?;
    engine.skip_events(rows - 1)?;
    engine.await_ok(|| sides.compare())?;
    println!("\nIt copied {} rows. Each is a line of standard output, in Debezium's format:\n{first}", thousands(rows));

    println!("\nNow it follows the log.");
    for statement in SHOWN_CHANGES {
        shop.query_drop(statement)?;
        println!("  mysql> {statement}\n      -> {}", summary(&serde_json::from_str(&engine.next_event()?)?));
    }

    let changes = rush_hour(&mut shop)?;
    engine.skip_events(changes)?;
    println!(
        "\nRush hour: {} transactions, and all {} changes arrived.",
        thousands(RUSH_TRANSACTIONS),
        thousands(changes)
    );

    engine.await_ok(|| sides.compare())?;
    engine.stop()?;
    println!("\nStopped Rowtide, and compared every value of every row:");
    for (table, rows) in sides.compare()? {
        println!("  {table:<15} {:>5} rows, equal in MySQL and Postgres", thousands(rows));
    }
    println!("\nRemoving both servers.");
    Ok(())
}

/// Places, pays and cancels orders at random, and returns how many rows changed.
fn rush_hour(shop: &mut Conn) -> Result<u64> {
    let mut changes = 0;
    for _ in 0..RUSH_TRANSACTIONS {
        let (customer, cents) = (fastrand::u32(1..=100), fastrand::u32(500..20_000));
        let (paid, cancelled) = (fastrand::u32(1..3000), fastrand::u32(1..3000));
        let mut transaction = shop.start_transaction(TxOpts::default())?;
        for statement in [
            format!("INSERT INTO orders (customer_id, total) VALUES ({customer}, {cents} / 100)"),
            format!("UPDATE orders SET status = 'paid' WHERE id = {paid} AND status = 'new'"),
            format!("DELETE FROM orders WHERE id = {cancelled} AND status = 'new'"),
        ] {
            transaction.query_drop(statement)?;
            changes += transaction.affected_rows();
        }
        transaction.commit()?;
    }
    Ok(changes)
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
