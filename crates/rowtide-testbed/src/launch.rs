//! Runs a server's programs in its folder, and waits for them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{os, thread};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{User, geteuid};

use crate::program::run_as;
use crate::{ScratchDir, Signal, Tethered};

/// Below the ports that kernels give to clients, so that none takes a server's port while it restarts.
const PORTS: Range<u16> = 20_000..32_000;
const PORT_ATTEMPTS: usize = 20;
const START_TIMEOUT: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// One server's folder, and how its programs are run there.
#[derive(Debug)]
pub(crate) struct Launcher {
    folder: ScratchDir,
    user: Option<User>,
    stop: Signal,
}

/// The user for a program that refuses root, if this is root.
pub(crate) fn stand_in_for_root() -> Result<Option<User>> {
    if !geteuid().is_root() {
        return Ok(None);
    }
    let nobody = User::from_name("nobody")?;
    nobody.map(Some).context("root needs the user `nobody` to run Postgres: add it, or run as another user")
}

impl Launcher {
    pub fn new(server: &str, user: Option<User>, stop: Signal) -> Result<Self> {
        let folder = ScratchDir::new(server)?;
        if let Some(user) = &user {
            os::unix::fs::chown(folder.path(), Some(user.uid.as_raw()), Some(user.gid.as_raw()))
                .with_context(|| format!("cannot give {} to the user {}", folder.path().display(), user.name))?;
        }
        Ok(Self { folder, user, stop })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs `program` to its end.
    pub fn run(&self, program: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<()> {
        let status = self.spawn(program, arguments)?.child().wait()?;
        ensure!(status.success(), "{} failed ({status}):\n{}", program.display(), self.log());
        Ok(())
    }

    /// Starts `program` and waits until it is `ready`.
    pub fn serve(&self, program: &Path, arguments: &[String], mut ready: impl FnMut() -> bool) -> Result<Tethered> {
        let mut process = self.spawn(program, arguments)?;
        let started = Instant::now();
        while !ready() {
            if let Some(status) = process.child().try_wait()? {
                bail!("{} did not start ({status}):\n{}", program.display(), self.log());
            }
            ensure!(
                started.elapsed() < START_TIMEOUT,
                "{} was not ready after {START_TIMEOUT:?}:\n{}",
                program.display(),
                self.log()
            );
            thread::sleep(POLL_INTERVAL);
        }
        Ok(process)
    }

    /// Calls `serve` with a free port, and with another if something else binds that one first.
    pub fn on_free_port(&self, mut serve: impl FnMut(u16) -> Result<Tethered>) -> Result<(Tethered, u16)> {
        for _ in 0..PORT_ATTEMPTS {
            let port = fastrand::u16(PORTS);
            if TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_err() {
                continue;
            }
            match serve(port) {
                Err(_) if self.log().contains("Address already in use") => {}
                result => return Ok((result?, port)),
            }
        }
        bail!("{PORT_ATTEMPTS} loopback ports in {PORTS:?} were all taken: stop what listens on them")
    }

    fn spawn(&self, program: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<Tethered> {
        let (hold, log) = (self.folder.hold()?, File::create(self.log_path())?);
        Tethered::spawn(program, self.stop, |command| {
            // The C locale keeps the log in English, which `on_free_port` reads.
            command.args(arguments).current_dir(self.folder()).env("LC_ALL", "C").stdout(hold).stderr(log);
            run_as(command, self.user.as_ref())
        })
    }

    fn log_path(&self) -> PathBuf {
        self.folder().join("server.log")
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path()).unwrap_or_default()).into_owned()
    }
}
