//! Moves money between random accounts, whatever happens to the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fastrand::Rng;
use mysql::prelude::Queryable;
use mysql::{Conn, Error, Opts, OptsBuilder, Result};

use super::{ACCOUNTS, Book, CHECKING, COINS, LEDGER, SAVINGS, VAULT};

/// A duplicate key, a lock that took too long, a deadlock, and a table that changed.
const REFUSALS: [u16; 4] = [1062, 1205, 1213, 1412];
const SYNTAX_OR_NAME: &str = "42";

#[derive(Default)]
pub struct Tally {
    pub committed: u64,
    pub rolled_back: u64,
}

pub fn start(url: &str, mut random: Rng, closing: Arc<AtomicBool>) -> JoinHandle<Tally> {
    let options = OptsBuilder::from_opts(Opts::from_url(url).unwrap()).prefer_socket(false);
    let options = options.init(vec!["SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"]);
    thread::spawn(move || {
        let (mut tally, mut session) = (Tally::default(), None);
        while !closing.load(SeqCst) {
            thread::sleep(Duration::from_millis(random.u64(..20)));
            let Ok(mut connection) = session.take().map_or_else(|| Conn::new(options.clone()), Ok) else { continue };
            match (Teller { connection: &mut connection, random: &mut random }).transfer() {
                Ok(true) => tally.committed += 1,
                Ok(false) => tally.rolled_back += 1,
                Err(Error::MySqlError(error)) if error.state.starts_with(SYNTAX_OR_NAME) => panic!("{error}"),
                Err(Error::MySqlError(error)) if REFUSALS.contains(&error.code) => {
                    tally.rolled_back += 1;
                    if connection.query_drop("ROLLBACK").is_err() {
                        continue;
                    }
                }
                // The server is going down.
                Err(_) => continue,
            }
            session = Some(connection);
        }
        tally
    })
}

/// Adds to an account, which is opened if need be. A table without a key gets another row.
pub fn credit_sql(book: Book, id: usize, amount: i64) -> String {
    format!(
        "INSERT INTO {} (id, balance) VALUES ({id}, {amount}) \
         ON DUPLICATE KEY UPDATE balance = balance + {amount}, version = version + 1",
        book.name
    )
}

struct Teller<'a> {
    connection: &'a mut Conn,
    random: &'a mut Rng,
}

impl Teller<'_> {
    /// Returns whether it committed.
    fn transfer(&mut self) -> Result<bool> {
        self.connection.query_drop("BEGIN")?;
        for _ in 0..self.random.u8(1..=2) {
            let (from, to) = (self.book(), self.book());
            let amount = if from.has_key && self.random.u8(..8) > 0 {
                let amount = self.random.i64(1..10);
                self.credit(from, -amount)?;
                amount
            } else {
                self.close_account(from)?
            };
            self.credit(to, amount)?;
        }
        match self.random.u8(..20) {
            0 | 1 => self.renumber()?,
            2 => {
                self.connection.query_drop("SAVEPOINT honest")?;
                self.credit(CHECKING, 1000)?;
                self.connection.query_drop("ROLLBACK TO honest")?;
            }
            3 => {
                self.credit(SAVINGS, 1000)?;
                return self.connection.query_drop("ROLLBACK").map(|()| false);
            }
            _ => {}
        }
        self.connection.query_drop("COMMIT").map(|()| true)
    }

    fn book(&mut self) -> Book {
        self.random.choice([CHECKING, CHECKING, CHECKING, SAVINGS, SAVINGS, LEDGER, LEDGER, VAULT, COINS]).unwrap()
    }

    /// A table without a key has few, so that many of its rows are equal.
    fn account(&mut self, book: Book) -> usize {
        self.random.usize(1..=if book.has_key { 2 * ACCOUNTS } else { 4 })
    }

    fn credit(&mut self, book: Book, amount: i64) -> Result<()> {
        let id = self.account(book);
        self.note_in_totals(book, amount)?;
        self.connection.query_drop(credit_sql(book, id, amount))
    }

    /// Deletes a row, and returns its balance.
    fn close_account(&mut self, book: Book) -> Result<i64> {
        let (name, id) = (book.name, self.account(book));
        let sql = format!("SELECT balance FROM {name} WHERE id = {id} LIMIT 1 FOR UPDATE");
        // Not `query_first`, which would pass over a deadlock that is reported after the row.
        let Some(balance) = self.connection.query::<i64, _>(sql)?.pop() else { return Ok(0) };
        self.connection.query_drop(format!("DELETE FROM {name} WHERE id = {id} AND balance = {balance} LIMIT 1"))?;
        self.note_in_totals(book, -balance).map(|()| balance)
    }

    fn renumber(&mut self) -> Result<()> {
        let book = self.book();
        let (name, old, new) = (book.name, self.account(book), self.account(book));
        self.connection
            .query_drop(format!("UPDATE {name} SET id = {new}, version = version + 1 WHERE id = {old} LIMIT 1"))
    }

    fn note_in_totals(&mut self, book: Book, amount: i64) -> Result<()> {
        let Some(branch) = book.branch else { return Ok(()) };
        [("branches", branch), (book.name, 0)].into_iter().try_for_each(|(table, id)| {
            self.connection.query_drop(format!("UPDATE {table} SET balance = balance + {amount} WHERE id = {id}"))
        })
    }
}
