//! From log events to the changes of committed transactions, without a network.

mod actions;
mod assembly;
pub(crate) mod ddl;
mod reactions;
mod routes;
mod transaction;

pub(crate) use assembly::{Assembly, Outcome};
pub(crate) use routes::Routes;
pub(crate) use transaction::{Gap, Transaction};
