//! A lane: starts a source and an assembler at a checkpoint, and starts them again when the connection fails.

use std::sync::Arc;

use rowtide_model::BatchBuilder;
use tokio::sync::watch;

use super::assembler::Assembler;
use super::backoff::Backoff;
use super::outlet::{Delivery, Outlet};
use super::queue::{self, Receiver};
use super::report::Report;
use super::runtime::Runtime;
use super::scan::recover_prepared;
use super::source;
use crate::selection::{Projection, Selection};
use crate::server::{Server, Session, code, list_tables};
use crate::state::State;
use crate::{Checkpoint, Error};

const QUEUE_BYTES: usize = 8 << 20;

/// Where a sink stands when it opens, and what it has chosen. Sinks with the same place share a lane.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) selection: Selection,
}

struct Lane {
    runtime: Arc<Runtime>,
    selection: Selection,
    outlet: Outlet,
    /// Why the log cannot be followed from the checkpoint, once that is known.
    lost: Option<String>,
}

/// Starts a lane for the sinks with these reports, and returns a queue for each.
pub(crate) fn start(
    runtime: &Arc<Runtime>,
    place: Place,
    reports: Vec<watch::Sender<Report>>,
) -> Vec<Receiver<Delivery>> {
    let (senders, receivers): (Vec<_>, _) = reports.iter().map(|_| queue::queue(QUEUE_BYTES)).unzip();
    let outlet = Outlet::new(senders.into_iter().zip(reports).collect(), place.checkpoint);
    let lane = Lane { runtime: runtime.clone(), selection: place.selection, outlet, lost: None };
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
                self.lost = None;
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
            self.outlet.report(Some(&error));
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
            let server = Server::check(&runtime.config.source, &self.selection).await?;
            let mut session = server.session().await?;
            let (state, batch) = self.resume(&server, &mut session).await?;
            let source = source::start(session, &state.progress).await?;
            let assembly = recover_prepared(&server, &state).await?;
            server.close_idle_sessions().await;
            Ok::<_, Error>((server, assembly, state, batch, source))
        };
        let (server, assembly, state, batch, (log, _source)) =
            runtime.stop.run_until_cancelled(connect).await.ok_or(Error::Stopped)??;
        tracing::info!("following {} from {}", runtime.config.source, state.progress.position);
        self.outlet.report(None);
        self.outlet.projection = Projection::new(server.selection.columns.clone());
        Assembler::new(&runtime, Arc::new(server), assembly, state, batch, &mut self.outlet).run(log).await
    }

    /// The state at the last checkpoint, fitted to the server and the patterns as they are now.
    async fn resume(&self, server: &Server, session: &mut Session) -> Result<(State, BatchBuilder), Error> {
        let restored = self.outlet.checkpoint.as_ref().map(State::restore).transpose();
        let mut state =
            restored.map_err(|cause| Error::Checkpoint { place: "a sink".into(), cause })?.unwrap_or_default();
        let log_end = session.log_end().await?;
        let lost = match &state.progress {
            _ if !state.has_started() => None,
            progress if progress.server != server.uuid => Some("it is from another server".into()),
            progress if !session.has_position(&progress.position).await? => {
                Some(format!("{} was purged or reset", progress.position))
            }
            _ => self.lost.clone(),
        };
        let starts_over = !state.has_started() || lost.is_some();
        lost.into_iter().for_each(|cause| tracing::warn!("{}", Error::LogLost(cause)));

        if starts_over {
            state.start_over(&server.uuid, log_end.clone());
        }
        if self.outlet.checkpoint.as_ref().is_some_and(Checkpoint::is_sink_ahead) {
            state.expect_repeats(log_end);
        }
        let mut batch = BatchBuilder::default();
        state.select(&server.selection, &list_tables(session, server.names).await?, &mut batch);
        // No copy is under way that these could end.
        state.catalog.take_invalidated();
        Ok((state, batch))
    }
}
