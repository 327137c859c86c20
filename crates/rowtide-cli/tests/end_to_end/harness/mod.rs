//! A source database, a Postgres database, an index and a consumer of standard output, and the means to compare them.

mod consumer;
mod engine;
mod index;
mod script;
mod source;
mod target;
mod trap;

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use consumer::Consumer;
pub use engine::Engine;
use index::Index;
use rowtide::{Pipeline, PipelineBuilder, PostgresSink, StdoutSink, TantivySink};
use rowtide_testbed::{MysqlServer, shared_mysql_url};
pub use script::{Way, run_script, run_script_on};
pub use source::Source;
use source::Table;
pub use target::Target;
use tempfile::TempDir;
pub use trap::Trap;

/// Polls until `condition` holds, and fails with its last complaint if that takes too long.
pub fn eventually(mut condition: impl FnMut() -> Result<(), String>) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while let Err(complaint) = condition() {
        assert!(Instant::now() < deadline, "{complaint}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn require(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

pub struct Rig {
    pub source: Source,
    pub target: Target,
    pub index: Index,
    pub consumer: Consumer,
    /// The URL and the patterns that the engine is given.
    pub url: String,
    pub patterns: String,
    /// The tables to compare; all if it is empty.
    pub only: Vec<String>,
    pub folder: TempDir,
    pub server: Option<MysqlServer>,
}

impl Rig {
    pub fn new() -> Self {
        Self::on(shared_mysql_url(), None)
    }

    pub fn with_own_server(options: &[&str]) -> Self {
        let server = MysqlServer::start(options).unwrap();
        Self::on(server.url().to_string(), Some(server))
    }

    pub fn on(url: String, server: Option<MysqlServer>) -> Self {
        let name = format!("test_{:016x}", fastrand::u64(..));
        let folder = TempDir::new().unwrap();
        Self {
            source: Source::create(&url, &name),
            target: Target::create(&name),
            index: Index { folder: folder.path().join("index") },
            consumer: Consumer::new(folder.path().join("stdout")),
            url,
            patterns: format!("{name}.*"),
            only: Vec::new(),
            folder,
            server,
        }
    }

    pub fn capture_only(&mut self, tables: &str) {
        self.only = tables.split(',').map(String::from).collect();
        self.patterns = self.only.iter().map(|table| format!("{}.{table},", self.source.database)).collect();
    }

    /// Makes the engine use a new account with only these privileges, each as `WHAT ON WHERE`.
    pub fn use_account(&mut self, privileges: &[&str]) {
        let (user, database) = (format!("u{:x}", fastrand::u64(..)), self.source.database.clone());
        self.source.run(&format!("CREATE USER {user} IDENTIFIED BY 'sesame/@ %#?'"));
        for privilege in privileges {
            self.source.run(&format!("GRANT {} TO {user}", privilege.replace("$db", &database)));
        }
        let (_, host) = self.url.rsplit_once('@').unwrap();
        self.url = format!("mysql://{user}:sesame%2F%40%20%25%23%3F@{host}");
    }

    pub fn state_dir(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    pub fn output(&self) -> File {
        File::options().append(true).create(true).open(self.folder.path().join("stdout")).unwrap()
    }

    /// The arguments of `rowtide run`, without sinks.
    pub fn arguments(&self) -> Vec<String> {
        let state = self.state_dir();
        ["run", "--source", &self.url, "--tables", &self.patterns, "--state", state.to_str().unwrap()]
            .map(String::from)
            .into()
    }

    /// Starts the command with all three sinks.
    pub fn start(&self, more: &[&str]) -> Engine {
        let index = self.index.sink();
        let sinks = [&["--sink", "stdout", "--sink", &self.target.url, "--sink", &index], more].concat();
        Engine::start(&self.arguments(), &sinks, self.output().into())
    }

    /// Runs the command with `--once`, compares, and returns its log.
    pub fn once(&mut self) -> String {
        let log = self.start(&["--once"]).success();
        self.assert_equal();
        log
    }

    /// A pipeline without sinks.
    pub fn bare_pipeline(&self) -> PipelineBuilder {
        Pipeline::builder(&self.url).tables(self.patterns.split(',')).state_dir(self.state_dir())
    }

    /// A pipeline with all three sinks.
    pub fn pipeline(&self) -> PipelineBuilder {
        let stdout = StdoutSink::to_file(self.output());
        self.bare_pipeline()
            .sink("stdout", stdout)
            .sink("postgres", PostgresSink::new(&self.target.url))
            .sink("tantivy", TantivySink::new(&self.index.folder))
    }

    pub fn assert_equal(&mut self) {
        let tables = self.tables();
        self.compare(&tables).unwrap_or_else(|difference| panic!("{difference}"));
    }

    pub fn wait_until_equal(&mut self, engine: &mut Engine) {
        let tables = self.tables();
        eventually(|| {
            engine.assert_running();
            self.compare(&tables).map_err(|difference| format!("{difference}\n{}", engine.log()))
        });
    }

    pub fn tables(&mut self) -> Vec<Table> {
        self.source.tables(&self.only)
    }

    fn compare(&mut self, tables: &[Table]) -> Result<(), String> {
        self.consumer.compare(tables)?;
        self.target.compare(tables)?;
        self.index.compare(tables)
    }
}

/// A row with each value in the text that the source gives for it.
type Row = Vec<Option<String>>;

fn same_rows(place: &str, table: &Table, mut expected: Vec<Row>, mut found: Vec<Row>) -> Result<(), String> {
    expected.sort();
    found.sort();
    let Some(index) = (0..expected.len().max(found.len())).find(|&index| expected.get(index) != found.get(index))
    else {
        return Ok(());
    };
    let (name, wanted, got) = (&table.name, expected.len(), found.len());
    match (expected.get(index), found.get(index)) {
        (Some(expected), Some(found)) if wanted == got => {
            let at = expected.iter().zip(found).position(|(a, b)| a != b).unwrap();
            Err(format!("{place}, {name}.{}: {:.700?}, not {:.700?}", table.columns[at].name, found[at], expected[at]))
        }
        (expected, found) => {
            Err(format!("{place}, {name}: {got} rows, not {wanted}; {found:.80?}, not {expected:.80?}"))
        }
    }
}
