//! The sink against a real Postgres server, each test in a database of its own.

mod changes;
mod harness;
mod kit;
mod model;
mod names;
mod opening;
mod recopy;
mod stand_ins;
mod values;
