//! The demo's running `rowtide` command.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use rowtide_testbed::ScratchDir;

use crate::logged::Logged;

const PATIENCE: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Engine {
    // Fields drop in order: the process before its folder.
    process: Logged,
    events: Receiver<String>,
    _folder: ScratchDir,
}

impl Engine {
    pub fn start(program: &Path, source: &str, target: &str) -> Result<Self> {
        let folder = ScratchDir::new("demo")?;
        let mut process = Logged::spawn(program, folder.path(), |command| {
            command.args(["run", "--source", source, "--tables", "shop.*", "--sink", "stdout", "--sink", target]);
            command.args(["--state", "state"]).stdout(Stdio::piped())
        })?;
        let lines = BufReader::new(process.take_stdout()?).lines();
        let (sender, events) = mpsc::channel();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Self { process, events, _folder: folder })
    }

    /// The next line of its standard output.
    pub fn next_event(&self) -> Result<String> {
        self.events.recv_timeout(PATIENCE).map_err(|error| match error {
            RecvTimeoutError::Timeout => self.failure(&format!("a change did not arrive in {PATIENCE:?}")),
            RecvTimeoutError::Disconnected => self.failure("rowtide ended early"),
        })
    }

    pub fn skip_events(&self, count: u64) -> Result<()> {
        (0..count).try_for_each(|_| self.next_event().map(drop))
    }

    /// Repeats `check` until it passes, since Postgres may be a moment behind standard output.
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
        self.process.finish()?;
        let surplus = self.events.iter().count();
        ensure!(surplus == 0, self.failure(&format!("rowtide wrote {surplus} more events than there were changes")));
        Ok(())
    }

    fn failure(&self, what: &str) -> anyhow::Error {
        anyhow!("{what}\nrowtide's log:\n{}", self.process.log())
    }
}
