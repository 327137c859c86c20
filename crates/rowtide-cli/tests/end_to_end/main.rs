//! The command and the library against real servers, with the source as the oracle.

mod cases;
mod checks;
mod command;
mod copying;
mod envelope;
mod harness;
mod limits;
mod random;
mod recovery;
mod search;
mod servers;
mod state;
mod values;
