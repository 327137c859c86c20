//! The handle of a running pipeline.

use std::sync::{Arc, RwLock};

use crate::actors::Runtime;
use crate::launch::{NewSink, RunningSink, launch};
use crate::wait::Waits;
use crate::{Error, PipelineBuilder, Sink, SinkOptions, SinkStatus};

/// Keeps sinks equal to a MySQL server, in tasks on the caller's tokio runtime. Share it in an [`Arc`].
///
/// Dropping it stops the pipeline as [`shutdown`](Self::shutdown) does, but without waiting: its tasks flush and end
/// by themselves. If the runtime ends first, the next start sends again what was not flushed.
#[derive(Debug)]
#[must_use = "dropping the pipeline stops it"]
pub struct Pipeline {
    runtime: Arc<Runtime>,
    sinks: RwLock<Vec<RunningSink>>,
    /// Held while sinks are added, so that two cannot take one name.
    adding: tokio::sync::Mutex<()>,
    waits: Waits,
}

impl Pipeline {
    /// Starts to set up a pipeline from `mysql://USER[:PASSWORD]@HOST[:PORT][/DATABASE]`.
    pub fn builder(source: impl Into<String>) -> PipelineBuilder {
        PipelineBuilder::new(source.into())
    }

    pub(crate) async fn start(runtime: Arc<Runtime>, sinks: Vec<NewSink>) -> Result<Self, Error> {
        let pipeline = Self { runtime, sinks: RwLock::default(), adding: Default::default(), waits: Waits::default() };
        pipeline.add(sinks).await.map(|()| pipeline)
    }

    /// Adds a sink while the others go on. It gets a connection to the log of its own. After an error here, the
    /// pipeline runs on without it.
    pub async fn add_sink(&self, name: impl Into<String>, sink: impl Sink, options: SinkOptions) -> Result<(), Error> {
        if self.runtime.stop.is_cancelled() {
            return Err(self.runtime.failure().unwrap_or(Error::Stopped));
        }
        self.add(vec![NewSink { name: name.into(), sink: Box::new(sink), options }]).await
    }

    /// Waits until every table is copied, and every sink has flushed all that was committed before this call.
    ///
    /// It waits through outages of a sink, so give it a timeout where that matters; it may be cancelled. It fails if
    /// the source cannot be asked for the end of its log, or the pipeline stops.
    pub async fn caught_up(&self) -> Result<(), Error> {
        self.waits.until_caught_up(&self.runtime, self.sinks()).await
    }

    /// Like [`caught_up`](Self::caught_up) for one sink, after which an application can read its own writes there.
    pub async fn sink_caught_up(&self, name: &str) -> Result<(), Error> {
        let sink = self.sinks().into_iter().find(|sink| sink.name == name);
        let unknown = || Error::Config(format!("no sink is called {name:?}; give the name that it was added under"));
        self.waits.until_caught_up(&self.runtime, vec![sink.ok_or_else(unknown)?]).await
    }

    /// How each sink is doing, in the order in which they were added. It asks no server.
    pub fn status(&self) -> Vec<SinkStatus> {
        let status = |sink: &RunningSink| SinkStatus::new(&sink.name, &sink.report.borrow(), self.runtime.failure());
        self.sinks().iter().map(status).collect()
    }

    /// Waits until the pipeline has stopped: with the failure that stopped it, or without one after a shutdown or
    /// when a sink's reader has gone.
    pub async fn stopped(&self) -> Result<(), Error> {
        self.runtime.ended().await
    }

    /// Stops between two transactions, and waits until every sink has flushed and closed.
    pub async fn shutdown(&self) -> Result<(), Error> {
        self.runtime.stop.cancel();
        self.stopped().await
    }

    async fn add(&self, sinks: Vec<NewSink>) -> Result<(), Error> {
        let _adding = self.adding.lock().await;
        let launched = launch(&self.runtime, &self.sinks(), sinks).await?;
        self.sinks.write().expect("nothing panics with the list locked").extend(launched);
        Ok(())
    }

    fn sinks(&self) -> Vec<RunningSink> {
        self.sinks.read().expect("nothing panics with the list locked").clone()
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.runtime.stop.cancel();
    }
}
