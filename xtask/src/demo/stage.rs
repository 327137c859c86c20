//! What every demo starts with: a throwaway MySQL that holds a small shop, and a folder to work in.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mysql::prelude::Queryable;
use mysql::{Conn, TxOpts};
use rowtide_testbed::{MysqlServer, PostgresServer, ScratchDir};

use super::compare::Sides;
use super::engine::Engine;
use crate::{cargo, script};

pub struct Stage {
    rowtide: PathBuf,
    shop: Conn,
    mysql: MysqlServer,
    postgres: Option<PostgresServer>,
    folder: ScratchDir,
}

impl Stage {
    pub fn new(needs_examples: bool) -> Result<Self> {
        let rowtide = cargo::build_rowtide(needs_examples)?;
        println!("Starting a throwaway MySQL, and loading a small shop.");
        let mysql = MysqlServer::start(&["--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"])?;
        script::run(include_str!("../../sql/shop.sql"), &mysql)?;
        let shop = Conn::new(shop_url(&mysql).as_str())?;
        Ok(Self { rowtide, shop, mysql, postgres: None, folder: ScratchDir::new("demo")? })
    }

    pub fn start_postgres(&mut self) -> Result<Sides> {
        println!("Starting a throwaway Postgres.");
        Sides::connect(&self.mysql, self.postgres.insert(PostgresServer::start()?))
    }

    pub fn mysql_url(&self) -> String {
        shop_url(&self.mysql)
    }

    pub fn postgres_url(&self) -> Option<String> {
        self.postgres.as_ref().map(PostgresServer::url)
    }

    pub fn start_rowtide(&self, arguments: &[&str]) -> Result<Engine> {
        println!("\n$ rowtide {}", arguments.join(" "));
        Engine::start(&self.rowtide, self.folder.path(), |command| command.args(arguments))
    }

    pub fn start_example(&self, name: &str, arguments: &[&str]) -> Result<Engine> {
        let mut urls = vec![("MYSQL_URL", self.mysql_url())];
        urls.extend(self.postgres_url().map(|url| ("POSTGRES_URL", url)));
        let variables: String = urls.iter().map(|(variable, url)| format!("{variable}={url} ")).collect();
        println!("\n$ {variables}cargo run -p rowtide-examples --bin {}", [&[name], arguments].concat().join(" "));
        // Cargo puts the programs of one profile in one folder.
        let program = self.rowtide.with_file_name(name);
        Engine::start(&program, self.folder.path(), |command| command.envs(urls).args(arguments))
    }

    /// Runs `rowtide` to its end, and gives its standard output.
    pub fn rowtide_output(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new(&self.rowtide).args(arguments).current_dir(self.folder.path()).output()?;
        ensure!(output.status.success(), "rowtide failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Shows a statement, and runs it in the shop.
    pub fn execute(&mut self, statement: &str) -> Result<()> {
        println!("  mysql> {statement}");
        Ok(self.shop.query_drop(statement)?)
    }

    pub fn count(&mut self, table: &'static str) -> Result<u64> {
        self.shop.query_first(format!("SELECT count(*) FROM {table}"))?.context("a count has one row")
    }

    /// Places, pays and cancels orders at random, and returns how many rows changed.
    pub fn rush_hour(&mut self, transactions: u64) -> Result<u64> {
        let mut changes = 0;
        for _ in 0..transactions {
            let (customer, cents) = (fastrand::u32(1..=100), fastrand::u32(500..20_000));
            let (paid, cancelled) = (fastrand::u32(1..3000), fastrand::u32(1..3000));
            let mut transaction = self.shop.start_transaction(TxOpts::default())?;
            for statement in [
                format!("INSERT INTO orders (customer_id, total) VALUES ({customer}, {cents} / 100)"),
                format!("UPDATE orders SET status = 'paid' WHERE id = {paid} AND status = 'new'"),
                format!("DELETE FROM orders WHERE id = {cancelled} AND status = 'new'"),
            ] {
                transaction.query_drop(statement)?;
                changes += transaction.affected_rows();
            }
            transaction.commit()?;
        }
        Ok(changes)
    }
}

fn shop_url(server: &MysqlServer) -> String {
    format!("{}/shop", server.url())
}
