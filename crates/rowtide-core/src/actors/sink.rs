//! The sink actor: drives one sink, decides when it flushes, and opens it again after a failure that may pass.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::backoff::Backoff;
use super::keeper::Keeper;
use super::lane::{self, Start};
use super::outlet::{Delivery, Reached};
use super::queue::Receiver;
use super::runtime::Runtime;
use crate::state::State;
use crate::{Error, Resume, Sink, SinkContext, SinkError};

/// A sink that is behind, or that only the position has passed, flushes this often.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// A batch this large means that more is on its way, which is worth a short wait.
const LARGE_BATCH_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_millis(20);

pub(crate) struct SinkActor {
    runtime: Arc<Runtime>,
    context: SinkContext,
    sink: Box<dyn Sink>,
    keeper: Option<Keeper>,
    /// Whether it was given events since its last flush.
    has_unflushed: bool,
    durable: watch::Sender<Option<Reached>>,
}

enum Failure {
    Sink(SinkError),
    Engine(Error),
}

impl SinkActor {
    pub(crate) fn new(runtime: Arc<Runtime>, name: String, sink: Box<dyn Sink>) -> Self {
        let (context, durable) = (SinkContext::new(name), watch::Sender::new(None));
        Self { runtime, context, sink, keeper: None, has_unflushed: false, durable }
    }

    /// Tells how far the sink durably stands.
    pub(crate) fn watch(&self) -> watch::Receiver<Option<Reached>> {
        self.durable.subscribe()
    }

    /// Opens the sink for the first time, when every failure is final.
    pub(crate) async fn open_first(&mut self) -> Result<Start, Error> {
        self.open().await.map_err(|failure| self.error(failure))
    }

    /// Closes a sink that will not run, since the pipeline does not start.
    pub(crate) async fn dismiss(mut self) {
        let _ = self.close().await;
    }

    pub(crate) fn spawn(self, deliveries: Receiver<Delivery>) {
        self.runtime.clone().spawn(format!("sink {}", self.context.name), self.run(deliveries));
    }

    async fn run(mut self, deliveries: Receiver<Delivery>) -> Result<(), Error> {
        let stop = self.runtime.stop.clone();
        let mut backoff = Backoff::new();
        let mut outcome = self.consume(deliveries).await;
        loop {
            match outcome.and(self.close().await) {
                Ok(()) if stop.is_cancelled() => return Ok(()),
                Ok(()) => {}
                Err(Failure::Sink(SinkError::Closed)) => {
                    stop.cancel();
                    return Ok(());
                }
                Err(failure @ Failure::Sink(SinkError::Retryable(_))) if !stop.is_cancelled() => {
                    if !backoff.wait(&self.error(failure), &stop).await {
                        return Ok(());
                    }
                }
                Err(failure) => return Err(self.error(failure)),
            }
            outcome = match self.open().await {
                Ok(start) => self.consume(lane::start(&self.runtime, start, 1).remove(0)).await,
                Err(failure) => Err(failure),
            };
        }
    }

    async fn open(&mut self) -> Result<Start, Failure> {
        self.has_unflushed = false;
        let start = match self.sink.open(&self.context).await.map_err(Failure::Sink)? {
            Resume::From(checkpoint) => Start { checkpoint, is_ahead: false },
            Resume::FromStore => {
                let (keeper, start) = Keeper::open(&self.runtime, &self.context.name).await.map_err(Failure::Engine)?;
                self.keeper = Some(keeper);
                start
            }
        };
        let unreadable =
            |cause| Failure::Engine(Error::Checkpoint { place: format!("sink {}", self.context.name), cause });
        start.checkpoint.as_ref().map(State::restore).transpose().map_err(unreadable)?;
        Ok(start)
    }

    /// Writes until the lane ends.
    async fn consume(&mut self, deliveries: Receiver<Delivery>) -> Result<(), Failure> {
        // Where the sink stands, unless that is inside a transaction or is flushed.
        let mut to_flush: Option<Reached> = None;
        let (mut flush_at, mut flush_by) = (Instant::now(), None);
        loop {
            let delivery = match &to_flush {
                Some(reached) => match tokio::time::timeout_at(flush_at, deliveries.receive()).await {
                    Ok(Some(delivery)) => delivery,
                    Ok(None) => return self.flush(reached).await,
                    Err(_) => {
                        self.flush(reached).await?;
                        (to_flush, flush_by) = (None, None);
                        continue;
                    }
                },
                None => match deliveries.receive().await {
                    Some(delivery) => delivery,
                    None => return Ok(()),
                },
            };
            let deadline = *flush_by.get_or_insert_with(|| Instant::now() + FLUSH_INTERVAL);
            self.write(&delivery).await?;
            to_flush = delivery.reached;
            let Some(reached) = &to_flush else { continue };

            let is_idle = deliveries.is_empty() && delivery.batch.size() < LARGE_BATCH_BYTES;
            if Instant::now() >= deadline || (self.has_unflushed && is_idle) {
                self.flush(reached).await?;
                (to_flush, flush_by) = (None, None);
            } else if self.has_unflushed {
                flush_at = deadline.min(Instant::now() + LINGER);
            } else {
                self.durable.send_replace(Some(reached.clone()));
                flush_at = deadline;
            }
        }
    }

    async fn write(&mut self, delivery: &Delivery) -> Result<(), Failure> {
        if delivery.batch.is_empty() {
            return Ok(());
        }
        if let Some(keeper) = &mut self.keeper {
            keeper.before_write().await.map_err(Failure::Engine)?;
        }
        self.has_unflushed = true;
        self.sink.write(&delivery.batch).await.map_err(Failure::Sink)
    }

    async fn flush(&mut self, reached: &Reached) -> Result<(), Failure> {
        self.sink.flush(&reached.checkpoint).await.map_err(Failure::Sink)?;
        self.has_unflushed = false;
        self.keeper.iter().for_each(|keeper| keeper.after_flush(&reached.checkpoint));
        self.durable.send_replace(Some(reached.clone()));
        Ok(())
    }

    async fn close(&mut self) -> Result<(), Failure> {
        let closed = self.sink.close().await.map_err(Failure::Sink);
        if let Some(keeper) = self.keeper.take() {
            keeper.close(!self.has_unflushed).await.map_err(Failure::Engine)?;
        }
        closed
    }

    fn error(&self, failure: Failure) -> Error {
        let cause = match failure {
            Failure::Engine(error) => return error,
            Failure::Sink(SinkError::Retryable(cause) | SinkError::Fatal(cause)) => cause,
            Failure::Sink(closed @ SinkError::Closed) => closed.to_string().into(),
        };
        Error::Sink { name: self.context.name.clone(), cause: cause.into() }
    }
}
