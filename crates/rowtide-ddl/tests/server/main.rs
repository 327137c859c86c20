//! Holds `alter` against a real server, which is the oracle for both the table and its rows.

mod oracle;
mod random;
mod scripts;
mod types;
