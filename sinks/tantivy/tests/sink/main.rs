//! The sink and its reader, driven without a server.

mod actions;
mod bounds;
mod changes;
mod crashes;
mod following;
mod harness;
mod kit;
mod mapping;
mod opening;
mod queries;
mod rejections;
mod schema_changes;
