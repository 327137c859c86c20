//! `cargo xtask stress`: the end-to-end tests that are too large for CI, one at a time.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::test::Servers;

/// Each is a test of the same name in `crates/rowtide-cli/tests/end_to_end/stress`.
#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    /// Transfers through 500 kills, restarts, crashes and cut connections
    Bank,
    /// A transaction of 2 GB
    Transaction,
    /// The same, compressed
    Compressed,
    /// Rows of 100 MB
    Rows,
    /// A reader of standard output that blocks for 150 s
    StalledReader,
    /// A log file that grows past 4 GiB
    LongFile,
    /// A table of 20 GB
    Table,
    /// The bulk workload, once and ten times over
    Scale,
}

#[derive(clap::Args)]
pub struct Options {
    /// The scenarios to run [default: all]
    #[arg(value_name = "NAME")]
    scenarios: Vec<Scenario>,
    /// Multiplies each size, wait and number of faults
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    scale: f64,
    /// The seed of the bank's transfers and faults [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The Cargo profile of the command and the tests
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    ensure!(options.scale >= 0.001 && options.scale.is_finite(), "--scale must be a number from 0.001 up");
    let scenarios = if options.scenarios.is_empty() { Scenario::value_variants() } else { &options.scenarios };
    let seed = options.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let tests = ["--workspace", "--test=end_to_end", "--profile", &options.profile];
    let servers = Servers::start(None)?;
    ensure!(servers.pass(|cargo| cargo.args(tests).arg("--no-run"))?, "cargo failed; its output is above");

    let (mut summary, mut code) = (String::new(), ExitCode::SUCCESS);
    for scenario in scenarios.iter().filter_map(Scenario::to_possible_value) {
        let (name, started) = (scenario.get_name(), Instant::now());
        println!("\n## {name}");
        let passed = servers.pass(|cargo| {
            cargo.args(tests).args(["--quiet", "--", "--ignored", "--nocapture", "--exact"]);
            cargo.arg(format!("stress::{}", name.replace('-', "_")));
            cargo.env("ROWTIDE_STRESS_SCALE", options.scale.to_string()).env("ROWTIDE_RANDOM_SEED", seed.to_string())
        })?;
        summary += &format!("{name}: {} in {:.0?}\n", if passed { "passed" } else { "FAILED" }, started.elapsed());
        if !passed {
            code = ExitCode::FAILURE;
        }
    }
    print!("{summary}");
    Ok(code)
}
