//! A bank whose money only moves, so that any lost, repeated or torn transaction shows in a total.
//!
//! Every table has the columns `id`, `balance` and `version`. The **steady** tables are never copied again into
//! Postgres or the index. The **branches** are, and a reader then sees their old rows, so a sum over all tables may
//! rightly be off. To keep the check strict, each branch's total is also kept in its own row 0, and in its row of the
//! steady table `branches`. That row's version rises before DDL forces a re-copy, and row 0 gets the same version
//! after it. So a reader who sees equal versions sees a branch whose copy is done.

mod auditor;
mod changelog;
pub mod faults;
mod teller;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;

use mysql::prelude::Queryable;
use rowtide_testbed::dialect::numbers;
use rowtide_testbed::{Proxy, Signal};

use crate::harness::{Engine, Rig, eventually, require};

#[derive(Clone, Copy)]
pub struct Book {
    pub name: &'static str,
    has_key: bool,
    /// A branch's id in the table `branches`.
    branch: Option<i64>,
}

const CHECKING: Book = Book { name: "checking", has_key: true, branch: None };
const BRANCHES: Book = Book { name: "branches", has_key: true, branch: None };
pub const SAVINGS: Book = Book { name: "savings", has_key: true, branch: None };
pub const LEDGER: Book = Book { name: "ledger", has_key: false, branch: None };
pub const VAULT: Book = Book { name: "vault", has_key: true, branch: Some(1) };
pub const COINS: Book = Book { name: "coins", has_key: false, branch: Some(2) };
const BOOKS: [Book; 6] = [CHECKING, BRANCHES, SAVINGS, LEDGER, VAULT, COINS];

const ACCOUNTS: usize = 100;
const OPENING_BALANCE: usize = 5;
/// More than the first chunk of a copy takes.
const DORMANT_IN_VAULT: usize = 1100;
/// With each branch's last row.
const TOTAL: i64 = ((5 * ACCOUNTS + DORMANT_IN_VAULT + 2) * OPENING_BALANCE) as i64;

const REPLAYABLE: [&str; 3] =
    ["ADD extra INT NOT NULL DEFAULT 7", "CHANGE extra spare INT NOT NULL DEFAULT 7", "DROP spare"];
/// The second keeps the type in Postgres, which then switches to the new rows in another way.
const REWRITING: [&str; 3] = ["MODIFY tag VARCHAR(20)", "MODIFY tag VARCHAR(10)", "MODIFY tag INT"];

impl Book {
    /// Text in a branch's last row, which never changes, so that only a copy reads it. It names the database, since
    /// the log also carries the rows of other tests' banks.
    pub fn last_row(self, rig: &Rig) -> String {
        format!("the end of {}.{}", rig.source.database, self.name)
    }

    fn create(self, rig: &Rig) -> String {
        let (name, key) = (self.name, if self.has_key { "PRIMARY KEY" } else { "KEY" });
        let mut sql = format!(
            "CREATE TABLE {name} (id INT NOT NULL, balance BIGINT NOT NULL, version INT NOT NULL DEFAULT 0, \
             tag INT DEFAULT 7, memo MEDIUMTEXT, {key} (id))"
        );
        let open = |id, rows| format!("; INSERT INTO {name} (id, balance) SELECT {id}, {OPENING_BALANCE} FROM {rows}");
        if name != BRANCHES.name {
            sql += &open(if self.has_key { "n" } else { "1 + n % 4" }, numbers(1, ACCOUNTS));
        }
        if name == VAULT.name {
            sql += &open("1000 + n", numbers(1, DORMANT_IN_VAULT));
        }
        if let Some(branch) = self.branch {
            // Twice, as the network may split one.
            let memo = self.last_row(rig).repeat(2);
            sql += &format!(
                "; INSERT INTO {name} (id, balance, memo) VALUES (9999, {OPENING_BALANCE}, '{memo}'); \
                 INSERT INTO branches (id, balance) SELECT {branch}, SUM(balance) FROM {name}; \
                 INSERT INTO {name} (id, balance) SELECT 0, balance FROM branches WHERE id = {branch}"
            );
        }
        sql
    }
}

/// The bank's tables, with tellers who write to them and auditors who read the sinks, each on a thread.
pub struct Bank {
    pub rig: Rig,
    tellers: Vec<JoinHandle<teller::Tally>>,
    auditors: Vec<JoinHandle<auditor::Tally>>,
    closing: Closing,
    /// Postgres, not through the proxy.
    postgres_url: String,
    /// How many DDL statements each table has had.
    alterations: HashMap<&'static str, usize>,
    was_copied_in_one_run: bool,
}

/// The proxies through which the engine reaches its servers.
pub struct Network {
    pub mysql: Proxy,
    pub postgres: Proxy,
}

/// Ends the threads, also when a test fails.
#[derive(Default)]
struct Closing(Arc<AtomicBool>);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// What stdout, Postgres and the index show of how far they have come.
pub struct Progress {
    stdout: u64,
    postgres: Option<String>,
    index: Option<Vec<u8>>,
}

impl Progress {
    fn since(&self, earlier: &Self) -> [bool; 3] {
        [self.stdout > earlier.stdout, self.postgres != earlier.postgres, self.index != earlier.index]
    }
}

