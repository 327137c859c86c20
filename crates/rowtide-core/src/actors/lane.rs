//! A lane: starts a source and an assembler at a checkpoint, and starts them again when the connection fails.

use std::sync::Arc;

use rowtide_model::BatchBuilder;

use super::assembler::Assembler;
use super::backoff::Backoff;
use super::outlet::{Delivery, Outlet};
use super::queue::{self, Receiver};
use super::runtime::Runtime;
use super::source;
use crate::server::{Server, Session, code, list_tables};
use crate::state::State;
use crate::{Checkpoint, Error};

const QUEUE_BYTES: usize = 8 << 20;

/// Where a sink stands when it opens. Sinks that stand alike share a lane.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Start {
    pub(crate) checkpoint: Option<Checkpoint>,
    /// Whether it may hold events from after its checkpoint.
    pub(super) is_ahead: bool,
}

struct Lane {
    runtime: Arc<Runtime>,
    outlet: Outlet,
    sinks_are_ahead: bool,
    /// Why the log cannot be followed from the checkpoint, once that is known.
    lost: Option<String>,
}

/// Starts a lane, and returns a queue for each of its `sinks`.
pub(crate) fn start(runtime: &Arc<Runtime>, start: Start, sinks: usize) -> Vec<Receiver<Delivery>> {
    let (senders, receivers) = (0..sinks).map(|_| queue::queue(QUEUE_BYTES)).unzip();
    let outlet = Outlet::new(senders, start.checkpoint);
    let lane = Lane { runtime: runtime.clone(), outlet, sinks_are_ahead: start.is_ahead, lost: None };
    runtime.spawn("the assembler".into(), lane.run());
    receivers
}

impl Lane {
    async fn run(mut self) -> Result<(), Error> {
        let mut backoff = Backoff::new();
        let mut refused_at = None;
        loop {
            let before = self.outlet.checkpoint.clone();
            let outcome = self.follow().await;
            if self.outlet.checkpoint != before {
                (self.sinks_are_ahead, self.lost) = (false, None);
            }
            let error = match outcome {
                Ok(()) | Err(Error::Stopped) => return Ok(()),
                Err(Error::LogLost(cause)) if self.lost.is_none() => {
                    self.lost = Some(cause);
                    continue;
                }
                Err(error) => error,
            };
            // A purge can come between the check and the request, and the next check finds it.
            let first_refusal = error.code() == Some(code::CANNOT_SEND_LOG)
                && refused_at.replace(self.outlet.checkpoint.clone()).as_ref() != Some(&self.outlet.checkpoint);
            if !error.is_transient() && !first_refusal {
                return self.fail(error);
            }
            // Sinks that have part of a transaction discard it when the lane ends, and open again.
            if !backoff.wait(&error, &self.runtime.stop).await || self.outlet.inside_transaction {
                return Ok(());
            }
        }
    }

    /// Stops the pipeline before the queues close, so that no sink takes their end for a reason to open again.
    fn fail(self, error: Error) -> Result<(), Error> {
        self.runtime.fail(error);
        Ok(())
    }

    async fn follow(&mut self) -> Result<(), Error> {
        let runtime = self.runtime.clone();
        let connect = async {
            let server = Server::check(&runtime.config.source, &runtime.config.filter).await?;
            let mut session = server.session().await?;
            let (state, batch) = self.resume(&server, &mut session).await?;
            let source = source::start(session, &state.progress).await?;
            Ok::<_, Error>((server, state, batch, source))
        };
        let (server, state, batch, (log, _source)) =
            runtime.stop.run_until_cancelled(connect).await.ok_or(Error::Stopped)??;
        tracing::info!("following {} from {}", runtime.config.source, state.progress.position);
        Assembler::new(&runtime, Arc::new(server), state, batch, &mut self.outlet).run(log).await
    }

    /// The state at the last checkpoint, fitted to the server and the patterns as they are now.
    async fn resume(&self, server: &Server, session: &mut Session) -> Result<(State, BatchBuilder), Error> {
        let restored = self.outlet.checkpoint.as_ref().map(State::restore).transpose();
        let restored = restored.map_err(|cause| Error::Checkpoint { place: "a sink".into(), cause })?;
        let log_end = session.log_end().await?;
        let lost = match restored.as_ref().map(|state| &state.progress) {
            None => None,
            Some(progress) if progress.server != server.uuid => Some("it is from another server".into()),
            Some(progress) if !session.has_position(&progress.position).await? => {
                Some(format!("{} was purged or reset", progress.position))
            }
            Some(_) => self.lost.clone(),
        };
        let starts_over = restored.is_none() || lost.is_some();
        lost.into_iter().for_each(|cause| tracing::warn!("{}", Error::LogLost(cause)));

        let mut state = restored.unwrap_or_default();
        if starts_over {
            state.start_over(&server.uuid, log_end.clone());
        }
        if self.sinks_are_ahead {
            state.expect_repeats(log_end);
        }
        let mut batch = BatchBuilder::default();
        state.select(&server.filter, &list_tables(session, server.names).await?, &mut batch);
        Ok((state, batch))
    }
}
