//! From a query to hits.

mod excluded;
mod hit;
mod query;
mod reader;
mod snippet;
mod syntax;

pub use hit::Hit;
pub use reader::SearchReader;
pub use snippet::Snippet;
