//! Feeds the sink rows like those of the bulk workload, with no server, and prints what each kind of work takes.
//!
//! `memory FOLDER ROWS keyed|keyless NOTE_BYTES WORK…`, on Linux. The kinds of work are those in `main`.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use rowtide_core::{
    Action, BatchBuilder, Checkpoint, Column, ColumnSource, ColumnType, DateTime, Effect, Event, ForeignKey, Op,
    Origin, Rule, SchemaChange, Sink, SinkContext, Step, Table, TableName, Value,
};
use rowtide_tantivy::TantivySink;
use rowtide_tantivy::tantivy::Index;
use sha2::{Digest, Sha256};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const ROWS_A_CUSTOMER: i64 = 5;
/// About what a copy gets to between two flushes.
const ROWS_A_FLUSH: i64 = 70_000;

struct Feed {
    sink: TantivySink,
    table: Arc<Table>,
    events: BatchBuilder,
    rows: i64,
    note_bytes: usize,
    flushes: u64,
}

fn orders(is_keyed: bool, last_column: &str) -> Arc<Table> {
    let (int, text) = (ColumnType::Integer { bytes: 8, unsigned: false }, ColumnType::Enum { labels: Vec::new() });
    let time = ColumnType::DateTime { precision: 6 };
    let columns = [
        ("id", int.clone()),
        ("customer_id", int),
        ("status", text.clone()),
        ("total", ColumnType::Double),
        ("email", text.clone()),
        ("city", text.clone()),
        ("note", text),
        ("attrs", ColumnType::Json),
        ("created_at", time.clone()),
        (last_column, time),
    ];
    let columns = columns.map(|(name, ty)| Column::new(name, ty)).into();
    let mut table = Table::new(TableName::new("shop", "orders"), columns, Vec::from_iter(is_keyed.then_some(0)));
    table.foreign_keys.push(ForeignKey {
        name: "customer".into(),
        columns: vec![1],
        parent: TableName::new("shop", "customers"),
        parent_columns: vec!["id".into()],
        on_delete: Rule::Cascade,
        on_update: Rule::Cascade,
    });
    Arc::new(table)
}

