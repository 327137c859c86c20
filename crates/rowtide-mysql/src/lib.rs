//! A MySQL connection that hands out result rows and log events as raw bytes, many at a time.
//!
//! General-purpose clients allocate for each row, string and event, which is most of what a copy or a small
//! transaction costs. The handshake's messages and the authentication plugins come from `mysql_common`.

mod address;
mod connection;
mod error;
mod login;
mod packet;
mod silence;
mod threads;
mod transport;

pub use address::{Address, AddressError};
pub use connection::{BinaryRows, Connection, LogStream, TextRow};
pub use error::Error;
pub use packet::Packets;
