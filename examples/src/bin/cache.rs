//! Keeps looking up the customers whose ids are the arguments, and asks `MYSQL_URL` only for one that has changed.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rowtide::{Batch, Event, Pipeline, SinkError, SinkOptions, Start};
use serde::Deserialize;
use sqlx::MySqlPool;
use tokio::sync::Mutex;

type Cache = Arc<Mutex<HashMap<i32, Option<String>>>>;

/// Columns without a field are ignored.
#[derive(Deserialize)]
struct Customer<'a> {
    id: i32,
    name: &'a str,
}

#[tokio::main]
async fn main() -> Result<()> {
    let source = std::env::var("MYSQL_URL").context("set MYSQL_URL")?;
    let ids = std::env::args().skip(1).map(|id| id.parse()).collect::<Result<Vec<i32>, _>>().context("give ids")?;
    let (cache, mysql) = (Cache::default(), MySqlPool::connect(&source).await?);

    let shared = cache.clone();
    let sink = rowtide::sink_fn(move |batch| invalidate(shared.clone(), batch));
    // The cache starts empty, so it needs no copy.
    let options = SinkOptions::new().tables(["customers"]).start(Start::Now);
    let pipeline = Pipeline::builder(source).sink_with("cache", sink, options).start().await?;
    // Each table still begins with a `CopyStart`, which would empty the cache once more.
    pipeline.caught_up().await?;

    let mut requests = tokio::time::interval(Duration::from_millis(100));
    loop {
        tokio::select! {
            _ = requests.tick() => look_up(&cache, &mysql, &ids).await?,
            outcome = pipeline.stopped() => return Ok(outcome?),
        }
    }
}

async fn invalidate(cache: Cache, batch: Batch) -> Result<(), SinkError> {
    let mut cache = cache.lock().await;
    for event in batch.events() {
        match event {
            Event::Change(change) => {
                let customer: Customer = change.row().deserialize()?;
                if cache.remove(&customer.id).is_some() {
                    println!("evicted {} ({}): {:?}", customer.id, customer.name, change.op);
                }
            }
            // After TRUNCATE, ALTER or DROP, any row may differ.
            Event::CopyStart { .. } | Event::Dropped(..) => cache.clear(),
            _ => {}
        }
    }
    Ok(())
}

async fn look_up(cache: &Cache, mysql: &MySqlPool, ids: &[i32]) -> Result<()> {
    // Held while it reads, so that no eviction falls between a read and its entry.
    let mut cache = cache.lock().await;
    for &id in ids {
        if let Entry::Vacant(entry) = cache.entry(id) {
            // A change is in the log a moment before other sessions see it. The lock waits until they do.
            let select = "SELECT CONCAT_WS(', ', name, city) FROM customers WHERE id = ? LOCK IN SHARE MODE";
            let label = entry.insert(sqlx::query_scalar(select).bind(id).fetch_optional(mysql).await?);
            println!("loaded {id}: {}", label.as_deref().unwrap_or("no such customer"));
        }
    }
    Ok(())
}
