//! How rows become documents and terms. A change to any of it needs a new format version.

pub(crate) mod alteration;
pub(crate) mod automatic;
pub(crate) mod identity;
mod mapping;
pub(crate) mod ordered;
pub(crate) mod stored;
pub(crate) mod words;

pub use mapping::Mapping;
