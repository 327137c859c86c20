//! A list of byte records that moves to a temporary file when it grows large.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use crate::{Error, scratch_file};

const MOST_IN_MEMORY: usize = 4 << 20;
const LENGTH_SIZE: usize = size_of::<u32>();

/// The earlier records are in the file, and the later ones in memory.
#[derive(Debug, Default)]
pub(crate) struct Spool {
    file: Option<File>,
    in_file: u64,
    tail: Vec<u8>,
}

fn failed(cause: io::Error) -> Error {
    Error::storage(&std::env::temp_dir(), cause)
}

impl Spool {
    /// A mark for [`Spool::truncate`].
    pub(crate) fn len(&self) -> u64 {
        self.in_file + self.tail.len() as u64
    }

    /// Adds the record that `head` and `body` make together.
    #[inline]
    pub(crate) fn push(&mut self, head: &[u8], body: &[u8]) -> Result<(), Error> {
        self.tail.extend_from_slice(&((head.len() + body.len()) as u32).to_le_bytes());
        self.tail.extend_from_slice(head);
        if self.tail.len() + body.len() > MOST_IN_MEMORY {
            return self.spill(body).map_err(failed);
        }
        self.tail.extend_from_slice(body);
        Ok(())
    }

    fn spill(&mut self, body: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(scratch_file(&std::env::temp_dir())?),
        };
        file.seek(SeekFrom::Start(self.in_file))?;
        file.write_all(&self.tail)?;
        file.write_all(body)?;
        self.in_file += (self.tail.len() + body.len()) as u64;
        self.tail.clear();
        Ok(())
    }

    /// Forgets the records that were added after [`Spool::len`] was `len`.
    pub(crate) fn truncate(&mut self, len: u64) {
        self.in_file = self.in_file.min(len);
        self.tail.truncate((len - self.in_file) as usize);
        if self.in_file == 0 {
            self.file = None;
        }
    }

    pub(crate) fn records(&self) -> Result<Records<'_>, Error> {
        let file = match self.file.as_ref() {
            Some(mut file) => {
                file.rewind().map_err(failed)?;
                Some(BufReader::with_capacity(256 << 10, file).take(self.in_file))
            }
            None => None,
        };
        Ok(Records { file, record: Vec::new(), tail: &self.tail })
    }
}

pub(crate) struct Records<'a> {
    file: Option<io::Take<BufReader<&'a File>>>,
    record: Vec<u8>,
    tail: &'a [u8],
}

impl Records<'_> {
    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<&[u8]>, Error> {
        if let Some(file) = self.file.as_mut().filter(|file| file.limit() > 0) {
            let mut length = [0; LENGTH_SIZE];
            file.read_exact(&mut length).map_err(failed)?;
            self.record.resize(u32::from_le_bytes(length) as usize, 0);
            file.read_exact(&mut self.record).map_err(failed)?;
            return Ok(Some(&self.record));
        }
        let Some((length, rest)) = self.tail.split_first_chunk() else { return Ok(None) };
        let record;
        (record, self.tail) = rest.split_at(u32::from_le_bytes(*length) as usize);
        Ok(Some(record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_what_was_pushed_and_not_truncated() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut spool, mut model, mut spilled) = (Spool::default(), Vec::new(), false);
        for round in 0..120u8 {
            let body = vec![round; if random.bool() { random.usize(..3 << 20) } else { random.usize(..9) }];
            model.push((spool.len(), [&[round][..], &body].concat()));
            spool.push(&[round], &body).unwrap();
            spilled |= spool.file.is_some();
            if random.u8(..6) == 0 {
                let keep = random.usize(..model.len());
                spool.truncate(model[keep].0);
                model.truncate(keep);
                let mut records = spool.records().unwrap();
                model.iter().for_each(|(_, record)| assert!(records.next().unwrap() == Some(record)));
                assert!(records.next().unwrap().is_none());
            }
        }
        assert!(spilled);
    }
}
