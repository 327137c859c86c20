//! A throwaway MySQL or MariaDB server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mysql::{Conn, OptsBuilder};

use crate::launch::Launcher;
use crate::mysqld::Mysqld;
use crate::{Release, Signal, Tethered, mariadb};

/// Options that are written into a new data folder, and must be the same at each start.
const DATA_FORMAT_OPTIONS: [&str; 2] = ["--lower-case-table-names", "--innodb-page-size"];

/// What the older servers need to log rows, and to take rows as large as the newer ones do.
const DEFAULTS_OF_8_0: [&str; 4] =
    ["--log-bin=binlog", "--server-id=1", "--binlog-format=ROW", "--max-allowed-packet=64M"];

const SOCKET: &str = "mysqld.sock";

/// A new, stock server with a binary log of rows, on a free loopback port. Dropping it stops it and deletes its data.
#[derive(Debug)]
pub struct MysqlServer {
    // Fields drop in order: the process before its folder.
    process: Tethered,
    launcher: Launcher,
    mysqld: Mysqld,
    arguments: Vec<String>,
    port: u16,
}

impl MysqlServer {
    /// Starts the [release under test](Release::under_test) with extra `mysqld` options, and waits until it takes
    /// connections. An option that some releases lack is written as `--loose-gtid-mode=ON`.
    pub fn start(options: &[&str]) -> Result<Self> {
        Self::launch(Mysqld::under_test()?, options)
    }

    /// Like [`start`](Self::start), for any release.
    pub fn start_release(release: Release, options: &[&str]) -> Result<Self> {
        Self::launch(Mysqld::of(release)?, options)
    }

    fn launch(mysqld: Mysqld, options: &[&str]) -> Result<Self> {
        let launcher = Launcher::new("mysql", None, Signal::Kill)?;

        let mut initialize = base_arguments(&mysqld, launcher.folder());
        initialize.push("--innodb-flush-method=nosync".into());
        initialize.extend(options.iter().filter(|option| sets_data_format(option)).map(ToString::to_string));
        match mysqld.release {
            Release::MariaDb => mariadb::initialize(&launcher, &mysqld, &initialize)?,
            _ => launcher.run(&mysqld.path, &[initialize, vec!["--initialize-insecure".into()]].concat())?,
        }

        let mut arguments = base_arguments(&mysqld, launcher.folder());
        if matches!(mysqld.release, Release::Mysql57 | Release::MariaDb) {
            arguments.extend(DEFAULTS_OF_8_0.map(String::from));
        }
        arguments.extend(options.iter().map(ToString::to_string));
        let (process, port) = launcher.on_free_port(|port| serve(&launcher, &mysqld.path, &arguments, port))?;
        Ok(Self { process, launcher, mysqld, arguments, port })
    }

    /// Which server it is.
    pub fn release(&self) -> Release {
        self.mysqld.release
    }

    /// `mysql://root@127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("mysql://root@127.0.0.1:{}", self.port)
    }

    /// The loopback port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The folder with its tables and its log.
    pub fn data_folder(&self) -> PathBuf {
        self.launcher.folder().join("data")
    }

    /// Shuts the server down cleanly, and starts it again.
    pub fn restart(&mut self) -> Result<()> {
        self.stop(Signal::Term)?;
        self.start_again()
    }

    /// Ends the server and waits for that: cleanly with [`Signal::Term`], or as a crash with [`Signal::Kill`].
    pub fn stop(&mut self, signal: Signal) -> Result<()> {
        self.process.end(signal)
    }

    /// Starts a stopped server with the same port, data and options.
    pub fn start_again(&mut self) -> Result<()> {
        self.process = serve(&self.launcher, &self.mysqld.path, &self.arguments, self.port)?;
        Ok(())
    }
}

fn base_arguments(mysqld: &Mysqld, folder: &Path) -> Vec<String> {
    let folder = folder.display();
    let mut arguments = vec![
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
    ];
    let base = mysqld.base_folder();
    match mysqld.release {
        Release::MariaDb => arguments.push(format!("--basedir={}", base.display())),
        Release::Mysql57 => {
            arguments.push("--collation-server=utf8mb4_general_ci".into());
            // conda-forge's build looks for these in the wrong place.
            let folders = [("lc-messages-dir", base.join("share/mysql")), ("plugin-dir", base.join("lib/plugin"))];
            let found = folders.iter().filter(|(_, folder)| folder.exists());
            arguments.extend(found.map(|(option, folder)| format!("--{option}={}", folder.display())));
        }
        _ => arguments.push("--collation-server=utf8mb4_0900_ai_ci".into()),
    }
    arguments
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
