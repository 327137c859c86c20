//! Turns a panic over one row into an error.

use std::panic::{self, AssertUnwindSafe};

/// Gives the message of a panic.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("a panic: {}", message.unwrap_or("no message"))
    })
}
