//! From log events to the changes of committed transactions, without a network.

mod assembly;
mod routes;
mod transaction;

pub(crate) use assembly::{Assembly, Outcome};
pub(crate) use routes::Routes;
