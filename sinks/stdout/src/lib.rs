//! Rowtide's sink for JSON lines on standard output.
