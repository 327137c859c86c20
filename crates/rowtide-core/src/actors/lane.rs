//! A lane: starts a source and an assembler at a checkpoint, and starts them again when the connection fails.

use std::sync::Arc;

use tokio::sync::watch;

use super::assembler::Assembler;
use super::backoff::Backoff;
use super::outlet::{Delivery, Outlet, Place, Seat};
use super::queue::{self, Receiver};
use super::report::Report;
use super::runtime::Runtime;
use super::scan::recover_prepared;
use crate::Error;
use crate::copy::{Copier, ServerTables};
use crate::selection::Projection;
use crate::server::{Server, code};
use crate::start::{Resumed, resume};
use crate::state::State;
use crate::stream::Routes;

const QUEUE_BYTES: usize = 8 << 20;

struct Lane {
    runtime: Arc<Runtime>,
    outlet: Outlet,
}

/// Starts a lane for the sinks with these names and reports, and returns a queue for each.
pub(crate) fn start(
    runtime: &Arc<Runtime>,
    place: Place,
    sinks: impl IntoIterator<Item = (String, watch::Sender<Report>)>,
) -> Vec<Receiver<Delivery>> {
    let seat = |(name, report)| {
        let (sender, receiver) = queue::queue(QUEUE_BYTES);
        (Seat::new(name, sender, report), receiver)
    };
    let (seats, receivers) = sinks.into_iter().map(seat).unzip();
    spawn(runtime, place, seats);
    receivers
}

fn spawn(runtime: &Arc<Runtime>, place: Place, seats: Vec<Seat>) {
    let shared = runtime.clone();
    let branch = Box::new(move |place, seat| spawn(&shared, place, vec![seat]));
    let outlet = Outlet::new(seats, place, runtime.junction.clone(), branch, runtime.stop.clone());
    runtime.spawn("the assembler".into(), Lane { runtime: runtime.clone(), outlet }.run());
}

impl Lane {
    async fn run(mut self) -> Result<(), Error> {
        let mut backoff = Backoff::new();
        let mut refused_at = None;
        loop {
            let error = match self.follow().await {
                Ok(()) | Err(Error::Stopped) => return Ok(()),
                Err(error) => error,
            };
            let checkpoint = &self.outlet.place.checkpoint;
            if error.code() == Some(code::CANNOT_SEND_LOG) {
                // The cause may be a purge or a reset, which the next connection finds.
                if refused_at.replace(checkpoint.clone()).as_ref() == Some(checkpoint) {
                    let state = checkpoint.iter().find_map(|checkpoint| State::restore(checkpoint).ok());
                    return self.fail(Error::log(&state.unwrap_or_default().progress.mark.position, error));
                }
            } else if !error.is_transient() {
                return self.fail(error);
            }
            self.outlet.report(Some(&error));
            // Sinks that have part of a transaction discard it when the lane ends, and open again.
            let goes_on = backoff.wait(&error, &self.runtime.stop).await;
            if !goes_on || self.outlet.is_inside_transaction() || !self.outlet.has_sinks() {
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
        let (runtime, place) = (&self.runtime, &self.outlet.place);
        let connect = async {
            let server = Arc::new(Server::check(&runtime.config.source, &place.selection).await?);
            let resumed = resume(&server, place.checkpoint.as_ref()).await?;
            let mut assembly = recover_prepared(&server, &resumed.state).await?;
            assembly.distrusts_crashes = !server.syncs_each_commit;
            server.close_idle_sessions().await;
            Ok::<_, Error>((server, resumed, assembly))
        };
        // A stop waits for the end of a transaction that a sink has a part of.
        let (server, Resumed { state, log, batch, has_moved }, assembly) = match place.inside {
            Some(_) => connect.await?,
            None => runtime.stop.run_until_cancelled(connect).await.ok_or(Error::Stopped)??,
        };
        if has_moved && place.inside.is_some() {
            return Ok(());
        }
        tracing::info!("following {} from {}", runtime.config.source, state.progress.mark.position);
        self.outlet.report(None);
        self.outlet.projection = Projection::new(server.selection.columns.clone());
        let routes = Routes::new(server.selection.clone(), server.names, server.json);
        let on_gap = server.selection.on_gap;
        let copier = Copier::new(Arc::new(ServerTables { server, limits: runtime.config.copy }), on_gap, &state);
        Assembler::new(log, assembly, routes, copier, (state, batch), &mut self.outlet, &runtime.stop).run().await
    }
}
