//! The handle of a running pipeline.

use std::sync::Arc;

use tokio::sync::watch;

use crate::actors::{Reached, Runtime};
use crate::server::Session;
use crate::{Error, PipelineBuilder};

/// Keeps sinks equal to a MySQL server, in tasks on the caller's tokio runtime.
///
/// Dropping it stops the pipeline as [`shutdown`](Self::shutdown) does, but without waiting.
#[derive(Debug)]
#[must_use = "dropping the pipeline stops it"]
pub struct Pipeline {
    runtime: Arc<Runtime>,
    sinks: Vec<watch::Receiver<Option<Reached>>>,
}

impl Pipeline {
    /// Starts to set up a pipeline from `mysql://USER[:PASSWORD]@HOST[:PORT][/DATABASE]`.
    pub fn builder(source: impl Into<String>) -> PipelineBuilder {
        PipelineBuilder::new(source.into())
    }

    pub(crate) fn new(runtime: Arc<Runtime>, sinks: Vec<watch::Receiver<Option<Reached>>>) -> Self {
        Self { runtime, sinks }
    }

    /// Waits until every table is copied, and every sink has flushed all that was committed before this call.
    pub async fn caught_up(&self) -> Result<(), Error> {
        let mut session = Session::open(&self.runtime.config.source).await?;
        let (log_end, server) = (session.log_end().await?, session.server_uuid);
        session.connection.close().await;
        for mut sink in self.sinks.clone() {
            let covered = |reached: &Option<Reached>| reached.as_ref().is_some_and(|at| at.covers(&server, &log_end));
            if sink.wait_for(covered).await.is_err() {
                return self.stopped().await.and(Err(Error::Stopped));
            }
        }
        Ok(())
    }

    /// Waits until the pipeline has stopped by itself: with the error, or without one if a sink's reader has gone.
    pub async fn stopped(&self) -> Result<(), Error> {
        self.runtime.ended().await
    }

    /// Stops between two transactions, and waits until every sink has flushed and closed.
    pub async fn shutdown(self) -> Result<(), Error> {
        self.runtime.stop.cancel();
        self.stopped().await
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.runtime.stop.cancel();
    }
}
