//! A throwaway Postgres server.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::launch::{Launcher, stand_in_for_root};
use crate::program::Program;
use crate::{Signal, Tethered};

const POSTGRES: Program = Program {
    name: "postgres",
    variable: "ROWTIDE_POSTGRES",
    conda_package: "postgresql",
    system_package: "postgresql",
    system_folders: debian_folders,
};

/// A new UTF8 Postgres server that trusts every client of its free loopback port. Dropping it stops the server and
/// deletes its data.
#[derive(Debug)]
pub struct PostgresServer {
    // Fields drop in order: the process before its folder.
    process: Tethered,
    launcher: Launcher,
    postgres: PathBuf,
    options: Vec<String>,
    port: u16,
}

impl PostgresServer {
    /// Starts a stock server, and waits until it takes connections.
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// Starts a server with extra `postgres` options, such as `--fsync=off`, and waits until it takes connections.
    pub fn start_with(options: &[&str]) -> Result<Self> {
        let user = stand_in_for_root()?;
        let postgres = POSTGRES.find(user.as_ref())?;
        // SIGQUIT stops it at once and, unlike SIGKILL, frees its shared memory.
        let launcher = Launcher::new("postgres", user, Signal::Quit)?;
        launcher.run(
            &postgres.with_file_name("initdb"),
            &["--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"],
        )?;

        let options: Vec<_> = options.iter().map(ToString::to_string).collect();
        let (process, port) = launcher.on_free_port(|port| serve(&launcher, &postgres, &options, port))?;
        Ok(Self { process, launcher, postgres, options, port })
    }

    /// Ends the server and waits for that: cleanly with [`Signal::Interrupt`], or as a crash with [`Signal::Quit`].
    pub fn stop(&mut self, signal: Signal) -> Result<()> {
        self.process.end(signal)
    }

    /// Makes the server turn away new clients, and end once the others have left.
    pub fn drain(&self) -> Result<()> {
        let arguments = ["stop", "--pgdata=data", "--mode=smart", "--no-wait"];
        self.launcher.run(&self.postgres.with_file_name("pg_ctl"), &arguments)
    }

    /// Starts a stopped server with the same port, data and options.
    pub fn start_again(&mut self) -> Result<()> {
        self.process = serve(&self.launcher, &self.postgres, &self.options, self.port)?;
        Ok(())
    }

    /// The folder with its tables and its settings.
    pub fn data_folder(&self) -> PathBuf {
        self.launcher.folder().join("data")
    }

    /// `postgres://postgres@127.0.0.1:PORT/postgres`.
    pub fn url(&self) -> String {
        self.database_url("postgres")
    }

    /// The URL of another database on this server.
    pub fn database_url(&self, database: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{database}", self.port)
    }

    /// The loopback port.
    pub fn port(&self) -> u16 {
        self.port
    }
}

fn serve(launcher: &Launcher, postgres: &Path, options: &[String], port: u16) -> Result<Tethered> {
    let pid_file = launcher.folder().join("data/postmaster.pid");
    // A standby that takes no connections is as ready as it gets.
    let is_up = |line: &str| matches!(line.trim(), "ready" | "standby");
    let ready = || fs::read_to_string(&pid_file).is_ok_and(|text| text.lines().any(is_up));
    let base = ["-D", "data", "--listen_addresses=127.0.0.1", "--unix_socket_directories=", &format!("--port={port}")];
    launcher.serve(postgres, &[&base.map(String::from), options].concat(), ready)
}

fn debian_folders() -> Vec<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders: Vec<_> = versions.map(|version| version.path().join("bin")).collect();
    folders.sort_by(|a, b| b.cmp(a));
    folders
}
