//! Installs conda-forge packages into the cache.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::{Signal, Tethered, cache};

const INSTALLERS: [&str; 4] = ["micromamba", "mamba", "conda", "pixi"];

/// Where pixi puts an environment named `server` under its home. The other installers are told to do the same.
const PREFIX: &str = "envs/server";

/// The folder with the programs of `package` (`NAME=VERSION`), or `None` if it is missing and so is every installer.
pub(crate) fn bin_folder(package: &str) -> Result<Option<PathBuf>> {
    let name = package.replace('=', "-");
    let home = match INSTALLERS.into_iter().find(|installer| which::which(installer).is_ok()) {
        Some(installer) => Some(cache::install_once(&name, |home| install(installer, package, home))?),
        None => cache::installed(&name)?,
    };
    Ok(home.map(|home| home.join(PREFIX).join("bin")))
}

fn install(installer: &str, package: &str, home: &Path) -> Result<()> {
    eprintln!("Installing {package} from conda-forge into {}, with {installer}", home.display());
    let mut process = Tethered::spawn(installer, Signal::Kill, |command| {
        match installer {
            "pixi" => command.env("PIXI_HOME", home).args(["global", "install", "--environment", "server"]),
            _ => command.args(["create", "--yes", "--quiet", "--override-channels", "--prefix"]).arg(home.join(PREFIX)),
        };
        command.args(["--channel", "conda-forge", package]).stdout(io::stderr())
    })?;
    let status = process.child().wait()?;
    ensure!(status.success(), "{installer} could not install {package} ({status}); its output is above");
    Ok(())
}
