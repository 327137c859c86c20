//! Tells the files in an index's folder by their names.

use std::path::Path;
use std::{fs, io};

/// Made before all else, so it also marks a folder where the making of an index was cut short.
pub const LOCK_FILE: &str = "rowtide.lock";

pub fn list(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

pub fn is_of_segment(name: &str) -> bool {
    name.split_once('.').is_some_and(|(id, _)| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether it is a `meta.json` that was being written.
pub fn is_temporary(name: &str) -> bool {
    name.strip_prefix(".tmp").is_some_and(|random| random.len() == 6)
}
