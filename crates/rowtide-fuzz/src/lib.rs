//! What must hold of each parser for any input, shared by the fuzzers in `fuzz/` and the property tests.
//!
//! Each target has a `check`, which panics on a fault and tells whether the parser accepted the input, and `seeds`.

pub mod binlog;
pub mod checkpoint;
pub mod ddl;
pub mod events;
pub mod json;
pub mod rows;
mod schema;

/// One parser's check and seeds.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Its name in `fuzz/`.
    pub name: &'static str,
    /// Panics on a fault, and tells whether the input was accepted.
    pub check: fn(&[u8]) -> bool,
    /// Inputs to start from, made with the help of these files of a server's log.
    pub seeds: fn(&[&[u8]]) -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: [Target; 5] = [
    Target { name: "checkpoint", check: checkpoint::check, seeds: |_| checkpoint::seeds() },
    Target { name: "ddl", check: ddl::check, seeds: |_| ddl::seeds() },
    Target { name: "events", check: events::check, seeds: events::seeds },
    Target { name: "json", check: json::check, seeds: json::seeds },
    Target { name: "rows", check: rows::check, seeds: rows::seeds },
];

#[track_caller]
fn assert_is_json(text: &str) {
    if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
        panic!("{error}: {text}");
    }
}
