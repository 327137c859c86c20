//! A throwaway MySQL server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mysql::{Conn, OptsBuilder};

use crate::launch::Launcher;
use crate::program::Program;
use crate::{Signal, Tethered};

const MYSQLD: Program = Program {
    name: "mysqld",
    variable: "ROWTIDE_MYSQLD",
    conda_package: "mysql-server=8.4",
    system_package: "mysql-server",
    system_folders: || vec!["/usr/sbin".into()],
};

/// Options that are written into a new data folder, and must be the same at each start.
const DATA_FORMAT_OPTIONS: [&str; 2] = ["--lower-case-table-names", "--innodb-page-size"];

const SOCKET: &str = "mysqld.sock";

/// A new, stock MySQL server on a free loopback port. Dropping it stops the server and deletes its data.
#[derive(Debug)]
pub struct MysqlServer {
    // Fields drop in order: the process before its folder.
    process: Tethered,
    launcher: Launcher,
    mysqld: PathBuf,
    arguments: Vec<String>,
    port: u16,
}

impl MysqlServer {
    /// Starts a server with extra `mysqld` options, such as `--gtid-mode=ON`, and waits until it takes connections.
    pub fn start(options: &[&str]) -> Result<Self> {
        let mysqld = MYSQLD.find(None)?;
        let launcher = Launcher::new("mysql", None, Signal::Kill)?;

        let mut initialize = base_arguments(launcher.folder());
        initialize.extend(["--initialize-insecure", "--innodb-flush-method=nosync"].map(String::from));
        initialize.extend(options.iter().filter(|option| sets_data_format(option)).map(ToString::to_string));
        launcher.run(&mysqld, &initialize)?;

        let mut arguments = base_arguments(launcher.folder());
        arguments.extend(options.iter().map(ToString::to_string));
        let (process, port) = launcher.on_free_port(|port| serve(&launcher, &mysqld, &arguments, port))?;
        Ok(Self { process, launcher, mysqld, arguments, port })
    }

    /// `mysql://root@127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("mysql://root@127.0.0.1:{}", self.port)
    }

    /// The loopback port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Shuts the server down cleanly, and starts it again with the same port, data and options.
    pub fn restart(&mut self) -> Result<()> {
        self.process.signal(Signal::Term)?;
        self.process.child().wait()?;
        self.process = serve(&self.launcher, &self.mysqld, &self.arguments, self.port)?;
        Ok(())
    }
}

fn base_arguments(folder: &Path) -> Vec<String> {
    let folder = folder.display();
    vec![
        "--no-defaults".into(),
        // Root must say so; for any other user it is only a warning.
        "--user=root".into(),
        format!("--datadir={folder}/data"),
        format!("--tmpdir={folder}"),
        format!("--socket={folder}/{SOCKET}"),
        "--bind-address=127.0.0.1".into(),
        "--loose-mysqlx=OFF".into(),
        // The defaults of Oracle's builds; conda-forge's has utf8mb3.
        "--character-set-server=utf8mb4".into(),
        "--collation-server=utf8mb4_0900_ai_ci".into(),
    ]
}

fn sets_data_format(option: &str) -> bool {
    DATA_FORMAT_OPTIONS.iter().any(|name| option.replace('_', "-").starts_with(name))
}

fn serve(launcher: &Launcher, mysqld: &Path, arguments: &[String], port: u16) -> Result<Tethered> {
    let arguments = [arguments, &[format!("--port={port}")]].concat();
    // Unlike the port, the socket cannot be another server's.
    let socket = OptsBuilder::new().socket(launcher.folder().join(SOCKET).to_str()).user(Some("root"));
    // A refusal is an answer too: a test may have given root a password before a restart.
    launcher.serve(mysqld, &arguments, || matches!(Conn::new(socket.clone()), Ok(_) | Err(mysql::Error::MySqlError(_))))
}
