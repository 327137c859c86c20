//! Rowtide's full-text search sink: a [tantivy] index that stays equal to the source, and a reader for it.
//!
//! ```no_run
//! use rowtide_core::Pipeline;
//! use rowtide_tantivy::TantivySink;
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let sink = TantivySink::new("index");
//! let reader = sink.reader();
//! let pipeline = Pipeline::builder("mysql://app@db/shop").sink("search", sink).start().await?;
//! pipeline.caught_up().await?;
//! for hit in reader.search("city:zurich total:[10 TO 20]", 10)? {
//!     println!("{} {}", hit.table, hit.row["id"]);
//! }
//! # Ok(())
//! # }
//! ```

#[doc(hidden)]
pub mod bare;
mod error;
mod folder;
mod layout;
mod search;
mod sink;
mod write;

pub use error::{IndexError, SearchError};
pub use layout::Mapping;
pub use search::{Hit, SearchReader, Snippet};
pub use sink::TantivySink;
pub use tantivy;

/// No panic leaves what these mutexes hold half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
