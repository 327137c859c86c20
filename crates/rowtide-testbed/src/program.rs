//! Finds a server's program, and installs it if need be.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use nix::unistd::{User, geteuid};

use crate::conda;

/// A server program and the places that it can come from.
pub(crate) struct Program {
    pub name: &'static str,
    /// The environment variable that overrides the search.
    pub variable: &'static str,
    pub conda_package: &'static str,
    pub system_package: &'static str,
    /// Where the system's package puts the program, off an ordinary user's `PATH`.
    pub system_folders: fn() -> Vec<PathBuf>,
}

impl Program {
    /// The program's real path, beside which its companions lie. `user` is who will run it, if not the current user.
    pub fn find(&self, user: Option<&User>) -> Result<PathBuf> {
        let Self { name, variable, .. } = self;
        if let Some(path) = env::var_os(variable) {
            return usable(path.as_ref(), user).with_context(|| format!("set {variable} to the path of {name}"));
        }
        let on_path = which::which_all(name).into_iter().flatten().find_map(|path| usable(&path, user).ok());
        if let Some(path) = on_path {
            return Ok(path);
        }
        let installed = match conda::bin_folder(self.conda_package) {
            Ok(Some(folder)) => usable(&folder.join(name), user),
            Ok(None) => self.find_in_system_packages(user),
            Err(error) => Err(error),
        };
        installed.with_context(|| {
            format!(
                "no {name} found: set {variable} to its path, or let micromamba, mamba, conda or pixi install it \
                 from conda-forge"
            )
        })
    }

    fn find_in_system_packages(&self, user: Option<&User>) -> Result<PathBuf> {
        let Self { name, system_package, .. } = self;
        let find = || (self.system_folders)().iter().find_map(|folder| usable(&folder.join(name), user).ok());
        if let Some(path) = find() {
            return Ok(path);
        }
        let sudo = if geteuid().is_root() { "" } else { "sudo " };
        let install = format!("{sudo}apt-get update && {sudo}apt-get install --yes {system_package}");
        eprintln!("Installing the system's package {system_package}: {install}");
        let status = Command::new("/bin/sh").args(["-c", &install]).stdout(io::stderr()).status()?;
        ensure!(status.success(), "`{install}` failed ({status})");
        find().with_context(|| format!("the package {system_package} has no usable {name}"))
    }
}

fn usable(path: &Path, user: Option<&User>) -> Result<PathBuf> {
    inspect(path, user).map(|(path, _)| path)
}

/// The real path of a program, and what it prints for `--version` when `user` runs it.
pub(crate) fn inspect(path: &Path, user: Option<&User>) -> Result<(PathBuf, String)> {
    let path = fs::canonicalize(path).with_context(|| format!("cannot find {}", path.display()))?;
    let output = run_as(&mut Command::new(&path), user).arg("--version").current_dir("/").output();
    let output = output.with_context(|| match user {
        Some(user) => format!("the user {}, who runs it in place of root, cannot run {}", user.name, path.display()),
        None => format!("cannot run {}", path.display()),
    })?;
    ensure!(output.status.success(), "{} fails: {}", path.display(), String::from_utf8_lossy(&output.stderr).trim());
    Ok((path, String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// Makes `command` run as `user`, if there is one.
pub(crate) fn run_as<'a>(command: &'a mut Command, user: Option<&User>) -> &'a mut Command {
    match user {
        Some(user) => command.uid(user.uid.as_raw()).gid(user.gid.as_raw()),
        None => command,
    }
}
