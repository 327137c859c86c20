//! Nameless files for what does not fit in memory.

use crate::error::{Error, Result};

pub fn file() -> Result<tokio::fs::File> {
    Ok(tokio::fs::File::from_std(rowtide_core::scratch_file(&std::env::temp_dir()).map_err(failed)?))
}

pub fn failed(error: std::io::Error) -> Error {
    let fix = "make room in the folder for temporary files, or name another in TMPDIR";
    Error::fatal(format!("cannot use a temporary file: {error}"), fix)
}
