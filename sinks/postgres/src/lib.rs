//! Rowtide's Postgres sink.
