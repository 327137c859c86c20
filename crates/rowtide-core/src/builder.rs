//! The settings of a pipeline.

use std::path::PathBuf;

use rowtide_mysql::Address;

use crate::actors::{Config, Runtime};
use crate::copy::CopyLimits;
use crate::launch::NewSink;
use crate::{Error, Pipeline, Sink, SinkOptions};

/// The settings of a [`Pipeline`] that has not started. Mistakes in them are reported by [`start`](Self::start).
#[must_use]
pub struct PipelineBuilder {
    source: String,
    patterns: Vec<String>,
    state_dir: PathBuf,
    copy: CopyLimits,
    waits_for_down_sinks: bool,
    sinks: Vec<NewSink>,
}

impl PipelineBuilder {
    pub(crate) fn new(source: String) -> Self {
        let copy = CopyLimits { connections: 4, chunk_rows: 50_000 };
        let state_dir = "rowtide-state".into();
        Self { source, patterns: Vec::new(), state_dir, copy, waits_for_down_sinks: false, sinks: Vec::new() }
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
    pub fn sink(self, name: impl Into<String>, sink: impl Sink) -> Self {
        self.sink_with(name, sink, SinkOptions::new())
    }

    /// Adds a sink with tables, columns, a start or a checkpoint store of its own.
    pub fn sink_with(mut self, name: impl Into<String>, sink: impl Sink, options: SinkOptions) -> Self {
        self.sinks.push(NewSink { name: name.into(), sink: Box::new(sink), options });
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

    /// Lets the pipeline start though some sinks fail to open with a [retryable](crate::SinkError::Retryable) error,
    /// as long as one opens. They are tried again as after any outage. By default such a failure ends the start,
    /// since a mistyped address looks the same.
    pub fn wait_for_down_sinks(mut self, waits: bool) -> Self {
        self.waits_for_down_sinks = waits;
        self
    }

    /// Checks the source, opens the sinks, and starts to replicate on the current tokio runtime.
    pub async fn start(self) -> Result<Pipeline, Error> {
        if self.sinks.is_empty() {
            return Err(Error::Config("the pipeline has no sink; add one".into()));
        }
        if !(1..=64).contains(&self.copy.connections) || self.copy.chunk_rows == 0 {
            return Err(Error::Config("a copy needs 1 to 64 connections, and at least one row in a chunk".into()));
        }
        let source = Address::parse(&self.source).map_err(|error| Error::Config(error.to_string()))?;
        let Self { patterns: tables, state_dir, copy, waits_for_down_sinks, .. } = self;
        let config = Config { source, tables, state_dir, copy, waits_for_down_sinks };
        Pipeline::start(Runtime::new(config), self.sinks).await
    }
}
