//! Installs conda-forge packages into a cache folder.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;

use crate::{Signal, Tethered};

const INSTALLERS: [&str; 4] = ["micromamba", "mamba", "conda", "pixi"];
const CACHE_VARIABLE: &str = "ROWTIDE_TESTBED_CACHE";

/// Where pixi puts an environment named `server` under its home. The other installers are told to do the same.
const PREFIX: &str = "envs/server";

/// The folder with the programs of `package` (`NAME=VERSION`), or `None` if it is missing and so is every installer.
pub(crate) fn bin_folder(package: &str) -> Result<Option<PathBuf>> {
    let cache = cache_folder()?;
    let name = package.replace('=', "-");
    let home = cache.join(&name);
    // An environment holds its own path, so it cannot be built aside and renamed: a marker says that it is whole.
    let complete = home.join("complete");
    if !complete.exists() {
        let Some(installer) = INSTALLERS.into_iter().find(|installer| which::which(installer).is_ok()) else {
            return Ok(None);
        };
        let lock = fs::create_dir_all(&cache)
            .and_then(|()| File::create(cache.join(format!("{name}.lock"))))
            .with_context(|| format!("cannot write to {}: set {CACHE_VARIABLE} to another folder", cache.display()))?;
        lock.lock()?;
        if !complete.exists() {
            install(installer, package, &home)?;
            File::create(&complete)?;
        }
    }
    Ok(Some(home.join(PREFIX).join("bin")))
}

fn cache_folder() -> Result<PathBuf> {
    if let Some(folder) = env::var_os(CACHE_VARIABLE) {
        return Ok(path::absolute(folder)?);
    }
    // Root's Postgres runs as a user who cannot enter root's home, and anyone could plant a program under /tmp.
    let parent = if geteuid().is_root() { Some("/var/cache".into()) } else { dirs::cache_dir() };
    Ok(parent.with_context(|| format!("this user has no home folder: set {CACHE_VARIABLE}"))?.join("rowtide-testbed"))
}

fn install(installer: &str, package: &str, home: &Path) -> Result<()> {
    eprintln!("Installing {package} from conda-forge into {}, with {installer}", home.display());
    if home.exists() {
        fs::remove_dir_all(home).with_context(|| format!("cannot clear the unfinished {}", home.display()))?;
    }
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
