//! Child processes whose log is shown only when they fail.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command};

use anyhow::{Context, Result, ensure};
use rowtide_testbed::{Signal, Tethered};
use wait4::Wait4;

/// A running program, with its standard error in a file.
pub struct Logged {
    name: String,
    process: Tethered,
    log: PathBuf,
}

impl Logged {
    /// Starts `program` in `folder`, where its log goes too.
    pub fn spawn(program: &Path, folder: &Path, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let name = program.file_name().unwrap_or_default().display().to_string();
        let log = folder.join(format!("{name}.log"));
        let file = File::create(&log)?;
        let process =
            Tethered::spawn(program, Signal::Kill, |command| configure(command.current_dir(folder).stderr(file)))?;
        Ok(Self { name, process, log })
    }

    pub fn take_stdout(&mut self) -> Result<ChildStdout> {
        self.process.child().stdout.take().context("standard output is not piped")
    }

    /// Asks the program to stop.
    pub fn terminate(&mut self) -> Result<()> {
        Ok(self.process.signal(Signal::Term)?)
    }

    /// Waits for the program to succeed, and returns its peak resident memory in bytes.
    pub fn finish(&mut self) -> Result<u64> {
        let end = self.process.take_child().wait4()?;
        ensure!(end.status.success(), "{} failed ({}):\n{}", self.name, end.status, self.log());
        Ok(end.rusage.maxrss)
    }

    /// What it has written to standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}
