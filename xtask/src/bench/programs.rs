//! Rowtide's programs, built for speed.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::contender::Measurement;
use super::state::State;
use crate::cargo;
use crate::logged::Logged;

#[derive(Clone)]
pub struct Programs {
    /// The `rowtide` command.
    pub command: PathBuf,
    /// `rowtide-bench`, which embeds the library.
    pub embedded: PathBuf,
}

impl Programs {
    /// Builds both at once, so that they share their dependencies.
    pub fn build() -> Result<Self> {
        let arguments = ["build", "--release", "--package=rowtide-cli", "--package=rowtide-bench"];
        ensure!(cargo::command().args(arguments).status()?.success(), "cargo failed; its output is above");
        let xtask = std::env::current_exe()?;
        let folder = xtask.ancestors().nth(2).context("xtask is not in a target folder")?.join("release");
        Ok(Self { command: folder.join("rowtide"), embedded: folder.join("rowtide-bench") })
    }

    /// Gives the numbers that `rowtide-bench` printed, and what the whole process took.
    pub fn run_embedded(&self, state: &State, arguments: &[&str]) -> Result<(Vec<f64>, Measurement)> {
        let mut process =
            Logged::spawn(&self.embedded, state.workdir(), |command| command.args(arguments).stdout(Stdio::piped()))?;
        let printed = io::read_to_string(process.take_stdout()?)?;
        let measurement = Measurement::of(&mut process)?;
        Ok((printed.lines().map(str::parse).collect::<Result<_, _>>()?, measurement))
    }
}
