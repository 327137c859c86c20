//! `rowtide run`.

use std::path::PathBuf;

use rowtide::{Error, Pipeline, PipelineBuilder, PostgresSink, StdoutSink, TantivySink};

use crate::secrets;
use crate::stop::{self, Signals};

pub const EXAMPLES: &str = "\
Examples:
  rowtide run --source mysql://app:secret@db --tables 'shop.*' --sink stdout
  rowtide run --source mysql://app:secret@db --tables 'shop.*,!shop.tmp_*' --sink postgres://app@pg/warehouse --once
  rowtide run --source mysql://app:secret@db/shop --sink tantivy:index

Passwords: add ?password-file=FILE to a URL, or set MYSQL_PWD or PGPASSWORD.
TLS: the source takes ssl-mode, ssl-ca, ssl-cert and ssl-key, and Postgres sslmode, sslrootcert, sslcert and sslkey,
as in 'mysql://app@db/shop?ssl-mode=VERIFY_IDENTITY&ssl-ca=ca.pem'.

Set ROWTIDE_LOG to error, warn or info to choose how much is logged.";

#[derive(clap::Args)]
pub struct Options {
    /// The server: mysql://USER[:PASSWORD]@HOST[:PORT][/DATABASE][?PARAMETERS]
    #[arg(long, value_name = "URL", env = "ROWTIDE_SOURCE", hide_env_values = true)]
    source: String,

    /// The tables, such as 'shop.*,!shop.tmp_*' [default: all in the source URL's database]
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = secrets::pattern())]
    tables: Vec<String>,

    /// Where the changes go: stdout, postgres://USER[:PASSWORD]@HOST[:PORT]/DATABASE or tantivy:DIR; may be repeated
    #[arg(long = "sink", value_name = "SINK", required = true)]
    sinks: Vec<String>,

    /// The folder for the checkpoint of stdout; Postgres and an index keep their own [default: rowtide-state]
    #[arg(long, value_name = "DIR", value_parser = secrets::folder())]
    state: Option<PathBuf>,

    /// Exit once every sink has all that was committed at the start
    #[arg(long)]
    once: bool,
}

pub async fn run(options: Options) -> Result<(), Box<dyn std::error::Error>> {
    let mut signals = Signals::listen()?;
    let (once, has_stdout) = (options.once, options.sinks.iter().any(|sink| is_stdout(sink)));
    let pipeline = tokio::select! {
        started = builder(options)?.start() => started?,
        () = signals.next() => return interrupted(once),
    };

    let work = async { if once { pipeline.caught_up().await } else { pipeline.stopped().await } };
    let outcome = tokio::select! {
        outcome = work => match outcome {
            // The reader of standard output has gone.
            Err(Error::Stopped) => Ok(()),
            outcome => outcome.map_err(Into::into),
        },
        () = stop::stdout_closed(), if has_stdout => Ok(()),
        () = signals.next() => {
            tracing::info!("stopping once the sinks have flushed; a second signal ends the process at once");
            interrupted(once)
        }
    };
    tokio::select! {
        stopped = pipeline.shutdown() => stopped?,
        () = signals.next() => return Err("ended by a second signal; the next start goes on from the checkpoint".into()),
    }
    outcome
}

/// With `--once`, success says that the sinks have caught up.
fn interrupted(once: bool) -> Result<(), Box<dyn std::error::Error>> {
    if once { Err("stopped before catching up; the next start goes on from the checkpoint".into()) } else { Ok(()) }
}

fn is_stdout(sink: &str) -> bool {
    sink.eq_ignore_ascii_case("stdout")
}

fn next_name(kind: &str, count: &mut u32) -> String {
    *count += 1;
    if *count == 1 { kind.into() } else { format!("{kind}-{count}") }
}

fn builder(options: Options) -> Result<PipelineBuilder, Error> {
    let mut builder = Pipeline::builder(options.source).tables(options.tables).wait_for_down_sinks(!options.once);
    if let Some(state) = options.state {
        builder = builder.state_dir(state);
    }
    let (mut databases, mut indexes) = (0, 0);
    for (number, sink) in (1..).zip(options.sinks) {
        let (kind, rest) = sink.split_once(':').unwrap_or((&sink, ""));
        builder = match kind.to_ascii_lowercase().as_str() {
            _ if is_stdout(&sink) => builder.sink("stdout", StdoutSink::new()),
            "postgres" | "postgresql" if rest.starts_with("//") => {
                builder.sink(next_name("postgres", &mut databases), PostgresSink::new(sink).stored_as("postgres"))
            }
            "tantivy" if !rest.is_empty() => {
                // As in a URL, tantivy://index is the folder `index`, not one at the root.
                let folder = rest.strip_prefix("//").unwrap_or(rest);
                builder.sink(next_name("tantivy", &mut indexes), TantivySink::new(folder))
            }
            // The text is left out, since it may hold a password.
            _ => {
                return Err(Error::Config(format!(
                    "sink number {number} is of no known kind; give stdout, postgres://… or tantivy:DIR"
                )));
            }
        };
    }
    Ok(builder)
}
