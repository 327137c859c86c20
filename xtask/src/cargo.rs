//! Runs Cargo on this workspace.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The Cargo that built xtask, at the root of the workspace.
pub fn command() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    // They describe xtask. ring's build script watches them, so all that needs ring would be built again.
    let is_own = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_own)) {
        cargo.env_remove(name);
    }
    cargo
}

/// Builds the `rowtide` command, and the examples beside it if asked, and returns where Cargo put the command.
pub fn build_rowtide(with_examples: bool) -> Result<PathBuf> {
    let targets: &[_] = match with_examples {
        // Any other choice has other features than the tests, and so builds most libraries again.
        _ if cfg!(test) => &["--workspace", "--bins", "--tests"],
        true => &["--package=rowtide-cli", "--package=rowtide-examples"],
        false => &["--package=rowtide-cli"],
    };
    let output = command()
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(targets)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo could not build rowtide; its output is above");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    let mut programs = messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    programs.find(|program| program.ends_with("rowtide")).context("cargo named no executable for rowtide")
}
