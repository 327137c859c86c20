//! Sets up a pipeline, checks the source, and starts the actors.

use std::path::PathBuf;
use std::sync::Arc;

use rowtide_mysql::Address;

use crate::actors::lane::{self, Start};
use crate::actors::{Config, Runtime, SinkActor};
use crate::copy::CopyLimits;
use crate::filter::TableFilter;
use crate::server::{Server, check_readable, check_some_captured, list_tables};
use crate::{Error, Pipeline, Sink};

/// The settings of a [`Pipeline`] that has not started. Mistakes in them are reported by [`start`](Self::start).
#[must_use]
pub struct PipelineBuilder {
    source: String,
    patterns: Vec<String>,
    state_dir: PathBuf,
    copy: CopyLimits,
    sinks: Vec<(String, Box<dyn Sink>)>,
}

impl PipelineBuilder {
    pub(crate) fn new(source: String) -> Self {
        let copy = CopyLimits { connections: 4, chunk_rows: 50_000 };
        Self { source, patterns: Vec::new(), state_dir: "rowtide-state".into(), copy, sinks: Vec::new() }
    }

    /// Adds patterns for the tables to capture, such as `shop.*`, or `!shop.tmp_*` to leave some out.
    ///
    /// `*` stands for any characters and `?` for one. A pattern without a database is in that of the source URL,
    /// and the default is every table there.
    pub fn tables(mut self, patterns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.patterns.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Sets the folder for the checkpoints of sinks that keep none. The default is `rowtide-state`.
    pub fn state_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.state_dir = path.into();
        self
    }

    /// Adds a sink. Its checkpoint is stored under `name`, which is made of ASCII letters, digits, `-` and `_`.
    pub fn sink(mut self, name: impl Into<String>, sink: impl Sink) -> Self {
        self.sinks.push((name.into(), Box::new(sink)));
        self
    }

    /// Sets how many connections read a table at once, from 1 to 64. The default is 4.
    pub fn copy_connections(mut self, connections: usize) -> Self {
        self.copy.connections = connections;
        self
    }

    /// Sets how many rows a chunk of a copy aims for at most. By default it aims for 2 MB, and 50,000 rows at most.
    pub fn chunk_rows(mut self, rows: usize) -> Self {
        self.copy.chunk_rows = rows;
        self
    }

    /// Checks the source, opens the sinks, and starts to replicate on the current tokio runtime.
    pub async fn start(self) -> Result<Pipeline, Error> {
        self.validate()?;
        let source = Address::parse(&self.source).map_err(|error| Error::Config(error.to_string()))?;
        let filter = TableFilter::new(&self.patterns, source.database())?;
        let server = Server::check(&source, &filter).await?;
        let mut session = server.session().await?;
        let mut tables = list_tables(&mut session, server.names).await?;
        check_some_captured(&server, &session, &tables)?;
        tables.retain(|name| server.filter.matches(name));

        let runtime = Runtime::new(Config { source, filter, state_dir: self.state_dir, copy: self.copy });
        let mut actors: Vec<_> =
            self.sinks.into_iter().map(|(name, sink)| SinkActor::new(runtime.clone(), name, sink)).collect();
        let mut starts = Vec::new();
        let prepared = async {
            for actor in &mut actors {
                starts.push(actor.open_first().await?);
            }
            // Each copy checks its own table too; this only spares a first run from failing late.
            for name in tables.iter().filter(|_| starts.iter().any(|start| start.checkpoint.is_none())) {
                check_readable(&mut session, name).await?;
            }
            Ok(())
        };
        if let Err(error) = prepared.await {
            for actor in actors.into_iter().take(starts.len() + 1) {
                actor.dismiss().await;
            }
            return Err(error);
        }
        session.connection.close().await;

        let sinks = actors.iter().map(SinkActor::watch).collect();
        start_lanes(&runtime, starts.into_iter().zip(actors).collect());
        Ok(Pipeline::new(runtime, sinks))
    }

    fn validate(&self) -> Result<(), Error> {
        let refuse = |message: String| Err(Error::Config(message));
        if self.sinks.is_empty() {
            return refuse("the pipeline has no sink; add one".into());
        }
        for (index, (name, _)) in self.sinks.iter().enumerate() {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            if !is_plain || !(1..=64).contains(&name.len()) {
                return refuse(format!(
                    "the sink name {name:?} is not 1 to 64 ASCII letters, digits, - and _; rename it"
                ));
            }
            // Some file systems ignore case.
            if self.sinks[..index].iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(name)) {
                return refuse(format!("two sinks are called {name}; rename one"));
            }
        }
        if !(1..=64).contains(&self.copy.connections) || self.copy.chunk_rows == 0 {
            return refuse("a copy needs 1 to 64 connections, and at least one row in a chunk".into());
        }
        Ok(())
    }
}

fn start_lanes(runtime: &Arc<Runtime>, mut sinks: Vec<(Start, SinkActor)>) {
    while let Some(start) = sinks.first().map(|(start, _)| start.clone()) {
        let together: Vec<_> = sinks.extract_if(.., |(other, _)| *other == start).collect();
        for (deliveries, (_, actor)) in lane::start(runtime, start, together.len()).into_iter().zip(together) {
            actor.spawn(deliveries);
        }
    }
}
