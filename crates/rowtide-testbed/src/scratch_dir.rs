//! Temporary folders that are deleted even when this process is killed.

use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// Deletes the folder `$0` once every writer of its input is gone.
const JANITOR: &str = r#"cat >/dev/null; rm -rf -- "$0""#;

/// A private temporary folder that is deleted when this value is dropped or this process dies.
#[derive(Debug)]
pub struct ScratchDir {
    path: PathBuf,
    // Fields drop in order: the janitor ends only after the pipe is closed.
    in_use: PipeWriter,
    _janitor: Janitor,
}

impl ScratchDir {
    /// Makes a folder with `purpose` in its name.
    pub fn new(purpose: &str) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(&format!("rowtide-{purpose}-"))
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()
            .context("cannot make a temporary folder: set TMPDIR to a writable one")?;
        let (users, in_use) = io::pipe()?;
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR])
            .arg(folder.path())
            .stdin(users)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of the reach of Ctrl-C.
            .process_group(0)
            .spawn()
            .context("cannot start /bin/sh")?;
        Ok(Self { path: folder.keep(), in_use, _janitor: Janitor(janitor) })
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An output that discards what is written. The folder stays until every process that has it is gone.
    pub(crate) fn hold(&self) -> io::Result<Stdio> {
        Ok(self.in_use.try_clone()?.into())
    }
}

#[derive(Debug)]
struct Janitor(Child);

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
