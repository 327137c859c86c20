//! Rowtide's full-text search sink.
