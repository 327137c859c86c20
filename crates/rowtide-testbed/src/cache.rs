//! The folder that servers are installed in, each once.

use std::env;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::geteuid;

const CACHE_VARIABLE: &str = "ROWTIDE_TESTBED_CACHE";

/// An installation holds its own path, so it cannot be built aside and renamed: a marker says that it is whole.
const MARKER: &str = "complete";

/// The folder of `name`, if it is installed.
pub(crate) fn installed(name: &str) -> Result<Option<PathBuf>> {
    Ok(Some(folder()?.join(name)).filter(|home| home.join(MARKER).exists()))
}

/// The folder of `name`, which `install` makes unless another process has done so.
pub(crate) fn install_once(name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if let Some(home) = installed(name)? {
        return Ok(home);
    }
    let cache = folder()?;
    let lock = fs::create_dir_all(&cache)
        .and_then(|()| File::create(cache.join(format!("{name}.lock"))))
        .with_context(|| format!("cannot write to {}: set {CACHE_VARIABLE} to another folder", cache.display()))?;
    lock.lock()?;
    let home = cache.join(name);
    if installed(name)?.is_none() {
        if home.exists() {
            fs::remove_dir_all(&home).with_context(|| format!("cannot clear the unfinished {}", home.display()))?;
        }
        install(&home)?;
        File::create(home.join(MARKER))?;
    }
    Ok(home)
}

fn folder() -> Result<PathBuf> {
    if let Some(folder) = env::var_os(CACHE_VARIABLE) {
        return Ok(path::absolute(folder)?);
    }
    // Root's Postgres runs as a user who cannot enter root's home, and anyone could plant a program under /tmp.
    let parent = if geteuid().is_root() { Some("/var/cache".into()) } else { dirs::cache_dir() };
    Ok(parent.with_context(|| format!("this user has no home folder: set {CACHE_VARIABLE}"))?.join("rowtide-testbed"))
}
