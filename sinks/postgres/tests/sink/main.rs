//! The sink against a real Postgres server, each test in a database of its own.

mod actions;
mod changes;
mod damage;
mod following;
mod harness;
mod kit;
mod large;
mod model;
mod names;
mod neighbours;
mod opening;
mod recopy;
mod rejections;
mod schema_changes;
mod silence;
mod stand_ins;
mod values;
