//! Decodes MySQL's binary log, without I/O.
