//! Any number of encoded matches, in bounded memory.

use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};

use crate::encode::split_field;
use crate::error::Result;
use crate::temporary::{self, failed};

/// How many bytes of matches stay in memory, and go into one statement.
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Matches {
    newest: Vec<u8>,
    /// Full chunks, each after its length.
    file: Option<File>,
    in_file: usize,
    reading: bool,
}

impl Matches {
    pub fn is_empty(&self) -> bool {
        self.newest.is_empty() && self.in_file == 0
    }

    /// Adds the fields of one match. None may be added once a chunk was taken.
    pub async fn push(&mut self, fields: &[u8]) -> Result<()> {
        self.newest.extend_from_slice(fields);
        if self.newest.len() >= CHUNK_BYTES {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(temporary::file()?),
            };
            file.write_u64(self.newest.len() as u64).await.map_err(failed)?;
            file.write_all(&self.newest).await.map_err(failed)?;
            self.newest.clear();
            self.in_file += 1;
        }
        Ok(())
    }

    /// Takes the oldest matches, if any are left.
    pub async fn take_chunk(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.file.as_mut().filter(|_| self.in_file > 0) else {
            return Ok(Some(std::mem::take(&mut self.newest)).filter(|chunk| !chunk.is_empty()));
        };
        if !std::mem::replace(&mut self.reading, true) {
            file.flush().await.map_err(failed)?;
            file.rewind().await.map_err(failed)?;
        }
        let mut chunk = vec![0; file.read_u64().await.map_err(failed)? as usize];
        file.read_exact(&mut chunk).await.map_err(failed)?;
        self.in_file -= 1;
        Ok(Some(chunk))
    }
}

/// Splits `chunk` into matches of `width` fields.
pub fn split(mut chunk: &[u8], width: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if chunk.is_empty() {
            return None;
        }
        let rest = (0..width).fold(chunk, |rest, _| split_field(rest).1);
        chunk.split_off(..chunk.len() - rest.len())
    })
}
