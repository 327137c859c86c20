//! A position, and what tells it from the same position of another log.

use rowtide_decode::LogReader;
use rowtide_model::Position;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) position: Position,
    /// The second in which the server made the file.
    pub(crate) file_created: Option<u32>,
    /// The size and the CRC-32 of the event that ends there.
    pub(crate) last_event: Option<(u32, u32)>,
}

impl Mark {
    /// A position of which nothing more is known.
    pub(crate) fn at(position: Position) -> Self {
        Self { position, ..Self::default() }
    }

    #[inline]
    pub(crate) fn of(reader: &LogReader) -> Self {
        Self {
            position: reader.position().clone(),
            file_created: reader.file_created(),
            last_event: reader.last_event(),
        }
    }
}
