//! Ends all of tantivy's writing at the first failure, or when the sink lets go of the folder.
//!
//! Its merges go on after either. One that ended after a failed commit would store that commit's documents with the
//! checkpoint before it, and one that outlived the lock would write into the next writer's index.

use std::io::{self, Write};
use std::sync::{Arc, PoisonError, RwLock};

use tantivy::directory::{AntiCallToken, TerminatingWrite};

use crate::error::Cause;

#[derive(Clone, Debug, Default)]
pub struct Fuse(Arc<RwLock<Option<io::Error>>>);

impl Fuse {
    /// Does `write`, unless the fuse has blown. A failure blows it.
    pub fn guard<T>(&self, write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let failure = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let written = failure.as_ref().map_or_else(write, |failure| Err(duplicate(failure)));
        drop(failure);
        written.inspect_err(|error| self.blow(duplicate(error)))
    }

    /// Gives the first failure, which tantivy reports vaguely or not at all.
    pub fn check(&self) -> io::Result<()> {
        self.guard(|| Ok(()))
    }

    /// The first failure, or else `error`.
    pub fn explain(&self, error: impl Into<Cause>) -> Cause {
        self.check().map_or_else(Into::into, |()| error.into())
    }

    /// Waits for the writes that are under way.
    pub fn blow(&self, cause: io::Error) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause);
    }
}

fn duplicate(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}

/// A file that is written through a fuse.
pub struct Fused(pub Fuse, pub std::fs::File);

impl Write for Fused {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.guard(|| self.1.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for Fused {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        self.0.guard(|| self.1.sync_data())
    }
}
