//! pg_chameleon, which the benchmark runs beside the Postgres sink.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::launch::{Launcher, stand_in_for_root};
use crate::{Signal, Tethered, cache, conda};

const PACKAGE: &str = "pg_chameleon==2.0.21";
/// Its daemons must be forked, which later versions no longer do.
const PYTHON: &str = "python=3.13";
/// The last with `pkg_resources`, which it imports.
const SETUPTOOLS: &str = "setuptools<81";
/// Sets its home to its working folder, and sends what it prints to its log.
const AT_HOME: &str = r#"HOME=$PWD exec "$@" >&2"#;

/// A replica of one database of a [`MysqlServer`](crate::MysqlServer) 8.0 with `binlog_row_metadata=FULL`. All its
/// state is in the target.
#[derive(Debug)]
pub struct Chameleon {
    launcher: Launcher,
    program: PathBuf,
}

impl Chameleon {
    /// Installs it if need be, and writes its settings: those of its example, but with shorter pauses.
    pub fn new((mysql_port, database): (u16, &str), (postgres_port, target): (u16, &str)) -> Result<Self> {
        let program = cache::install_once(&PACKAGE.replace("==", "-"), install)?.join("bin/chameleon");
        let launcher = Launcher::new("chameleon", stand_in_for_root()?, Signal::Kill)?;
        let chameleon = Self { launcher, program };
        chameleon.run("set_configuration_files")?;
        let settings = include_str!("chameleon.yml")
            .replace("$mysql_port", &mysql_port.to_string())
            .replace("$postgres_port", &postgres_port.to_string())
            .replace("$database", database)
            .replace("$target", target);
        fs::write(chameleon.launcher.folder().join(".pg_chameleon/configuration/default.yml"), settings)?;
        Ok(chameleon)
    }

    /// Copies the tables, and notes where the log stands.
    pub fn copy(&self) -> Result<()> {
        let commands = ["create_replica_schema", "add_source --source mysql", "init_replica --source mysql"];
        commands.into_iter().try_for_each(|command| self.run(command))
    }

    /// Follows the log until the process is dropped, and returns once `is_done`.
    pub fn follow_until(&self, is_done: impl FnMut() -> bool) -> Result<Tethered> {
        self.launcher.serve("/bin/sh".as_ref(), &self.arguments("start_replica --source mysql"), is_done)
    }

    fn run(&self, command: &str) -> Result<()> {
        self.launcher.run("/bin/sh".as_ref(), &self.arguments(command))
    }

    fn arguments(&self, command: &str) -> Vec<String> {
        let program = self.program.to_string_lossy();
        ["-c", AT_HOME, "sh", &program].into_iter().chain(command.split(' ')).map(String::from).collect()
    }
}

fn install(home: &Path) -> Result<()> {
    let python = conda::bin_folder(PYTHON)?.context("pg_chameleon needs micromamba, mamba, conda or pixi")?;
    let made = Command::new(python.join("python")).args(["-m", "venv"]).arg(home).status()?;
    ensure!(made.success(), "Python could not make an environment; its output is above");
    let installed = Command::new(home.join("bin/pip")).args(["install", "--quiet", PACKAGE, SETUPTOOLS]).status()?;
    ensure!(installed.success(), "pip could not install {PACKAGE}; its output is above");
    Ok(())
}
