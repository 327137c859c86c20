//! A lane's end: hands each batch to each of its sinks.

use rowtide_model::{Batch, BatchBuilder, Position};

use super::queue::Sender;
use crate::Checkpoint;
use crate::state::State;

/// The message of a sink actor.
#[derive(Clone, Debug)]
pub(crate) struct Delivery {
    pub(super) batch: Batch,
    /// `None` if the batch ends inside a transaction.
    pub(super) reached: Option<Reached>,
}

/// Where a batch ends.
#[derive(Clone, Debug)]
pub(crate) struct Reached {
    pub(super) checkpoint: Checkpoint,
    position: Position,
    server: String,
    all_live: bool,
}

impl Reached {
    /// Whether a sink that stands here has every table whole, as of `position` on `server` or later.
    pub(crate) fn covers(&self, server: &str, position: &Position) -> bool {
        self.all_live && self.server == server && self.position >= *position
    }
}

pub(super) struct Outlet {
    sinks: Vec<Sender<Delivery>>,
    /// The end of the last batch that ended between transactions.
    pub(super) checkpoint: Option<Checkpoint>,
    pub(super) inside_transaction: bool,
}

impl Outlet {
    pub(super) fn new(sinks: Vec<Sender<Delivery>>, checkpoint: Option<Checkpoint>) -> Self {
        Self { sinks, checkpoint, inside_transaction: false }
    }

    pub(super) fn has_sinks(&self) -> bool {
        !self.sinks.iter().all(Sender::is_closed)
    }

    /// Sends a batch, which ends at `state` or else inside a transaction.
    pub(super) async fn send(&mut self, batch: BatchBuilder, state: Option<&mut State>) {
        let reached = state.map(|state| Reached {
            checkpoint: self.checkpoint.insert(state.checkpoint()).clone(),
            position: state.progress.position.clone(),
            server: state.progress.server.clone(),
            all_live: state.catalog.next_to_copy().is_none(),
        });
        self.inside_transaction = reached.is_none();
        let delivery = Delivery { batch: batch.finish(), reached };
        for sink in &self.sinks {
            // A sink that has left opens again on a lane of its own.
            sink.send(delivery.clone(), delivery.batch.size()).await;
        }
    }
}
