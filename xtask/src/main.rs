//! The project's own commands: `cargo xtask COMMAND`.

mod bench;
mod cargo;
mod demo;
mod logged;
mod script;
mod stress;
mod test;
mod text;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Replicate a small shop from a throwaway MySQL, with the command or an example
    Demo(demo::Options),
    /// Start MySQL and Postgres, and run every test
    Test(test::Options),
    /// Time Rowtide and Debezium on the same server
    Bench(bench::Options),
    /// Run the tests that are too large for CI, and print their figures
    Stress(stress::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo(options) => demo::run(&options).map(|()| ExitCode::SUCCESS),
        Task::Test(options) => test::run(&options),
        Task::Bench(options) => bench::run(&options).map(|()| ExitCode::SUCCESS),
        Task::Stress(options) => stress::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
