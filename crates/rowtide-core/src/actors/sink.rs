//! The sink actor: opens one sink, feeds it, and opens it again after a failure that may pass.

use std::sync::Arc;

use rowtide_model::Batch;
use tokio::sync::watch;

use super::backoff::Backoff;
use super::feed::Feed;
use super::keeper::{Keeper, Store};
use super::lane;
use super::outlet::{Delivery, Place};
use super::queue::Receiver;
use super::report::{Reached, Report};
use super::runtime::{Runtime, catch_panic};
use crate::selection::Selection;
use crate::server::Server;
use crate::state::State;
use crate::store::StateDirectory;
use crate::{Error, Resume, Sink, SinkContext, SinkError, SinkOptions, Start, start};

pub(crate) struct SinkActor {
    runtime: Arc<Runtime>,
    context: SinkContext,
    selection: Arc<Selection>,
    start: Start,
    store: Store,
    feed: Feed,
}

enum Failure {
    Sink(SinkError),
    Panic(String),
    Engine(Error),
}

impl SinkActor {
    pub(crate) fn new(
        runtime: Arc<Runtime>,
        name: &str,
        sink: Box<dyn Sink>,
        selection: Selection,
        options: SinkOptions,
    ) -> Self {
        let directory = || Box::new(StateDirectory::new(runtime.config.state_dir.join(name))) as _;
        Self {
            context: SinkContext { stop: runtime.stop.clone(), ..SinkContext::new(name) },
            selection: Arc::new(selection),
            start: options.start,
            store: Store::new(name, options.store.unwrap_or_else(directory)),
            feed: Feed::new(sink),
            runtime,
        }
    }

    pub(crate) fn name_and_report(&self) -> (String, watch::Sender<Report>) {
        (self.context.name.clone(), self.feed.report.clone())
    }

    /// Opens the sink for the first time. The inner error is that of a sink which is down, and may be waited for.
    pub(crate) async fn open_first(&mut self) -> Result<Result<Place, Error>, Error> {
        match self.open().await {
            Err(down @ Failure::Sink(SinkError::Retryable(_))) if self.runtime.config.waits_for_down_sinks => {
                Ok(Err(self.error(down)))
            }
            opened => opened.map(Ok).map_err(|failure| self.error(failure)),
        }
    }

    /// Closes a sink that will not run, since the pipeline does not start.
    pub(crate) async fn dismiss(mut self) {
        let _ = self.close().await;
    }

    /// A sink that is down has no queue yet.
    pub(crate) fn spawn(mut self, deliveries: Option<Receiver<Delivery>>) {
        self.runtime.clone().spawn(format!("sink {}", self.context.name), async move {
            let outcome = catch_panic(self.run(deliveries)).await;
            outcome.unwrap_or_else(|message| Err(self.error(Failure::Panic(message))))
        });
    }

    async fn run(&mut self, deliveries: Option<Receiver<Delivery>>) -> Result<(), Error> {
        let stop = self.runtime.stop.clone();
        let mut backoff = Backoff::new();
        let mut outcome = match deliveries {
            Some(deliveries) => self.feed.consume(deliveries).await.map_err(Failure::Sink),
            None => Ok(()),
        };
        loop {
            let ending = match (outcome, self.close().await) {
                (Err(Failure::Sink(SinkError::Retryable(_))), unsaved @ Err(Failure::Engine(_))) => unsaved,
                (outcome, closed) => outcome.and(closed),
            };
            match ending {
                Ok(()) if stop.is_cancelled() => return Ok(()),
                Ok(()) => {}
                Err(Failure::Sink(SinkError::Closed)) => {
                    stop.cancel();
                    return Ok(());
                }
                // At a stop it is a failure only if the sink was given events that it may now lack.
                Err(failure @ Failure::Sink(SinkError::Retryable(_)))
                    if !(stop.is_cancelled() && self.feed.has_unflushed) =>
                {
                    let error = self.error(failure);
                    self.feed.report.send_modify(|report| report.sink_error = Some(error.clone()));
                    if !backoff.wait(&error, &stop).await {
                        return Ok(());
                    }
                }
                Err(failure) => return Err(self.error(failure)),
            }
            outcome = match self.open().await {
                Ok(place) => {
                    let deliveries = lane::start(&self.runtime, place, [self.name_and_report()]).remove(0);
                    self.feed.consume(deliveries).await.map_err(Failure::Sink)
                }
                Err(failure) => Err(failure),
            };
        }
    }

