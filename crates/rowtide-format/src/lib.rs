//! Encodes Rowtide's changes in Debezium's envelope.
