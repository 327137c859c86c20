//! Runs a statement on a table `t`, and compares what the server made of it with what `alter` says.

use std::sync::Arc;

use mysql::prelude::Queryable;
use mysql::{Conn, Opts, OptsBuilder};
use rowtide_core::{Batch, Event, Pipeline};
use rowtide_ddl::{NotReplayable, Server, Session, Statement};
use rowtide_generator::Flavor;
use rowtide_model::{Charset, SchemaChange, Table, Value};
use rowtide_testbed::shared_mysql_url;
use rowtide_testkit::MemoryStore;

/// The flags of `sql_mode` that the tests use, with their bits.
const MODES: &[(&str, u8)] = &[
    ("REAL_AS_FLOAT", 0),
    ("ANSI_QUOTES", 2),
    ("NO_BACKSLASH_ESCAPES", 20),
    ("STRICT_TRANS_TABLES", 21),
    ("STRICT_ALL_TABLES", 22),
    ("NO_ZERO_IN_DATE", 23),
    ("NO_ZERO_DATE", 24),
    ("PAD_CHAR_TO_FULL_LENGTH", 31),
];

pub struct Oracle {
    pub flavor: Flavor,
    /// Each way in which `alter` was wrong.
    faults: Vec<String>,
    server: Server,
    database: String,
    connection: Conn,
    /// The table as it was last seen, unless a statement has run since.
    seen: Option<Copied>,
}

/// The table as the engine copies it.
struct Copied {
    table: Arc<Table>,
    batches: Vec<Batch>,
}

impl Oracle {
    pub fn new() -> Self {
        let options = OptsBuilder::from_opts(Opts::from_url(&shared_mysql_url()).unwrap()).prefer_socket(false);
        let mut connection = Conn::new(options).unwrap();
        let database = format!("ddl_{:x}", fastrand::u64(..));
        connection.query_drop(format!("CREATE DATABASE {database}; USE {database}; SET NAMES utf8mb4")).unwrap();
        let version: String = connection.query_first("SELECT VERSION()").unwrap().unwrap();
        let flavor = Flavor::of(&version);
        let numbers: Vec<u16> = version.split(['.', '-']).take(3).map(|number| number.parse().unwrap()).collect();
        let version = (numbers[0], numbers[1], numbers[2]);
        let server = Server { is_mariadb: flavor == Flavor::Mariadb, version, folds_names: false };
        Self { flavor, faults: Vec::new(), server, database, connection, seen: None }
    }

    pub fn run(&mut self, sql: &str) {
        self.try_run(sql).unwrap_or_else(|error| panic!("{sql}\n{error}"));
    }

    pub fn try_run(&mut self, sql: &str) -> mysql::Result<()> {
        self.seen = None;
        self.connection.query_drop(sql)
    }

    /// Runs a statement that must be replayable, or must not be.
    pub fn expect(&mut self, sql: &str, is_replayable: bool) {
        match self.alter(sql) {
            Ok(Ok(())) if !is_replayable => self.faults.push(format!("{sql}\n  was accepted")),
            Ok(Err(reason)) if is_replayable => self.faults.push(format!("{sql}\n  was refused: {reason}")),
            Ok(_) => {}
            Err(error) => self.faults.push(format!("{sql}\n  failed on the server: {error}")),
        }
    }

    /// Runs a statement, and notes a fault if `alter` accepts it and is wrong.
    pub fn alter(&mut self, sql: &str) -> mysql::Result<Result<(), NotReplayable>> {
        let before = self.seen.take().unwrap_or_else(|| self.copy());
        let settings = "SELECT @@sql_mode, @@explicit_defaults_for_timestamp + 0, @@character_set_client";
        let (modes, explicit_defaults, charset): (String, bool, String) =
            self.connection.query_first(settings)?.unwrap();
        self.connection.query_drop(sql)?;
        let is_set = |name: &str| modes.split(',').any(|mode| mode == name);
        let session = Session {
            database: &self.database,
            charset: Charset::from_name(&charset).unwrap(),
            sql_mode: MODES.iter().filter(|mode| is_set(mode.0)).map(|mode| 1 << mode.1).sum(),
            server: self.server,
            explicit_defaults_for_timestamp: Some(explicit_defaults),
        };
        assert_eq!(
            Statement::parse(sql.as_bytes(), &session),
            Statement::AltersTable(before.table.name.clone()),
            "{sql}"
        );
        Ok(rowtide_ddl::alter(sql.as_bytes(), &session, &before.table).map(|change| {
            let after = self.copy();
            self.faults.extend(difference(&before, &change, &after).map(|difference| format!("{sql}\n  {difference}")));
            self.seen = Some(after);
        }))
    }

    #[track_caller]
    pub fn finish(mut self) {
        self.run(&format!("DROP DATABASE {}", self.database));
        assert!(self.faults.is_empty(), "{} faults:\n{}", self.faults.len(), self.faults.join("\n"));
    }

    /// A new pipeline each time, as a running one rests between two copies of a table.
    fn copy(&self) -> Copied {
        let (store, folder) = (MemoryStore::new(), tempfile::tempdir().unwrap());
        let builder = Pipeline::builder(format!("{}/{}", shared_mysql_url(), self.database));
        let builder = builder.tables(["t"]).state_dir(folder.path()).copy_connections(1).sink("memory", store.sink());
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let pipeline = builder.start().await.unwrap();
            pipeline.caught_up().await.unwrap();
            pipeline.shutdown().await.unwrap();
        });
        let mut batches = store.batches();
        let started =
            |event: Event<'_>| if let Event::CopyStart { table, .. } = event { Some(table.clone()) } else { None };
        let last_start =
            |(position, batch): (usize, &Batch)| Some((position, batch.events().filter_map(started).last()?));
        let (position, table) = batches.iter().enumerate().rev().find_map(last_start).unwrap();
        Copied { table, batches: batches.split_off(position) }
    }
}

fn difference(before: &Copied, change: &SchemaChange, after: &Copied) -> Option<String> {
    let converted = before.batches.iter().flat_map(Batch::changes).map(|read| line(change.convert(read.row())));
    let copied = after.batches.iter().flat_map(Batch::changes).map(|read| line(read.row().values()));
    let (mut converted, mut copied): (Vec<_>, Vec<_>) = (converted.collect(), copied.collect());
    converted.sort();
    copied.sort();
    let (ours, theirs) = ([facts(&change.after), converted].concat(), [facts(&after.table), copied].concat());
    let first = (0..ours.len().max(theirs.len())).find(|&index| ours.get(index) != theirs.get(index))?;
    let at = |lines: &[String]| lines.get(first).cloned().unwrap_or_default();
    Some(format!("ours:   {}\n  server: {}", at(&ours), at(&theirs)))
}

fn line<'a>(values: impl Iterator<Item = Value<'a>>) -> String {
    format!("{:?}", values.collect::<Vec<_>>())
}

/// All of a table but its defaults, whose spelling nothing depends on.
fn facts(table: &Table) -> Vec<String> {
    let mut table = table.clone();
    table.columns.iter_mut().for_each(|column| column.default = None);
    table.foreign_keys.iter_mut().flat_map(|key| &mut key.parent_columns).for_each(|name| *name = name.to_lowercase());
    let columns = table.columns.drain(..).map(|column| format!("{column:?}"));
    let mut facts: Vec<_> = columns.chain(table.indexes.drain(..).map(|index| format!("{index:?}"))).collect();
    facts.push(format!("{table:?}"));
    facts
}