impl Feed {
    async fn change(&mut self, op: Op, id: i64, statuses: &[&str]) -> Result {
        let digest = Sha256::digest(id.to_le_bytes());
        let (hash, random) = (hex::encode(digest), i64::from(u32::from_le_bytes(*digest.first_chunk().unwrap())));
        let email = format!("{}@example.com", &hash[..10]);
        let mut note = format!("leave at door {} {}", &hash[..32], &hash[24..]);
        while note.len() < self.note_bytes {
            note += &format!(" {:x}", fastrand::Rng::with_seed(random as u64 + note.len() as u64).u32(..1 << 16));
        }
        let attrs = format!(r#"{{"sku": {}, "rush": true, "tags": ["a", "b"]}}"#, id % 5000);
        let [second, minute, hour] = [id % 60, id / 60 % 60, id / 3600 % 24].map(|part| part as u8);
        let time = DateTime { hour, minute, second, microsecond: (id % 999_983) as u32, ..DateTime::default() };
        self.events.begin_group(self.table.clone(), Origin::default());
        let first = self.events.values().len();
        for status in statuses {
            let values = [
                Value::Int(id),
                Value::Int(random % (self.rows / ROWS_A_CUSTOMER)),
                Value::Text(status),
                Value::Double((random % 1_000_000) as f64 / 100.0),
                Value::Text(&email),
                Value::Text(["Zürich", "上海", "São Paulo", "Lagos", "Oslo"][id as usize % 5]),
                if id % 3 == 0 { Value::Null } else { Value::Text(&note) },
                Value::Json(&attrs),
                Value::DateTime(time),
                Value::DateTime(time),
            ];
            values.into_iter().for_each(|value| self.events.values().push(value));
        }
        self.events.push_change(op, first, 0);
        if id % (1 + 500_000 / (500 + self.note_bytes as i64)) == 0 { self.write().await } else { Ok(()) }
    }

    async fn copy(&mut self) -> Result {
        self.events.push(Event::CopyStart { table: &self.table, replaces: true, origin: &Origin::default() });
        for id in 0..self.rows {
            self.change(Op::Read, id, &["new"]).await?;
            if (id + 1) % ROWS_A_FLUSH == 0 {
                self.flush().await?;
            }
        }
        self.events.push(Event::CopyEnd(&self.table));
        Ok(())
    }

    async fn transaction(&mut self, op: Op, statuses: &[&str]) -> Result {
        for id in 0..self.rows {
            self.change(op, id, statuses).await?;
        }
        Ok(())
    }

    fn rename_column(&mut self) {
        let after = orders(!self.table.key.is_empty(), "changed_at");
        let before = std::mem::replace(&mut self.table, after.clone());
        let sources = (0..after.columns.len()).map(ColumnSource::Kept);
        self.events.push(Event::SchemaChange(&Arc::new(SchemaChange::new(before, after, sources))));
    }

    /// Deletes half of the customers.
    async fn cascade(&mut self) -> Result {
        let step = Step { table: self.table.clone(), columns: vec![1], effect: Effect::Delete, then: Vec::new() };
        let steps: Arc<[Step]> = [step].into();
        for customer in 0..self.rows / ROWS_A_CUSTOMER / 2 {
            let mut action = Action::new(steps.clone(), Origin::default());
            action.push([Value::Int(customer)], []);
            self.events.push(Event::Action(&Arc::new(action)));
            if customer % 1000 == 0 {
                self.write().await?;
            }
        }
        Ok(())
    }

    async fn small_commits(&mut self) -> Result {
        for id in 0..100 {
            self.change(Op::Update, id * (self.rows / 100), &["new", "new"]).await?;
            self.flush().await?;
        }
        Ok(())
    }

    async fn write(&mut self) -> Result {
        Ok(self.sink.write(&self.events.take().finish()).await.map_err(|error| error.to_string())?)
    }

    async fn flush(&mut self) -> Result {
        self.write().await?;
        self.flushes += 1;
        Ok(self.sink.flush(&Checkpoint::for_test(self.flushes, &[])).await.map_err(|error| error.to_string())?)
    }
}

/// The peak resident megabytes since the last call, and the CPU seconds since the start.
fn usage() -> Result<(u64, f64)> {
    let [status, stat] = ["status", "stat"].map(|file| std::fs::read_to_string(format!("/proc/self/{file}")));
    let peak: u64 = status?.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).ok_or("no peak")?.parse()?;
    let ticks = stat?.split(' ').skip(13).take(2).flat_map(str::parse::<f64>).sum::<f64>();
    std::fs::write("/proc/self/clear_refs", "5")?;
    Ok((peak * 1024 / 1_000_000, ticks / 100.0))
}

#[tokio::main]
async fn main() -> Result {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [folder, rows, key, note_bytes, works @ ..] = &arguments[..] else {
        return Err("usage: memory FOLDER ROWS keyed|keyless NOTE_BYTES WORK…".into());
    };
    let (sink, table, events) = (TantivySink::new(folder), orders(key == "keyed", "updated_at"), Default::default());
    let mut feed = Feed { sink, table, events, rows: rows.parse()?, note_bytes: note_bytes.parse()?, flushes: 0 };
    feed.sink.open(&SinkContext::new("search")).await.map_err(|error| error.to_string())?;
    let mut cpu_before = 0.0;
    for work in works.iter().map(String::as_str).chain(["close"]) {
        let started = Instant::now();
        match work {
            "copy" => feed.copy().await?,
            "insert" => feed.transaction(Op::Create, &["new"]).await?,
            "update" => feed.transaction(Op::Update, &["new", "new"]).await?,
            "delete" => feed.transaction(Op::Delete, &["new"]).await?,
            "rename" => feed.rename_column(),
            "cascade" => feed.cascade().await?,
            "commits" => feed.small_commits().await?,
            "close" => feed.sink.close().await.map_err(|error| error.to_string())?,
            _ => return Err(format!("{work:?} is no kind of work").into()),
        }
        if work != "close" {
            feed.flush().await?;
        }
        let ((peak, cpu), seconds) = (usage()?, started.elapsed().as_secs_f64());
        let cpu = cpu - std::mem::replace(&mut cpu_before, cpu);
        let segments = Index::open_in_dir(folder)?.searchable_segment_metas()?;
        let (documents, segments) = (segments.iter().map(|segment| segment.num_docs()).sum::<u32>(), segments.len());
        println!("{work:8}{peak:5} MB{cpu:7.1} CPU s{seconds:7.1} s{documents:10} documents{segments:5} segments");
    }
    Ok(())
}
