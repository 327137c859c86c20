//! The command and the library against real servers, with the source as the oracle.

mod bank;
mod cases;
mod checks;
mod command;
mod copying;
mod envelope;
mod groups;
mod harness;
mod kills;
mod limits;
mod postgres_faults;
mod random;
mod recovery;
mod search;
mod security;
mod servers;
mod state;
mod stress;
mod values;
