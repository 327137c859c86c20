//! Drives a sink without `await`, and reads what it wrote.

use std::sync::Arc;
use std::time::{Duration, Instant};

use postgres::{Client, NoTls, SimpleQueryMessage};
use rowtide_core::*;
use rowtide_postgres::PostgresSink;
use tokio::runtime::Runtime;

pub const SINK_BACKEND: &str =
    "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'rowtide'";

pub const INT: ColumnType = ColumnType::Integer { bytes: 4, unsigned: false };
pub const BIGINT: ColumnType = ColumnType::Integer { bytes: 8, unsigned: false };

pub fn text() -> ColumnType {
    ColumnType::Text { charset: Charset::UTF8MB4, collation: "utf8mb4_0900_bin".to_owned() }
}

pub fn date(year: u16, month: u8, day: u8) -> Date {
    Date { year, month, day }
}

pub fn table_in(database: &str, name: &str, columns: &[(&str, ColumnType)], key: &[usize]) -> Arc<Table> {
    let columns = columns.iter().map(|(name, ty)| Column::new(*name, ty.clone())).collect();
    Arc::new(Table::new(TableName::new(database, name), columns, key.to_vec()))
}

/// The table `shop.t`.
pub fn table(columns: &[(&str, ColumnType)], key: &[usize]) -> Arc<Table> {
    table_in("shop", "t", columns, key)
}

/// `shop.t (id INT PRIMARY KEY, v TEXT)`.
pub fn pairs() -> Arc<Table> {
    table(&[("id", INT), ("v", text())], &[0])
}

pub fn pair(id: i64, v: &str) -> [Value<'_>; 2] {
    [Value::Int(id), Value::Text(v)]
}

/// `table` with a foreign key on each of `keys`, which deletes and updates in cascade.
pub fn with_foreign_keys(table: &Table, keys: &[&[usize]]) -> Arc<Table> {
    let foreign_key = |columns: &&[usize]| ForeignKey {
        name: format!("fk{columns:?}"),
        columns: columns.to_vec(),
        parent: TableName::new("shop", "parent"),
        parent_columns: columns.iter().map(|column| format!("c{column}")).collect(),
        on_delete: Rule::Cascade,
        on_update: Rule::Cascade,
    };
    let mut table = table.clone();
    table.foreign_keys = keys.iter().map(foreign_key).collect();
    Arc::new(table)
}

pub fn step(table: &Arc<Table>, columns: &[usize], effect: Effect, then: &[(usize, &[usize])]) -> Step {
    let then = then.iter().map(|&(step, columns)| NextStep { step, columns: columns.to_vec() }).collect();
    Step { table: table.clone(), columns: columns.to_vec(), effect, then }
}

/// A batch in the making.
#[derive(Default)]
pub struct Events(BatchBuilder);

pub fn events() -> Events {
    Events::default()
}

impl Events {
    pub fn event(mut self, event: Event<'_>) -> Self {
        self.0.push(event);
        self
    }

    pub fn start(self, table: &Arc<Table>) -> Self {
        self.event(Event::CopyStart { table, replaces: true, origin: &Default::default() })
    }

    pub fn end(self, table: &Arc<Table>) -> Self {
        self.event(Event::CopyEnd(table))
    }

