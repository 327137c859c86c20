//! Rowtide's tables, values and rows.