impl Bank {
    pub fn open(mut rig: Rig, seed: u64) -> (Self, Network) {
        BOOKS.map(|book| book.create(&rig)).iter().for_each(|sql| rig.source.run(sql));
        let (closing, mut random) = (Closing::default(), fastrand::Rng::with_seed(seed));
        let url = format!("{}/{}", rig.url, rig.source.database);
        let tellers = (0..3).map(|_| teller::start(&url, random.fork(), closing.0.clone())).collect();

        let (postgres_url, mysql, postgres);
        postgres_url = rig.target.url.clone();
        (mysql, rig.url) = Proxy::in_front_of(&rig.url).unwrap();
        (postgres, rig.target.url) = Proxy::in_front_of(&postgres_url).unwrap();
        let (auditors, alterations) = Default::default();
        let bank = Self { rig, tellers, auditors, closing, postgres_url, alterations, was_copied_in_one_run: false };
        (bank, Network { mysql, postgres })
    }

    /// Finishes the first copy. From then on, the sinks' totals must always be right.
    pub fn copy_and_audit(&mut self) {
        self.was_copied_in_one_run = !self.rig.state_dir().exists();
        self.rig.start(&["--once"]).success();
        self.auditors = vec![
            auditor::of_postgres(&self.postgres_url, &self.rig.source.database, self.closing.0.clone()),
            auditor::of_index(&self.rig.index.folder, self.closing.0.clone()),
        ];
    }

    /// Runs DDL that forces a re-copy of a branch, or that Postgres and the index can follow on a steady table.
    pub fn alter(&mut self, book: Book) {
        let (name, count) = (book.name, self.alterations.entry(book.name).or_default());
        self.rig.source.run(&match book.branch {
            None => format!("ALTER TABLE {name} {}", REPLAYABLE[*count % 3]),
            Some(branch) => format!(
                "UPDATE branches SET version = {version} WHERE id = {branch}; ALTER TABLE {name} {}; \
                 UPDATE {name} SET version = {version} WHERE id = 0",
                REWRITING[*count % 3],
                version = *count + 1
            ),
        });
        *count += 1;
    }

    /// Commits a transfer with 5 MB of other changes between its two halves.
    pub fn transfer_with_spill(&mut self) {
        // No teller has these accounts, so this never meets a deadlock.
        self.rig.source.run(&format!(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; {}; \
             INSERT INTO checking (id, balance, memo) SELECT 10000 + n, 0, REPEAT(' ', 50000) FROM {}; \
             DELETE FROM checking WHERE id > 10000; {}; COMMIT",
            teller::credit_sql(CHECKING, 5000, -1),
            numbers(1, 50),
            teller::credit_sql(SAVINGS, 5000, 1),
        ));
    }

    pub fn progress(&mut self) -> Progress {
        let head = self.rig.target.client.query_one("SELECT head FROM rowtide.checkpoints", &[]);
        Progress {
            stdout: self.rig.output().metadata().unwrap().len(),
            postgres: head.ok().map(|row| row.get(0)),
            index: std::fs::read(self.rig.index.folder.join("meta.json")).ok(),
        }
    }

    /// Waits until this many of the three sinks have moved on.
    pub fn wait_for_progress(&mut self, engine: &mut Engine, since: &Progress, sinks: usize) {
        eventually(|| {
            engine.assert_running();
            let moved = self.progress().since(since);
            let complaint = format!("stdout, Postgres and the index have moved: {moved:?}\n{}", engine.log());
            require(moved.iter().filter(|moved| **moved).count() >= sinks, &complaint)
        });
    }

    /// Starts the engine, and waits until every sink has moved on.
    pub fn start_working(&mut self) -> Engine {
        let (before, mut engine) = (self.progress(), self.rig.start(&[]));
        self.wait_for_progress(&mut engine, &before, 3);
        engine
    }

    /// Whether a teller or an auditor has failed, which [`close`](Self::close) will report.
    fn has_failed(&self) -> bool {
        self.tellers.iter().any(JoinHandle::is_finished) || self.auditors.iter().any(JoinHandle::is_finished)
    }

    /// Ends the writes, lets the engine catch up, checks all three sinks, and prints the figures.
    pub fn close(mut self, engine: Option<Engine>) {
        let steady = if self.was_copied_in_one_run { vec![CHECKING.name, BRANCHES.name] } else { Vec::new() };
        if let Some(engine) = engine {
            engine.stop(Signal::Term);
        }
        // The auditors watch the last re-copies too.
        self.rig.start(&["--once"]).success();
        drop(self.closing);
        let tellers: Vec<_> = self.tellers.into_iter().map(|teller| teller.join().unwrap()).collect();
        let [committed, rolled_back] = tellers.iter().fold([0, 0], |[a, b], it| [a + it.committed, b + it.rolled_back]);
        println!("transfers: {committed} committed, {rolled_back} rolled back");
        assert!(committed > 0);
        for tally in self.auditors.into_iter().map(|auditor| auditor.join().unwrap()) {
            println!("{tally}");
            assert!(tally.states > 0);
        }

        self.rig.start(&["--once"]).success();
        let tables = self.rig.tables();
        self.rig.target.compare(&tables).unwrap();
        self.rig.index.compare(&tables).unwrap();
        let changelog = changelog::read(&self.rig.folder.path().join("stdout"), &steady);
        for book in BOOKS {
            let sql = format!("SELECT id, balance, version FROM {}", book.name);
            let entry = |(id, balance, version)| Entry { id, balance, version };
            changelog.assert_holds(book, self.rig.source.connection.query_map(sql, entry).unwrap());
        }
        println!("{changelog}");
    }
}

/// A row of any of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
struct Entry {
    id: i64,
    balance: i64,
    version: i64,
}
