//! Reads one of tantivy's files so that no more of it is resident than is in use.
//!
//! A page of a mapped file stays resident until the mapping ends, so one mapping for each file would come to hold all
//! that a merge or a rewrite reads. Here small ranges are copied, and each large one has a mapping of its own.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tantivy::directory::{FileHandle, MmapDirectory, OwnedBytes};
use tantivy::{Directory, HasLen};

use crate::lock;

const MAX_COPIED: usize = 32 << 10;
/// Holds the footers, which tantivy reads first.
const TAIL: usize = 1 << 10;
/// tantivy panics on a file that is too short for the end of a footer.
const MIN_LENGTH: usize = 8;

/// Keeps no descriptor, since an index has thousands of files. Its user must keep the segment from being deleted.
#[derive(Debug)]
pub struct SegmentFile {
    path: PathBuf,
    length: usize,
    /// The last bytes that were copied, and where they start.
    window: Mutex<(usize, OwnedBytes)>,
}

impl SegmentFile {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::open(&path)?;
        let length = file.metadata()?.len() as usize;
        if length < MIN_LENGTH {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let start = length.saturating_sub(TAIL);
        Ok(Self { path, length, window: Mutex::new((start, copy(&file, start..length)?)) })
    }

    /// `MmapDirectory` shares its mappings, and never forgets a file's name, so each serves once.
    fn map(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        let (folder, name) = self.path.parent().zip(self.path.file_name()).expect("the file is in a folder");
        let folder = MmapDirectory::open(folder).map_err(io::Error::other)?;
        folder.get_file_handle(Path::new(name)).map_err(io::Error::other)?.read_bytes(range)
    }
}

fn copy(file: &File, range: Range<usize>) -> io::Result<OwnedBytes> {
    let mut bytes = vec![0; range.len()];
    file.read_exact_at(&mut bytes, range.start as u64)?;
    Ok(OwnedBytes::new(bytes))
}

impl HasLen for SegmentFile {
    fn len(&self) -> usize {
        self.length
    }
}

impl FileHandle for SegmentFile {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        if range.is_empty() {
            return Ok(OwnedBytes::empty());
        }
        if range.len() > MAX_COPIED {
            return self.map(range);
        }
        let (start, bytes) = &mut *lock(&self.window);
        let end = *start + bytes.len();
        if range.start < *start || range.end > end {
            // A merge reads a few bytes at a time, in order. The window grows while that goes on.
            let goes_on = (*start..=end + bytes.len()).contains(&range.start);
            let wanted = if goes_on { MAX_COPIED.min(4 * bytes.len()) } else { 0 };
            let end = self.length.min(range.start + wanted).max(range.end);
            (*start, *bytes) = (range.start, copy(&File::open(&self.path)?, range.start..end)?);
        }
        Ok(bytes.slice(range.start - *start..range.end - *start))
    }
}
