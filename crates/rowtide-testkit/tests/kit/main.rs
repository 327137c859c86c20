//! The kit's own tests.

mod memory;
mod verdicts;
