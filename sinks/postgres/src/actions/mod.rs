//! Foreign key actions.
//!
//! `waiting` gathers the matches of like actions. `cascade` then runs their steps level by level: one statement,
//! from `step`, changes the rows for many matches and returns the matches of the next steps, which `matches` holds.

mod cascade;
mod matches;
mod step;
mod waiting;

pub use cascade::Cascade;
pub use waiting::Waiting;