    async fn open(&mut self) -> Result<Place, Failure> {
        (self.feed.has_unflushed, self.feed.unaccepted) = (false, None);
        let resume = self.feed.sink.open(&self.context).await.map_err(Failure::Sink)?;
        let mut checkpoint = match &resume {
            Resume::From(checkpoint) => checkpoint.clone(),
            Resume::FromStore => self.store.load().await.map_err(Failure::Engine)?,
        };
        let place = format!("sink {}", self.context.name);
        let state = checkpoint.as_ref().map(State::restore).transpose();
        let state = state.map_err(|cause| Failure::Engine(Error::Checkpoint { place, cause }))?;
        if let Resume::FromStore = resume {
            let keeper = Keeper::start(&self.runtime, self.store.clone(), checkpoint.clone()).await;
            self.feed.keeper = Some(keeper.map_err(Failure::Engine)?);
        }

        if !state.is_some_and(|state| state.has_started()) {
            checkpoint.take_if(|checkpoint| !checkpoint.is_sink_ahead());
            if self.start != Start::Copy {
                checkpoint = Some(self.start_without_copy().await?.checkpoint);
            }
        }
        Ok(Place { checkpoint, inside: None, selection: self.selection.clone() })
    }

    /// Gives the sink its first checkpoint at once, so that "now" does not move if the process dies.
    async fn start_without_copy(&mut self) -> Result<Reached, Failure> {
        let server = Server::check(&self.runtime.config.source, &self.selection).await.map_err(Failure::Engine)?;
        let mut state = start::without_copy(&Arc::new(server), &self.start).await.map_err(Failure::Engine)?;
        let reached = Reached::new(&mut state);
        self.feed.flush(&reached).await.map_err(Failure::Sink)?;
        if let Some(keeper) = &self.feed.keeper {
            keeper.save_now().await.map_err(Failure::Engine)?;
        }
        Ok(reached)
    }

    async fn close(&mut self) -> Result<(), Failure> {
        let closed = self.feed.sink.close().await.map_err(Failure::Sink);
        if let Some(keeper) = self.feed.keeper.take() {
            keeper.close(!self.feed.has_unflushed).await.map_err(Failure::Engine)?;
        }
        closed
    }

    fn error(&self, failure: Failure) -> Error {
        let batch = self.feed.unaccepted.as_ref();
        let in_hand = batch.and_then(Batch::change_in_hand);
        let (cause, change) = match failure {
            Failure::Engine(error) => return error,
            Failure::Sink(SinkError::Fatal(cause)) => {
                // A sink that names the table knows best which row it was.
                let change = in_hand.filter(|change| !cause.to_string().contains(&change.table.name.to_string()));
                (cause, change)
            }
            Failure::Sink(SinkError::Retryable(cause)) => (cause, None),
            Failure::Sink(closed @ SinkError::Closed) => (closed.to_string().into(), None),
            Failure::Panic(message) => {
                let first = batch.filter(|_| in_hand.is_none()).and_then(|batch| batch.changes().next());
                let near = first.map(|first| format!(" in a batch that starts with {}", first.row().label()));
                let cause =
                    format!("it panicked{} ({message:?}); its checkpoint stays where it was", near.unwrap_or_default());
                (cause.into(), in_hand)
            }
        };
        Error::Sink { name: self.context.name.clone(), row: change.map(|it| it.row().label()), cause: cause.into() }
    }
}
