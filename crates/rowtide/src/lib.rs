//! Rowtide copies MySQL tables, follows the binary log, and keeps other stores equal to the source.
//!
//! ```no_run
//! use rowtide::{Batch, Checkpoint, Pipeline, Sink, SinkError, async_trait};
//!
//! struct Printer;
//!
//! #[async_trait]
//! impl Sink for Printer {
//!     async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
//!         batch.changes().for_each(|change| println!("{:?} {:?}", change.op, change.row()));
//!         Ok(())
//!     }
//!
//!     async fn flush(&mut self, _upto: &Checkpoint) -> Result<(), SinkError> {
//!         Ok(())
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), rowtide::Error> {
//!     let pipeline = Pipeline::builder("mysql://app@db/shop").sink("printer", Printer).start().await?;
//!     pipeline.caught_up().await?;
//!     pipeline.shutdown().await
//! }
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `postgres` | `PostgresSink` |
//! | `stdout` | `StdoutSink` |
//! | `tantivy` | `TantivySink`, `SearchReader` and `Mapping` |
//! | `format` | `DebeziumEncoder`, for a sink of your own |

pub use rowtide_core::*;
#[cfg(feature = "format")]
pub use rowtide_format::DebeziumEncoder;
#[cfg(feature = "postgres")]
pub use rowtide_postgres::PostgresSink;
#[cfg(feature = "stdout")]
pub use rowtide_stdout::StdoutSink;
#[cfg(feature = "tantivy")]
pub use rowtide_tantivy::{Hit, IndexError, Mapping, SearchError, SearchReader, Snippet, TantivySink, tantivy};
