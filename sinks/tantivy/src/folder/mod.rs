//! What an index's folder holds beside tantivy's files.

mod catalog;
mod claim;
mod fuse;
mod manifest;
mod names;
mod segment_file;
mod side_files;
mod staging;

pub(crate) use catalog::Catalog;
pub(crate) use claim::{claim, settings};
pub(crate) use fuse::Fuse;
pub(crate) use manifest::{Manifest, Spooled, read_meta};
pub(crate) use side_files::SideFiles;
pub(crate) use staging::Staging;
