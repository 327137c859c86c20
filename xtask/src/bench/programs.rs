//! Rowtide's programs, built for speed.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::cargo;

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
}
