//! Files that a commit names: durable before it, and deleted once the last commit no longer names them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use tempfile::NamedTempFile;

use super::Manifest;
use crate::error::Result;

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
        let names = fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let present = names.collect::<io::Result<_>>()?;
        Ok(Self { folder, present, has_new_names: true })
    }

    pub fn read(index: &Path, name: &str) -> Result<String> {
        let path = Path::new(SUBFOLDER).join(name);
        Ok(fs::read_to_string(index.join(&path)).map_err(|error| format!("{path:?}: {error}"))?)
    }

    /// Stores a text, unless it is there. One name must always stand for the same text.
    pub fn put(&mut self, name: &str, text: &str) -> Result<()> {
        if self.note(name) {
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(self.folder.join(name))?;
        }
        Ok(())
    }

    /// Opens or creates a file that its user appends to and syncs.
    pub fn open_log(&mut self, name: &str) -> Result<File> {
        self.note(name);
        Ok(File::options().create(true).read(true).append(true).open(self.folder.join(name))?)
    }

    /// Where files without a name may go.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A file without a name, on the index's disk.
    pub fn scratch(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(&self.folder)?)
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
