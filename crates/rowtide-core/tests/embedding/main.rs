//! The library's interface, against a real source and sinks in memory.

mod adapters;
mod choices;
mod handle;
mod shop;
mod starts;
