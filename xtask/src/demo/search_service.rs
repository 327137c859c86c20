//! The example `search-service`, as its clients see it.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use ureq::Agent;

use super::stage::Stage;

const ROUNDS: u32 = 20;

pub fn run(stage: &mut Stage) -> Result<()> {
    let engine = stage.start_example("search-service", &[])?;
    let line = engine.next_line()?;
    println!("      -> {line}");
    let url = line.strip_prefix("listening on ").context("it named no address")?;
    let client = Client { agent: Agent::config_builder().proxy(None).build().into(), url };

    println!("\nA client reads its own write, with no wait and no retry.");
    let customer = json!({"name": "Crêperie Nord", "city": "Reykjavík"});
    client.save(&customer)?;
    println!(
        "  PUT /customers/101 {customer}\n  GET /search?q=creperie\n      -> {}",
        client.find_one("creperie", "Crêperie Nord")?
    );
    for round in 0..ROUNDS {
        let name = format!("Skipper{round}");
        client.save(&json!({"name": name}))?;
        client.find_one(&name, &name)?;
    }
    ensure!(client.search("creperie")?.is_empty(), "the old name is still found");
    println!("Renamed that customer {ROUNDS} times, and each next search found the new name.");

    println!("\nIt also finds what others write to MySQL.");
    stage.execute("UPDATE customers SET city = 'Kraków' WHERE id = 7")?;
    println!("  GET /search?q=krakow\n      -> {}", engine.await_ok(|| client.find_one("krakow", "Kraków"))?);
    Ok(())
}

struct Client<'a> {
    agent: Agent,
    url: &'a str,
}

impl Client<'_> {
    fn save(&self, customer: &Value) -> Result<()> {
        let status = self.agent.put(format!("{}/customers/101", self.url)).send_json(customer)?.status();
        ensure!(status == 204, "saving a customer gave {status}");
        Ok(())
    }

    fn search(&self, query: &str) -> Result<Vec<Value>> {
        Ok(self.agent.get(format!("{}/search", self.url)).query("q", query).call()?.body_mut().read_json()?)
    }

    /// The only hit for `query`, which must hold `text`.
    fn find_one(&self, query: &str, text: &str) -> Result<Value> {
        let mut hits = self.search(query)?;
        ensure!(hits.len() == 1 && hits[0].to_string().contains(text), "a search for {query} gave {hits:?}");
        Ok(hits.remove(0))
    }
}
