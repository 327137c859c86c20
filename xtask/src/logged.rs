//! Child processes whose log is shown only when they fail.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rowtide_testbed::{Signal, Tethered};
use wait4::Wait4;

/// A running program, with its standard error in a file.
pub struct Logged {
    name: String,
    process: Tethered,
    log: PathBuf,
    id: u32,
    pub started: Instant,
}

impl Logged {
    /// Starts `program` in `folder`, where its log goes too.
    pub fn spawn(program: &Path, folder: &Path, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let name = program.file_name().unwrap_or_default().display().to_string();
        let log = folder.join(format!("{name}.log"));
        let file = File::create(&log)?;
        let started = Instant::now();
        let mut process =
            Tethered::spawn(program, Signal::Kill, |command| configure(command.current_dir(folder).stderr(file)))?;
        Ok(Self { name, id: process.child().id(), process, log, started })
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

    /// The processor time that it has used, to a hundredth of a second. It needs Linux.
    pub fn cpu_time(&self) -> Result<Duration> {
        let status = fs::read_to_string(format!("/proc/{}/stat", self.id))?;
        let user_and_system = status.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
        Ok(Duration::from_millis(10 * user_and_system.map(str::parse::<u64>).sum::<Result<u64, _>>()?))
    }

    /// What it has written to standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}
