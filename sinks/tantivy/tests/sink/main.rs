//! The sink and its reader, driven without a server.

mod actions;
mod changes;
mod following;
mod harness;
mod kit;
mod mapping;
mod opening;
mod queries;
mod schema_changes;
