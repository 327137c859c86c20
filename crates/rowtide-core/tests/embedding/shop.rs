//! A source database with two small tables.

use mysql::prelude::Queryable;
use mysql::{Conn, Opts, OptsBuilder};
use rowtide_core::{Batch, Error, Op, Pipeline, PipelineBuilder};
use rowtide_testbed::shared_mysql_url;
use rowtide_testkit::MemoryStore;
use tempfile::TempDir;

pub struct Shop {
    pub database: String,
    pub connection: Conn,
    pub folder: TempDir,
    pub url: String,
}

impl Shop {
    pub fn new() -> Self {
        Self::on(&shared_mysql_url())
    }

    pub fn on(url: &str) -> Self {
        let connection = Conn::new(OptsBuilder::from_opts(Opts::from_url(url).unwrap()).prefer_socket(false)).unwrap();
        let database = format!("shop_{:x}", fastrand::u64(..));
        let mut shop = Self { url: format!("{url}/{database}"), database, connection, folder: TempDir::new().unwrap() };
        shop.run(&format!("CREATE DATABASE {0}; USE {0}", shop.database));
        shop.run(
            "CREATE TABLE users (id INT PRIMARY KEY, name TEXT, secret VARCHAR(20) DEFAULT 'sesame', KEY (secret)); \
             INSERT INTO users VALUES (1, 'one', 'sesame-1'); \
             CREATE TABLE orders (id INT PRIMARY KEY, total INT); INSERT INTO orders VALUES (1, 10)",
        );
        shop
    }

    pub fn run(&mut self, statements: &str) {
        statements.split("; ").for_each(|sql| self.connection.query_drop(sql).unwrap());
    }

    pub fn pipeline(&self) -> PipelineBuilder {
        Pipeline::builder(&self.url).state_dir(self.folder.path())
    }

    /// A table's rows in `store`, as JSON text.
    pub fn rows(&self, store: &MemoryStore, table: &str) -> String {
        assert_eq!(store.invalid_changes(), [""; 0]);
        serde_json::to_string(&store.rows(format!("{}.{table}", self.database))).unwrap()
    }
}

pub async fn once(builder: PipelineBuilder) -> Result<(), Error> {
    let pipeline = builder.start().await?;
    pipeline.caught_up().await?;
    pipeline.shutdown().await
}

/// Each change as its `op`, its table's initial and its id, such as `ru1`.
pub fn changes(batches: &[Batch]) -> String {
    let describe = |change: rowtide_core::Change<'_>| {
        let op = match change.op {
            Op::Read => 'r',
            Op::Create => 'c',
            Op::Update => 'u',
            Op::Delete => 'd',
        };
        format!("{op}{}{}", &change.table.name.table[..1], change.row().value(0))
    };
    batches.iter().flat_map(Batch::changes).map(describe).collect::<Vec<_>>().join(" ")
}

pub async fn eventually(mut condition: impl FnMut() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), wait).await.unwrap();
}
