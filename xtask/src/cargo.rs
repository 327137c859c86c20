//! Runs Cargo on this workspace.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The Cargo that built xtask, at the root of the workspace.
pub fn command() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    cargo
}

/// Builds the `rowtide` command, and returns where Cargo put it.
pub fn build_rowtide(profile: &str) -> Result<PathBuf> {
    let output = command()
        .args(["build", "--package=rowtide-cli", "--bin=rowtide", "--message-format=json-render-diagnostics"])
        .args(["--profile", profile])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo could not build rowtide; its output is above");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .find_map(|message| message.ok()?["executable"].as_str().map(PathBuf::from))
        .context("cargo named no executable for rowtide")
}
