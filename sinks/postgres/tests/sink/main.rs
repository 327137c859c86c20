//! The sink against a real Postgres server, each test in a database of its own.

mod actions;
mod changes;
mod following;
mod harness;
mod kit;
mod model;
mod names;
mod opening;
mod recopy;
mod schema_changes;
mod stand_ins;
mod values;
