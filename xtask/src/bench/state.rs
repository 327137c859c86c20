//! A contender's state folder, which every run finds as it was at the start.

use std::fs;
use std::path::Path;

use anyhow::Result;
use rowtide_testbed::ScratchDir;

/// The state folder's name within [`State::workdir`].
pub const STATE: &str = "state";
const SAVED: &str = "saved";

pub struct State {
    workdir: ScratchDir,
}

impl State {
    pub fn empty() -> Result<Self> {
        let workdir = ScratchDir::new("bench")?;
        fs::create_dir(workdir.path().join(STATE))?;
        fs::create_dir(workdir.path().join(SAVED))?;
        Ok(Self { workdir })
    }

    /// Where the contender runs.
    pub fn workdir(&self) -> &Path {
        self.workdir.path()
    }

    pub fn save(&self) -> Result<()> {
        self.replace(SAVED, STATE)
    }

    pub fn restore(&self) -> Result<()> {
        self.replace(STATE, SAVED)
    }

    fn replace(&self, old: &str, new: &str) -> Result<()> {
        fs::remove_dir_all(self.workdir().join(old))?;
        copy_folder(&self.workdir().join(new), &self.workdir().join(old))
    }
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