    /// A whole copy.
    pub fn copy<'a>(self, table: &Arc<Table>, rows: impl IntoIterator<Item = impl AsRef<[Value<'a>]>>) -> Self {
        self.start(table).each(Op::Read, table, rows).end(table)
    }

    pub fn each<'a>(self, op: Op, table: &Arc<Table>, rows: impl IntoIterator<Item = impl AsRef<[Value<'a>]>>) -> Self {
        rows.into_iter().fold(self, |events, row| events.change(op, table, row.as_ref()))
    }

    pub fn insert(self, table: &Arc<Table>, row: &[Value<'_>]) -> Self {
        self.change(Op::Create, table, row)
    }

    pub fn update(self, table: &Arc<Table>, before: &[Value<'_>], after: &[Value<'_>]) -> Self {
        self.change(Op::Update, table, &[before, after].concat())
    }

    pub fn delete(self, table: &Arc<Table>, row: &[Value<'_>]) -> Self {
        self.change(Op::Delete, table, row)
    }

    pub fn alter(self, before: &Arc<Table>, after: &Arc<Table>, sources: &[ColumnSource<'_>]) -> Self {
        let change = SchemaChange::new(before.clone(), after.clone(), sources.iter().copied());
        self.event(Event::SchemaChange(&Arc::new(change)))
    }

    /// An action with one match.
    pub fn action(self, steps: &[Step], old: &[Value<'_>], new: &[Value<'_>]) -> Self {
        let mut action = Action::new(steps.into(), Origin::default());
        action.push(old.iter().copied(), new.iter().copied());
        self.event(Event::Action(&Arc::new(action)))
    }

    fn change(mut self, op: Op, table: &Arc<Table>, values: &[Value<'_>]) -> Self {
        self.0.begin_group(table.clone(), Origin::default());
        let first = self.0.values().len();
        values.iter().for_each(|&value| self.0.values().push(value));
        self.0.push_change(op, first, 0);
        self
    }
}

/// A sink whose calls block.
pub struct Driver {
    sink: PostgresSink,
    name: String,
    runtime: Runtime,
}

impl Driver {
    pub fn new(url: &str, name: &str) -> Self {
        Self::of(PostgresSink::new(url), name)
    }

    pub fn of(sink: PostgresSink, name: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { sink, name: name.to_owned(), runtime }
    }

    pub fn open(&mut self) -> Result<Option<Checkpoint>, SinkError> {
        match self.runtime.block_on(self.sink.open(&SinkContext::new(&self.name)))? {
            Resume::From(checkpoint) => Ok(checkpoint),
            Resume::FromStore => panic!("the sink keeps its own checkpoint"),
        }
    }

    pub fn write(&mut self, events: Events) -> Result<(), SinkError> {
        self.runtime.block_on(self.sink.write(&events.0.finish()))
    }

    pub fn flush(&mut self, checkpoint: &Checkpoint) -> Result<(), SinkError> {
        self.runtime.block_on(self.sink.flush(checkpoint))
    }

    pub fn try_commit(&mut self, events: Events) -> Result<(), SinkError> {
        self.write(events)?;
        self.flush(&Checkpoint::for_test(0, &[]))
    }

    #[track_caller]
    pub fn commit(&mut self, events: Events) {
        self.try_commit(events).unwrap();
    }

    /// Commits, and as the engine does, replays after a failure that may pass; but only once.
    pub fn try_twice(&mut self, events: impl Fn() -> Events) -> Result<(), SinkError> {
        match self.try_commit(events()) {
            Err(SinkError::Retryable(_)) => self.restart(),
            outcome => return outcome,
        };
        self.try_commit(events())
    }

    pub fn close(&mut self) {
        self.runtime.block_on(self.sink.close()).unwrap();
    }

    #[track_caller]
    pub fn restart(&mut self) -> Option<Checkpoint> {
        self.close();
        self.open().unwrap()
    }
}

/// A new database, which is dropped with this.
pub struct Database {
    pub name: String,
    pub url: String,
    client: Client,
}

impl Database {
    pub fn new() -> Self {
        Self::with_options("")
    }

    pub fn with_options(options: &str) -> Self {
        let name = format!("sink_{:016x}", fastrand::u64(..));
        let server = rowtide_testbed::shared_postgres_url();
        connect(&server).batch_execute(&format!("CREATE DATABASE {name} {options}")).unwrap();
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
        Self { name, client: connect(&url), url }
    }

    /// An open sink.
    pub fn sink(&self) -> Driver {
        let mut sink = Driver::new(&self.url, "main");
        sink.open().unwrap();
        sink
    }

    /// Runs `sql`, and gives its rows as text, with `|` between the values.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<String> {
        rows(&mut self.client, sql)
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        self.client.batch_execute(sql).unwrap();
    }

    /// The rows of `shop.t`.
    #[track_caller]
    pub fn t(&mut self) -> Vec<String> {
        self.rows("SELECT * FROM shop.t t ORDER BY t")
    }

    /// The records of stand-ins.
    pub fn originals(&mut self) -> Vec<String> {
        self.rows(
            "SELECT row_key, column_name, encode(original, 'escape'), copies FROM rowtide.stand_ins
             ORDER BY row_key, column_name, original",
        )
    }

    /// What each index of the schema `shop` is on.
    pub fn indexes(&mut self) -> Vec<String> {
        self.rows(
            "SELECT tablename || substring(indexdef FROM 'btree( .*)') COLLATE \"C\" FROM pg_indexes
             WHERE schemaname = 'shop' ORDER BY 1",
        )
    }

    /// How many rows scans and index lookups have read in the schema `shop`. It ends the sink's session, which makes
    /// the server publish its counts.
    pub fn rows_read(&mut self, sink: &mut Driver) -> u64 {
        let sessions =
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'rowtide'";
        let pid = self.rows(sessions).remove(0);
        sink.restart();
        self.wait_until(&format!("{pid} NOT IN ({sessions})"));
        let sql = "SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE schemaname = 'shop')
                        + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE schemaname = 'shop')";
        self.rows(sql)[0].parse().unwrap()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.rows(&format!("SELECT {condition}")) != ["t"] {
            assert!(Instant::now() < deadline, "never true: {condition}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Ok(mut server) = Client::connect(&rowtide_testbed::shared_postgres_url(), NoTls) {
            let _ = server.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
        }
    }
}

/// A new database and an open sink for it.
pub fn set_up() -> (Database, Driver) {
    let database = Database::new();
    let sink = database.sink();
    (database, sink)
}

pub fn connect(url: &str) -> Client {
    let mut client = Client::connect(url, NoTls).unwrap();
    client.batch_execute("SET TimeZone = 'UTC'").unwrap();
    client
}

#[track_caller]
pub fn rows(client: &mut Client, sql: &str) -> Vec<String> {
    let messages = client.simple_query(sql).unwrap();
    let rows = messages.iter().filter_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|i| row.get(i).unwrap_or("NULL")).collect::<Vec<_>>()),
        _ => None,
    });
    rows.map(|row| row.join("|")).collect()
}

/// Checks that `result` is a fatal error whose message has all of `words`, and gives the message.
#[track_caller]
pub fn assert_fatal<T: std::fmt::Debug>(result: Result<T, SinkError>, words: &[&str]) -> String {
    let Err(SinkError::Fatal(error)) = result else { panic!("not fatal: {result:?}") };
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
    message
}

/// Checks that `result` is a retryable error whose message has `words`.
#[track_caller]
pub fn assert_retryable<T: std::fmt::Debug>(result: Result<T, SinkError>, words: &str) {
    assert!(matches!(&result, Err(SinkError::Retryable(error)) if error.to_string().contains(words)), "{result:?}");
}

/// All that `run` logs on this thread at the level INFO or above.
pub fn log_of(run: impl FnOnce()) -> String {
    // Without a global subscriber, another test's thread could mark a call site as unwanted for good.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
    let file = tempfile::NamedTempFile::new().unwrap();
    tracing::subscriber::with_default(tracing_subscriber::fmt().with_writer(file.reopen().unwrap()).finish(), run);
    std::fs::read_to_string(file).unwrap()
}
