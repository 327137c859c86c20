//! Encodes Rowtide's events in Debezium's JSON envelope, for any sink to use.

mod action;
mod envelope;
mod json;
mod value;

pub use envelope::DebeziumEncoder;
