//! A lane's end: hands each batch to each of its sinks.

use rowtide_model::{Batch, BatchBuilder};
use tokio::sync::watch;

use super::queue::Sender;
use super::report::{Reached, Report};
use crate::selection::Projection;
use crate::state::State;
use crate::{Checkpoint, Error};

/// The message of a sink actor.
#[derive(Clone, Debug)]
pub(crate) struct Delivery {
    pub(super) batch: Batch,
    /// `None` if the batch ends inside a transaction.
    pub(super) reached: Option<Reached>,
}

pub(super) struct Outlet {
    sinks: Vec<(Sender<Delivery>, watch::Sender<Report>)>,
    pub(super) projection: Projection,
    /// The end of the last batch that ended between transactions.
    pub(super) checkpoint: Option<Checkpoint>,
    pub(super) inside_transaction: bool,
}

impl Outlet {
    pub(super) fn new(sinks: Vec<(Sender<Delivery>, watch::Sender<Report>)>, checkpoint: Option<Checkpoint>) -> Self {
        Self { sinks, projection: Projection::default(), checkpoint, inside_transaction: false }
    }

    pub(super) fn has_sinks(&self) -> bool {
        self.sinks.iter().any(|(queue, _)| !queue.is_closed())
    }

    /// Tells the sinks' reports why the lane is not following the source, or that it is again.
    pub(super) fn report(&self, error: Option<&Error>) {
        for (_, report) in self.sinks.iter().filter(|(queue, _)| !queue.is_closed()) {
            report.send_modify(|report| report.source_error = error.cloned());
        }
    }

    /// Sends a batch, which ends at `state` or else inside a transaction.
    pub(super) async fn send(&mut self, batch: BatchBuilder, state: Option<&mut State>) {
        let reached = state.map(Reached::new);
        self.inside_transaction = reached.is_none();
        if let Some(reached) = &reached {
            self.checkpoint = Some(reached.checkpoint.clone());
        }
        let delivery = Delivery { batch: self.projection.apply(batch).finish(), reached };
        for (queue, _) in &self.sinks {
            // A sink that has left opens again on a lane of its own.
            queue.send(delivery.clone(), delivery.batch.size()).await;
        }
    }
}
