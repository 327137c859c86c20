//! The `rowtide` command. Standard output carries data only; logs and errors go to standard error.

mod run;
mod search;
mod secrets;
mod stop;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

/// Keeps Postgres, a search index or a stream of JSON lines equal to a MySQL server
#[derive(Parser)]
#[command(name = "rowtide", version)]
enum Command {
    /// Copy the tables, then follow the binary log; a restart goes on from the checkpoint
    #[command(after_help = run::EXAMPLES)]
    Run(run::Options),
    /// Search an index that `run` keeps, also while it runs
    #[command(after_help = search::EXAMPLES)]
    Search(search::Options),
}

/// glibc keeps twice as much free memory as the largest block that was freed. With less than a few batches' worth, it
/// gives their pages back to the system all the time, and faults them in again.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
}

fn main() -> ExitCode {
    let command = Command::try_parse().unwrap_or_else(|error| secrets::hidden_in(error).exit());
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_env("ROWTIDE_LOG").unwrap_or_else(|_| "warn,rowtide=info".into()))
        .with_target(false)
        .with_ansi(io::stderr().is_terminal())
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .init();

    let outcome = match command {
        Command::Run(options) => {
            keep_freed_memory();
            let runtime = tokio::runtime::Runtime::new().expect("the system gives the process threads");
            let outcome = runtime.block_on(run::run(options));
            // After a second signal, a write to a pipe that nobody reads may still be blocked.
            runtime.shutdown_background();
            outcome
        }
        Command::Search(options) => search::run(options),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
