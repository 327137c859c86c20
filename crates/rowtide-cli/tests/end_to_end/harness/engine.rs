//! The `rowtide` command as a child process.

use std::process::{Command, ExitStatus, Stdio};

use rowtide_testbed::{Signal, Tethered};
use tempfile::NamedTempFile;

use super::{eventually, require};

pub struct Engine {
    pub process: Tethered,
    log: NamedTempFile,
}

impl Engine {
    pub fn start(arguments: &[String], more: &[&str], stdout: Stdio) -> Self {
        Self::start_with(|command| command.args(arguments).args(more).stdout(stdout))
    }

    pub fn start_with(configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let process = Tethered::spawn(env!("CARGO_BIN_EXE_rowtide"), Signal::Kill, |command| {
            // A zone far from UTC shows any use of local time.
            configure(command).env("TZ", "XXX-11").stderr(log.reopen().unwrap())
        });
        Self { process: process.unwrap(), log }
    }

    pub fn log(&self) -> String {
        let log = std::fs::read_to_string(self.log.path()).unwrap();
        assert!(!log.contains("sesame") && !log.contains("panicked"), "{log}");
        log
    }

    pub fn assert_running(&mut self) {
        assert!(self.process.child().try_wait().unwrap().is_none(), "the engine ended:\n{}", self.log());
    }

    pub fn wait_for_log(&mut self, text: &str) {
        eventually(|| {
            self.assert_running();
            require(self.log().contains(text), &format!("no {text:?} in:\n{}", self.log()))
        });
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually(|| {
            require(self.process.child().try_wait().unwrap().is_some(), &format!("it runs on:\n{}", self.log()))
        });
        self.process.child().wait().unwrap()
    }

    /// Waits for exit code 0, and returns the log.
    pub fn success(mut self) -> String {
        assert!(self.wait().success(), "{}", self.log());
        self.log()
    }

    /// Waits for a failure whose message has each of `parts`.
    pub fn fails_with(mut self, parts: &[&str]) {
        let (status, log) = (self.wait(), self.log());
        assert!(matches!(status.code(), Some(1 | 2)), "{status}: {log}");
        let message = log.split_once("error: ").expect(&log).1;
        parts.iter().for_each(|part| assert!(message.contains(part), "no {part:?} in: {message}"));
    }

    /// Sends SIGKILL to an engine that must still be running, and returns its log.
    pub fn kill(mut self) -> String {
        self.assert_running();
        // Not through the tether, which would take a moment.
        self.process.child().kill().unwrap();
        self.process.child().wait().unwrap();
        self.log()
    }

    pub fn stop(mut self, signal: Signal) -> String {
        // Until it logs, it may not listen for signals.
        self.wait_for_log("following");
        self.process.signal(signal).unwrap();
        self.success()
    }
}
