//! Files for what does not fit in memory.

use std::fs::File;
use std::io;
use std::path::Path;

/// A file in `folder` that has no name, so that it is gone with the process, and that only its owner can open.
pub fn scratch_file(folder: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(file)
}
