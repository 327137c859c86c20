//! The small files that settings name.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use crate::Unusable;

const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

/// A file that is read anew for each connection, so that a rotated secret is picked up.
#[derive(Clone)]
pub struct NamedFile {
    setting: &'static str,
    path: PathBuf,
    is_path_shown: bool,
}

impl NamedFile {
    /// The file at `path`, which the parameter or variable `setting` gave.
    pub fn new(setting: &'static str, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let is_pasted_pem = path.to_string_lossy().contains("-----");
        Self { setting, path, is_path_shown: !is_pasted_pem }
    }

    /// For a setting in which people may write the secret itself by mistake.
    pub(crate) fn of_secret(setting: &'static str, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let is_in_a_folder = path.parent().is_some_and(|folder| folder.file_name().is_some() && folder.is_dir());
        Self { setting, is_path_shown: is_in_a_folder || path.exists(), path }
    }

    /// Its text, without a BOM.
    pub(crate) fn read(&self, limit_kib: u64) -> Result<Vec<u8>, Unusable> {
        let unreadable = |error| self.fault(&format!("cannot be read ({error})"), "check its path and permissions");
        // A pipe would be empty the second time, and opening one may block.
        if !fs::metadata(&self.path).map_err(unreadable)?.is_file() {
            return Err(self.fault("is not a regular file", "name one, since it is read for each connection"));
        }
        let (mut text, limit) = (Vec::new(), limit_kib << 10);
        File::open(&self.path).and_then(|file| file.take(limit + 1).read_to_end(&mut text)).map_err(unreadable)?;
        if text.len() as u64 > limit {
            return Err(self.fault(&format!("is larger than {limit_kib} KiB"), "check that it is the right file"));
        }
        if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..] = text[..] {
            return Err(self.fault("is UTF-16", "save it as UTF-8"));
        }
        Ok(text.strip_prefix(UTF8_BOM).unwrap_or(&text).to_vec())
    }

    pub(crate) fn fault(&self, what: &str, fix: &str) -> Unusable {
        Unusable::new(format!("{} {what}", self.name()), fix)
    }

    pub(crate) fn name(&self) -> String {
        match self.is_path_shown {
            true => format!("the file {} ({})", self.path.display(), self.setting),
            false => format!("the file that {} names", self.setting),
        }
    }
}
