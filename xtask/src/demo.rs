//! `cargo xtask demo [NAME]`: the command or an example follows a small shop while it changes.
//!
//! A demo checks all that it shows, so the demos are also the examples' tests.

mod all_sinks;
mod cache;
mod compare;
mod engine;
mod search_service;
mod sqlite;
mod stage;
mod stream;
mod to_postgres;

use anyhow::Result;

use self::stage::Stage;

#[derive(clap::Args)]
pub struct Options {
    /// An example to run instead of the rowtide command
    name: Option<Example>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Example {
    /// Every change as a line of JSON
    ToStdout,
    /// A job that brings Postgres up to date
    ToPostgres,
    /// Stdout, Postgres and a search index at once
    ToAll,
    /// A web service with live search, whose clients read their own writes
    SearchService,
    /// Typed rows that invalidate a cache
    Cache,
    /// A custom sink that is exactly-once
    Sqlite,
}

pub fn run(options: &Options) -> Result<()> {
    let demo = match options.name {
        None => all_sinks::run_command,
        Some(Example::ToStdout) => stream::run,
        Some(Example::ToPostgres) => to_postgres::run,
        Some(Example::ToAll) => all_sinks::run_example,
        Some(Example::SearchService) => search_service::run,
        Some(Example::Cache) => cache::run,
        Some(Example::Sqlite) => sqlite::run,
    };
    let mut stage = Stage::new(options.name.is_some())?;
    demo(&mut stage)?;
    println!("\nRemoving the throwaway servers and files.");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use clap::ValueEnum;

    use super::*;

    #[test]
    fn the_command_and_every_example_do_what_their_demos_show() {
        run(&Options { name: None }).unwrap();
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/src/bin")).unwrap() {
            let name = entry.unwrap().path().file_stem().unwrap().display().to_string();
            let example = Example::from_str(&name, false).expect("every example has a demo");
            run(&Options { name: Some(example) }).unwrap_or_else(|error| panic!("{name}: {error:#}"));
        }
    }
}
