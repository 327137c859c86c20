//! Copies a table while it is being written, so that its rows and its changes make one valid changelog.
//!
//! Let P be the position at which the assembler starts to retain the table's changes. Chunks are read only once all
//! up to P is visible, and each is held until the stream has passed M, the end of the log after its read. So a read
//! saw all up to P and nothing after M. A key that has not changed since P therefore stands in the chunk as it
//! stands now, and any other key is as its last retained change left it. The patched chunk is exact at the present
//! position, and the cursor moves past it: from there on its keys' changes go to the sinks.
//!
//! `docs/architecture.md` has the whole argument.

mod adoption;
mod attempt;
mod copier;
mod group;
mod key;
mod paged;
mod paging;
mod retained;
mod schedule;
mod select;
mod step;
mod tables;
mod whole;

pub(crate) use copier::Copier;
pub(crate) use key::Key;
pub(crate) use tables::ServerTables;

/// What a stand-in for the source needs.
#[cfg(test)]
pub(crate) mod testing {
    pub(crate) use super::group::SmallTable;
    pub(crate) use super::paging::Paging;
    pub(crate) use super::step::{Fault, News, Steps};
    pub(crate) use super::tables::{Read, Tables};
}

/// How hard a copy works the source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CopyLimits {
    pub(crate) connections: usize,
    pub(crate) chunk_rows: usize,
}
