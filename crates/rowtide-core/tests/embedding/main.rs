//! The library's interface, against a real source and sinks in memory.

mod adapters;
mod choices;
mod following;
mod handle;
mod hardships;
mod shop;
mod starts;
