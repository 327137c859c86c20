//! The library's interface, against a real source and sinks in memory.

mod adapters;
mod choices;
mod damage;
mod failover;
mod following;
mod handle;
mod hardships;
mod lanes;
mod lost_logs;
mod outages;
mod shop;
mod starts;
