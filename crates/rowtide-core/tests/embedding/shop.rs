//! A source database with two small tables.

use mysql::prelude::Queryable;
use mysql::{Conn, Opts, OptsBuilder};
use rowtide_core::{Batch, Error, Event, Op, Pipeline, PipelineBuilder, Position};
use rowtide_testbed::dialect::show_log_status;
use rowtide_testbed::{MysqlServer, Proxy, shared_mysql_url};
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
        Self::named(url, format!("shop_{:x}", fastrand::u64(..)))
    }

    pub fn named(url: &str, database: String) -> Self {
        let connection = connect(url);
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

    /// Sends the statements, and the comparisons, to this server from now on.
    pub fn use_server(&mut self, server: &MysqlServer) {
        self.connection = connect(&format!("{}/{}", server.url(), self.database));
    }

    /// Makes the pipelines connect through a proxy.
    pub fn behind_proxy(&mut self) -> Proxy {
        let proxy;
        (proxy, self.url) = Proxy::in_front_of(&self.url).unwrap();
        proxy
    }

    /// Makes the pipelines log in with an account that is named like the database.
    pub fn use_account(&mut self, limits: &str) {
        let user = self.database.clone();
        self.run(&format!(
            "CREATE USER {user} {limits}; \
             GRANT SELECT, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {user}"
        ));
        self.url = self.url.replace("root", &user);
    }

    /// The ids of the connections on which that account reads the log.
    pub fn log_readers(&mut self) -> Vec<u64> {
        let sql = "SELECT ID FROM information_schema.PROCESSLIST WHERE COMMAND = 'Binlog Dump' AND USER = DATABASE()";
        self.connection.query(sql).unwrap()
    }

    pub fn log_end(&mut self) -> Position {
        let status: mysql::Row = self.connection.query_first(show_log_status()).unwrap().unwrap();
        Position { file: status.get::<String, _>(0).unwrap().into(), offset: status.get(1).unwrap() }
    }

    /// Fails unless `store` has the source's rows, and came by them in a valid changelog.
    pub fn assert_equal(&mut self, store: &MemoryStore) {
        assert_eq!(store.invalid_changes(), [""; 0]);
        for (table, column) in [("orders", "total"), ("users", "name")] {
            let sql = format!("SELECT id, {column} FROM {table} ORDER BY id");
            let expected: Vec<(i64, String)> = self.connection.query(sql).unwrap();
            let text = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
            let rows = store.rows(format!("{}.{table}", self.database));
            let mut found: Vec<_> = rows.iter().map(|row| (row["id"].as_i64().unwrap(), text(&row[column]))).collect();
            found.sort();
            assert!(found == expected, "{table}: {found:.20?}, not {expected:.20?}");
        }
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

pub fn connect(url: &str) -> Conn {
    Conn::new(OptsBuilder::from_opts(Opts::from_url(url).unwrap()).prefer_socket(false)).unwrap()
}

/// The initials of the tables whose copies have started, in order.
pub fn copies(store: &MemoryStore) -> String {
    let initial =
        |event| if let Event::CopyStart { table, .. } = event { table.name.table.chars().next() } else { None };
    store.batches().iter().flat_map(Batch::events).filter_map(initial).collect()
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
    tokio::time::timeout(std::time::Duration::from_secs(120), wait).await.unwrap();
}
