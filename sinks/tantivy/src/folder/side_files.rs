//! Files that a commit names: durable before it, and deleted once the last commit no longer names them.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use tempfile::NamedTempFile;

use super::{Manifest, names};
use crate::error::{Cause, Result, damaged, is_damage};

const SUBFOLDER: &str = "rowtide";

pub struct SideFiles {
    folder: PathBuf,
    present: HashSet<String>,
    has_new_names: bool,
}

impl SideFiles {
    pub fn open(index: &Path) -> Result<Self> {
        let folder = index.join(SUBFOLDER);
        fs::create_dir_all(&folder)?;
        let present = names::list(&folder)?.into_iter().collect();
        Ok(Self { folder, present, has_new_names: true })
    }

    pub fn exist(index: &Path) -> bool {
        names::list(&index.join(SUBFOLDER)).is_ok_and(|names| names.iter().any(|name| !names::is_temporary(name)))
    }

    pub fn read(index: &Path, name: &str) -> Result<String> {
        fs::read_to_string(index.join(SUBFOLDER).join(name)).map_err(|error| match is_damage(&error) {
            true => Self::damaged(name, error),
            false => format!("{SUBFOLDER}/{name}: {error}").into(),
        })
    }

    pub fn damaged(name: &str, cause: impl Display) -> Cause {
        damaged(format_args!("{SUBFOLDER}/{name}"), cause)
    }

    /// Stores a text, unless it is there. One name must always stand for the same text.
    pub fn put(&mut self, name: &str, text: &str) -> Result<()> {
        if self.note(name) {
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.as_file_mut().write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(self.folder.join(name)).map_err(|failed| failed.error)?;
        }
        Ok(())
    }

    /// Opens a file that its user appends to and syncs, and cuts it to `length`. If that is 0, it may be new.
    pub fn open_log(&mut self, name: &str, length: u64) -> Result<File> {
        let path = self.folder.join(name);
        if length > 0 && (!self.present.contains(name) || path.metadata()?.len() < length) {
            return Err(Self::damaged(name, "it is missing or cut off"));
        }
        self.note(name);
        let file = File::options().create(true).read(true).append(true).mode(0o600).open(path)?;
        file.set_len(length)?;
        Ok(file)
    }

    /// Where files without a name may go.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A file without a name, on the index's disk.
    pub fn scratch(&self) -> Result<File> {
        Ok(rowtide_core::scratch_file(&self.folder)?)
    }

    pub fn sync_names(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_new_names) {
            File::open(&self.folder)?.sync_all()?;
        }
        Ok(())
    }

    pub fn keep_only(&mut self, committed: &Manifest) -> Result<()> {
        let needed: HashSet<_> = committed.side_files().collect();
        let mut spare = self.present.extract_if(|name| !needed.contains(name));
        Ok(spare.try_for_each(|name| fs::remove_file(self.folder.join(name)))?)
    }

    fn note(&mut self, name: &str) -> bool {
        let is_new = !self.present.contains(name) && self.present.insert(name.to_owned());
        self.has_new_names |= is_new;
        is_new
    }
}
