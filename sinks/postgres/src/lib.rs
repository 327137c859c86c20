//! Rowtide's Postgres sink: [`PostgresSink`] keeps a Postgres database equal to the source.
//!
//! A row goes one way. `writer` finds its table, `encode` turns it into Postgres's binary form, `pending` collapses
//! it with other changes of its key, and `apply` sends it. One Postgres transaction holds all that comes between two
//! flushes: the rows, the state of each copy, and the checkpoint. So a crash at any moment leaves them in agreement.
//!
//! `alter` follows a schema change, and `actions` a foreign key action, in that same transaction.

mod actions;
mod alter;
mod apply;
mod arrays;
mod backend;
mod blockers;
mod checkpoints;
mod connect;
mod encode;
mod error;
mod foreign_keys;
mod layout;
mod lifecycle;
mod names;
mod nul;
mod own_schema;
mod pending;
mod registry;
mod reload;
mod search;
mod session;
mod silence;
mod sink;
mod stand_ins;
mod statements;
mod switch;
mod temporary;
mod types;
mod writer;

pub use sink::PostgresSink;
