//! The demo's running program: the `rowtide` command or an example.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use crate::logged::Logged;

const PATIENCE: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Dropping it kills the program.
pub struct Engine {
    process: Logged,
    lines: Receiver<String>,
}

impl Engine {
    pub fn start(program: &Path, folder: &Path, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let mut process = Logged::spawn(program, folder, |command| configure(command).stdout(Stdio::piped()))?;
        let output = BufReader::new(process.take_stdout()?).lines();
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Self { process, lines })
    }

    /// The next line of its standard output.
    pub fn next_line(&self) -> Result<String> {
        self.lines.recv_timeout(PATIENCE).map_err(|error| match error {
            RecvTimeoutError::Timeout => self.failure(&format!("it printed nothing in {PATIENCE:?}")),
            RecvTimeoutError::Disconnected => self.failure("it ended early"),
        })
    }

    /// Shows the next line, and checks it.
    pub fn expect_line(&self, expected: &str) -> Result<()> {
        let line = self.next_line()?;
        println!("      -> {line}");
        ensure!(line == expected, self.failure(&format!("expected {expected:?}, but it printed {line:?}")));
        Ok(())
    }

    pub fn skip_lines(&self, count: u64) -> Result<()> {
        (0..count).try_for_each(|_| self.next_line().map(drop))
    }

    /// Repeats `check` until it passes, since a sink may be a moment behind.
    pub fn await_ok<T>(&self, mut check: impl FnMut() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        loop {
            match check() {
                Ok(value) => return Ok(value),
                Err(error) if started.elapsed() > PATIENCE => return Err(self.failure(&format!("{error:#}"))),
                Err(_) => thread::sleep(POLL_INTERVAL),
            }
        }
    }

    /// Stops it with SIGTERM, and checks that it ends cleanly with nothing more to say.
    pub fn stop(mut self) -> Result<()> {
        self.process.terminate()?;
        self.finish()
    }

    /// Checks that it ends by itself, cleanly and with nothing more to say.
    pub fn finish(mut self) -> Result<()> {
        self.process.finish()?;
        let surplus = self.lines.iter().count();
        ensure!(surplus == 0, self.failure(&format!("it printed {surplus} lines too many")));
        Ok(())
    }

    fn failure(&self, what: &str) -> anyhow::Error {
        anyhow!("{what}\nits log:\n{}", self.process.log())
    }
}
