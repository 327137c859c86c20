//! Tests a Rowtide sink against a model, without a server.
//!
//! A [`SinkTest`] calls a sink as the engine would, through copies, changes, restarts and crashes, and through the
//! schema changes and foreign key actions that it says it follows. It compares the sink's store with a model after
//! each flush. It needs a way to make the sink, and one to read a table back:
//!
//! ```
//! use rowtide_testkit::{MemoryStore, SinkTest};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! let store = MemoryStore::new();
//! SinkTest::new(|| store.sink(), async |table| Ok(store.rows(&table.name))).run().await.unwrap();
//! # }
//! ```
//!
//! A [`MemoryStore`] serves tests of the other side: its sink fails, waits or slows down on demand.

mod compare;
mod driver;
mod failure;
mod memory;
mod model;
mod scenario;
mod script;
mod sink_test;

pub use failure::Failure;
pub use memory::{Call, Hold, MemorySink, MemoryStore};
pub use sink_test::{Capability, ReadError, SinkTest};

/// How long a call or a wait may take before it counts as stuck.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);
