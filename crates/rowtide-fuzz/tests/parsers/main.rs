//! The parsers without a server: on mutated input, at their limits, and on input that is made to be slow or large.

mod checkpoint;
mod ddl;
mod json;
mod log;
mod properties;
