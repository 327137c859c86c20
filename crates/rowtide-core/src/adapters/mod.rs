//! Sinks for simple uses. The engine keeps their checkpoints, so they get each change at least once.

mod closure;
mod stream;

pub use closure::sink_fn;
pub use stream::{BatchStream, batch_stream};
