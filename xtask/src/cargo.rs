//! Runs Cargo on this workspace.

use std::path::Path;
use std::process::Command;

/// The Cargo that built xtask, at the root of the workspace.
pub fn command() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    cargo
}
